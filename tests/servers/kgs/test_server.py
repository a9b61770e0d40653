"""The daemon's side of the socket, and whole games through the relay and the practice bridge."""

import asyncio
import socket
import stat
from contextlib import asynccontextmanager, closing

import pytest

from gobot.go.clock import Absolute, ByoYomi, Canadian, NoClock, Simple
from gobot.go.points import Color
from gobot.play.players.simple import CrawlerPlayer, RandomPlayer
from gobot.practice.bridge import BridgeQuirks, PracticeBridge
from gobot.practice.offers import Offer
from gobot.servers.events import ConnectionState, LoginError
from gobot.servers.kgs.server import MAX_BRIDGES
from tests.gtp.scripted import ScriptedPlayer
from tests.servers.harness import CHALLENGER, until
from tests.servers.kgs.daemon import Conversation, Daemon


@pytest.fixture
def daemon(tmp_path_factory):
    return Daemon(tmp_path_factory.mktemp("kgs"))  # a socket's path must be short


@asynccontextmanager
async def connected(daemon):
    bridge = Conversation(*await asyncio.open_unix_connection(daemon.path))
    with closing(bridge.writer):
        yield bridge


async def test_it_lists_only_what_is_safe(daemon):
    async with daemon.up(ScriptedPlayer()), connected(daemon) as bridge:
        listed = set((await bridge.ask("list_commands"))[2:].split())
        assert {"kgs-genmove_cleanup", "kgs-game_over", "final_status_list", "undo"} <= listed
        assert not {"kgs-chat", "loadsgf", "gobot-played"} & listed
        for line in ("kgs-chat private someone hello", f"loadsgf {__file__}"):
            assert await bridge.ask(line) == "? unknown command"
        assert await bridge.ask("boardsize 19") == "? unacceptable size"
        assert await bridge.ask("komi " + "1" * 99_999) == "? line too long: the limit is 8192 bytes"
        assert stat.S_IMODE(daemon.path.stat().st_mode) == 0o660
    assert not daemon.path.exists()


async def test_a_game_counts_from_our_first_move_until_the_bridge_leaves_it(daemon):
    async with daemon.up(ScriptedPlayer("C3 resign")), connected(daemon) as bridge:
        await bridge.ask("boardsize 5; clear_board; boardsize 9; clear_board; play b E5")
        assert daemon.games_running() == 0
        await bridge.ask("genmove w")
        assert daemon.games_running() == 1
        await bridge.ask("kgs-game_over; kgs-game_over")
        assert await daemon.records(1) == [("?", 2)]
        await bridge.ask("play b D4; genmove w; kgs-game_over")  # it was only adjourned
        assert (await daemon.records(2))[1] == ("B+R", 3)


async def test_a_replay_is_the_same_game_and_another_board_is_not(daemon):
    async with daemon.up(ScriptedPlayer("E5 F6 G7 pass", dead="C3")), connected(daemon) as bridge:
        await bridge.ask("boardsize 9; komi 0.5; genmove b; play w C3; genmove b")
        await bridge.ask("clear_board; play b E5; play w C3; genmove b; play w pass; genmove b")
        assert await bridge.ask("final_status_list dead") == "= C3"
        await bridge.ask("clear_board; play b A1; genmove w; kgs-game_over")
        assert await daemon.records(2) == [("B+80.5", 5), ("?", 2)]


async def test_a_game_is_not_left_hanging_by_a_bridge_that_has_gone(daemon):
    async with daemon.up(ScriptedPlayer("E5"), grace=0.01):
        async with connected(daemon) as bridge:
            await bridge.ask("boardsize 9; genmove b")
        assert await daemon.records(1) == [("?", 1)]


async def test_dead_stones_are_named_even_if_the_bridge_only_came_for_the_count(daemon):
    async with daemon.up(ScriptedPlayer(dead="C3")), connected(daemon) as bridge:
        assert await bridge.ask("boardsize 9; play w C3; final_status_list dead") == "= C3"


async def test_it_moves_quickly_in_a_replayed_game_until_it_is_told_the_time(daemon):
    player = ScriptedPlayer("A1 A2 A3")
    async with daemon.up(player), connected(daemon) as bridge:
        await bridge.ask("boardsize 9; kgs-time_settings byoyomi 600 30 5; play b E5; genmove w")
        await bridge.ask("clear_board; play b E5; play w A1; play b F5; genmove w")
        await bridge.ask("time_left w 30 1; play b G5; genmove w")
    assert player.clocks == [ByoYomi(600, 30, 5), Simple(3), ByoYomi(0, 30, 1)]


