"""Explaining a game's result from the figures that were recorded for our moves. No I/O."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from gobot.records.rows import StoredGame, StoredMove, StoredOutcome

MAX_DROPS = 5
MIN_DROP = 0.05  # A smaller fall in the win rate is within the search's noise.
EVEN = 0.5

_CAUSES = {
    "no_time": "there was no time to search",
    "engine_down": "the engine was down",
    "outside_failed": "the outside engine failed",
    "error": "the player failed",
    "refused": "the server refused the chosen move",
}


@dataclass(frozen=True)
class Drop:
    """A fall in win rate from one of our moves to the next that has one. Any move between may cause it."""

    number: int
    move: str
    reply: str | None
    noticed_at: int
    win_rate_before: float
    win_rate_after: float
    points_lost: float | None

    @property
    def size(self) -> float:
        return self.win_rate_before - self.win_rate_after


def biggest_drops(moves: Sequence[StoredMove], line: Sequence[str]) -> list[Drop]:
    """Return up to MAX_DROPS drops, the largest first. `line` has both sides' moves, such as `B:Q16`."""
    estimated = [(move, move.win_rate) for move in moves if move.win_rate is not None]
    drops = [
        Drop(
            first.number,
            first.move,
            line[first.number][2:] if first.number < len(line) else None,
            second.number,
            before,
            after,
            None if first.score is None or second.score is None else round(first.score - second.score, 1),
        )
        for (first, before), (second, after) in pairwise(estimated)
        if before - after >= MIN_DROP
    ]
    return sorted(drops, key=lambda drop: -drop.size)[:MAX_DROPS]


def cause_in_words(label: str) -> str:
    """Return why a move was degraded, as part of a sentence."""
    return _CAUSES.get(label, label)


def findings(game: StoredGame, moves: Sequence[StoredMove], drops: Sequence[Drop]) -> list[str]:
    """Return sentences about the game for the operator, those about faults first."""
    annulled = ["The server annulled the game, so it is neither a win nor a loss."] if game.annulled else []
    return [
        *annulled,
        *_clock_findings(game, moves),
        *_count_findings(game),
        *_degraded_findings(moves),
        *_win_rate_findings(game, moves, drops),
    ]


def _clock_findings(game: StoredGame, moves: Sequence[StoredMove]) -> Iterator[str]:
    if (game.result, game.reason) == (StoredOutcome.LOSS, "other"):
        yield "The game was forfeited. The log may say why."
    if (game.result, game.reason) != (StoredOutcome.LOSS, "time"):
        return
    if not moves:
        yield "The clock ran out, and no move of ours is recorded."
        return
    last, slowest = moves[-1], max(moves, key=lambda move: move.seconds)
    left = "" if last.time_left is None else f" with {last.time_left:.1f} s left"
    if last.number > game.moves:
        yield f"The clock ran out. Move {last.number} was sent{left}, and the server never took it."
    else:
        yield f"The clock ran out. Our last move, {last.number}, was sent{left}; the next never was."
    yield (
        f"The slowest move, {slowest.number}, took {slowest.seconds:.1f} s of a budget of "
        f"{slowest.budget:.1f} s, and the worst lag was {max(move.lag for move in moves):.2f} s."
    )


def _count_findings(game: StoredGame) -> Iterator[str]:
    ours, theirs = game.our_count, game.server_count
    if ours is not None and theirs is not None:
        if ours == theirs:
            yield f"Our count agrees with the server's: {theirs:+g}."
        else:
            decisive = (
                ", which changed the result" if (ours > 0, ours < 0) != (theirs > 0, theirs < 0) else ""
            )
            dead = f"We took for dead: {game.dead}." if game.dead else "We took no stone for dead."
            yield f"We counted {ours:+g} and the server {theirs:+g}{decisive}. {dead}"
    elif theirs is not None:
        yield f"The server counted {theirs:+g}, and we made no count of the final position."
    elif ours is not None:
        yield f"We counted {ours:+g}, and the server gave no count."


def _degraded_findings(moves: Sequence[StoredMove]) -> Iterator[str]:
    if causes := Counter(move.degraded for move in moves if move.degraded):
        listed = ", ".join(
            f"{count} because {cause_in_words(cause)}" for cause, count in causes.most_common()
        )
        verb = "was" if causes.total() == 1 else "were"
        yield f"{causes.total()} of our {len(moves)} moves {verb} degraded: {listed}."


def _win_rate_findings(game: StoredGame, moves: Sequence[StoredMove], drops: Sequence[Drop]) -> Iterator[str]:
    rates = {move.number: move.win_rate for move in moves if move.win_rate is not None}
    if not rates:
        yield "No move has a win rate, so there are no drops to show."
        return
    if drops:
        worst = drops[0]
        spans_degraded = any(
            move.degraded and worst.number <= move.number < worst.noticed_at for move in moves
        )
        yield (
            f"The biggest drop came after move {worst.number}, {worst.move}: "
            f"from {worst.win_rate_before:.0%} to {worst.win_rate_after:.0%} by move {worst.noticed_at}"
            + (", across a degraded move." if spans_degraded else ".")
        )
    if game.result == StoredOutcome.LOSS:
        ahead, last = [number for number in rates if rates[number] > EVEN], max(rates)
        if not ahead:
            yield f"We never thought that we were ahead: the best win rate was {max(rates.values()):.0%}."
        elif ahead[-1] == last:
            yield f"We still thought that we were ahead at move {last}, with {rates[last]:.0%}."
        else:
            yield f"We last thought that we were ahead at move {ahead[-1]}, and ended on {rates[last]:.0%}."
