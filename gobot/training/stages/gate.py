"""The gate: a network replaces another only after it has beaten it at equal time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gobot.errors import InputError
from gobot.matches.elo import wilson_interval
from gobot.matches.results import MatchGameResult
from gobot.network.formats.files import load_own_network
from gobot.paths import write_atomically

LARGEST_MODEL = 15_000_000  # bytes: the models are kept in the repository, and in every wheel


@dataclass(frozen=True)
class Standing:
    """The candidate's share of the points, with its 95% interval."""

    board: str
    games: int
    wins: int
    score: float
    low: float
    high: float


def check_networks(candidate: Path, incumbent: Path) -> None:
    """Raise InputError unless both are gobot's own networks, and the candidate is small enough to bundle."""
    load_own_network(candidate)
    load_own_network(incumbent)
    if (size := candidate.stat().st_size) > LARGEST_MODEL:
        raise InputError(
            f"{candidate} has {size / 1e6:.1f} MB, and a bundled model at most {LARGEST_MODEL / 1e6:g}"
        )


def standing(board: str, games: Sequence[MatchGameResult]) -> Standing:
    """Return the standing of side A, which is the candidate. A draw is half a point."""
    wins = sum(game.winner == "a" for game in games)
    points = wins + sum(game.winner is None for game in games) / 2
    return Standing(board, len(games), wins, points / len(games), *wilson_interval(points, len(games)))


def passes(boards: Sequence[Standing], overall: Standing) -> bool:
    """Return whether the overall win is significant, with at least half the points on each board."""
    return overall.low > 0.5 and all(board.score >= 0.5 for board in boards)


def promote(candidate: Path, output: Path) -> None:
    write_atomically(output, candidate.read_bytes())
