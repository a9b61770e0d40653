import asyncio

import pytest
import pytest_asyncio

from gobot.engine.engine import Engine
from gobot.go.clock import NoClock
from gobot.go.game import Game
from gobot.go.points import PASS, RESIGN, Color, xy
from gobot.go.rules import JAPANESE
from gobot.matches.driver import GameDriver
from gobot.matches.scripted_players import SCRIPTED_PLAYERS
from gobot.play.levels import make_player
from gobot.play.mirror import break_mirror, image_of, is_mirrored
from gobot.play.players.ranked import RankPlayer
from gobot.settings.model import EngineSettings, StrengthSettings, TimeSettings
from gobot.tactics.shape import is_failed_escape
from tests.games import at, named, played
from tests.network.katago_files import random_network
from tests.play.players.test_players import FINISHED, OPEN_BORDER

pytestmark = pytest.mark.asyncio(loop_scope="module")

LADDER = """
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . . . . . . . . .
    . O . . . . . . .
    O X . . . . . . .
    . O O . . . . . .
    . . . . . . . . ."""
BIG_ATARI = """
    . . . . . . . . .
    . . . . . . . . .
    . . O O O . . . .
    . O X X X O . . .
    . O X X X . X X .
    . . O O O . . . .
    . . . . . . . X .
    . . . X . X . . .
    . . . . . . . . ."""
CHASED = """
    . . . . . . . . .
    . . . . . . . . .
    . . X . . . X . .
    . . . . O . . . .
    . . . O X . . . .
    . . . . O . . . .
    . . . . . . X . .
    . . . . . . . . .
    . . . . . . . . ."""
UNHURRIED = TimeSettings(max_move_time=120)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def engine():
    """It has no network of its own, so it must bring in the ranks'."""
    async with Engine(EngineSettings(network="none", workers=1, memory="64MiB"), seed=0) as running:
        yield running


def rank(engine, level, seed=0):
    return make_player(StrengthSettings(level=level), UNHURRIED, engine, seed=seed)


async def choices(engine, level, game, count):
    decisions = [await rank(engine, level, seed).choose(game, NoClock()) for seed in range(count)]
    return [decision.move for decision in decisions]


async def test_ranks_play_on_their_own_network_whichever_the_engine_has(engine, tmp_path):
    (tmp_path / "other.bin").write_bytes(random_network(15))
    game = Game(7)  # empty, so that the symmetry only permutes the priors
    async with Engine(EngineSettings(network=str(tmp_path / "other.bin"), memory="64MiB"), 1) as other:
        views = await asyncio.gather(
            engine.calibrated(game, 1), other.calibrated(game, 1), other.evaluate(game)
        )
    ours, also_ours, theirs = (sorted(view.priors.values()) for view in views)
    assert also_ours == pytest.approx(ours, abs=1e-3) != theirs


async def test_a_searching_rank_does_its_work_and_no_more(engine):
    game = played(Game(9), "E5 C3 G3 C6")
    players = [RankPlayer(engine, StrengthSettings(), UNHURRIED, 24, seed) for seed in range(3)]
    decisions = await asyncio.gather(*(player.choose(game, NoClock()) for player in players))
    assert [decision.visits for decision in decisions] == [24] * 3


async def test_even_the_weakest_never_runs_a_dead_ladder_nor_puts_a_lone_stone_on_the_edge(engine):
    game = Game.from_diagram(LADDER)
    assert is_failed_escape(game.position.board, at(game, "C3"))
    moves = await choices(engine, "25k", game, 100)
    assert at(game, "C3") not in moves
    assert not [move for move in moves if xy(move)[0] == 8 or xy(move)[1] == 0]


async def test_a_ladder_that_works_may_be_run():
    game = Game.from_diagram(
        LADDER.replace(". . . . . . . . .\n    . O .", ". . . X X . . . .\n    . O .", 1)
    )
    assert not is_failed_escape(game.position.board, at(game, "C3"))


async def test_a_large_atari_is_seen_more_often_as_the_rank_rises(engine):
    game = Game.from_diagram(BIG_ATARI)
    weak, strong = [(await choices(engine, level, game, 40)).count(at(game, "F5")) for level in ("25k", "8k")]
    assert 5 <= weak <= strong and strong >= 36


async def test_even_the_weakest_mostly_saves_a_stone_that_is_chased(engine):
    game = Game.from_diagram(CHASED)
    assert (await choices(engine, "25k", game, 40)).count(at(game, "F5")) >= 22


@pytest.mark.parametrize("size", [7, 9, 13, 19])
async def test_even_the_weakest_opens_on_the_third_line_or_above(engine, size):
    moves = await choices(engine, "25k", played(Game(size), "D4"), 30)
    assert sum(not all(2 <= place < size - 2 for place in xy(move)) for move in moves) <= 2
    assert len(set(moves)) >= 5


@pytest.mark.parametrize("level", ["25k", "5k"])
async def test_openings_vary(engine, level):
    assert len(set(await choices(engine, level, played(Game(19), "Q16 D4"), 16))) >= 3


@pytest.mark.parametrize("level", ["25k", "5k"])
async def test_it_ends_a_game_as_correctly_as_the_strongest(engine, level):
    game, player = Game.from_diagram(FINISHED, rules=JAPANESE, komi=-5.5), rank(engine, level)
    assert (await player.choose(game, NoClock())).move == PASS
    assert named(game, await player.dead_stones(played(game, "pass pass"))) == {"B5"}
    game = played(Game.from_diagram(OPEN_BORDER, Color.WHITE, komi=-2.5), "pass")
    assert (await rank(engine, level).choose(game, NoClock())).move != PASS


@pytest.mark.parametrize(("level", "komi", "resigns"), [("5k", 32, True), ("25k", 27, False)])
async def test_a_weak_rank_needs_more_to_give_up(engine, level, komi, resigns):
    game, player = played(Game(5, komi=komi), "C3 A5 D4 E5 B2 A1 B4 E1"), rank(engine, level)
    for moves in ("", "D2 pass", "C5 pass"):
        last = (await player.choose(played(game, moves), NoClock())).move
    assert (last == RESIGN) == resigns


@pytest.mark.parametrize("opening", ["K10 Q16", "Q16"], ids=["as White", "as Black"])
async def test_mirror_go_is_broken_by_a_capture_in_the_centre(opening):
    game = played(Game(19), opening)
    player = game.to_play.opponent
    for vertex in ("Q4", "R10", "K16", ""):
        assert not is_mirrored(game)
        game.play(image_of(game.position.board.last, 19))
        played(game, vertex)
    while not game.prisoners(player):
        assert len(game.moves) < 26 and not game.prisoners(player.opponent)
        game.play(move := break_mirror(game))
        game.play(PASS if game.why_illegal(image := image_of(move, 19)) else image)


@pytest.mark.parametrize("color", Color)
@pytest.mark.parametrize("trick", SCRIPTED_PLAYERS)
async def test_no_single_trick_beats_a_rank_well_above_it(engine, trick, color):
    players = {color: rank(engine, "5k"), color.opponent: SCRIPTED_PLAYERS[trick](0)}
    played_out = await GameDriver(Game(9), players, 243, can_play_out=True).play()
    assert played_out.result.winner is color
