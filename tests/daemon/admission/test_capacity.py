"""Admission by what the engine can feed."""

import pytest

from gobot.go.clock import Fischer, Simple
from gobot.play.capacity import Demand, move_cost
from gobot.play.players.simple import RandomPlayer
from gobot.settings.load import load_settings
from gobot.settings.model import StrengthSettings, TimeSettings
from tests.daemon.harness import StubEngine
from tests.servers.harness import until

BLITZ = {"size": 19, "clock": Fischer(30, 5, 300)}


def share(rate=6.0, speed="blitz", clock=None, max_move_time=10, **strength):
    settings = StrengthSettings(**strength)
    demand = Demand.of(settings, TimeSettings(max_move_time=max_move_time), 19, speed, clock)
    return demand.share(move_cost(settings, rate, 2))


def test_a_share_follows_the_rate_and_the_clock_and_not_a_short_limit_on_a_move():
    assert share() == pytest.approx(8 / 6 / 5.1, rel=0.01) == share(max_move_time=0.1)
    assert share(rate=12) == pytest.approx(share() / 2)
    assert share(speed="live") < share() < share(clock=Simple(3))
    assert share(rate=3000) == share(rate=None) == pytest.approx(0.02 / 5.1, rel=0.01)


def test_outside_engines_simple_levels_and_correspondence_need_nothing_and_ranks_little():
    assert share(command="gnugo") == share(level="crawler") == share(speed="correspondence") == 0
    assert 0 < share(rate=3000, level="15k") < 0.002


def slow_daemon(harness, **sections):
    """Return a daemon at `max` whose engine does `engine.speed` evaluations a second, and that engine."""
    harness.write(strength={"level": "max"}, **sections)
    harness.new_player = lambda *_: RandomPlayer(0)
    engine = StubEngine(load_settings(harness.config).engine, speed=6.0)
    engine.rate = lambda network, size: engine.speed
    return harness.daemon(engine), engine


async def test_a_game_that_would_starve_the_others_is_declined_until_there_is_room(harness):
    daemon, engine = slow_daemon(harness)
    async with daemon:
        rooms = [await harness.challenge(player=player, **BLITZ) for player in range(10, 14)]
        assert [isinstance(room, Exception) for room in rooms] == [False, False, False, True]
        assert "too busy with other games" in str(rooms[3])
        assert (
            harness.metric("challenges_total", account="ogs", outcome="declined", reason="no_capacity") == 1
        )
        assert harness.metric("engine_capacity_ratio") == pytest.approx(3 * share(), rel=0.05)
        assert not isinstance(await harness.challenge(player=14, size=19, clock=Simple(30)), Exception)
        engine.speed = 12.0
        assert not isinstance(await harness.challenge(player=15, **BLITZ), Exception)

    # A new daemon has seen no challenge, and counts the games that it resumes by their own clocks.
    daemon, engine = slow_daemon(harness)
    async with daemon:
        expected = pytest.approx(4 * share() + share(clock=Simple(30)), rel=0.05)
        await until(lambda: harness.metric("engine_capacity_ratio") == expected)


async def test_a_clock_too_fast_for_the_machine_is_neither_offered_nor_accepted(harness):
    daemon, _ = slow_daemon(harness)
    async with daemon:
        assert "about 2.4 seconds a move" in str(await harness.challenge(size=19, clock=Simple(2)))
        harness.registry.reconfigure_accounts()

        def shortest():
            return harness.server.bot_config["allowed_blitz_settings"]["simple"]["per_move_time_range"][0]

        await until(lambda: shortest() == 2.4)
