"""Parsers for the arguments of GTP commands. Each `read_` function raises InputError for a bad word."""

import re

from gobot.errors import InputError
from gobot.go.points import Color

_COLORS = {"b": Color.BLACK, "black": Color.BLACK, "w": Color.WHITE, "white": Color.WHITE}


def read_color(word: str) -> Color:
    if word.lower() not in _COLORS:
        raise InputError(f"syntax error: {word!r} is not a colour")
    return _COLORS[word.lower()]


def is_color(word: str) -> bool:
    return word.lower() in _COLORS


def read_count(word: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", word):
        raise InputError(f"syntax error: {word!r} is not a whole number")
    return int(word)


def read_number(word: str) -> float:
    if not re.fullmatch(r"[+-]?([0-9]{1,10}(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?", word):
        raise InputError(f"syntax error: {word!r} is not a number")
    return float(word)
