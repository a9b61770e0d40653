import pytest

from gobot.engine.engine import Engine
from gobot.engine.handle import Limits
from gobot.go.clock import NoClock
from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap
from gobot.go.points import Color
from gobot.paths import BUNDLED_NETWORK
from gobot.play.handicap import PlayoutAdvantage, most_doublings
from gobot.play.levels import make_player
from gobot.settings.model import EngineSettings, StrengthSettings, TimeSettings


def handicap_game(stones, size=19, komi=0.5):
    return Game(size, komi=komi, handicap=stones, black=fixed_handicap(size, stones))


@pytest.mark.parametrize(
    ("game", "doublings"),
    [
        (Game(19), 0),
        (handicap_game(2), 0.75),
        (handicap_game(2, 9), 1.25),
        (handicap_game(9), 2.75),
        (handicap_game(2, komi=20), 0),
    ],
)
def test_the_advantage_grows_with_the_deficit_up_to_what_networks_have_learned(game, doublings):
    assert most_doublings(game) == doublings


def test_the_side_that_takes_the_handicap_assumes_nothing():
    game = handicap_game(6)
    game.set_to_play(Color.BLACK)
    assert most_doublings(game) == 0


def test_the_advantage_is_given_up_as_the_game_is_caught_up_and_taken_again_if_it_slips():
    game, advantage, seen = handicap_game(2), PlayoutAdvantage(), []
    for win_rate in (0.01, 0.15, 0.4, 0.4, 0.01, *[0.9] * 7):
        seen.append(-8 * advantage.doublings(game))
        for _ in range(2):
            advantage.update(game.copy(), win_rate)
        game.play(game.legal_points()[0])
        advantage.update(game.copy(), 1 - win_rate)  # One player may be asked for both sides' moves.
        game.play(game.legal_points()[0])
    assert seen == [6, 6, 6, 5, 4, 5, 4, 3, 2, 1, 0, 0]
    assert advantage.doublings(handicap_game(2)) == -0.75


async def test_the_bundled_network_ignores_an_advantage_that_it_has_not_learned_and_plays_for_the_score():
    game = handicap_game(4)
    async with Engine(EngineSettings(memory="64MiB"), cores=2, seed=1) as engine:
        specs = [engine.move_spec(19, BUNDLED_NETWORK, advantage) for advantage in (0.0, -2.0)]
        plain, told = [await engine.result_of(engine.search(game, Limits(visits=1), spec)) for spec in specs]
    assert (told.score, told.priors) == (plain.score, plain.priors)
    assert specs[1].params.extra_score_utility > specs[0].params.extra_score_utility


async def test_a_katago_network_that_gives_stones_thinks_that_it_can_catch_up(katago_prefix):
    game, network = handicap_game(2, 13), next(katago_prefix.rglob("g170-b6c96-*.bin.gz"))
    async with Engine(EngineSettings(network=str(network), memory="64MiB"), cores=2) as engine:
        player = make_player(StrengthSettings(visits=10), TimeSettings(max_move_time=600), engine)
        assert (await player.choose(game, NoClock())).score > (await engine.evaluate(game)).score + 2
