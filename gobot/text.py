"""Other people's text, made safe to show."""

import re

# This includes the characters that end a line or reverse the direction of the text after them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str, replacement: str | None = None) -> str:
    """Return the text with each unprintable character escaped, or replaced by `replacement` if given.

    A control character would otherwise act on a terminal or split a line.
    """
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else replacement or ascii(letter)[1:-1] for letter in text)


def without_controls(text: str) -> str:
    """Return the text with `?` for each control character. Joiners and wide spaces, which names use, stay."""
    return _CONTROLS.sub("?", text)
