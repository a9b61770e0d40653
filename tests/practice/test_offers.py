import pytest

from gobot.go.points import Color
from gobot.practice import wire
from gobot.practice.offers import offer_for
from gobot.practice.referee import BOT, PracticeReferee
from gobot.servers.ogs.game.state import GameState
from gobot.servers.ogs.wire.payloads import GameData, parse
from tests.servers.harness import CHALLENGER


def offers(rounds, sizes=(9, 13, 19), speeds=("blitz", "live")):
    return [offer_for(seat, round_, sizes, speeds) for round_ in range(rounds) for seat in range(3)]


def test_the_first_games_are_even_on_three_boards_and_three_clocks():
    first = offers(1)
    assert [(offer.size, offer.handicap) for offer in first] == [(9, 0), (13, 0), (19, 0)]
    assert len({type(offer.clock) for offer in first}) == 3


def test_later_games_vary():
    later = offers(7)
    assert len({offer.rules for offer in later}) == 6
    assert len({type(offer.clock) for offer in later}) == 5
    assert {offer.bot_color for offer in later} == set(Color)
    assert {offer.ranked for offer in later} == {True, False}
    assert {bool(offer.start().black) for offer in later if offer.handicap} == {True, False}


@pytest.mark.parametrize("sizes", [[5], [7, 10], [19]])
def test_offers_keep_to_what_the_bot_advertises(sizes):
    made = offers(7, sizes, ["live"])
    assert {(offer.start().size, offer.speed) for offer in made} == {(size, "live") for size in sizes}


def test_ranked_games_are_those_that_the_site_would_ask_for():
    assert {offer.automatic_handicap for offer in offers(7) if offer.ranked and offer.handicap} == {True}
    assert not any(offer.ranked for offer in offers(7, [7, 10]))
    even = [offer_for(0, round_, [9], ["live"], handicapped=[False]) for round_ in range(14)]
    assert {offer.ranked for offer in even if offer.handicap or offer.automatic_handicap} == {False}


def test_the_client_reads_every_offer_as_the_referee_means_it():
    for offer in offers(30):
        referee = PracticeReferee(1, offer, CHALLENGER, 1000)
        state = GameState(parse(GameData, wire.gamedata(referee)), BOT.id, 1_000_000)
        assert state.game.moves_since(referee.game) == []
        assert (state.color, state.clock.read(1_000_000)) == (offer.bot_color, offer.clock)
