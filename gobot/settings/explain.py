"""Turns pydantic's validation errors into one message that names the line, the key and the fix."""

import difflib
import re
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gobot.settings.document import SettingEntry, show_key
from gobot.settings.fields import Section
from gobot.settings.model import AnyAccount, Override, Settings, kind_of_account
from gobot.settings.values import one_of

_SECRET_KEYS = {"api_key", "password", "url", "urls", "host"}  # A mistaken address may hold a password.

_MESSAGES = {
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "list_type": "must be a list",
    "missing": "is missing",
    "model_type": "must be a section of `key: value` lines",
    "string_type": "must be a single value",
    "too_short": "must not be empty",
}


def explain(failure: ValidationError, root: SettingEntry) -> str:
    """Return a message for the error that is most likely to be the cause of the others."""
    error = min(failure.errors(), key=_error_priority)
    path = error["loc"]
    entry, found = _entry_at(root, path)
    if error["type"] == "extra_forbidden":
        if path[0] in ("servers", "notify") and entry.value is None:  # A lone word here may be the secret.
            return (
                f"{entry.where}: expected `key: value` in {_dotted(path[:-1])}, with a space after the colon"
            )
        return f"{entry.where}: {_unknown_key(path, root)}"
    requirement = _MESSAGES.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    message = f"{entry.where}: {_dotted(path)} {requirement}"
    if found and error["type"] == "missing":
        return f"{message}; a value such as null, or one that starts with # or &, needs quotes"
    is_scalar_error = error["type"] in ("value_error", "bool_parsing")
    if found and is_scalar_error and isinstance(entry.value, str) and _SECRET_KEYS.isdisjoint(path):
        return f"{message}, not {_show_value(entry.value)}"
    return message


def _error_priority(error: ErrorDetails) -> int:
    """Return a sort key that puts the likeliest root cause first.

    A wrong kind of server explains its unknown keys, and a misspelt key explains a missing one.
    """
    if error["loc"][-1] == "kind" and error["type"] == "value_error":
        return 0
    return {"extra_forbidden": 1, "missing": 3}.get(error["type"], 2)


def _entry_at(entry: SettingEntry, path: tuple[int | str, ...]) -> tuple[SettingEntry, bool]:
    """Return the entry at `path`, or else the last one on the way to it, and whether it was found."""
    for step in path:
        match entry.value, step:
            case dict(keys), str(key) if key in keys:
                entry = keys[key]
            case list(items), int(index):
                entry = items[index]
            case _:
                return entry, isinstance(step, int)  # The list may be written without brackets.
    return entry, True


def _dotted(path: tuple[int | str, ...]) -> str:
    is_item = isinstance(path[-1], int) and path[0:-1] != ("servers",)
    return f"each of {_dotted(path[:-1])}" if is_item else ".".join(map(str, path))


def _show_value(text: str) -> str:
    """Return a value quoted as it was written, with variables unexpanded.

    It is truncated before any `key:value` that ran into it, which could hold a secret.
    """
    shown = re.split(r"\s+(?=\S*[a-z]\s*[:=])", text, maxsplit=1)[0][:24]
    return repr(shown if shown == text else f"{shown}...")


def _unknown_key(path: tuple[int | str, ...], root: SettingEntry) -> str:
    """Return a message for an unknown key, with a suggestion of what was meant."""
    *parents, key = map(str, path)
    section: type[Section] = Settings
    for depth, parent in enumerate(parents, 1):
        if parent == "overrides":
            section = Override
        elif depth == 2 and parents[0] == "servers":
            keys = _entry_at(root, path[:depth])[0].value
            section = kind_of_account({k: v.value for k, v in keys.items()} if isinstance(keys, dict) else {})
        elif not parent.isdigit():
            section = _section_in(section.model_fields[parent].annotation) or section
    message = f"{'.'.join([*parents, show_key(key)])} is not a setting"
    if ":" in key:
        return f"{message}; a colon needs a space after it"
    elsewhere = [
        ".".join(setting) for setting in _setting_paths(Settings) if key in (setting[-1], ".".join(setting))
    ]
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


def _setting_paths(section: type[Section]) -> Iterator[tuple[str, ...]]:
    """Yield the path of every setting, leaving out an account's copies of the general sections."""
    for key, field in section.model_fields.items():
        if key == "servers":
            yield (key,)
            paths = (setting for kind in get_args(AnyAccount) for setting in _setting_paths(kind))
            yield from ((key, "0", *setting) for setting in dict.fromkeys(paths))
        elif key not in ("overrides", "clock_ranges") and (inner := _section_in(field.annotation)):
            if section is Settings:
                yield (key,)
                yield from ((key, *setting) for setting in _setting_paths(inner))
        else:
            yield (key,)


KNOWN_KEYS = frozenset(setting[-1] for setting in _setting_paths(Settings))
