"""How much the page asks of the daemon at once."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PageLimits:
    boards_per_page: int = 60
    games_per_page: int = 50
    read_timeout: float = 10  # seconds for a query of the records
    flush_timeout: float = 2  # seconds for a game that has just ended to reach them
