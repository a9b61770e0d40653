"""One gtp2ogs file, read with the defaults that gtp2ogs 9.0 applies."""

import json
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import json5
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, ValidationError, model_validator

from gobot.errors import InputError
from gobot.settings.document import decode, show_key

MAX_BYTES = 256 << 10  # The parser is slow.
DAY, WEEK = 86_400, 604_800  # seconds


def _in_order(ends: tuple[float, float]) -> tuple[float, float]:
    if not ends[0] <= ends[1]:
        raise ValueError("must have its lower end first")
    return ends


Range: TypeAlias = Annotated[tuple[float, float], AfterValidator(_in_order)]
Count: TypeAlias = Annotated[int, Field(ge=0)]
Time: TypeAlias = Annotated[float, Field(ge=0)]
System: TypeAlias = Literal["fischer", "byoyomi", "simple"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, hide_input_in_errors=True)

    def other_keys(self, prefix: str = "") -> Iterator[tuple[str, object]]:
        """Yield the dotted name and the value of each key that has no field, here or in a section below."""
        for key, value in self:
            if key not in type(self).model_fields:
                yield prefix + show_key(key), value
            elif isinstance(value, _Section):
                yield from value.other_keys(f"{prefix}{key}.")


class SimpleRanges(_Section):
    per_move_time_range: Range


class ByoYomiRanges(_Section):
    main_time_range: Range
    period_time_range: Range
    periods_range: Range


class FischerRanges(_Section):
    initial_time_range: Range | None = None  # Files for gtp2ogs 8 have none.
    max_time_range: Range
    time_increment_range: Range


class SpeedSettings(_Section):
    simple: SimpleRanges | None = None
    byoyomi: ByoYomiRanges | None = None
    fischer: FischerRanges | None = None
    concurrent_games: Count


class BoardRanges(_Section):
    width_range: Range
    height_range: Range


class Bot(_Section):
    command: list[str] = []
    manager: Literal["pool", "persistent"] = "persistent"
    instances: Count = 1
    enable_clock: bool = True
    send_pv_data: bool = True


def _speed(
    games: int, *, period: Range, main: Range, initial: Range, cap: Range, increment: Range
) -> dict[str, Any]:
    return {
        "concurrent_games": games,
        "simple": {"per_move_time_range": period},
        "byoyomi": {"main_time_range": main, "period_time_range": period, "periods_range": (1, 10)},
        "fischer": {"initial_time_range": initial, "max_time_range": cap, "time_increment_range": increment},
    }


_DEFAULT_SPEEDS = {
    "rapid": _speed(3, period=(5, 30), main=(0, 3600), initial=(5, 600), cap=(5, 7200), increment=(3, 30)),
    "live": _speed(
        3, period=(10, 300), main=(0, 3600), initial=(10, 3600), cap=(5, 7200), increment=(10, 300)
    ),
    "correspondence": _speed(
        500,
        period=(DAY / 2, WEEK),
        main=(0, WEEK),
        initial=(DAY, WEEK),
        cap=(DAY, WEEK),
        increment=(DAY / 2, WEEK),
    ),
}


class Config(_Section):
    """The keys that gobot has a setting for."""

    apikey: SecretStr = SecretStr("")
    server: str | None = None
    engine: str | None = None
    verbosity: float = 1
    bot: Bot = Bot()
    blacklist: list[int | str] = []
    whitelist: list[int | str] = []
    greeting: dict[str, str] | str | None = None
    farewell: dict[str, str] | str | None = None
    farewellscore: bool = False
    max_pause_time: Time = 300
    min_move_time: Time = 1500  # milliseconds
    max_games_per_player: Count = 1  # Zero sets no limit.
    hidden: bool = False
    decline_new_challenges: bool = False
    allow_ranked: bool = True
    allow_unranked: bool = True
    allow_ranked_handicap: bool = True
    allow_unranked_handicap: bool = True
    allowed_rank_range: tuple[str, str] = ("30k", "9p")
    allowed_komi_range: Range = (-99, 99)
    allowed_board_sizes: list[int] | int | Literal["all", "square"] | BoardRanges = [9, 13, 19]
    allowed_time_control_systems: list[System] = ["fischer", "byoyomi", "simple"]
    allowed_blitz_settings: SpeedSettings | None = None
    allowed_rapid_settings: SpeedSettings | None
    allowed_live_settings: SpeedSettings | None
    allowed_correspondence_settings: SpeedSettings | None

    @model_validator(mode="before")
    @classmethod
    def _add_default_speeds(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Fill the speeds in as gtp2ogs does. It completes a live or correspondence section, but no other."""
        keys = dict(given)
        for speed, default in _DEFAULT_SPEEDS.items():
            section = keys.setdefault(key := f"allowed_{speed}_settings", default)
            if isinstance(section, dict) and speed != "rapid":
                keys[key] = default | section
        if isinstance(blitz := keys.get("allowed_blitz_settings"), dict):
            keys["allowed_blitz_settings"] = blitz | {"concurrent_games": blitz.get("concurrent_games") or 1}
        return keys


def read_config(path: Path) -> Config:
    """Return a file's settings. Raise InputError, which never quotes the file, for any mistake in it."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is too large for gtp2ogs's settings: the limit is {MAX_BYTES >> 10} KiB")
    keys = _parse(decode(data, str(path)), path)
    if not isinstance(keys, dict):
        raise InputError(f"{path}: gtp2ogs's settings are one object, between {{ and }}")
    try:
        return Config.model_validate(keys)
    except ValidationError as failure:
        raise InputError(f"{path}: {_explain(failure)}") from None


def _parse(text: str, path: Path) -> object:
    try:
        # The library leaves an escaped emoji as two surrogates, which `json` joins.
        return json.loads(json.dumps(json5.loads(text)))
    except RecursionError:
        raise InputError(f"{path}: the settings are nested too deeply") from None
    except ValueError as error:
        if not (place := re.search(r":(\d+) .* column (\d+)", str(error), re.DOTALL)):
            raise InputError(f"{path} is {'not JSON5' if text.strip() else 'empty'}") from None
        where = f"{path}, line {place[1]}, column {place[2]}"
        raise InputError(
            f"{where}: this is not JSON5; check the commas, brackets and straight quotes"
        ) from None


def _explain(failure: ValidationError) -> str:
    error = failure.errors()[0]
    # Pydantic's path also names the member of a union that it tried.
    steps = takewhile(lambda step: re.fullmatch(r"(?!int$|str$)\w+", step), map(str, error["loc"]))
    problem = "is missing" if error["type"] == "missing" else error["msg"]
    problem = re.sub(r" or instance of \w+", "", problem.removeprefix("Value error, "))
    return f"{'.'.join(steps)} {re.sub(r'^[A-Z][a-z]+ should', 'must', problem)}"
