import pytest

from gobot.errors import InputError
from gobot.settings.load import load_settings, show_settings

RANGES = """
challenges:
  overtime: 5s to 1m
  clock_ranges:
    - {speeds: rapid, clocks: fischer, main_time: 1m to 10m}
    - {speeds: correspondence, overtime: 12h to 7d}
conduct:
  greeting: {en: Hi, zh-CN: 你好, no: Hei}
"""


def load(tmp_path, text):
    (tmp_path / "gobot.yaml").write_text(text)
    return load_settings(tmp_path / "gobot.yaml")


def test_an_entry_of_clock_ranges_is_laid_over_the_general_ranges(tmp_path):
    policy = load(tmp_path, RANGES).challenges
    rapid = policy.ranges_for("rapid", "fischer")
    assert (rapid.main_time, rapid.overtime) == ((60, 600), (5, 60))
    assert policy.ranges_for("rapid", "byoyomi") is None
    assert policy.ranges_for("live", "byoyomi").overtime == (5, 60)
    assert policy.ranges_for("correspondence", "simple").overtime == (43200, 604800)


def test_what_check_prints_loads_as_the_same_policy(tmp_path):
    settings = load(tmp_path, RANGES)
    assert settings.conduct.greeting == {"en": "Hi", "zh-cn": "你好", "no": "Hei"}
    again = load(tmp_path, show_settings(settings))
    assert again.model_dump() == settings.model_dump()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("conduct: {greeting: {de: Hallo}}", "conduct.greeting must have a text for `en`"),
        ("conduct: {farewell: {en: Bye, type: analysis}}", "by its code"),
        ("conduct: {farewell: [Bye]}", "must be text, or"),
        (f"conduct: {{greeting: {{en: {'x' * 301}}}}}", "up to 300 characters"),
        ("challenges: {clock_ranges: [{max_tim: 1m}]}", "did you mean max_time"),
        ("challenges: {clock_ranges: [{main_time: 91d}]}", "clock_ranges.0.main_time must be from"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, text)
