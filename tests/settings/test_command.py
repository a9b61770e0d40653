from pathlib import Path

import pytest

from gobot.errors import InputError
from gobot.play.levels import GameContext, settings_for
from gobot.settings.load import load_settings, show_settings


def load(tmp_path, text):
    (tmp_path / "gobot.yaml").write_text(text)
    return load_settings(tmp_path / "gobot.yaml")


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("gnugo --mode gtp", ("gnugo", "--mode", "gtp")),
        ("""'"/my engines/go" -x a=1,b=2 $HOME *'""", ("/my engines/go", "-x", "a=1,b=2", "$HOME", "*")),
        ("[gnugo, --level, 010, no, '', '|']", ("gnugo", "--level", "010", "no", "", "|")),
        ("~/katago ~", (str(Path.home() / "katago"), "~")),
        ("None", ()),
    ],
)
def test_a_command_is_a_string_or_a_list_and_survives_gobot_check(tmp_path, written, words):
    settings = load(tmp_path, f"strength:\n  command: {written}\n  directory: engines")
    assert (settings.strength.command, settings.strength.directory) == (words, tmp_path / "engines")
    assert load(tmp_path, show_settings(settings)).strength.command == words


@pytest.mark.parametrize(
    ("written", "message"),
    [("gnugo 'open", "close every quote"), ("gnugo 2>log", "no shell"), ("[[a]]", "a list of its words")],
)
def test_a_bad_command_is_refused(tmp_path, written, message):
    with pytest.raises(InputError, match=f"line 2: strength.command must .*{message}"):
        load(tmp_path, f"strength:\n  command: {written}")


def test_a_level_given_alone_replaces_an_inherited_engine(tmp_path):
    settings = load(
        tmp_path,
        """
        strength: {command: gnugo}
        overrides:
          - {board_sizes: 9, strength: {level: 12k}}
          - {board_sizes: 13, strength: {resign: false}}
          - {board_sizes: 15, strength: {command: none}}
          - {board_sizes: 17, strength: {command: pachi, level: crawler}}
        """,
    )
    commands = [settings_for(settings, GameContext(size))[0].command for size in (9, 13, 15, 17, 19)]
    assert commands == [(), ("gnugo",), (), ("pachi",), ("gnugo",)]
