"""Long lists, a page at a time."""

import math
import re

from gobot.errors import InputError


def paginate(asked: str, items: int, per_page: int) -> tuple[int, int]:
    """Return the page to show, from 1, and how many there are. Raise InputError if `asked` is no number."""
    if not re.fullmatch(r"[1-9][0-9]{0,8}", asked):
        raise InputError("the page must be a number from 1")
    pages = max(1, math.ceil(items / per_page))
    return min(int(asked), pages), pages  # A list may have shrunk since the page was chosen.
