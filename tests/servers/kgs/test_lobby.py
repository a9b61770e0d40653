import asyncio

import pytest

from gobot.go.clock import ByoYomi
from gobot.go.game import Game
from gobot.go.points import PASS, Color
from gobot.play.players.simple import RandomPlayer
from gobot.servers.kgs.lobby import KgsGame, KgsLobby
from gobot.servers.kgs.player import BridgePlayer
from tests.games import played


@pytest.mark.parametrize(
    ("left", "replayed", "same"),
    [
        ("C3 D4 pass pass", "C3 D4", True),
        ("pass pass", "", True),
        ("C3 D4", "", False),
        ("C3 D4", "D4", False),
    ],
)
def test_a_replay_without_the_last_passes_is_the_same_game(left, replayed, same):
    assert KgsGame("1", Color.BLACK, played(Game(5), left)).leads_to(played(Game(5), replayed)) is same


async def test_our_clock_is_still_shown_between_our_turns_and_stands_still():
    events, clock = asyncio.Queue(), ByoYomi(0, 30, 3)
    lobby = KgsLobby("bot", events.put_nowait, grace=60)
    choosing = asyncio.create_task(BridgePlayer(lobby, RandomPlayer()).choose(Game(5), clock))
    _, turn = await events.get(), await events.get()
    assert lobby.snapshot_of(turn.game_id).ticking is Color.BLACK
    lobby.answer(turn, PASS)
    await choosing
    snapshot = lobby.snapshot_of(turn.game_id)
    assert (snapshot.clocks, snapshot.ticking) == ({Color.BLACK: clock}, None)
