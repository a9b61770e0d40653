from gobot.engine.searches import Limits
from gobot.engine.watched import WatchedEngine
from gobot.go.game import Game
from gobot.go.points import Color


async def test_it_shows_a_search_of_the_same_position_for_as_long_as_that_is_held(engine_settings):
    async with WatchedEngine(engine_settings) as engine:
        search, other_side = engine.search(Game(5), Limits(visits=20)), Game(5)
        other_side.set_to_play(Color.WHITE)
        await search.wait()
        assert engine.outlook(Game(5)).visits >= 20
        assert engine.outlook(other_side).visits == engine.outlook(Game(5, komi=0)).visits == 0
        search.release()
        assert engine.outlook(Game(5)).visits == 0
