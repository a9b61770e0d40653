import asyncio
from contextlib import asynccontextmanager, nullcontext

import pytest

from gobot.errors import InputError
from gobot.go.points import PASS, Color
from gobot.practice import seat as seats
from gobot.practice.seat import Seat, Terms
from gobot.servers.events import Challenge, Counting, Finished, Objection, Refusal, Turn
from tests.servers.harness import point, stage, until

TERMS = Terms("crawler")


@asynccontextmanager
async def seated():
    async with stage(scoring=0.01) as scene:
        seat = Seat(scene.server, lambda *_: nullcontext())
        try:
            yield scene, seat
        finally:
            await seat.leave()


async def begin(scene, seat, terms=TERMS):
    starting = asyncio.create_task(seat.start(terms))
    await scene.client.accept(await scene.next(Challenge))
    await starting


async def test_the_count_waits_for_the_person_who_may_play_on():
    async with seated() as (scene, seat):
        await begin(scene, seat)
        seat.play(point("E5"))
        with pytest.raises(InputError, match="not your turn"):
            seat.play(point("E6"))
        await scene.play("A1", moves=1)
        await until(lambda: len(seat.room.referee.game.moves) == 2)
        with pytest.raises(InputError, match="occupied"):
            seat.play(point("A1"))
        with pytest.raises(InputError, match="not over yet"):
            seat.accept()
        for moves, answer in ((3, seat.resume), (5, seat.accept)):
            seat.play(PASS)
            await scene.play("pass", moves=moves)
            counting = await scene.next(Counting, moves + 1)
            with pytest.raises(InputError, match="yet to mark"):
                seat.accept()
            scene.client.mark_dead(counting, frozenset({point("A1")}))
            await until(lambda: seat.room.accepted)
            with pytest.raises(InputError, match="being counted"):
                seat.play(point("E6"))
            answer()
        assert str((await scene.next(Finished)).record.result) == "B+73.5"


async def test_one_game_at_a_time_and_resigning_frees_the_seat():
    async with seated() as (scene, seat):
        await begin(scene, seat, Terms("crawler", 13, Color.BLACK, 4, "japanese"))
        game = (await scene.next(Turn)).game
        assert (game.size, len(game.black), game.to_play, game.komi) == (13, 4, Color.WHITE, 0.5)
        with pytest.raises(InputError, match="under way"):
            await seat.start(TERMS)
        seat.resign()
        assert str((await scene.next(Finished)).record.result) == "W+R"
        with pytest.raises(InputError, match="no game"):
            seat.resign()
        await begin(scene, seat)
        assert seat.room.referee.game.size == 9


async def test_a_refusal_and_a_silence_are_explained(monkeypatch):
    async with seated() as (scene, seat):
        starting = asyncio.create_task(seat.start(TERMS))
        await scene.client.decline(await scene.next(Challenge), Refusal(Objection.UNAVAILABLE, "Not now."))
        with pytest.raises(InputError, match="declines: Not now"):
            await starting
        monkeypatch.setattr(seats, "LONGEST_WAIT", 0.05)
        with pytest.raises(InputError, match="has not accepted"):
            await seat.start(TERMS)
        assert seat.room is None


@pytest.mark.parametrize("wrong", [{"size": 10}, {"handicap": 1}, {"rules": "house"}])
def test_terms_that_are_not_on_offer_are_named(wrong):
    with pytest.raises(InputError, match=f"the {next(iter(wrong))} must be"):
        Terms("crawler", **wrong)
