"""The records of an SQLite file, read page by page.

SQLite reaches a row only through the header, the schema and its table's upper pages, so one bad page can
hide any number of good ones. Its own recovery is not part of the library that Python uses.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import BinaryIO

from gobot.records.columns import text_or_bytes
from gobot.records.opening import WAL_HEADER

UNREADABLE = object()  # in place of a value

_MAGIC = b"SQLite format 3\0"
_PAGE_SIZE = 4096  # SQLite's default, which gobot never changes
_INDEX_INTERIOR, _TABLE_INTERIOR, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_FRAME_HEADER = 24  # bytes
_WIDTHS = {0: 0, 1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 7: 8, 8: 0, 9: 0}  # by serial type
_MALFORMED = (IndexError, KeyError, ValueError, struct.error)


@dataclass(frozen=True)
class RawRecord:
    rowid: int | None  # None in an index, or in a table WITHOUT ROWID
    values: list[object]


class PageReader:
    """Reads a database and its write-ahead log. The counts are complete once `records` has ended."""

    def __init__(self, file: BinaryIO, wal: bytes) -> None:
        self.bad_pages = self.bad_records = 0
        self._descriptor, self._logged = file.fileno(), _committed_pages(wal)
        self._last = max(-(-os.fstat(self._descriptor).st_size // _PAGE_SIZE), *self._logged, 0)
        self._overflow: set[int] = set()

    def records(self) -> Iterator[RawRecord]:
        """Yield the records of every table and index but the schema, in no particular order."""
        header, unknown = self._page(1), set()
        free = self._free_pages(header)
        for number in range(2, self._last + 1):
            if number in free:
                continue
            page = self._page(number)
            if page and page[0] in (_TABLE_LEAF, _INDEX_LEAF, _INDEX_INTERIOR):
                yield from self._cells(page)
            elif not page or page[0] != _TABLE_INTERIOR:
                unknown.add(number)
        self.bad_pages = len(unknown - self._overflow)
        if header.startswith(_MAGIC):
            self.bad_pages += max(0, int.from_bytes(header[28:32]) - self._last)  # the file is cut short
        else:
            self.bad_pages += 1

    def _page(self, number: int) -> bytes:
        """Return a page, or no bytes if it is beyond the end or on a bad sector."""
        with suppress(OSError):
            return self._logged.get(number) or os.pread(
                self._descriptor, _PAGE_SIZE, (number - 1) * _PAGE_SIZE
            )
        return b""

    def _free_pages(self, header: bytes) -> set[int]:
        """Return the free pages, which may hold deleted rows, or none if their list has the wrong count."""
        free: set[int] = set()
        with suppress(*_MALFORMED):
            trunk, total = struct.unpack_from(">II", header, 32)
            while trunk and trunk not in free:
                page = self._page(trunk)
                following, leaves = struct.unpack_from(">II", page)
                free |= {trunk, *struct.unpack_from(f">{leaves}I", page, 8)}
                trunk = following
            if len(free) == total:
                return free
        return set()

    def _cells(self, page: bytes) -> Iterator[RawRecord]:
        kind, cells = page[0], int.from_bytes(page[3:5])
        first = 12 if kind == _INDEX_INTERIOR else 8
        for pointer in range(first, min(first + 2 * cells, len(page)), 2):
            try:
                place = int.from_bytes(page[pointer : pointer + 2]) + 4 * (kind == _INDEX_INTERIOR)
                size, place = _varint(page, place)
                rowid, place = _varint(page, place) if kind == _TABLE_LEAF else (None, place)
                yield RawRecord(rowid, _values(self._payload(page, place, size)))
            except _MALFORMED:
                self.bad_records += 1

    def _payload(self, page: bytes, place: int, size: int) -> bytes:
        """Return as much of a cell's payload as its chain of overflow pages still leads to."""
        most = _PAGE_SIZE - 35 if page[0] == _TABLE_LEAF else (_PAGE_SIZE - 12) * 64 // 255 - 23
        if size <= most:
            return page[place : place + size]
        least = (_PAGE_SIZE - 12) * 32 // 255 - 23
        local = least + (size - least) % (_PAGE_SIZE - 4)
        end = place + (local if local <= most else least)
        payload, following = page[place:end], int.from_bytes(page[end : end + 4])
        while following and following not in self._overflow and len(payload) < size:
            self._overflow.add(following)
            page = self._page(following)
            payload, following = payload + page[4:], int.from_bytes(page[:4])
        return payload[:size]


def _varint(data: bytes, place: int) -> tuple[int, int]:
    """Return the number, and the place after it."""
    number = 0
    for offset in range(8):
        byte = data[place + offset]
        number = number << 7 | byte & 0x7F
        if byte < 0x80:
            return number, place + offset + 1
    return number << 8 | data[place + 8], place + 9


def _values(payload: bytes) -> list[object]:
    start, place = _varint(payload, 0)
    header_end, values = start, list[object]()
    while place < header_end:
        serial, place = _varint(payload, place)
        width = (serial - 12) // 2 if serial >= 12 else _WIDTHS[serial]
        data, start = payload[start : start + width], start + width
        values.append(_value(serial, data) if len(data) == width else UNREADABLE)
    return values


def _value(serial: int, data: bytes) -> object:
    if serial >= 12:
        return text_or_bytes(data) if serial % 2 else data
    if serial == 7:
        return struct.unpack(">d", data)[0]
    return {0: None, 8: 0, 9: 1}.get(serial, int.from_bytes(data, signed=True))


def _committed_pages(wal: bytes) -> dict[int, bytes]:
    """Return the log's newest copy of each page, up to the last commit whose checksum holds."""
    committed: dict[int, bytes] = {}
    if len(wal) < WAL_HEADER:
        return committed
    pairs, waiting = ">II" if wal[3] & 1 else "<II", {}
    first, second = struct.unpack_from(">II", wal, 24)
    for start in count(WAL_HEADER, _FRAME_HEADER + _PAGE_SIZE):
        page = wal[start + _FRAME_HEADER : start + _FRAME_HEADER + _PAGE_SIZE]
        if len(page) < _PAGE_SIZE:
            break
        number, commits, salt, *sums = struct.unpack_from(">II8sII", wal, start)
        for one, other in struct.iter_unpack(pairs, wal[start : start + 8] + page):
            first = (first + one + second) & 0xFFFFFFFF
            second = (second + other + first) & 0xFFFFFFFF
        if salt != wal[16:24] or sums != [first, second]:
            break
        waiting[number] = page
        if commits:
            committed |= waiting
            waiting = {}
    return committed
