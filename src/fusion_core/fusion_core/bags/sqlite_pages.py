"""Finds the messages in the pages of a SQLite bag that SQLite itself calls malformed.

rosbag2 keeps its journal in memory. A kill within a commit so leaves a tree that points to pages
that were never written, and old rows may then be out of any query's reach. The layout is that of
SQLite's "Database File Format".
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_FILE_HEADER = struct.Struct(">16xH2xB7xI")
_TABLE_LEAF, _LEAF_HEADER_BYTES = 13, 8
# The bytes of a column that holds an integer, by its serial type. 8 and 9 stand for 0 and 1.
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}
_FIRST_BLOB_TYPE = 12

# The id, the topic's id, the time and the data.
Row = tuple[int, int, int, bytes]


class PageScanner:
    """Recovers the rows of `messages` by reading every table page of a file, without SQLite."""

    def __init__(self, file: Path) -> None:
        self._file = file
        with file.open("rb") as stream:
            header = stream.read(_FILE_HEADER.size).ljust(_FILE_HEADER.size, b"\0")
        size, reserved, self._declared = _FILE_HEADER.unpack(header)
        self._size = 2**16 if size == 1 else size
        self._usable = self._size - reserved
        self._file_bytes = file.stat().st_size
        self.damaged = 0
        """Rows of which only the start was found."""

    @property
    def is_torn(self) -> bool:
        """Whether the file is not as long as its header says."""
        return not self._size or self._file_bytes != self._declared * self._size

    def messages(self) -> Iterator[Row]:
        """Yields every whole row, in the file's order. One that was being moved may come twice."""
        with self._file.open("rb") as stream:
            # The first page holds the schema.
            for number in range(2, self._file_bytes // (self._size or 2**16) + 1):
                page = self._page(stream, number)
                if page[:1] == bytes([_TABLE_LEAF]):
                    yield from self._rows(stream, page)

    def _page(self, stream: BinaryIO, number: int) -> bytes:
        stream.seek((number - 1) * self._size)
        return stream.read(self._size)[: self._usable]

    def _rows(self, stream: BinaryIO, page: bytes) -> Iterator[Row]:
        cells = min(int.from_bytes(page[3:5], "big"), (len(page) - _LEAF_HEADER_BYTES) // 2)
        for at in struct.unpack_from(f">{cells}H", page, _LEAF_HEADER_BYTES):
            try:
                length, at = _varint(page, at)
                row_id, at = _varint(page, at)
                if columns := _message(self._payload(stream, page, at, length)):
                    yield row_id, *columns
            except (IndexError, ValueError):
                self.damaged += 1

    def _payload(self, stream: BinaryIO, page: bytes, at: int, length: int) -> bytes:
        """Reads a row's bytes, following the chain of overflow pages if it does not fit its own."""
        max_local, min_local = self._usable - 35, (self._usable - 12) * 32 // 255 - 23
        local = (
            length if length <= max_local else min_local + (length - min_local) % (self._usable - 4)
        )
        local = local if local <= max_local else min_local
        payload, link = bytearray(page[at : at + local]), page[at + local : at + local + 4]
        while len(payload) < length <= self._file_bytes:
            number = int.from_bytes(link, "big")
            if not 1 < number <= self._file_bytes // self._size:
                break
            overflow = self._page(stream, number)
            link = overflow[:4]
            payload += overflow[4:]
        if len(payload) < length:
            raise ValueError("a row is cut off")
        return bytes(payload[:length])


def _message(record: bytes) -> tuple[int, int, bytes] | None:
    """Parses a row of `messages`, or gives None for a row of another table.

    Only `messages` has two integers and a blob after its id.
    """
    start, at = _varint(record, 0)
    types = []
    while at < start:
        serial_type, at = _varint(record, at)
        types.append(serial_type)
    if len(types) != 4 or types[0] or not {types[1], types[2]} <= _INTEGER_BYTES.keys():
        return None
    numbers = []
    for serial_type in types[1:3]:
        end = start + _INTEGER_BYTES[serial_type]
        numbers.append(int.from_bytes(record[start:end], "big", signed=True) + (serial_type == 9))
        start = end
    if types[3] != _FIRST_BLOB_TYPE + 2 * (len(record) - start):
        raise ValueError("a row is damaged")
    return numbers[0], numbers[1], record[start:]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends. No id or length in a bag needs the ninth byte."""
    number = 0
    for end in range(at, at + 8):
        number = number << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return number, end + 1
    raise ValueError("a number is damaged")
