"""Checking, before any work is done, that a command may write the files that it was given."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from gobot.errors import InputError
from gobot.paths import require_writable

ForceOption = Annotated[bool, typer.Option("--force", help="Replace files that this command did not make.")]

_START = 1 << 20  # bytes, which are enough to recognise any file of ours


def require_replaceable(path: Path, is_own: Callable[[bytes], bool], *, force: bool) -> None:
    """Raise InputError unless the path may be written.

    It may be if it is free, or is a plain file that `force` allows or whose first bytes `is_own` accepts.
    """
    require_writable(path.parent)
    if not os.path.lexists(path):
        return
    if not path.is_file():
        raise InputError(f"{path} is {'a folder' if path.is_dir() else 'not a plain file'}; name a file")
    if not force:
        with path.open("rb") as file:
            if not is_own(file.read(_START)):
                raise InputError(f"{path} exists; --force replaces it")


def require_stage_outputs(output: Path, *, force: bool) -> None:
    """Raise InputError if a training stage would overwrite or remove files that are not its own.

    A model may be replaced only by its own unfinished run, which `Run.resume` goes on to confirm.
    """
    checkpoint, curve, scratch = (Path(f"{output}.{end}") for end in ("checkpoint", "curve.json", "scratch"))
    require_replaceable(output, lambda start: checkpoint.exists() and b'"gobot-' in start, force=force)
    require_replaceable(curve, lambda start: b'"format": "gobot-curve"' in start, force=force)
    if not force and os.path.lexists(scratch):
        ours = (".partial-*", "control*", "latest.safetensors", "[0-9]*.safetensors")
        if not scratch.is_dir() or not all(any(map(file.match, ours)) for file in scratch.iterdir()):
            raise InputError(f"{scratch} exists, and would be removed at the end; --force allows that")
