"""Values as people type them: durations, sizes, ranks, lists, ranges and addresses.

Each reader takes text, or a value that is already typed, and raises ValueError with what it wanted. The
text itself is never part of that message, because it may be a secret that landed under the wrong key.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

MAX_LENGTH = 300  # Some patterns below take more than linear time in the length of the text.

_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"

_SECONDS = {
    "ms": 0.001,
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 24 * 3600),
}
_DURATION_PART = re.compile(rf"{_NUMBER}\s*([a-z]+)\s*")
_STOPWATCH = re.compile(r"(?:(\d+):(?=\d\d:))?(\d+):([0-5]\d(?:\.\d+)?)")

_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1024), ("i", 1024), ("ib", 1024), ("b", 1000))
}

# Ranks are steps from 30 kyu, which is 0.
FIRST_DAN, FIRST_PRO, TOP_RANK = 30, 39, 47

_RANGE_SEPARATOR = re.compile(r"\bto\b ?|\.\.|[,;\N{EN DASH}]|(?<=[\w.])\s?-(?![kdp])")  # but not 5-kyu


def one_of(choices: Iterable[str]) -> str:
    """Return the choices joined as `a, b or c`."""
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def _text(value: object) -> str:
    if len(text := str(value).strip()) > MAX_LENGTH:
        raise ValueError(f"must be at most {MAX_LENGTH} characters long")
    return text.lower()


def read_duration(value: object) -> float:
    """Return the seconds in a duration such as `90`, `90s`, `1m30s` or `1:30`."""
    text = _text(value)
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if stopwatch := _STOPWATCH.fullmatch(text):
        hours, minutes, seconds = (float(part or 0) for part in stopwatch.groups())
        return 3600 * hours + 60 * minutes + seconds
    parts = _DURATION_PART.findall(text)
    if parts and not _DURATION_PART.sub("", text) and all(unit in _SECONDS for _, unit in parts):
        return sum(float(number) * _SECONDS[unit] for number, unit in parts)
    raise ValueError("must be a duration such as 90, 0.5s, 1m30s or 1:30")


def write_duration(seconds: float) -> str:
    return f"{seconds:.10g}s"


def read_size(value: object) -> int:
    """Return the bytes in a size such as `1GiB`, `512M` (both binary) or `500 MB` (decimal)."""
    size = re.fullmatch(rf"{_NUMBER}\s*([a-z]*)", _text(value))
    if not size or size[2] not in _BYTES or len(size[1]) > 20:
        raise ValueError("must be a size such as 512MiB or 2GiB")
    return round(float(size[1]) * _BYTES[size[2]])


def write_size(size: int) -> str:
    for unit in ("GiB", "GB", "MiB", "MB"):
        if size % _BYTES[unit.lower()] == 0:
            return f"{size // _BYTES[unit.lower()]}{unit}"
    return str(size)


def read_number(value: object) -> float:
    if not re.fullmatch(rf"[+-]?{_NUMBER}(e[+-]?\d+)?", _text(value)):
        raise ValueError("must be a number")
    return float(str(value))


def read_whole_number(value: object) -> int:
    if not (number := re.fullmatch(r"([+-]?\d{1,18})(\.0*)?", _text(value))):
        raise ValueError("must be a whole number")
    return int(number[1])


def read_board_size(value: object) -> int:
    """Return the board size in `9` or `9x9`."""
    square = re.fullmatch(r"(\d+)\s*[x\N{MULTIPLICATION SIGN}]\s*\1", _text(value))
    return read_whole_number(square[1] if square else value)


def read_list(value: object) -> object:
    """Split a list that was written without brackets, such as `9, 13`. Return other values unchanged."""
    return re.findall(r"[^\s,;]+", value) if isinstance(value, str) else value


def read_names(value: object) -> object:
    """Split text at commas only, since a name may have spaces. Return other values unchanged."""
    return [name for name in value.split(",") if name.strip()] if isinstance(value, str) else value


def read_range(value: object) -> tuple[object, object]:
    """Return the ends of `[5, 30]`, `5 to 30`, `5..30` or `5-30`. A lone value is both ends."""
    listed = isinstance(value, list | tuple)
    if not listed and re.fullmatch(r"[+-]?\d+,\d+\s*[a-z]*", _text(value)):
        raise ValueError("must be a range written `low to high`, or a number with a point for its comma")
    match value if listed else _RANGE_SEPARATOR.split(" ".join(_text(value).split())):
        case [low, high]:
            return low, high
        case [only]:
            return only, only
    raise ValueError("must be a range, written `low to high`")


def read_rank(value: object) -> int:
    """Return the steps above 30 kyu of a rank such as `12k`, `12 kyu`, `1d` or `9p`."""
    if rank := re.fullmatch(r"([1-9]\d?)[\s-]*(k|kyu|d|dan|p|pro)", _text(value)):
        number, grade = int(rank[1]), rank[2][0]
        if number <= (FIRST_DAN if grade == "k" else 9):
            return {"k": FIRST_DAN - number, "d": FIRST_DAN + number - 1, "p": FIRST_PRO + number - 1}[grade]
    raise ValueError("must be a rank from 30k to 9d, or 1p to 9p")


def write_rank(rank: float) -> str:
    if rank < FIRST_DAN:
        return f"{FIRST_DAN - rank:g}k"
    return f"{rank - FIRST_DAN + 1:g}d" if rank < FIRST_PRO else f"{rank - FIRST_PRO + 1:g}p"


def read_address(value: object) -> tuple[str, int]:
    """Return the host and port of `127.0.0.1:8390` or `[::1]:8390`. A port alone means loopback."""
    address = re.fullmatch(r"(?:(?:\[([0-9a-f:.]+)\]|([\w.-]+)):)?(\d{1,5})", _text(value))
    if not address or int(address[3]) > 65535:
        raise ValueError("must be host:port, such as 127.0.0.1:8390, with a port up to 65535")
    return address[1] or address[2] or "127.0.0.1", int(address[3])


def read_cluster(value: object) -> str:
    """Return the address of a Ray head, which must have a host and a port."""
    with suppress(ValueError):
        if ":" in (text := _text(value)) and read_address(text)[1]:
            return text
    raise ValueError("must be the host:port of a Ray head, such as 10.0.0.2:6379")
