"""Reading the JSON files of the state folder."""

import json
import os
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

MAX_BYTES = 64 << 20

_Model = TypeVar("_Model", bound=BaseModel)


class UnreadableError(Exception):
    """A state file cannot be read. The message gives the cause, without the file's name."""


def read_state(path: Path, model: type[_Model]) -> _Model | None:
    """Return a file's content, or None if there is no such file. Raise UnreadableError for a bad one.

    An editor may have saved it with a byte-order mark, or as UTF-16, and `json.loads` reads those.
    """
    try:
        with path.open("rb") as file:
            return model.model_validate(json.loads(file.read(MAX_BYTES)))
    except OSError as error:
        if isinstance(error, FileNotFoundError | NotADirectoryError) and not os.path.lexists(path):
            return None
        raise UnreadableError(error.strerror) from None
    except (ValueError, RecursionError):
        raise UnreadableError("it is damaged, or from a newer gobot") from None
