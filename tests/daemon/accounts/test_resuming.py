"""Games across a restart, and what each game's player and view are made from."""

import asyncio
import time
from dataclasses import replace

import pytest

from gobot.daemon.admission.quotas import Reservation
from gobot.daemon.services import DaemonTimeouts
from gobot.go.clock import Fischer, Simple
from gobot.go.points import RESIGN, Color
from gobot.go.result import Ending, Result
from gobot.play.players.simple import RandomPlayer
from gobot.practice.referee import Member
from gobot.servers.events import ChatLine
from gobot.servers.ogs.game.state import GameState
from tests.daemon.harness import StubEngine, entry_for
from tests.servers.harness import LONG_GAME, ScriptedOpponent, running, until


async def test_games_that_ended_while_it_was_stopped_are_stored_once(harness):
    async with harness.daemon():
        moved_in = await harness.challenge(name="first")
        await harness.challenge(player=11, name="second", bot_color=Color.WHITE)
        await until(lambda: moved_in.referee.game.moves)
    moved_in.finish(Result(Ending.TIME, Color.WHITE))
    harness.opponents[2].play(RESIGN)
    await asyncio.gather(*harness.hosts)
    async with harness.daemon():
        await until(lambda: len(harness.stored()) == 2 and not harness.registry.live_games())
    joins = len(harness.heard("game/connect"))
    async with harness.daemon():
        await harness.challenge(player=12)
    assert len(harness.heard("game/connect")) == joins + 1
    games = harness.services.store.archive.games()
    assert sorted((game.opponent, game.result, game.reason) for game in games) == [
        ("first", "loss", "time"),
        ("second", "win", "resignation"),
    ]
    assert len(harness.services.store.archive.moves(harness.stored()["1"].id)) == 1


async def test_a_challenge_that_it_was_about_to_accept_is_still_answered(harness):
    async with harness.daemon():
        harness.quotas.reserve(
            Reservation(harness.server.account.url, "ogs", "1", "10", "blitz", time.time())
        )
    async with (
        running(harness.server.host(LONG_GAME, Member(10, "someone"), ScriptedOpponent())),
        harness.daemon(),
    ):
        await until(lambda: harness.server.rooms and harness.server.rooms[1].referee.game.moves)


async def test_the_most_urgent_game_is_resumed_first(harness):
    offers = [
        {"speed": "correspondence", "clock": Simple(86400)},
        {"clock": Fischer(300, 10, 900), "bot_color": Color.WHITE},
        {"clock": Fischer(3000, 10, 9000)},
        {"clock": Fischer(600, 10, 900)},
    ]
    async with harness.daemon():
        rooms = [await harness.challenge(player, **terms) for player, terms in enumerate(offers, 10)]
        await until(lambda: sum(len(room.referee.game.moves) for room in rooms) == 3)
    for number in (1, 3, 4):
        game = rooms[number - 1].referee.game
        harness.opponents[number].play(game.legal_points()[0])
    await until(lambda: sum(len(room.referee.game.moves) for room in rooms) == 6)
    harness.server.heard.clear()
    async with harness.daemon():
        await until(lambda: len(harness.heard("game/connect")) == 4)
    assert [data["game_id"] for data in harness.heard("game/connect")] == [4, 3, 2, 1]


async def test_a_player_is_made_for_the_games_terms_before_and_after_a_restart(harness):
    made = []
    harness.new_player = lambda strength, *_: made.append((strength.level, strength.resign)) or RandomPlayer()
    override = {"board_sizes": [13], "speeds": ["blitz"], "strength": {"resign": False}}
    harness.write(strength={"level": "random", "match_opponent": True}, overrides=[override])
    async with harness.daemon():
        await harness.challenge(ranking=11.7, size=13, handicap=3, bot_color=Color.WHITE)
        await until(lambda: made)
    async with harness.daemon():
        await until(lambda: len(made) == 2)
        harness.opponents[1].play(RESIGN)
        await until(harness.stored)
    assert made == [("13k", False)] * 2  # 19k, and three stones on 13x13 are worth six ranks
    assert (harness.stored()["1"].level, harness.stored()["1"].speed) == ("13k", "blitz")


async def test_a_resumed_game_shows_its_earlier_moves_and_a_lost_link(harness):
    async with harness.daemon():
        game = (await harness.challenge()).referee.game
        await until(lambda: game.moves)
    harness.opponents[1].play(game.legal_points()[0])
    async with harness.daemon():
        await until(lambda: harness.registry.games() and len(harness.registry.games()[0].move_stats) == 2)
        await until(lambda: len(game.moves) == 3)
        (view,) = harness.registry.games()
        assert [(one.number, one.move) for one in view.move_stats] == [
            (n, game.moves[n - 1][1]) for n in (1, 3)
        ]
        assert view.connected
        harness.server.faults.refuse_logins = 1000
        harness.server.drop_links()
        await until(lambda: not harness.registry.games()[0].connected)
        assert harness.problems() == ["account ogs is not connected"]


