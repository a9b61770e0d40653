"""What is still worth playing when a game is nearly over.

A network's score is a point or two out, so a search by itself cannot tell that a stone in its own territory
costs a point. Once the status of every group is settled the count is exact, and so is the cost of each move.
The search is then confined to the moves that cost nothing, or that answer something.
"""

from collections.abc import Set
from dataclasses import dataclass

from gobot.go.game import Game
from gobot.go.points import NOWHERE, PASS, Color, Move, all_points
from gobot.go.regions import around, fight_around
from gobot.play.ending.judging import Judge, Judgement
from gobot.play.ending.status import Status
from gobot.rollout.quick_moves import sensible_moves
from gobot.search.snapshot import Snapshot
from gobot.tactics.nakade import is_wasteful_self_atari

MAX_OPEN_POINTS = 4  # that may lie behind an open border, with the count still taken as final
SCORE_TOLERANCE = 2.0  # points that a pass may seem to lose, by the noise of two searches
MIN_WIN_RATE = 0.55  # at which the search is believed that a game is won, though the count is lost


@dataclass(frozen=True)
class Endgame:
    """The moves that are left for the player to move."""

    judgement: Judgement
    moves: frozenset[Move]  # all that may be played, the pass included if it may
    cleanup_moves: frozenset[Move]  # those of them that come before a pass, unless the search refutes them
    is_won: bool  # by a final count
    complete: bool  # whether the judgement had all the searches that it needed

    def avoided(self, game: Game) -> dict[tuple[Color, Move], int]:
        """Return the moves that a search is to avoid at its root."""
        return {(game.to_play, move): 1 for move in {PASS, *game.legal_points()} - self.moves}


def _urgent_moves(game: Game, judgement: Judgement, ours: Snapshot, theirs: Snapshot) -> Set[Move]:
    """Return the points that the search may try though they lie in settled territory.

    A strong network sees threats that are too deep for playouts, so it is believed where a pass would lose
    points: anywhere while borders are open, and otherwise where both sides want to play.
    """
    anywhere = set(all_points(game.size))
    if game.position.board.ko != NOWHERE:  # Any of them may be a ko threat.
        return anywhere
    is_unfinished = len(judgement.open) > MAX_OPEN_POINTS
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


def endgame_of(judge: Judge, snapshot: Snapshot, status: Status, after_pass: Snapshot) -> Endgame:
    """Return the moves that are left, given the status of every group.

    `snapshot` is the player's search, and `after_pass` the opponent's, were the player to pass.
    """
    game = judge.game
    player, by_territory = game.to_play, game.rules.territory
    judgement = judge.judge(status.ownership)
    lead, legal = player.sign * judgement.score.margin, frozenset(game.legal_points())
    is_won = lead > 0 and len(judgement.open) <= MAX_OPEN_POINTS

    def allowing(moves: frozenset[Move], cleanup_moves: frozenset[Move] = frozenset()) -> Endgame:
        return Endgame(judgement, moves, cleanup_moves, is_won, status.complete)

    # A doubtful point may change sides, and a doubtful stone be a prisoner too.
    at_stake = len(judgement.open if by_territory else judgement.unclaimed) + 4 * len(judgement.doubtful)
    if game.passes and is_won and lead > at_stake and not judgement.uncaptured:
        return allowing(frozenset({PASS}))
    neutral = judgement.unclaimed
    if is_won and (by_territory or lead > at_stake):  # A liberty of a group in seki can look like a dame.
        neutral -= around(status.contested - judgement.dead) - judgement.open
    vital = status.vital[player]
    cleanup_moves = (neutral | vital | around(judgement.uncaptured)) & legal
    # Under area rules it costs nothing to play on until the count agrees with the search.
    loses = lead < 0 or (lead == 0 and game.passes > 0)
    believed = loses and not (by_territory or cleanup_moves) and (snapshot.win_rate or 0.0) > MIN_WIN_RATE
    if believed and (harmless := frozenset(safe_moves(game))):
        return allowing(harmless)
    # The last move may threaten something, if it invaded or there was no time to see.
    last = {game.position.board.last} & (judgement.dead if status.complete else game.stones().keys())
    urgent = _urgent_moves(game, judgement, snapshot, after_pass)
    moves = cleanup_moves | fight_around(game, judgement.doubtful | last) | urgent
    if by_territory and is_won:
        # A defence that costs the whole lead loses the game as surely as the threat would.
        moves -= {
            point for point, owner in judgement.score.owners.items() if owner is not player or lead <= 1
        }
    return allowing((moves | _rescues(game, judgement)) & legal | {PASS}, cleanup_moves & moves)


def _rescues(game: Game, judgement: Judgement) -> set[Move]:
    """Return the moves that take a living chain out of atari, a threat that no opponent overlooks."""
    stones = game.stones()
    in_atari = [chain for chain in game.chains() if game.liberties(min(chain)) == 1]
    own = {p for chain in in_atari for p in chain - judgement.dead if stones[p] is game.to_play}
    return around(own.union(*(chain for chain in in_atari if chain & around(own))))


def safe_moves(game: Game) -> list[Move]:
    """Return the points that fill no eye of the player's, and give no large chain away."""
    board, color = game.position.board, int(game.to_play)
    return [move for move in sensible_moves(game) if not is_wasteful_self_atari(board, move, color)]
