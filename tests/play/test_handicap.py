import pytest

from gobot.engine.engine import Engine
from gobot.engine.specs import move_spec
from gobot.go.clock import NoClock
from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap
from gobot.go.points import Color
from gobot.network.formats.traits import KATAGO_NETWORK, SMALL_NETWORK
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
    for win_rate in (None, 0.01, 0.15, 0.4, 0.4, 0.01, *[0.9] * 6):
        advantage.update(game, win_rate)
        seen.append(-8 * advantage.doublings)
    assert seen == [6, 6, 6, 5, 4, 5, 4, 3, 2, 1, 0, 0]


def test_only_a_network_that_has_learned_unequal_games_is_told_and_any_plays_for_the_score():
    told, untold = (
        move_spec(EngineSettings(), BUNDLED_NETWORK, traits, 19, -2.0).params
        for traits in (KATAGO_NETWORK, SMALL_NETWORK)
    )
    assert (told.playout_advantage, untold.playout_advantage) == (-2.0, 0.0)
    assert told.extra_score_utility == untold.extra_score_utility > 0


async def test_a_katago_network_that_gives_stones_thinks_that_it_can_catch_up(katago_prefix):
    game, network = handicap_game(2, 13), next(katago_prefix.rglob("g170-b6c96-*.bin.gz"))
    async with Engine(EngineSettings(network=str(network), memory="64MiB"), cores=2) as engine:
        player = make_player(StrengthSettings(visits=10), TimeSettings(max_move_time=600), engine)
        assert (await player.choose(game, NoClock())).score > (await engine.evaluate(game)).score + 2
