import asyncio
import math

from gobot.daemon.accounts.correspondence import CorrespondenceQueue
from tests.servers.harness import TIMEOUT, running


async def test_an_opponent_with_many_games_does_not_starve_the_others():
    correspondence_queue, served = CorrespondenceQueue(), []

    async def move(game):
        async with correspondence_queue.turn(game[0], math.inf):
            served.append(game)
            await asyncio.sleep(0)
            assert served[-1] == game

    await asyncio.gather(*map(move, ["a1", "a2", "a3", "b1", "c1", "b2"]))
    assert served == ["a1", "b1", "c1", "a2", "b2", "a3"]


async def test_a_move_short_of_time_goes_ahead_and_a_cancelled_one_blocks_nobody():
    correspondence_queue = CorrespondenceQueue()

    async def move(opponent, longest_wait):
        async with correspondence_queue.turn(opponent, longest_wait):
            pass

    async with asyncio.timeout(TIMEOUT):
        async with correspondence_queue.turn("a", math.inf), running(move("b", math.inf)) as patient:
            await move("c", 0.01)
            assert not patient.done()
        await move("c", math.inf)
