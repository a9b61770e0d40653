"""Taking keys, tokens and private messages out of what a transcript keeps. No I/O."""

import re
from collections.abc import Collection
from typing import Any

REMOVED = "[removed]"

_SECRET_NAME = re.compile(r"api_?key|jwt|token|passw|secret|auth|csrf|cookie|session|email", re.IGNORECASE)
_PRIVATE_EVENT = re.compile(r"jwt|token|^user/|^private-message", re.IGNORECASE)
# These are a JSON Web Token, and a secret in a URL's query.
_SECRET_TEXT = re.compile(r"eyJ[\w.-]{8,}|(?i:(?<=token=)|(?<=key=)|(?<=jwt=))[^\s&]+")


def redact(value: Any, keys: Collection[str]) -> Any:
    """Return a copy of JSON data without the `keys`, or whatever is named or shaped like a secret."""
    if isinstance(value, str):
        for key in keys:
            value = value.replace(key, REMOVED)
        return _SECRET_TEXT.sub(REMOVED, value)
    if isinstance(value, dict):
        return {
            redact(name, keys): REMOVED if _SECRET_NAME.search(name) else redact(item, keys)
            for name, item in value.items()
        }
    return [redact(item, keys) for item in value] if isinstance(value, list | tuple) else value


def redact_frame(frame: Any, keys: Collection[str]) -> Any:
    """Return a frame as `redact` does, and without the whole data of an event that is private."""
    match frame:
        case [str(event), _, *_] if _PRIVATE_EVENT.search(event):
            return redact([event, REMOVED], keys)
    return redact(frame, keys)
