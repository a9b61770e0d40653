import pytest

from gobot.go.clock import NoClock
from gobot.go.game import Game
from gobot.go.points import PASS, SIDES, on_board
from gobot.play.players.simple import CrawlerPlayer
from gobot.settings.model import StrengthSettings
from gobot.tactics.shape import liberties_and_chains_after
from tests.games import at, named, play_random_fights, played


def counted_by_hand(game, color):
    stones = game.stones()
    beside = {point + side for point in stones if stones[point] is color for side in SIDES}
    liberties = [point for point in beside - stones.keys() if on_board(point, game.size)]
    return [len(liberties), sum(stones[min(chain)] is color for chain in game.chains())]


@pytest.mark.parametrize("seed", range(3))
def test_liberties_and_chains_are_counted_as_by_hand(seed):
    for game in play_random_fights(Game(5), 40, seed):
        moves = game.legal_points()
        for move, counts in zip(moves, liberties_and_chains_after(game.position.board, moves), strict=True):
            after = game.copy()
            after.play(move)
            assert counts.tolist() == counted_by_hand(after, game.to_play) + counted_by_hand(
                after, after.to_play
            )


async def favourites(game, **weights):
    players = (CrawlerPlayer(seed, StrengthSettings(**weights)) for seed in range(30))
    return named(game, {(await player.choose(game, NoClock())).move for player in players})


async def test_it_crawls_in_a_line_and_at_the_lowest_penalty_may_start_anew():
    game = played(Game(9), "E5 pass E6 A1")
    assert await favourites(game) == {"E4", "E7"}
    assert await favourites(game, group_penalty=2) - {"E4", "E7"}


async def test_it_starts_anew_when_it_is_boxed_in():
    game = played(Game(9), "A1 A2 pass C1 pass B2")
    assert not {"B1", "pass"} & await favourites(game)


async def test_it_presses_the_opponent_if_their_liberties_count_against_it():
    game = played(Game(9), "E5 G5")
    assert await favourites(game) == {"D5", "E4", "E6"}
    assert await favourites(game, opponent_liberty_weight=-2) == {"F5"}


async def test_it_passes_rather_than_fill_its_last_eyes():
    game = Game.from_diagram(". X . X O\nX X X X O\nO O O O O\nO . O . O\nO O O O O")
    assert at(game, "A5") in game.legal_points()
    assert (await CrawlerPlayer(0).choose(game, NoClock())).move == PASS
