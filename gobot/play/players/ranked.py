"""The ranks: players that are weak because they overlook moves, and do so all game long."""

import math
import random
from pathlib import Path

from gobot.engine.engine import Engine
from gobot.go.board import short_sides
from gobot.go.game import Game
from gobot.go.points import BLACK, CORNERS, EDGE, PASS, SIDES, WHITE, Move, xy
from gobot.paths import RANKS_NETWORK
from gobot.play.ending.examination import CHECK_VISITS, is_open
from gobot.play.ending.resigning import RESIGN_SCORE
from gobot.play.network_choice import NetworkChoice
from gobot.play.players.engine_players import PolicyPlayer
from gobot.search.snapshot import Snapshot
from gobot.settings.model import StrengthSettings, TimeSettings
from gobot.tactics.nakade import is_wasteful_self_atari
from gobot.tactics.shape import is_failed_escape

OPENING, OPENING_WORK = 1 / 30, 0.5  # in boardfuls of moves; so little work varies the openings of any rank
MIN_PRIOR = 0.01  # below which the network sees no reason for a move
ATARI_SALIENCE = 0.8  # how far a capture or rescue is raised towards being noticed like a forced move
RESIGN_MARGIN = 0.05  # in boardfuls of points: the lead that an equal of the policy may yet lose

# Low moves are a large share of a small board, so a player that overlooks most moves would open with them.
LOW_OPENING_SHARE, LOW_OPENING_STONES = 1 / 5, 20  # of the board; the lesser of the two ends the opening
MIN_LOW_OPENING_PRIOR = 0.1
MIN_SIZE_FOR_THIRD_LINE = 7


def chance_to_notice(prior: float, work: float) -> float:
    """Return the chance of noticing a move, from `work` for a prior of 0 to certainty for a forced one."""
    return min(work, 1.0) ** (1 - prior) ** 2


def _salience(game: Game, move: Move, prior: float) -> float:
    """Return a move's prior, raised if it touches a chain in atari.

    A beginner who sees little else sees an atari, and a player that did not would lose to mere chasing.
    """
    board = game.position.board
    is_at_atari = prior >= MIN_PRIOR and any(short_sides(board, move, color, 1) for color in (BLACK, WHITE))
    return prior + ATARI_SALIENCE * (1 - prior) * is_at_atari


def _is_futile(game: Game, move: Move) -> bool:
    board = game.position.board
    return is_failed_escape(board, move) or is_wasteful_self_atari(board, move, board.to_play)


def _opens_too_low(game: Game, move: Move, prior: float) -> bool:
    """Return whether a move is on the first two lines in the opening, with no atari or high prior for it."""
    line = 1 + min(min(place, game.size - 1 - place) for place in xy(move))
    return (
        line <= (2 if game.size >= MIN_SIZE_FOR_THIRD_LINE else 1)
        and _salience(game, move, prior) < MIN_LOW_OPENING_PRIOR
        and len(game.stones()) - game.handicap < min(LOW_OPENING_SHARE * game.size**2, LOW_OPENING_STONES)
    )


def _is_plausible(game: Game, move: Move, prior: float) -> bool:
    """Return False for what not even a beginner plays: a lost ladder, or a low stone for no reason."""
    if _opens_too_low(game, move, prior):
        return False
    around = game.position.board.color[[move + step for step in SIDES + CORNERS]]
    return not (EDGE in around and around.max() < BLACK and prior < MIN_PRIOR) and not _is_futile(game, move)


class RankPlayer(PolicyPlayer):
    """A rank. Below 1, `work` is the share of the board that it notices, and from 1 its visits a move."""

    def __init__(
        self, engine: Engine, strength: StrengthSettings, timing: TimeSettings, work: float, seed: int | None
    ) -> None:
        super().__init__(engine, strength, timing)
        self._work, self._rng = work, random.Random(seed)

    def _work_in(self, game: Game) -> float:
        return min(self._work, OPENING_WORK) if len(game.moves) < OPENING * game.size**2 else self._work

    def _choose_network(self, game: Game, budget: float, affordable: float) -> NetworkChoice:
        """Return the network for the searches at the end of a game, which need hundreds of evaluations."""
        network = self._engine.network_named(self._strength.network)
        is_fed = network is None or (self._engine.rate(network, game.size) or 0.0) * budget >= CHECK_VISITS
        return NetworkChoice(network if is_fed else self._engine.bundled_network, 0.0)

    def _deciding_network(self) -> Path:
        return RANKS_NETWORK

    async def _evaluate(self, game: Game, seconds: float) -> Snapshot:
        return await self._engine.calibrated(game, max(1, round(self._work_in(game))), seconds)

    def _may_be_ending(self, game: Game, snapshot: Snapshot) -> bool:
        assert snapshot.ownership is not None
        return bool(game.passes) or not is_open(snapshot.ownership)

    def _pick(self, game: Game, snapshot: Snapshot, moves: list[Move]) -> Move:
        """Return the best plausible move that it notices, or if it notices none, one at random."""
        work = self._work_in(game)
        visits = {candidate.move: candidate.visits for candidate in snapshot.candidates}
        chances = (chance_to_notice(_salience(game, move, snapshot.priors[move]), work) for move in moves)
        noticed = [move for move, chance in zip(moves, chances, strict=True) if self._rng.random() < chance]
        noticed.sort(key=lambda move: -visits.get(move, 0))
        for move in noticed + self._rng.sample(moves, len(moves)):
            if _is_plausible(game, move, snapshot.priors[move]):
                return move
        return next((move for move in moves if not _is_futile(game, move)), PASS)

    def _resign_score(self, game: Game) -> float:
        """Return the score below which it resigns. Weak players lose leads that the network thinks safe."""
        weakness = max(0.0, -math.log10(self._work))
        return RESIGN_SCORE - RESIGN_MARGIN * game.size**2 * (1 + 2 * weakness)
