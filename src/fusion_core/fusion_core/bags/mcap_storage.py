"""Reads an MCAP file, whole or cut off, of any profile.

The mcap package reads all records but the messages, over which it takes several times as long.
"""

import struct
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.stream_reader import StreamReader, get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC

from fusion_core.bags.chunked_storage import Block, ChunkedStorage, Entry, Span
from fusion_core.bags.storage import Channel

MAGIC: bytes = MCAP0_MAGIC
# Every record starts with its opcode and length.
_HEAD = struct.Struct("<BQ")
# Channel and log time, leaving out the sequence and the publish time.
_MESSAGE = struct.Struct("<H4xQ8x")
_MESSAGE_OPCODE = int(Opcode.MESSAGE)
_CHUNK_START = bytes([Opcode.CHUNK])
_LAST_OPCODES = {int(Opcode.DATA_END), int(Opcode.FOOTER)}
# After a chunk's times, size and checksum: the lengths of its compression's name and its records.
_PLAIN_CHUNK = struct.Struct("<28xIQ")
_FOOTER_BYTES = _HEAD.size + 20 + len(MAGIC)
# A message index has a head, a channel and a length, and a time and an offset for each message.
_INDEX_HEAD_BYTES, _INDEX_ENTRY_BYTES = 15, 16
_COMPRESSIONS = ("", "zstd", "lz4")


class McapStorage(ChunkedStorage):
    """Reads the messages of one MCAP file, by its summary if that is complete and consistent."""

    def __init__(self, file: Path) -> None:
        self._schemas: dict[int, records.Schema] = {}
        super().__init__(file)

    def read_index(self, stream: BinaryIO) -> bool:
        stream.seek(-_FOOTER_BYTES, 2)
        end = stream.read()
        start = records.Footer.read(_reader(end[_HEAD.size :])).summary_start
        if not end.endswith(MAGIC) or not start:
            return False
        stream.seek(start)
        counts: dict[int, int] = {}
        indexed = 0
        for record in StreamReader(stream, skip_magic=True).records:
            self._declare(record)
            if isinstance(record, records.Statistics):
                counts, self.stated_count = record.channel_message_counts, record.message_count
            elif isinstance(record, records.ChunkIndex):
                ids, at = tuple(record.message_index_offsets), record.chunk_start_offset
                first_ns, last_ns = record.message_start_time, record.message_end_time
                if last_ns < first_ns:
                    return False
                self.blocks.append(Block(first_ns, at, at + record.chunk_length, last_ns, ids))
                self.last_ns = max(self.last_ns, last_ns)
                entry_bytes = record.message_index_length - _INDEX_HEAD_BYTES * len(ids)
                indexed += entry_bytes // _INDEX_ENTRY_BYTES
        for number, channel in self.by_id.items():
            channel.count = counts.get(number, 0)
        # Each part of a summary is optional. It is trusted only if the parts bear each other out.
        return 0 < indexed == sum(counts.values()) == sum(c.count for c in self.by_id.values())

    def spans(self, stream: BinaryIO) -> Iterator[Span]:
        start, message = len(MAGIC), None
        while True:
            stream.seek(start)
            head = stream.read(_HEAD.size)
            # A power cut can leave zeros, which may begin within the message before.
            if message and not head.startswith(b"\0"):
                yield message
            message = None
            if len(head) < _HEAD.size or not head[0]:
                break
            opcode, length = _HEAD.unpack(head)
            end = start + _HEAD.size + length
            if opcode in _LAST_OPCODES:
                return
            if end > self.size:
                if opcode != Opcode.CHUNK or not _is_plain(stream.read(_PLAIN_CHUNK.size), length):
                    break
                end = stream.tell()  # The records within it are whole up to the cut.
            elif opcode == _MESSAGE_OPCODE:
                message = Span(start, end, False)
            elif opcode in (Opcode.CHUNK, Opcode.SCHEMA, Opcode.CHANNEL):
                yield Span(start, end, opcode == Opcode.CHUNK)
            start = end
        self.is_cut_off = True

    def entries(self, content: bytes, containing: Collection[bytes] = ()) -> list[Entry]:
        found: list[Entry] = []
        end, size, read_head, read_message = (
            0,
            len(content),
            _HEAD.unpack_from,
            _MESSAGE.unpack_from,
        )
        head_bytes, message_bytes = _HEAD.size, _MESSAGE.size
        # Searching the bytes takes a fraction of the time that cutting out each message does.
        places = _places(content, containing) if containing and content[:1] != _CHUNK_START else []
        next_place = places.pop() if places else 0
        while end < size:
            opcode, length = read_head(content, end)
            start = end + head_bytes
            end = start + length
            if end <= next_place and opcode == _MESSAGE_OPCODE:
                continue
            if end > size or not opcode:
                raise ValueError("a record is damaged")
            if opcode == _MESSAGE_OPCODE:
                channel, time_ns = read_message(content, start)
                found.append((channel, time_ns, content[start + message_bytes : end]))
                while places and next_place < end:
                    next_place = places.pop()
            elif opcode == Opcode.CHUNK:
                chunk = records.Chunk.read(_reader(content, start))
                found += self.entries(_decompress(chunk), containing)
            elif opcode == Opcode.SCHEMA:
                self._declare(records.Schema.read(_reader(content, start)))
            elif opcode == Opcode.CHANNEL:
                self._declare(records.Channel.read(_reader(content, start)))
        return found

    def _declare(self, record: Any) -> None:
        if isinstance(record, records.Schema):
            self._schemas.setdefault(record.id, record)
        elif isinstance(record, records.Channel) and record.id not in self.by_id:
            topic, encoding = record.topic, record.message_encoding
            if schema := self._schemas.get(record.schema_id):
                channel = Channel(topic, schema.name, encoding, schema.encoding, schema.data)
                self.by_id[record.id] = channel
            elif not record.schema_id:
                self.by_id[record.id] = Channel(topic, "unknown", encoding)


def _places(content: bytes, wanted: Collection[bytes]) -> list[int]:
    """The content's end, and then where any of these begin in it, the last first."""
    places = [len(content)]
    for each in wanted:
        place = -1
        while (place := content.find(each, place + 1)) >= 0:
            places.append(place)
    return sorted(places, reverse=True)


def _reader(content: bytes, start: int = 0) -> ReadDataStream:
    stream = BytesIO(content)
    stream.seek(start)
    return ReadDataStream(stream)


def _is_plain(fields: bytes, length: int) -> bool:
    """Whether a chunk that starts with these is not compressed."""
    return len(fields) == _PLAIN_CHUNK.size and _PLAIN_CHUNK.unpack(fields) == (
        0,
        length - _PLAIN_CHUNK.size,
    )


def _decompress(chunk: records.Chunk) -> bytes:
    stream, size = get_chunk_data_stream(chunk, validate_crc=True)
    if chunk.compression not in _COMPRESSIONS or size != chunk.uncompressed_size:
        raise ValueError("a chunk is damaged")
    return stream.read(size)
