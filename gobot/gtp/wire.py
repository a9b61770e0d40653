"""GTP's framing, and the words that commands are made of. Nothing here does I/O."""

import re
from collections import deque
from dataclasses import dataclass

from gobot.errors import InputError
from gobot.go.points import Color

MAX_LINE = 8192  # bytes; the longest honest line, a set_free_handicap of 360 stones, has under 1,500

_CONTROLS = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]|^\xef\xbb\xbf")  # and a script's byte-order mark
_COLORS = {"b": Color.BLACK, "black": Color.BLACK, "w": Color.WHITE, "white": Color.WHITE}


class LineBuffer:
    """Cuts bytes into lines. Of a line that is too long it keeps just enough to show that it was."""

    def __init__(self) -> None:
        self.lines: deque[bytes] = deque()
        self._partial = b""

    def feed(self, data: bytes) -> None:
        """No data means the end of the input, which also ends a line."""
        *whole, partial = (self._partial + (data or b"\n")).split(b"\n")
        self.lines.extend(line[: MAX_LINE + 1] for line in whole)
        self._partial = partial[: MAX_LINE + 1]


@dataclass(frozen=True)
class Command:
    id: str  # empty if it had none
    name: str
    arguments: tuple[str, ...] = ()
    too_long: bool = False


def parse_command(line: bytes) -> Command | None:
    """None for a blank line or a comment, which get no reply."""
    text = line.partition(b"#")[0]
    too_long = len(text) > MAX_LINE
    words = [word.decode("utf-8", "surrogateescape") for word in _CONTROLS.sub(b"", text).split()]
    if not words and not too_long:
        return None
    number = words.pop(0) if words and re.fullmatch(r"[0-9]{1,10}", words[0]) else ""
    return Command(number, words[0] if words else "", tuple(words[1:]), too_long)


def success(command: Command, text: str = "") -> str:
    """`text` may span lines, but an empty one would end the reply."""
    return f"={command.id} {text}\n\n"


def failure(command: Command, message: str) -> str:
    return f"?{command.id} {one_line(message)}\n\n"


def one_line(text: str, limit: int = 200) -> str:
    """Someone else's text, made fit to show."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line if len(line) <= limit else f"{line[:limit]}..."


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
