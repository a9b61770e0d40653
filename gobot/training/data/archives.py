"""Finding SGF files in folders and archives. Archives are read in place, never unpacked to disk."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from gobot.errors import InputError
from gobot.go.sgf_syntax import MAX_BYTES

# An archive may unpack to this many times its size, and this much more. Games in a tar.xz reach about 14.
MAX_EXPANSION, FREE_EXPANSION = 100, 16 << 20
MAX_TAR_HEADER = 16 << 10

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}
_READ_ERRORS = (
    *(OSError, EOFError, ValueError, NotImplementedError, RecursionError),
    *(tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error),
)


def _is_sgf(name: str) -> bool:
    return name.lower().endswith(".sgf")


def files_under(path: Path) -> list[Path]:
    """Return a file itself, or the SGF files and archives anywhere in a folder."""
    if not path.is_dir():
        return [path]
    return sorted(
        child
        for child in path.rglob("*")
        if (_is_sgf(child.name) or {".tar", ".tgz", ".zip"} & set(child.suffixes)) and child.is_file()
    )


def sgf_files(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each SGF file under a path, cut off one byte past the limit for one.

    Raise InputError for a file that cannot be read, and for an archive that is damaged or unpacks too far.
    """
    for file in files_under(path):
        try:
            yield from _sgf_files_in(file)
        except _READ_ERRORS as error:
            raise InputError(f"cannot read {file}: {getattr(error, 'strerror', None) or error}") from None


def _sgf_files_in(path: Path) -> Iterator[tuple[str, bytes]]:
    with path.open("rb") as file:
        start = file.peek(tarfile.BLOCKSIZE)
        if not _is_sgf(path.name) and (decompress := _DECOMPRESSORS.get(start[:2])):
            with decompress(file) as stream:
                yield from _tar_members(path, stream)
        elif not _is_sgf(path.name) and (path.suffix == ".tar" or start[257:262] == b"ustar"):
            yield from _tar_members(path, file)
        elif path.suffix == ".zip" or zipfile.is_zipfile(path):
            yield from _zip_members(path)
        else:
            yield str(path), file.read(MAX_BYTES + 1)


def _check_expansion(archive_size: int, unpacked: int) -> None:
    if unpacked > MAX_EXPANSION * archive_size + FREE_EXPANSION:
        raise ValueError(f"it unpacks to more than {MAX_EXPANSION} times its size; unpack it yourself")


class _TarHeaders:
    """A stream that bounds tarfile, which would otherwise read or skip whatever size a header claims."""

    def __init__(self, stream: Any, archive_size: int) -> None:
        self._stream, self._archive_size = stream, archive_size
        self.tell = stream.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= MAX_TAR_HEADER:
            raise ValueError(f"it has a header of more than {MAX_TAR_HEADER >> 10} KiB")
        _check_expansion(self._archive_size, self.tell() + size)
        return self._stream.read(size)

    def seek(self, offset: int) -> None:
        if offset < self.tell():
            raise ValueError("a member has a negative size")
        _check_expansion(self._archive_size, offset)
        self._stream.seek(offset)


def _tar_members(path: Path, stream: Any) -> Iterator[tuple[str, bytes]]:
    size = path.stat().st_size
    headers: Any = _TarHeaders(stream, size)
    with tarfile.open(fileobj=headers, mode="r:") as tar:
        while member := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]  # or it would list millions of them
            if member.isfile() and _is_sgf(member.name) and not member.issparse():
                _check_expansion(size, member.offset_data + member.size)
                yield f"{path}:{member.name}", stream.read(min(max(member.size, 0), MAX_BYTES + 1))


def _zip_members(path: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if _is_sgf(member.filename)]
        _check_expansion(path.stat().st_size, sum(member.file_size for member in members))
        for member in members:
            if member.flag_bits & 1:
                raise ValueError("it is encrypted; unpack it yourself")
            # zipfile unpacks the other methods without any bound on memory.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is compressed by another method than deflate; unpack it yourself")
            with archive.open(member) as content:
                yield f"{path}:{member.filename}", content.read(min(member.file_size, MAX_BYTES + 1))
