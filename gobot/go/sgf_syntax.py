"""From the bytes of an SGF file to the nodes of each game's main line, at a bounded cost.

sgfmill holds every token of what it is given, at up to 200 bytes for one byte of the file. So it is given
one main line at a time, and only after that line's tokens have been counted.
"""

import re
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from sgfmill import sgf_grammar

from gobot.errors import InputError

MAX_BYTES = 64 << 20
MAX_TREES = 500_000  # games and variations in a file
MAX_TOKENS = 100_000  # nodes, properties, values and escapes in a main line

Node: TypeAlias = Mapping[str, list[bytes]]  # its values are UTF-8, and still escaped

_CHARSET = re.compile(rb"(?<![A-Za-z])CA\s*+\[\s*+([\w-]{1,40})\s*+\]")
_VALUE = rb"\[(?:[^\\\]]++|\\.)*+\]"
_GAME = re.compile(rb"\(\s*+(?:;|(?=[A-Z]{2}\[))")  # some programs leave out the root's semicolon
_TO_PARENTHESIS = re.compile(rb"(?:[^()\[]++|%b)*+([()])" % _VALUE, re.DOTALL)
_TOO_MANY_TOKENS = re.compile(rb"(?:\s*+(?>%b|[A-Za-z]{1,64}|\S)){%d}+" % (_VALUE, MAX_TOKENS + 1), re.DOTALL)


def main_lines(data: bytes) -> Iterator[list[Node] | InputError]:
    """Yield each game's main line, or in its place what is wrong. At least one item is yielded."""
    try:
        if not data:
            raise InputError("the file is empty")
        if len(data) > MAX_BYTES:
            raise InputError(f"the file is larger than {MAX_BYTES >> 20} MiB")
        if data.count(b"(") > MAX_TREES:
            raise InputError(f"the file has more than {MAX_TREES:,} games and variations")
        for line in _cut_main_lines(_as_utf8(data)):
            yield _parse(line)
    except InputError as error:
        yield error


def _as_utf8(data: bytes) -> bytes:
    """Return the file in UTF-8, decoded as CA says. Raise InputError if that is not safely possible.

    This precedes parsing, since a character of Shift JIS, GBK or Big5 can end in `]` or `\\`.
    """
    charset = named[1].decode() if (named := _CHARSET.search(data)) else "UTF-8"
    try:
        if "(;)".encode(charset) != b"(;)":
            raise LookupError
        text = data.decode(charset, "replace")
    except (LookupError, UnicodeError):
        raise InputError(f"CA[{charset}] is not an encoding that an SGF file can have") from None
    if "\N{REPLACEMENT CHARACTER}\\]" in text:  # that value would run on and swallow the next property
        raise InputError(f"the text is not {charset}; name its encoding in CA, or save it as {charset}")
    return text.encode(errors="replace")


def _cut_main_lines(data: bytes) -> Iterator[bytes]:
    """Yield each game's main line, which ends at its first closing parenthesis, and skip the variations.

    Raise InputError if there is no game, or if one is never closed.
    """
    if not (game := _GAME.search(data)):
        raise InputError("not an SGF record: no game begins in it (UTF-16 must be saved again as UTF-8)")
    while game:
        place, depth, line = game.end(), 1, b""
        while depth:
            if not (step := _TO_PARENTHESIS.match(data, place)):
                raise InputError("not an SGF record: a bracket or a parenthesis is never closed")
            if step[1] == b")" and not line:
                line = b"(;" + data[game.end() : step.start(1)] + b")" * depth
            place, depth = step.end(), depth + (1 if step[1] == b"(" else -1)
        yield line
        game = _GAME.search(data, place)


def _parse(line: bytes) -> list[Node] | InputError:
    if len(line) > MAX_TOKENS and (line.count(b"\\") > MAX_TOKENS or _TOO_MANY_TOKENS.match(line)):
        return InputError(f"the main line has more than {MAX_TOKENS:,} nodes, properties, values or escapes")
    try:
        return list(sgf_grammar.main_sequence_iter(sgf_grammar.parse_sgf_game(line)))
    except ValueError as error:
        return InputError(f"not an SGF record: {error}")
