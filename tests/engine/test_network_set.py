"""Which networks are loaded and chosen, and how their rates are kept."""

from pathlib import Path

import pytest

from gobot.engine.auto_network import Option, strongest_fed
from gobot.engine.network_set import NetworkNeeds, NetworkSet, network_needs
from gobot.engine.rates import CPU, HALF_LIFE, RateEstimate, cached_rates, rate_at, save_rates
from gobot.paths import BUNDLED_NETWORK, digest_of
from gobot.settings.load import load_settings
from gobot.settings.model import EngineSettings

RATES = {9: 400.0, 13: 200.0, 19: 100.0}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GOBOT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_rates_are_kept_by_digest_and_processor_and_a_damaged_entry_is_none(cache):
    save_rates("abc", CPU, RATES)
    assert (cached_rates("abc"), cached_rates("abd"), cached_rates("abc", "a GPU")) == (RATES, None, None)
    (file,) = cache.rglob("abc.json")
    for content in ("{", '{"9": 1}', '{"9": 0, "13": 1, "19": 1}'):
        file.write_text(content)
        assert cached_rates("abc") is None


def test_a_rate_between_two_boards_follows_the_area():
    assert [rate_at(RATES, size) for size in (5, 9, 19)] == pytest.approx([400, 400, 100])
    assert rate_at(RATES, 11) == pytest.approx(1 / (1 / 400 + (121 - 81) / (169 - 81) / 400))


def test_what_the_engine_sees_corrects_a_rate_on_every_board_and_then_fades():
    estimate = RateEstimate(RATES)
    for second in range(60):
        estimate.observe(19, 25, 1.0, second)
    assert 25 < estimate.rate(19, 60) < 30 and estimate.rate(9, 60) == 4 * estimate.rate(19, 60)
    assert estimate.rate(19, 15 * HALF_LIFE) == pytest.approx(100, rel=0.01)


def test_auto_takes_the_strongest_that_reaches_its_cross_over_and_is_slow_to_leave_it():
    small, large = Path("small"), Path("large")
    options = [Option(small, 100, 10), Option(large, 10, 20)]
    assert [strongest_fed(options, seconds) for seconds in (0.05, 0.1, 1.9, 2)] == [None, small, small, large]
    assert strongest_fed(options, 1.9, current=large) == large
    assert strongest_fed(options, 2, visits=100) == small


def test_only_what_auto_could_use_and_the_memory_holds_is_loaded(cache, tmp_path):
    (models := tmp_path / "models").mkdir()
    for name, size in {"b28c512": 3, "b10c128": 4_000_000, "b6c96": 1, "human": 5, "mine": 6}.items():
        (models / f"{name}.bin.gz").write_bytes(bytes(size))

    def loaded(seconds, memory=1 << 30, network="auto"):
        networks = NetworkSet(EngineSettings(network=network), NetworkNeeds(tmp_path, auto_seconds=seconds))
        return [copy.id.name for copy in networks.load(CPU, 2, memory) if copy.id.name != "default"]

    assert loaded(10) == ["b6c96", "b10c128", "b28c512"]  # None has been measured yet.
    save_rates(digest_of(models / "b28c512.bin.gz"), CPU, dict.fromkeys(RATES, 0.1))
    assert loaded(10) == ["b6c96", "b10c128"]
    assert loaded(3600) == ["b6c96", "b10c128", "b28c512"]
    assert loaded(10, memory=100_000_000) == ["b6c96"]
    assert loaded(0) == []
    assert loaded(0, memory=0, network=str(models / "b28c512.bin.gz")) == ["b28c512"]


def test_the_needs_cover_every_account_and_override(tmp_path):
    def needs(*overrides):
        return network_needs(load_settings(None, [f"state_dir={tmp_path}", *overrides]))

    assert (needs().named, needs().auto_seconds, needs().smallest_board) == ((BUNDLED_NETWORK,), 15, 9)
    assert needs("engine.network=default").auto_seconds == needs("strength.level=5k").auto_seconds == 0
    assert [path.name for path in needs("strength={level: 5k, network: mine}").named] == ["mine.safetensors"]
    both = needs(
        "engine.network=none",
        "servers=[{kind: kgs, strength: {network: mine}}, {kind: kgs, socket: b.sock}]",
        "overrides=[{speeds: live, strength: {network: auto}, time: {max_move_time: 90}}]",
    )
    assert {path.name for path in both.named} == {"mine.safetensors", "network.safetensors"}
    assert both.auto_seconds == 90