async def test_a_kgs_game_keeps_its_earlier_moves_under_its_new_id(harness, tmp_path):
    path, earlier = tmp_path / "s", ["B A1", "W J9", "B A2", "W J8", "B A3", "W J7"]

    async def resume(moves):
        """Tell the game as a bridge does. Return the bot's answer, and the bridge's end of the socket."""
        harness.write(servers=[entry_for(harness.server), {"kind": "kgs", "socket": str(path)}])
        await harness.ctl("reload")
        await until(path.exists)
        reader, writer = await asyncio.open_unix_connection(path)
        for command in ("boardsize 9", "clear_board", *(f"play {move}" for move in moves), "genmove B"):
            writer.write(f"{command}\n".encode())
            answer = await reader.readuntil(b"\n\n")
        return answer.decode().split()[1], writer

    def numbers():
        return [move.number for view in harness.registry.games() for move in view.move_stats]

    async with harness.daemon():
        answer, bridge = await resume(earlier)
    bridge.close()
    harness.write()
    async with harness.daemon():
        _, bridge = await resume([*earlier, f"B {answer}", "W pass"])
        await until(lambda: numbers() == [7, 9])
    bridge.close()


async def test_the_view_has_both_clocks_and_the_open_chat_once(harness):
    def say(channel, body):
        harness.server.publish(
            "game/1/chat", {"channel": channel, "line": {"username": "them", "body": body}}
        )

    harness.write(conduct={"greeting": ""})
    async with harness.daemon():
        await harness.challenge(bot_color=Color.WHITE)
        for channel, body in (
            ("main", "hi"),
            ("malkovich", "secret"),
            ("main", "hi"),
            ("main", [1]),
            ("main", "!"),
        ):
            say(channel, body)
        await until(lambda: len(harness.registry.game("ogs", "1").game_snapshot.chat) == 2)
        game_snapshot = harness.registry.game("ogs", "1").game_snapshot
        await until(
            lambda: harness.registry.game("ogs", "1").game_snapshot.clocks[Color.BLACK].time_left < 599.95
        )
    assert game_snapshot.chat == (ChatLine("them", "hi", 0), ChatLine("them", "!", 0))
    assert (game_snapshot.ticking, game_snapshot.clocks[Color.WHITE].time_left) == (Color.BLACK, 600)


class Hung(RandomPlayer):
    async def choose(self, game, clock, lag=0.0):
        await asyncio.Event().wait()

    def release(self):
        raise RuntimeError("a bug")


def no_player(*_):
    raise RuntimeError("a bug")


@pytest.mark.parametrize("new_player", [lambda *_: Hung(), no_player], ids=["hangs", "cannot be made"])
async def test_a_game_whose_player_fails_is_still_played(harness, new_player):
    harness.timeouts = DaemonTimeouts(player_overrun=0.05)
    harness.write(time={"max_move_time": 0.01})
    harness.new_player = new_player
    async with harness.daemon():
        await harness.challenge()
        await until(lambda: harness.registry.games()[0].move_stats)
        assert harness.registry.games()[0].move_stats[0].degraded == "error"


async def test_a_bug_in_following_one_game_leaves_the_link_and_the_others_alone(harness, monkeypatch):
    record, bugs = GameState.record, [RuntimeError("a bug")]

    def failing_once(*arguments, **options):
        if bugs:
            raise bugs.pop()
        return record(*arguments, **options)

    monkeypatch.setattr(GameState, "record", failing_once)
    async with harness.daemon():
        for player in (10, 11):
            await harness.challenge(player, bot_color=Color.WHITE)
        harness.opponents[1].play(RESIGN)
        await until(harness.stored)
    assert not bugs
    assert [data["game_id"] for data in harness.heard("game/connect")].count(2) == 1


@pytest.mark.parametrize("step", [-7 * 86400, 7 * 86400])
async def test_a_step_of_the_wall_clock_moves_no_game_clock_and_no_quota(harness, monkeypatch, step):
    clocks, wall_clock = [], time.time

    class Watcher(RandomPlayer):
        async def choose(self, game, clock, lag=0.0):
            clocks.append(clock.time_left)
            return await super().choose(game, clock, lag)

    harness.write(challenges={"daily_games_per_player": 1})
    harness.new_player = lambda *_: Watcher()
    async with harness.daemon():
        await harness.challenge(bot_color=Color.WHITE)
        monkeypatch.setattr(time, "time", lambda: wall_clock() + step)
        harness.opponents[1].play("E5")
        await until(lambda: clocks)
        harness.server.drop_links()
        await until(lambda: len(harness.heard("game/connect")) == 2)
        harness.opponents[1].play(harness.server.rooms[1].referee.game.legal_points()[0], RESIGN)
        await until(harness.stored)
        assert "24 hours" in str(await harness.challenge())
    assert all(500 < seconds <= 620 for seconds in clocks)


async def test_a_game_that_the_server_counts_alone_has_our_count_too(harness):
    harness.write(challenges={"board_sizes": [5]})
    async with harness.daemon():
        await harness.server.host(replace(LONG_GAME, size=5), Member(10, "someone"), RandomPlayer(1))
        await until(lambda: any(game.our_count is not None for game in harness.stored().values()))
    assert harness.stored()["1"].server_count is not None


async def test_a_challenge_waits_for_an_engine_that_is_loading(harness, engine_settings):
    waiting = asyncio.Event()

    class LoadingEngine(StubEngine):
        async def ready(self):
            waiting.set()
            await super().ready()

    engine = LoadingEngine(engine_settings, healthy=False, loading=True)
    harness.write(strength={"level": "max"})
    harness.new_player = lambda *_: RandomPlayer()
    async with harness.daemon(engine), running(harness.challenge()) as answer:
        await until(waiting.is_set)
        assert not harness.account.challenges
        engine.healthy, engine.loading = True, False
        assert (await answer).referee.phase == "play"
