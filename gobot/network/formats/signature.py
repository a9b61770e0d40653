"""Telling our network files from KataGo's by their first bytes, without torch."""

from pathlib import Path


def _first_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(9)
    except OSError:  # Loading the file will report the cause.
        return b""


def is_ours(path: Path) -> bool:
    return _first_bytes(path)[4:] == b"\0\0\0\0{"


def is_gzipped(path: Path) -> bool:
    return _first_bytes(path).startswith(b"\x1f\x8b")
