"""An outside engine's command line, which no shell reads."""

import os
import re
import shlex

_SHELL_OPERATOR = re.compile(r"\|\|?|&&?|;|<|[12&]?>.*")


def read_command(value: object) -> tuple[str, ...]:
    """Return the words of a list, or of a string split as a shell would. `none` has no words.

    A word that starts with `~/` gets the home folder. Raise ValueError for anything that needs a shell.
    """
    if isinstance(value, str):
        if value.strip().lower() == "none":
            return ()
        try:
            value = shlex.split(value)
        except ValueError:
            raise ValueError("must close every quote") from None
        if any(map(_SHELL_OPERATOR.fullmatch, value)):
            raise ValueError("must have no pipe or redirection, since no shell runs it")
    if not isinstance(value, list | tuple) or not all(isinstance(word, str) for word in value):
        raise ValueError("must be a command line, or a list of its words")
    if any("\0" in word for word in value) or (value and not value[0]):
        raise ValueError("must start with a program, and have no control characters")
    return tuple(os.path.expanduser(word) if word.startswith("~/") else word for word in value)  # noqa: PTH111
