"""Reads a ROS 1 bag, whole or cut off.

rosbags' own reader refuses a bag without an index, and keeps an entry for every message in memory.
"""

import struct
from collections.abc import Collection, Iterator
from typing import BinaryIO

from rosbags.rosbag1.reader import RecordType, decompressors

from fusion_core.bags.chunked_storage import Block, ChunkedStorage, Entry, Span
from fusion_core.bags.storage import Channel
from fusion_core.clock import SECOND_NS

MAGIC = b"#ROSBAG V2.0\n"
_LENGTH, _PAIR = struct.Struct("<I"), struct.Struct("<II")
# Far more than the few fields of a record's header, or the bag's own with its padding.
_MAX_HEADER_BYTES = 2**16

_Fields = dict[bytes, bytes]


class Ros1Storage(ChunkedStorage):
    """Reads the messages of one ROS 1 bag of version 2.0, with or without its index."""

    def read_index(self, stream: BinaryIO) -> bool:
        stream.seek(len(MAGIC))
        header = _header(stream)
        index_start = _number(header[b"index_pos"])
        if not index_start:
            return False
        stream.seek(index_start)
        chunks = []
        for fields, data in _records(stream.read()):
            if fields[b"op"][0] == RecordType.CONNECTION:
                self._declare(fields, data)
            elif fields[b"op"][0] == RecordType.CHUNK_INFO:
                counts = dict(_PAIR.iter_unpack(data))
                for number, count in counts.items():
                    self.by_id[number].count += count
                first_ns, start = _time(fields[b"start_time"]), _number(fields[b"chunk_pos"])
                last_ns = _time(fields[b"end_time"])
                chunks.append((start, first_ns, last_ns, tuple(counts)))
                self.last_ns = max(self.last_ns, last_ns)
        chunks.sort()
        ends = [*(each[0] for each in chunks[1:]), index_start]
        for (start, first_ns, last_ns, ids), end in zip(chunks, ends, strict=True):
            self.blocks.append(Block(first_ns, start, end, last_ns, ids))
        return len(chunks) == _number(header[b"chunk_count"])

    def spans(self, stream: BinaryIO) -> Iterator[Span]:
        start, is_closed = len(MAGIC), False
        while start < self.size:
            stream.seek(start)
            try:
                fields = _header(stream)
                (length,) = _LENGTH.unpack(stream.read(_LENGTH.size))
                kind, end = fields[b"op"][0], stream.tell() + length
            except (struct.error, LookupError, ValueError):
                break
            if kind == RecordType.BAGHEADER:
                if b"encryptor" in fields:
                    raise ValueError("it is encrypted. Decrypt it with `rosbag decrypt`")
                is_closed = any(fields.get(b"index_pos", b""))
            elif kind == RecordType.CHUNK and (end > self.size or not length):
                # The length is written when a chunk ends. Plain records are whole up to the cut.
                if fields.get(b"compression") != b"none":
                    break
                end = stream.tell()
            elif end > self.size:
                break
            elif kind in (RecordType.CHUNK, RecordType.CONNECTION, RecordType.MSGDATA):
                yield Span(start, end, kind == RecordType.CHUNK)
            start = end
        self.is_cut_off = start != self.size or not is_closed

    def entries(self, content: bytes, containing: Collection[bytes] = ()) -> list[Entry]:
        found: list[Entry] = []
        for fields, data in _records(content):
            kind = fields[b"op"][0]
            if kind == RecordType.MSGDATA:
                found.append((_number(fields[b"conn"]), _time(fields[b"time"]), data))
            elif kind == RecordType.CHUNK:
                found += self.entries(decompressors[fields[b"compression"].decode()](data))
            elif kind == RecordType.CONNECTION:
                self._declare(fields, data)
        return found

    def _declare(self, fields: _Fields, data: bytes) -> None:
        topic, of_type = fields[b"topic"].decode(), _fields(data)
        name, definition = of_type[b"type"].decode(), of_type[b"message_definition"]
        channel = Channel(topic, name, "ros1", "ros1msg", definition)
        self.by_id.setdefault(_number(fields[b"conn"]), channel)


def _header(stream: BinaryIO) -> _Fields:
    (length,) = _LENGTH.unpack(stream.read(_LENGTH.size))
    if length > _MAX_HEADER_BYTES:
        raise ValueError("a record is damaged")
    return _fields(stream.read(length))


def _records(content: bytes) -> Iterator[tuple[_Fields, bytes]]:
    parts = iter(_parts(content))
    return zip(map(_fields, parts), parts, strict=True)


def _fields(header: bytes) -> _Fields:
    return dict([part.split(b"=", 1) for part in _parts(header)])


def _parts(content: bytes) -> list[bytes]:
    """Splits bytes into parts that each follow their length, as headers, fields and data do."""
    parts, end, size = [], 0, len(content)
    while end < size:
        start = end + 4
        end = start + _LENGTH.unpack_from(content, end)[0]
        parts.append(content[start:end])
    if end > size:
        raise ValueError("a record is damaged")
    return parts


def _number(field: bytes) -> int:
    return int.from_bytes(field, "little")


def _time(field: bytes) -> int:
    seconds, nanoseconds = _PAIR.unpack(field)
    return int(seconds * SECOND_NS + nanoseconds)
