"""The valid values of each column. SQLite has no checksums, so damage is detected by these checks.

A check must accept everything that any released gobot has written, or an intact database would be repaired.
"""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError

from gobot.records.clocks import REQUIRED_FIELDS
from gobot.records.rows import REASONS, StoredOutcome
from gobot.review.result import Review

_POINT = "[A-T][0-9]{1,2}"
_POINTS = rf'\[("{_POINT}"(, )?)*\]'
_SGF = re.compile(r"\((?:\s*+;(?:\s*+[A-Z]++(?:\s*+\[(?:[^\]\\]++|\\.)*+\])++)*+)++\s*+\)\s*", re.DOTALL)


def _text_like(pattern: str) -> Any:
    return Annotated[str, Field(pattern=f"^(?:{pattern})$")]


def _check_sgf(sgf: bytes) -> None:
    if not _SGF.fullmatch(sgf.decode()):
        raise ValueError("not SGF")


def _check_clock(text: str) -> None:
    match json.loads(text):
        case {"system": str(system), **figures} if (
            system in REQUIRED_FIELDS
            and figures.keys() - {"cap"} == set(REQUIRED_FIELDS[system])
            and all(isinstance(figure, int | float) for figure in figures.values())
        ):
            return
    raise ValueError("not a clock")


# A key near SQLite's largest integer would leave no ids for new games.
_Key: Any = Annotated[int, Field(ge=0, lt=2**40)]
_Count: Any = Annotated[int, Field(ge=0)]
_Flag: Any = Literal[0, 1]
_Time: Any = Annotated[_text_like(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"), AfterValidator(datetime.fromisoformat)]
_Stones = _text_like(f"({_POINT}( |$))*")
_Line = _text_like(f"([BW]:({_POINT}|pass)( |$))*")

# The columns are listed in the same order as in the database.
COLUMNS: dict[str, dict[str, Any]] = {
    "games": {
        "id": _Key,
        **dict.fromkeys(("site", "account", "game_id", "opponent", "opponent_id"), str),
        "color": Literal["black", "white"] | None,
        "size": Annotated[int, Field(ge=2, le=25)] | None,
        "rules": str | None,
        "komi": float | None,
        "handicap": int | None,
        "speed": str | None,
        "began": _Time,
        "ended": _Time | None,
        "result": _text_like("|".join(StoredOutcome)),
        "reason": _text_like("|".join(REASONS)) | None,
        "score": str | None,
        "server_count": float | None,
        "our_count": float | None,
        "dead": _Stones | None,
        "moves": _Count,
        "degraded": _Count,
        **dict.fromkeys(("version", "network", "level"), str),
        "file": _text_like(r"games/[^/\x00]+/[^/\x00]+\.sgf") | None,
        "filed": _Flag,
        "ranked": _Flag | None,
        "annulled": _Flag | None,
        "clock": Annotated[str, AfterValidator(_check_clock)] | None,
        "our_rank": str | None,
        "our_rating": float | None,
        "opponent_rank": str | None,
        "opponent_rating": float | None,
        "rank_offset": Annotated[float, Field(ge=-100, le=100)] | None,
        "server_dead": _Stones | None,
        "our_name": str | None,
    },
    "boards": {
        "game": _Key,
        "setup": _text_like(rf'\{{"B": {_POINTS}, "W": {_POINTS}, "first": "[BW]"\}}'),
        "line": _Line,
        "counted_line": _Line | None,
        "sgf": Annotated[bytes, AfterValidator(_check_sgf)] | None,
    },
    "moves": {
        "game": _Key,
        "number": _Count,
        "move": _text_like(f"{_POINT}|pass|resign"),
        "win_rate": Annotated[float, Field(ge=-1, le=2)] | None,
        "score": float | None,
        "visits": _Count,
        "budget": float,
        "seconds": float,
        "time_left": float | None,
        "lag": float,
        "degraded": str | None,
    },
    "stints": {"game": _Key, "first_move": _Count, **dict.fromkeys(("version", "network", "level"), str)},
    "chat": {"game": _Key, "move_number": int, "speaker": str, "text": str},
    "reviews": {"game": _Key, "made": _Time, "review": Annotated[bytes, AfterValidator(Review.from_bytes)]},
    "sqlite_sequence": {"name": Literal["games"], "seq": _Key},
}

DETAIL_TABLES = tuple(table for table, columns in COLUMNS.items() if "game" in columns)


def text_or_bytes(stored: bytes) -> str | bytes:
    """Decode a text value. One that is not UTF-8 stays bytes, which no text column can hold."""
    try:
        return stored.decode()
    except UnicodeDecodeError:
        return stored


@cache
def _validator(table: str, names: tuple[str, ...]) -> TypeAdapter[Any]:
    kinds: Any = tuple(COLUMNS[table][name] for name in names)
    return TypeAdapter(tuple[kinds], config=ConfigDict(strict=True, allow_inf_nan=False))


def damaged_columns(table: str, row: Mapping[str, object]) -> list[str]:
    """Return the columns of `row` whose values are invalid. It may have any subset of the table's columns."""
    names = tuple(row)
    try:
        _validator(table, names).validate_python(tuple(row.values()))
    except ValidationError as error:
        return list(dict.fromkeys(names[int(fault["loc"][0])] for fault in error.errors()))
    return []
