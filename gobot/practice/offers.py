"""The games that the sparring players ask for."""

from collections.abc import Sequence
from dataclasses import dataclass

from gobot.go.clock import Absolute, ByoYomi, Canadian, Clock, Fischer, Simple
from gobot.go.game import Game
from gobot.go.handicap import fixed_handicap
from gobot.go.points import Color, Move
from gobot.go.rule_names import rules_named

SIZES = (9, 13, 19)  # one seat for each; OGS has fixed handicaps on these alone

_RULES = ("chinese", "japanese", "aga", "korean", "nz", "ing")
_HANDICAPS = (0, 0, 2, 0, 4, 0, 3)


@dataclass(frozen=True)
class Offer:
    size: int = 9
    clock: Clock = Fischer(30, 1, 60)  # noqa: RUF009 (clocks are immutable)
    speed: str = "blitz"  # if empty, the time control names none
    rules: str = "chinese"  # as OGS names them
    handicap: int = 0
    bot_color: Color = Color.BLACK
    black: tuple[Move, ...] = ()  # set-up stones, as in a forked game
    white: tuple[Move, ...] = ()
    ranked: bool = False
    automatic_handicap: bool = False  # if so, the challenge does not state `handicap`
    komi: float | None = None  # None is automatic
    start_clock: float | None = None  # seconds for the first move, during which the players' clocks stand
    passes_to_end: int = 2

    def start(self) -> Game:
        rules, black = rules_named(self.rules), self.black
        if not rules.free_handicap and self.size in SIZES and 2 <= self.handicap <= 9:
            black += tuple(fixed_handicap(self.size, self.handicap, third_lower_right=True))
        komi = self.komi if self.komi is not None else 0.5 if self.handicap else rules.komi
        return Game(self.size, rules, komi, handicap=self.handicap, black=sorted(black), white=self.white)


def offer_for(
    seat: int,
    round_: int,
    sizes: Sequence[int],
    speeds: Sequence[str],
    ranked: Sequence[bool] = (False, True),
    handicapped: Sequence[bool] = (False, True),
) -> Offer:
    """Return a seat's next game, within the sizes, speeds and kinds of game that the bot advertises.

    `handicapped` has those of the kinds in `ranked` that may have a handicap. In a ranked game it is
    automatic, as in the site's default challenge. The first round is even games under Chinese rules. Every
    clock allows a second or two a move, whatever speed the game is called.
    """
    size = SIZES[seat]
    if size not in sizes:
        size = sizes[(seat + round_) % len(sizes)]
    clocks: tuple[Clock, ...] = (
        ByoYomi(10, 2, 5),
        Canadian(20, 30, 20),
        Fischer(30, 1, 60),
        Simple(3),
        Absolute(30 + size * size),
    )
    is_ranked = size in SIZES and ranked[(seat + round_ // 2) % len(ranked)]  # the site ranks no other size
    handicap = round_ > 0 and size >= 9 and is_ranked in handicapped
    return Offer(
        size=size,
        clock=clocks[(seat + round_) % len(clocks)],
        speed="blitz" if "blitz" in speeds else speeds[0],
        rules=_RULES[(seat + round_) % len(_RULES) if round_ else 0],
        handicap=_HANDICAPS[(seat + round_) % len(_HANDICAPS)] if handicap else 0,
        bot_color=Color.WHITE if (seat + round_) % 2 else Color.BLACK,
        ranked=is_ranked,
        automatic_handicap=handicap and is_ranked,
    )
