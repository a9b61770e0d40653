"""Turns what pydantic found wrong into one message that names the line, the key and the cure."""

import difflib
import re
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gobot.settings.document import Entry, show_key
from gobot.settings.fields import Section
from gobot.settings.model import AnyAccount, Override, Settings, kind_of_account
from gobot.settings.values import one_of

_SECRET_KEYS = ("api_key", "password", "url", "host")  # a mistaken address may hold a password

_WANTED = {
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "list_type": "must be a list",
    "missing": "is missing",
    "model_type": "must be a section of `key: value` lines",
    "string_type": "must be a single value",
    "too_short": "must not be empty",
}


def explain(failure: ValidationError, root: Entry) -> str:
    error = min(failure.errors(), key=_urgency)
    path = error["loc"]
    entry, found = _entry_at(root, path)
    if error["type"] == "extra_forbidden":
        if path[0] == "servers" and entry.value is None:  # a word on its own here may be the secret itself
            return (
                f"{entry.where}: expected `key: value` in {_dotted(path[:-1])}, with a space after the colon"
            )
        return f"{entry.where}: {_unknown_key(path, root)}"
    wanted = _WANTED.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    message = f"{entry.where}: {_dotted(path)} {wanted}"
    if found and error["type"] == "missing":
        return f"{message}; a value such as null, or one that starts with # or &, needs quotes"
    single = error["type"] in ("value_error", "bool_parsing")
    if found and single and isinstance(entry.value, str) and path[-1] not in _SECRET_KEYS:
        return f"{message}, not {_show_value(entry.value)}"
    return message


def _urgency(error: ErrorDetails) -> int:
    """A wrong kind of server explains its unknown keys, and a misspelt key explains a missing one."""
    if error["loc"][-1] == "kind" and error["type"] == "value_error":
        return 0
    return {"extra_forbidden": 1, "missing": 3}.get(error["type"], 2)


def _entry_at(entry: Entry, path: tuple[int | str, ...]) -> tuple[Entry, bool]:
    """The entry at a path, or else the last one on the way to it."""
    for step in path:
        match entry.value, step:
            case dict(keys), str(key) if key in keys:
                entry = keys[key]
            case list(items), int(index):
                entry = items[index]
            case _:
                return entry, isinstance(step, int)  # an item of a list that was written without brackets
    return entry, True


def _dotted(path: tuple[int | str, ...]) -> str:
    is_item = isinstance(path[-1], int) and path[0:-1] != ("servers",)
    return f"each of {_dotted(path[:-1])}" if is_item else ".".join(map(str, path))


def _show_value(text: str) -> str:
    """As it was written, variables unexpanded, and cut short of any `key:value` that ran into it."""
    shown = re.split(r"\s+(?=\S*[a-z]\s*[:=])", text, maxsplit=1)[0][:24]
    return repr(shown if shown == text else f"{shown}...")


def _unknown_key(path: tuple[int | str, ...], root: Entry) -> str:
    *parents, key = map(str, path)
    section: type[Section] = Settings
    for depth, parent in enumerate(parents, 1):
        if parent == "overrides":
            section = Override
        elif parent.isdigit() and section is not Override:
            keys = _entry_at(root, path[:depth])[0].value
            section = kind_of_account({k: v.value for k, v in keys.items()} if isinstance(keys, dict) else {})
        elif not parent.isdigit():
            section = _section_in(section.model_fields[parent].annotation) or section
    message = f"{'.'.join([*parents, show_key(key)])} is not a setting"
    if ":" in key:
        return f"{message}; a colon needs a space after it"
    elsewhere = [".".join(place) for place in _places(Settings) if key in (place[-1], ".".join(place))]
    if parents[:-1] == ["servers"] and (
        kinds := [kind for kind in get_args(AnyAccount) if key in kind.model_fields]
    ):
        names = (kind.model_fields["name"].default for kind in kinds)
        return f"{message} of this kind of account, but of {one_of(names)}"
    if "." in key and elsewhere:
        return f"{message}; write each part of it on a line of its own, indented under the last"
    if likely := difflib.get_close_matches(key, section.model_fields, 1, 0.8 if elsewhere else 0.6):
        return f"{message}; did you mean {likely[0]}?"
    if elsewhere:
        return f"{message}; did you mean {one_of(elsewhere)}?"
    return f"{message}; the keys here are {', '.join(section.model_fields)}"


def _section_in(annotation: Any) -> type[Section] | None:
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)), None)


def _places(section: type[Section]) -> Iterator[tuple[str, ...]]:
    """The path of every setting, leaving out an account's copies of the general sections."""
    for key, field in section.model_fields.items():
        if key == "servers":
            yield (key,)
            places = (place for kind in get_args(AnyAccount) for place in _places(kind))
            yield from ((key, "0", *place) for place in dict.fromkeys(places))
        elif key != "overrides" and (inner := _section_in(field.annotation)):
            if section is Settings:
                yield (key,)
                yield from ((key, *place) for place in _places(inner))
        else:
            yield (key,)


KNOWN_KEYS = frozenset(place[-1] for place in _places(Settings))
