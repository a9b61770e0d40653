"""What is still worth playing when a game is nearly over.

A network's score is a point or two out, so a search by itself cannot tell that a stone in its own territory
costs a point. Once the status of every group is settled the count is exact, and so is the cost of each move.
The search is then confined to the moves that cost nothing, or that answer something.
"""

import time
from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from gobot.engine.handle import Limits
from gobot.engine.specs import SearchSpec
from gobot.go.game import Game
from gobot.go.points import NOWHERE, PASS, Color, Move, all_points
from gobot.go.regions import around, fight_around
from gobot.jit import Array
from gobot.play.ending.fights import FightReader
from gobot.play.ending.judging import SURE, Verdict, judge, settled_points
from gobot.play.ending.status import Status, estimate_ownership, settle
from gobot.rollout.quick_moves import sensible_moves
from gobot.search.snapshot import Snapshot
from gobot.tactics.nakade import is_wasteful_self_atari

EARLIEST_END = 0.25  # in boardfuls of stones or moves
STILL_OPEN = 0.25  # the share of the board in doubt, above which the game is not about to end
OPEN_POINTS = 4  # that may lie behind an open border, with the count still taken as final
CHECK_VISITS, SUSPECTS = 600, 2
SCORE_TOLERANCE = 2.0  # points that a pass may seem to lose, by the noise of two searches
BELIEVED_WIN = 0.55


@dataclass(frozen=True)
class Endgame:
    """For the player to move."""

    verdict: Verdict
    moves: frozenset[Move]  # all that may be played, the pass included if it may
    cleanup_moves: frozenset[Move]  # those of them that come before a pass, unless the search refutes them
    is_won: bool  # by a final count
    complete: bool  # whether the verdict had all the searches that it needed

    def barred(self, game: Game) -> dict[tuple[Color, Move], int]:
        """Return the moves that a search is to avoid at its root."""
        return {(game.to_play, move): 1 for move in {PASS, *game.legal_points()} - self.moves}


def _is_too_early(game: Game, snapshot: Snapshot) -> bool:
    """To a perfect judge a high handicap settles the whole board, but the players have come to play it."""
    accepts_a_win = game.passes and (snapshot.win_rate or 0.0) > 0.5
    return max(len(game.stones()), len(game.moves)) < EARLIEST_END * game.size**2 and not accepts_a_win


def _is_divided(verdict: Verdict) -> bool:
    """Whether each side has a part of the board, with every border closed."""
    return not verdict.open and set(verdict.score.owners.values()) == set(Color)


def is_open(ownership: Array) -> bool:
    return bool(np.mean(np.abs(ownership) < SURE) > STILL_OPEN)


def looks_finished(game: Game, snapshot: Snapshot) -> bool:
    """Whether the time for `examine` would be well spent."""
    if (ownership := snapshot.ownership) is None:
        return False
    if _is_too_early(game, snapshot):
        return not is_open(ownership) and _is_divided(judge(game, ownership, game.to_play))
    best = snapshot.candidates[0].move if snapshot.candidates else None
    if game.passes or best == PASS:
        return True
    if is_open(ownership):
        return False
    if best in settled_points(game, ownership) and game.position.board.ko == NOWHERE:
        return True
    # A dead group that is taken for alive makes the territory round it look open.
    return any(
        len(judge(game, ownership, game.to_play, dead_below).open) <= OPEN_POINTS for dead_below in (0, SURE)
    )


async def examine(
    reader: FightReader, game: Game, snapshot: Snapshot, seconds: float, spec: SearchSpec | None = None
) -> Endgame:
    """The ownership in `snapshot` stands in for the groups' status if there is no time to settle it."""
    assert snapshot.ownership is not None
    engine, deadline, passed = reader.engine, time.monotonic() + seconds, game.copy()
    passed.play(PASS)
    is_due = seconds > 0 and (game.passes or not is_open(snapshot.ownership))
    if not (is_due and (glance := await estimate_ownership(engine, passed, seconds / 2, spec))):
        guess = Status(snapshot.ownership, dict.fromkeys(Color, frozenset()), frozenset(), complete=False)
        return endgame_of(game, snapshot, guess, Snapshot())
    suspects = [candidate.move for candidate in snapshot.candidates[:SUSPECTS]]
    if suspects and suspects[0] in judge(game, snapshot.ownership, game.to_play).unclaimed:
        # A dame needs no excuse, so the time is better spent on choosing which.
        return endgame_of(game, snapshot, await settle(reader, passed, glance, deadline, ()), Snapshot())
    reply = engine.search(passed, Limits(deadline - time.monotonic(), CHECK_VISITS), spec)
    try:
        status = await settle(reader, passed, glance, deadline, suspects)
        await reply.wait(max(0.0, deadline - seconds / 3 - time.monotonic()))
        return endgame_of(game, snapshot, status, reply.snapshot())
    finally:
        reply.release()


