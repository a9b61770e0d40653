"""GTP's framing. Nothing here does I/O, or imports what would make the relay slow to start."""

import re
from collections import deque
from dataclasses import dataclass, field

MAX_LINE = 8192  # bytes; the longest valid line, a set_free_handicap of 360 stones, has under 1,500

_CONTROLS = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]|^\xef\xbb\xbf")  # and a script's byte-order mark


class LineBuffer:
    """Splits bytes into lines. An overlong line is cut to MAX_LINE + 1 bytes, so it can be recognised."""

    def __init__(self) -> None:
        self.lines: deque[bytes] = deque()
        self._partial = b""

    def feed(self, data: bytes) -> None:
        """Add data. Empty data means the end of the input, which also ends a line."""
        *whole, partial = (self._partial + (data or b"\n")).split(b"\n")
        self.lines.extend(line[: MAX_LINE + 1] for line in whole)
        self._partial = partial[: MAX_LINE + 1]


@dataclass(frozen=True)
class Command:
    id: str  # empty if it had none
    name: str
    arguments: tuple[str, ...] = ()
    too_long: bool = False
    text: str = field(default="", compare=False)  # the arguments, with the spaces between them kept


def parse_command(line: bytes) -> Command | None:
    """Return the line's command, or None for a blank line or a comment, which get no reply."""
    text = line.partition(b"#")[0]
    too_long = len(text) > MAX_LINE
    text = _CONTROLS.sub(b"", text).replace(b"\t", b" ").strip()
    words = [word.decode("utf-8", "surrogateescape") for word in text.split()]
    if not words and not too_long:
        return None
    number = words.pop(0) if words and re.fullmatch(r"[0-9]{1,10}", words[0]) else ""
    rest = text.split(None, 1 + bool(number))[-1].decode("utf-8", "surrogateescape") if words[1:] else ""
    return Command(number, words[0] if words else "", tuple(words[1:]), too_long, rest)


def success(command: Command, text: str = "") -> str:
    """Return a success reply. `text` may span lines, but an empty line would end the reply early."""
    return f"={command.id} {text}\n\n"


def failure(command: Command, message: str) -> str:
    return f"?{command.id} {one_line(message)}\n\n"


def one_line(text: str, limit: int = 200) -> str:
    """Return untrusted text as one printable line, cut after `limit` characters."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line if len(line) <= limit else f"{line[:limit]}..."
