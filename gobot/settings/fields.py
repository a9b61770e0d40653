"""The base class of the sections, and validators for words, numbers and ranges."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer

from gobot.settings import values

LISTED = BeforeValidator(values.read_list)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    def under(self, other: Self | None) -> Self:
        """Return this section, with the keys that were given in `other` laid over it."""
        given = {key: getattr(other, key) for key in other.model_fields_set} if other else {}
        return self.model_copy(update=given)


def word(choices: Any, **synonyms: str) -> BeforeValidator:
    """Return a validator for one of the Literal `choices` or their `synonyms`, in any letter case."""

    def read(value: object) -> str:
        text = unicodedata.normalize("NFKC", str(value)).strip().lower()
        text = synonyms.get(text, text)
        if text not in get_args(choices) and (text := re.sub(r"[\s_]+", "-", text)) not in get_args(choices):
            raise ValueError(f"must be {values.one_of(get_args(choices))}")
        return text

    return BeforeValidator(read)


def _bounded(number: float, low: float, high: float, show: Callable[[Any], str]) -> float:
    if not low <= number <= high:
        raise ValueError(f"must be from {show(low)} to {show(high)}")
    return number


def within(
    reader: Callable[[object], float],
    low: float,
    high: float,
    show: Callable[[Any], str] = str,
    *,
    auto: bool = False,
) -> BeforeValidator:
    """Return a validator for a number from `low` to `high` inclusive, or for `auto` if that is allowed.

    `reader` parses the number, and `show` formats the bounds in the error message.
    """

    def read(value: object) -> float | str:
        if auto and str(value).strip().lower() == "auto":
            return "auto"
        try:
            return _bounded(reader(value), low, high, show)
        except ValueError as error:
            raise ValueError(f"{error}, or auto" if auto else error) from None

    return BeforeValidator(read)


def span(
    reader: Callable[[object], float], low: float, high: float, show: Callable[[Any], str] = str
) -> BeforeValidator:
    """Return a validator for an inclusive range. Its ends may come in either order, as ranks often do."""

    def read(value: object) -> list[float]:
        return sorted(_bounded(reader(end), low, high, show) for end in values.read_range(value))

    return BeforeValidator(read)


def shown(show: Callable[[Any], str]) -> PlainSerializer:
    """Return a serializer that formats a value or a range with `show`, for `gobot check`."""

    def write(value: Any) -> str:
        return " to ".join(map(show, value)) if isinstance(value, tuple) else show(value)

    return PlainSerializer(write, when_used="json")
