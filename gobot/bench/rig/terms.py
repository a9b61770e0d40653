"""What the plans of a trial and of a soak both draw their games from."""

import random
from collections.abc import Iterator, Sequence
from typing import TypeVar

OGS_RULES = ("chinese", "japanese", "aga", "korean", "nz", "ing")
OPPONENT_NAMES = ("random", "crawler", "hasty", "hasty")

_Item = TypeVar("_Item")


def shuffled_cycle(items: Sequence[_Item], rng: random.Random) -> Iterator[_Item]:
    """Yield the items for ever, each once before any repeats, so that a short run has them all."""
    while True:
        yield from rng.sample(items, len(items))
