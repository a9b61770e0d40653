"""Matches among several players on the same conditions, each pair in a folder of its own."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path

from gobot.matches.match import Match
from gobot.matches.ratings import PairScore
from gobot.matches.results import open_results
from gobot.matches.terms import Conditions, Entrant, MatchTerms


class League(ExitStack):
    """A context manager that holds the pairs' matches open.

    A pair's games are kept between runs, whichever other players come and go.
    """

    def __init__(
        self, folder: Path, conditions: Conditions, reply_time: float = 300.0, *, force: bool = False
    ) -> None:
        super().__init__()
        self.folder, self._conditions, self._reply_time = folder, conditions, reply_time
        self._force = force
        self.entrants: dict[str, Entrant] = {}
        self._matches: dict[tuple[str, str], Match] = {}

    def match(self, a: str, b: str, games: int) -> Match:
        """Return the pair's match, opening it if necessary and extending it to at least `games` games."""
        if (a, b) not in self._matches:
            terms = MatchTerms(a=self.entrants[a], b=self.entrants[b], **dict(self._conditions))
            results = self.enter_context(
                open_results(self.folder / _folder_name(a, b), terms, force=self._force)
            )
            self._matches[a, b] = Match(results, {"a": a, "b": b}, games, reply_time=self._reply_time)
        match = self._matches[a, b]
        match.games = max(match.games, games)
        return match

    def round_robin(self, entrants: Mapping[str, Entrant], games: int, reach: int | None) -> list[Match]:
        """Add the entrants, and return a match for each pair, or each at most `reach` places apart."""
        self.entrants |= entrants
        pairs = combinations(enumerate(entrants), 2)
        return [self.match(a, b, games) for (i, a), (j, b) in pairs if j - i <= (reach or len(entrants))]

    def pair_scores(self) -> list[PairScore]:
        return pair_scores_of(list(self._matches.values()))


def pair_scores_of(matches: Sequence[Match]) -> list[PairScore]:
    return [PairScore(m.names["a"], m.names["b"], len(m.played()), m.points()) for m in matches if m.played()]


def _folder_name(a: str, b: str) -> str:
    """Return a safe folder name for a pair, with a digest that keeps alike-looking names apart."""
    safe = "--".join(re.sub(r"[^A-Za-z0-9.]+", "-", name).strip("-.")[:60] for name in (a, b))
    return f"{safe}-{hashlib.sha256(ascii((a, b)).encode()).hexdigest()[:6]}"