async def test_a_dead_daemons_socket_is_replaced_and_a_live_ones_is_not(daemon):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(daemon.path))
    async with daemon.up(ScriptedPlayer()), Daemon(daemon.folder).up(ScriptedPlayer()) as second:
        with pytest.raises(LoginError, match=r"cannot listen on .* in use"):
            await second.task
        async with connected(daemon) as bridge:
            assert await bridge.ask("name") == "= gobot"


async def test_it_drops_connections_beyond_its_limit_and_those_that_do_not_read(daemon, caplog):
    caplog.set_level("INFO")
    async with daemon.up(ScriptedPlayer()):
        bridges = [
            Conversation(*await asyncio.open_unix_connection(daemon.path)) for _ in range(MAX_BRIDGES + 1)
        ]
        assert await bridges[-1].reader.read() == b""
        bridges[0].send("list_commands\n" * 10_000)
        await until(lambda: "bridge disconnected" in caplog.messages)
        assert await bridges[1].ask("name") == "= gobot"
        for bridge in bridges:
            bridge.writer.close()


GAMES = [
    (Offer(7, NoClock(), rules="japanese", handicap=2), BridgeQuirks(disputes=True, repeats=True)),
    (Offer(7, Absolute(600), handicap=3), BridgeQuirks("before", terms_first=True, disputes=True)),
    (Offer(5, ByoYomi(0, 600, 2), rules="aga"), BridgeQuirks("never", takes_back="replay", disputes=True)),
    (
        Offer(5, Canadian(0, 600, 5), rules="nz", handicap=2, bot_color=Color.WHITE),
        BridgeQuirks(takes_back="nothing", disputes=True, restarts_at=6),
    ),
]


async def test_each_reading_of_the_bridge_gets_a_whole_game_recorded_once_with_its_result(daemon):
    results = []
    async with daemon.up(CrawlerPlayer(1)), PracticeBridge(daemon.relay) as bridge:
        for offer, quirks in GAMES:
            referee = await bridge.host(offer, CHALLENGER, RandomPlayer(2), quirks)
            assert referee.game.rules.removes_dead == (offer.rules == "japanese")
            results.append((str(referee.result), len(referee.game.moves)))
        assert await daemon.records(len(GAMES)) == results


async def test_a_drain_lets_a_game_finish_and_no_other_begin(daemon):
    replay = "boardsize 9; clear_board; play b E5; play w C3"
    async with daemon.up(ScriptedPlayer("E5 F6 G7")):
        async with connected(daemon) as bridge:
            await bridge.ask("boardsize 9")  # a challenge is accepted just before the drain
            daemon.registry.set_draining(True)
            await bridge.ask(f"boardsize 9; clear_board; genmove b; play w C3; {replay}; genmove b")
            assert await bridge.ask("boardsize 7") == "? unacceptable size"
        await until(lambda: daemon.server.presence.state is ConnectionState.CONNECTING)
        async with connected(daemon) as bridge:  # it has been restarted
            await bridge.ask(f"{replay}; play b F6; play w C4; genmove b; kgs-game_over")
            assert await daemon.records(1) == [("?", 5)]
            assert await bridge.ask("boardsize 9") == "? unacceptable size"
            daemon.registry.set_draining(False)
            assert await bridge.ask("boardsize 9") == "="


async def test_the_daemon_sees_the_time_control_and_the_player_is_told_the_lag_that_was_learned(daemon):
    player = ScriptedPlayer("A1 A2 A3 A4 A5")
    async with daemon.up(player), connected(daemon) as bridge:
        await bridge.ask("boardsize 9; kgs-time_settings absolute 900")
        for move in range(5):
            await bridge.ask(f"play b E{move + 1}; time_left w {900 - 2 * move} 0; genmove w")
        (game,) = daemon.registry.accounts["kgs"].games
        assert daemon.server.snapshot_of(game).time_control == Absolute(900)
    assert player.lags[0] == 0.25
    assert 1 < player.lags[-1] < 2


async def test_whites_early_passes_make_no_handicap(daemon):
    player = ScriptedPlayer()
    async with daemon.up(player), connected(daemon) as bridge:
        await bridge.ask("boardsize 9; play b E5; play w pass; play b C3; genmove w")
        await bridge.ask("clear_board; play b D5; play b C3; genmove w")
    assert [game.handicap for game in player.games] == [0, 2]
