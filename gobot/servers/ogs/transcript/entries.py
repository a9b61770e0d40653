"""The format of a transcript: a header line, and then one JSON object a line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, TypeAlias

from pydantic import BaseModel, Field

from gobot.errors import InputError

FORMAT, VERSION = "gobot-transcript", 1
MAX_BYTES = 100 << 20
MAX_HEADER_BYTES = 1000

Kind: TypeAlias = Literal[
    # The link, and the HTTP calls.
    "failed", "opened", "closed", "sent", "received", "unreadable", "http",
    # What the daemon asks of the client.
    "started", "configured", "accept", "decline", "play", "mark_dead", "resign", "resync", "recall",
    # The transcript's own.
    "full", "unexpected",
]  # fmt: skip


class Recorder(Protocol):
    def __call__(self, kind: Kind, data: Any = None) -> None:
        """Note one entry for one account. The data of a frame is its text."""


def discard(kind: Kind, data: Any = None) -> None:
    """Do nothing. This is the `Recorder` of a client that keeps no transcript."""


class TranscriptEntry(BaseModel):
    time: Annotated[float, Field(ge=0, allow_inf_nan=False)]  # seconds since that run of gobot began
    account: str
    kind: Kind
    data: Any = None


def check_header(line: bytes, path: Path) -> None:
    """Raise InputError unless `line` begins a transcript of the version that we know."""
    try:
        header = json.loads(line)
    except ValueError:
        header = None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError(f"{path} is not a transcript of gobot's")
    if header.get("version") != VERSION:
        raise InputError(f"{path} is a transcript of version {header.get('version')}, and {VERSION} is known")


def read_entries(path: Path) -> Iterator[TranscriptEntry]:
    """Yield a transcript's entries, or raise InputError. A line that a kill cut short is left out."""
    try:
        with path.open("rb") as file:
            check_header(file.readline(MAX_HEADER_BYTES), path)
            lines = file.read(2 * MAX_BYTES + 1)  # An editor may have added to what gobot wrote.
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(lines) > 2 * MAX_BYTES:
        raise InputError(f"{path} is too large: the limit is {2 * MAX_BYTES >> 20} MiB")
    for number, line in enumerate(lines.splitlines(keepends=True), 2):
        try:
            if line.strip():
                yield TranscriptEntry.model_validate(json.loads(line))
        except (ValueError, RecursionError):
            if line.endswith(b"\n"):
                raise InputError(f"{path}, line {number}: this is not an entry of a transcript") from None
