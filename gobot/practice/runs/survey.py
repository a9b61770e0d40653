"""The challenges of a rehearsal: one that a policy should accept, and others that each differ in one term.

No I/O.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, NoClock, Simple
from gobot.go.points import Color
from gobot.practice.offers import SIZES, Offer
from gobot.practice.picker import fit_clock
from gobot.practice.referee import Member
from gobot.practice.wire import Data
from gobot.settings.policy import ChallengeSettings
from gobot.settings.values import TOP_RANK, read_rank

STRANGER = Member(1000, "stranger")
DAY = 86400

_USUAL_CLOCKS: list[tuple[str, Clock]] = [
    ("blitz", Fischer(30, 5, 300)),
    ("rapid", Fischer(300, 7, 3000)),
    ("live", Fischer(600, 10, 6000)),
    ("live", ByoYomi(1200, 30, 5)),
    ("live", Canadian(600, 180, 10)),
    ("live", Simple(60)),
    ("live", Absolute(900)),
    ("correspondence", Fischer(3 * DAY, DAY, 7 * DAY)),
    ("correspondence", NoClock()),
]


@dataclass(frozen=True)
class SampleChallenge:
    offer: Offer
    challenger: Member


def baseline(policy: ChallengeSettings, advertised: Data) -> SampleChallenge:
    """Return the quickest game that the policy should accept. `advertised` is the bot's `bot/config`."""
    speed = next(speed for speed, _ in _USUAL_CLOCKS if speed in policy.speeds)
    offer = Offer(min(policy.board_sizes), speed=speed, rules=policy.rules[0], ranked=not policy.unranked)
    weakest, strongest = policy.rank or policy.rank_if_ranked or (0, TOP_RANK)
    stranger = replace(STRANGER, ranking=min(max(STRANGER.ranking, weakest), strongest))
    challenger = _listed(policy.allow[0], stranger) if policy.allow else stranger
    return SampleChallenge(fit_clock(replace(offer, bot_color=Color.WHITE), advertised), challenger)


def survey(policy: ChallengeSettings, advertised: Data) -> list[SampleChallenge]:
    """Return the baseline, and then challenges such as people send, which each differ from it in one term."""
    first = baseline(policy, advertised)
    offers = [replace(first, offer=offer) for offer in _other_offers(first.offer, policy)]
    players = [replace(first, challenger=member) for member in _other_players(first.challenger, policy)]
    return list(dict.fromkeys([first, *offers, *players]))


def _other_offers(offer: Offer, policy: ChallengeSettings) -> Iterator[Offer]:
    for size in sorted({7, *SIZES, *policy.board_sizes}):
        yield replace(offer, size=size)
    for speed, clock in _USUAL_CLOCKS:
        yield replace(offer, speed=speed, clock=clock)
    for ranked in (False, True):
        yield replace(offer, ranked=ranked)
        yield replace(offer, ranked=ranked, automatic_handicap=True)
    yield replace(offer, handicap=4)
    for rules in ("chinese", "japanese"):
        yield replace(offer, rules=rules)


def _other_players(challenger: Member, policy: ChallengeSettings) -> Iterator[Member]:
    for rank in ("25k", "5k", "5d"):
        yield replace(challenger, ranking=read_rank(rank))
    stranger = replace(STRANGER, ranking=challenger.ranking)
    yield stranger
    for entry in (*policy.trusted[:1], *policy.block[:1]):
        yield _listed(entry, stranger, STRANGER.id + 1 + (entry in policy.block))


def _listed(entry: str, like: Member, number: int = STRANGER.id + 3) -> Member:
    """Return the player whom an entry of a list names, by number or by name."""
    is_number = entry.isdecimal()
    return Member(
        int(entry) if is_number else number, f"player {entry}" if is_number else entry, like.ranking
    )
