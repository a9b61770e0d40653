import asyncio
from contextlib import asynccontextmanager, nullcontext

import pytest

from gobot.errors import InputError
from gobot.go.points import PASS, Color
from gobot.practice.person.player import HumanOpponent, HumanTerms
from gobot.servers.events import Challenge, Counting, DeclineReason, Finished, Refusal, Turn
from tests.servers.harness import open_harness, point, until

TERMS = HumanTerms("crawler")
WALLS = "B1 B2 B3 B4 B5 B6 B7 B8 B9 E2 E3 E4 E5 E6 E7 E8 E9 H1 H2 H3 H4 H5 H6 H7 H8 H9 C5 D5 F5 G5 A5 J5 A3"


@asynccontextmanager
async def open_person(**options):
    async with open_harness(scoring=0.01) as harness:
        person = HumanOpponent(harness.server, lambda *_: nullcontext(), **options)
        try:
            yield harness, person
        finally:
            await person.aclose()


async def begin(harness, person, terms=TERMS):
    starting = asyncio.create_task(person.start(terms))
    await harness.client.accept(await harness.next(Challenge))
    await starting


async def test_the_count_waits_for_the_person_who_may_play_on():
    async with open_person() as (harness, person):
        await begin(harness, person)
        game = person.room.referee.game
        person.play(point("E1"))
        with pytest.raises(InputError, match="not your turn"):
            person.play(point("E6"))
        await harness.play("A1", moves=1)
        await until(lambda: len(game.moves) == 2)
        with pytest.raises(InputError, match="occupied"):
            person.play(point("A1"))
        with pytest.raises(InputError, match="not over yet"):
            person.accept()
        for vertex in WALLS.split():
            person.play(point(vertex))
            await harness.play("pass", moves=len(game.moves))
            await until(lambda: game.to_play is Color.BLACK)
        for answer in (person.resume, person.accept):
            if game.to_play is Color.WHITE:
                await harness.play("pass", moves=len(game.moves))
                await until(lambda: game.to_play is Color.BLACK)
            person.play(PASS)
            counting = await harness.next(Counting, len(game.moves))
            with pytest.raises(InputError, match="yet to agree"):
                person.accept()
            harness.client.mark_dead(counting, frozenset({point("A1")}))
            await until(lambda: person.room.accepted)
            assert person.room.referee.marked == {point("A1")}
            with pytest.raises(InputError, match="being counted"):
                person.play(point("E6"))
            answer()
        assert str((await harness.next(Finished)).record.result) == "B+73.5"


async def test_one_game_at_a_time_and_resigning_frees_the_person():
    async with open_person() as (harness, person):
        await begin(harness, person, HumanTerms("crawler", 13, Color.BLACK, 4, "japanese"))
        game = (await harness.next(Turn)).game
        assert (game.size, len(game.black), game.to_play, game.komi) == (13, 4, Color.WHITE, 0.5)
        with pytest.raises(InputError, match="under way"):
            await person.start(TERMS)
        person.resign()
        assert str((await harness.next(Finished)).record.result) == "W+R"
        with pytest.raises(InputError, match="no game"):
            person.resign()
        await begin(harness, person)
        assert person.room.referee.game.size == 9


async def test_a_refusal_and_a_silence_are_explained():
    async with open_person() as (harness, person):
        starting = asyncio.create_task(person.start(TERMS))
        await harness.client.decline(
            await harness.next(Challenge), Refusal(DeclineReason.UNAVAILABLE, "Not now.")
        )
        with pytest.raises(InputError, match="declines: Not now"):
            await starting
    async with open_person(timeout=0.05) as (harness, person):
        with pytest.raises(InputError, match="has not accepted"):
            await person.start(TERMS)
        assert person.room is None


@pytest.mark.parametrize("wrong", [{"size": 10}, {"handicap": 1}, {"rules": "house"}])
def test_terms_that_are_not_on_offer_are_named(wrong):
    with pytest.raises(InputError, match=f"the {next(iter(wrong))} must be"):
        HumanTerms("crawler", **wrong)