def _urgent_moves(game: Game, verdict: Verdict, ours: Snapshot, theirs: Snapshot) -> Set[Move]:
    """Return the points that the search may try though they lie in settled territory.

    A strong network sees threats that are too deep for playouts, so it is believed where a pass would lose
    points: anywhere while borders are open, and otherwise where both sides want to play.
    """
    anywhere = set(all_points(game.size))
    if game.position.board.ko != NOWHERE:  # any of them may be a ko threat
        return anywhere
    is_unfinished = len(verdict.open) > OPEN_POINTS
    if not (ours.candidates and theirs.candidates):
        return anywhere if is_unfinished else set()
    move, reply = ours.candidates[0], theirs.candidates[0]
    gain, tolerance = move.score + reply.score, max(SCORE_TOLERANCE, abs(move.score) / 10)
    if PASS in (move.move, reply.move) or gain <= tolerance:
        return set()
    if is_unfinished:
        return anywhere
    near = fight_around(game, {move.move})
    return near if reply.move in near else set()


def endgame_of(game: Game, snapshot: Snapshot, status: Status, after_pass: Snapshot) -> Endgame:
    """`snapshot` is the player's search, and `after_pass` the opponent's, were the player to pass."""
    player, by_territory = game.to_play, game.rules.territory
    verdict = judge(game, status.ownership, player)
    lead, legal = player.sign * verdict.score.margin, frozenset(game.legal_points())
    is_won = lead > 0 and len(verdict.open) <= OPEN_POINTS

    def allowing(moves: frozenset[Move], cleanup_moves: frozenset[Move] = frozenset()) -> Endgame:
        return Endgame(verdict, moves, cleanup_moves, is_won, status.complete)

    # A doubtful point may change sides, and a doubtful stone be a prisoner too.
    at_stake = len(verdict.open if by_territory else verdict.unclaimed) + 4 * len(verdict.doubtful)
    if game.passes and is_won and lead > at_stake and not verdict.uncaptured:
        return allowing(frozenset({PASS}))
    neutral = verdict.unclaimed
    if is_won and (by_territory or lead > at_stake):  # a liberty of a group in seki can look like a dame
        neutral -= around(status.contested - verdict.dead) - verdict.open
    vital = status.vital[player]
    cleanup_moves = (neutral | vital | around(verdict.uncaptured)) & legal
    # Under area rules it costs nothing to play on until the count agrees with the search.
    loses = lead < 0 or (lead == 0 and game.passes > 0)
    believed = loses and not (by_territory or cleanup_moves) and (snapshot.win_rate or 0.0) > BELIEVED_WIN
    if believed and (harmless := frozenset(safe_moves(game))):
        return allowing(harmless)
    # The last move may threaten something, if it invaded or there was no time to see.
    last = {game.position.board.last} & (verdict.dead if status.complete else game.stones().keys())
    urgent = _urgent_moves(game, verdict, snapshot, after_pass)
    moves = cleanup_moves | fight_around(game, verdict.doubtful | last) | urgent
    if by_territory and is_won:
        # A defence that costs the whole lead loses the game as surely as the threat would.
        moves -= {point for point, owner in verdict.score.owners.items() if owner is not player or lead <= 1}
    return allowing((moves | _rescues(game, verdict)) & legal | {PASS}, cleanup_moves & moves)


def _rescues(game: Game, verdict: Verdict) -> set[Move]:
    """Return the moves that take a living chain out of atari, a threat that no opponent overlooks."""
    stones = game.stones()
    in_atari = [chain for chain in game.chains() if game.liberties(min(chain)) == 1]
    own = {p for chain in in_atari for p in chain - verdict.dead if stones[p] is game.to_play}
    return around(own.union(*(chain for chain in in_atari if chain & around(own))))


def safe_moves(game: Game) -> list[Move]:
    """Return the points that fill no eye of the player's, and give no large chain away."""
    board, color = game.position.board, int(game.to_play)
    return [move for move in sensible_moves(game) if not is_wasteful_self_atari(board, move, color)]
