import time

import pytest

from gobot.errors import InputError
from gobot.go.clock import Absolute, NoClock, Simple
from gobot.go.game import Game
from gobot.paths import BUNDLED_RANKS, RANKS_NETWORK, digest_of
from gobot.play.levels import GameContext, levels_on_offer, make_player, may_need_engine, settings_for
from gobot.play.time.pacing import pause
from gobot.settings.load import load_settings, show_settings
from gobot.settings.model import StrengthSettings, TimeSettings
from gobot.settings.ranks import RankTable, bundled_ranks, work_at
from gobot.settings.values import read_rank

TWO_ACCOUNTS = """
strength: {level: 10k}
time: {min_move_time: 2s}
overrides:
  - {board_sizes: 9, strength: {level: 15k}}
  - {speeds: [Blitz], time: {min_move_time: 0, max_move_time: 3s}}
servers:
  - {kind: ogs, name: plain, api_key: a}
  - kind: ogs
    name: own
    api_key: b
    strength: {level: 20 kyu, match_opponent: yes}
    overrides: [{board_sizes: [13x13], speeds: live, strength: {level: crawler}}]
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "gobot.yaml").write_text(text)
        return load_settings(tmp_path / "gobot.yaml")

    return load


def test_the_ladder_was_calibrated_on_the_ranks_network_and_only_rises():
    ladder = RankTable.model_validate_json(BUNDLED_RANKS.read_bytes())
    assert ladder.network == digest_of(RANKS_NETWORK), "run `gobot train ranks`"
    assert [read_rank(rank.name) for rank in ladder.ranks] == list(range(5, 5 + len(ladder.ranks)))
    assert [rank.work for rank in ladder.ranks] == sorted({rank.work for rank in ladder.ranks})


@pytest.mark.parametrize("written", ["5k", "5 Kyu", "5-kyu", " 5K "])
def test_a_rank_is_read_however_it_is_spelt(written):
    assert StrengthSettings(level=written).level == "5k"


@pytest.mark.parametrize("level", ["26k", "9d", "1p", "0k", "strong"])
def test_a_level_that_is_not_on_offer_is_refused_with_those_that_are(load, level):
    offer = f"random, crawler, a rank from 25k to {levels_on_offer()[-3]}, policy or max"
    with pytest.raises(InputError, match=f"line 2: strength.level must be {offer}, not '{level}'"):
        load(f"strength:\n  level: {level}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("strength: {group_penalty: 4}", "group_penalty must be at least 2 and below 4"),
        ("overrides: [{sizes: 9}]", "overrides.0.sizes is not a setting; did you mean board_sizes"),
        ("overrides: [{time: {pondr: no}}]", "overrides.0.time.pondr is not a setting; did you mean ponder"),
        ("servers: [{kind: kgs, overrides: [{speed: live}]}]", "did you mean speeds"),
        ("overrides: [{speeds: fast}]", "each of overrides.0.speeds must be blitz"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("account", "game_context", "level", "pace"),
    [
        (0, GameContext(19, "live"), "10k", 2),
        (0, GameContext(9, "blitz"), "15k", 0),
        (0, GameContext(19, "correspondence"), "10k", 0),
        (0, GameContext(19, "live", False, read_rank("18k")), "10k", 2),
        (1, GameContext(9, "blitz"), "20k", 0),
        (1, GameContext(13, "live"), "crawler", 2),
        (1, GameContext(13), "20k", 2),
        (1, GameContext(19, "live", True, read_rank("12k")), "20k", 2),
        (1, GameContext(19, "live", None, read_rank("12k")), "20k", 2),
        (1, GameContext(19, "live", False, None), "20k", 2),
        (1, GameContext(19, "live", False, read_rank("12k")), "12k", 2),
        (1, GameContext(19, "live", False, read_rank("12k"), 3), "9k", 2),
        (1, GameContext(19, "live", False, read_rank("12k"), -2), "14k", 2),
        (1, GameContext(9, "live", False, read_rank("20k"), 2), "11k", 2),
        (1, GameContext(19, "live", False, read_rank("30k"), -9), "25k", 2),
        (1, GameContext(19, "live", False, read_rank("9p"), 9), "max", 2),
    ],
)
def test_each_game_gets_the_level_and_pace_for_its_context(load, account, game_context, level, pace):
    settings = load(TWO_ACCOUNTS)
    strength, timing = settings_for(settings.for_account(settings.servers[account]), game_context)
    assert (strength.level, timing.min_move_time) == (level, pace)


def test_an_offset_moves_the_work_along_the_ladder_and_a_little_beyond_it():
    assert all(work_at(name) == rank.work for name, rank in bundled_ranks().items())
    assert (work_at("15k", 3), work_at("3k", -0.5)) == (work_at("12k"), pytest.approx(4))
    for level in ("25k", "3d"):
        works = [work_at(level, step / 2) for step in range(-10, 11)]
        assert works == sorted(set(works))
    assert (work_at("25k", -10), work_at("3d", 10)) == (work_at("25k", -5), work_at("3d", 5))


def test_a_level_that_matches_the_opponent_is_neither_held_nor_offset(load):
    settings = load("strength: {level: 9k, hold_rank: true, rank_offset: 2, match_opponent: true}")
    rated, matched = (
        settings_for(settings, GameContext(19, "live", ranked, 21))[0] for ranked in (True, False)
    )
    assert [(one.level, one.hold_rank, one.rank_offset) for one in (rated, matched)] == [
        ("9k", True, 2),
        ("9k", False, 0),
    ]


def test_the_settings_that_are_shown_give_the_same_games(load):
    settings = load(
        TWO_ACCOUNTS.replace("kind: ogs", "kind: kgs").replace(", api_key: a", "").replace("api_key: b", "")
    )
    again = load(show_settings(settings))
    for game_context in (GameContext(size, speed) for size in (9, 13) for speed in ("blitz", "live")):
        first, second = (
            [settings_for(s.for_account(a), game_context) for a in s.servers] for s in (settings, again)
        )
        assert first == second


def test_the_engine_is_started_if_any_game_may_need_it(load):
    crawler = "strength: {level: crawler}\n"
    assert not may_need_engine(load(crawler + "overrides: [{speeds: live, strength: {level: random}}]"))
    assert may_need_engine(load(crawler + "overrides: [{speeds: live, strength: {level: 20k}}]"))
    assert may_need_engine(load("strength: {level: crawler, match_opponent: true}"))


async def test_a_move_waits_out_the_minimum_time():
    player = make_player(StrengthSettings(level="random"), TimeSettings(min_move_time=0.2), None)
    started = time.monotonic()
    await player.choose(Game(9), NoClock())
    assert time.monotonic() - started >= 0.19


@pytest.mark.parametrize("clock", [Simple(2), Absolute(60)])
def test_the_wait_is_cut_short_for_the_clock(clock):
    assert 0 < pause(30, Game(19), clock, 0.0) < 0.7
    assert pause(30, Game(19), NoClock(), 0.0) == 30
