"""Writes an indexed MCAP file of compressed chunks.

The mcap package lays out every record but the messages and their index. Its own Writer takes three
times as long for each message, and over twice as long even without index and CRCs. With it, a
replay of many small reports takes a quarter longer. A test holds the chunks and their indexes equal
to that Writer's, byte for byte.
"""

import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import BinaryIO

import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

_CHUNK_BYTES = 2**20
# Opcode and length; then channel, sequence, log time and publish time, which the length counts.
_MESSAGE, _MESSAGE_FIELDS_BYTES = struct.Struct("<BQHIQQ"), 22
_MESSAGE_OPCODE = int(Opcode.MESSAGE)


class McapFile:
    """Writes schemas, channels and messages to a stream, in zstd chunks that have a CRC."""

    def __init__(self, stream: BinaryIO, profile: str, library: str) -> None:
        self.counts: Counter[int] = Counter()
        """By channel. Like the two times, it is of the messages that have been flushed."""
        self.first_ns, self.last_ns = 2**63 - 1, 0
        self._stream = stream
        self._chunk = bytearray()
        # For each channel: a time and its message's place in the chunk, the next time, and so on.
        self._index: defaultdict[int, list[int]] = defaultdict(list)
        self._summary: defaultdict[Opcode, bytearray] = defaultdict(bytearray)
        self._listed: Counter[Opcode] = Counter()
        stream.write(MCAP0_MAGIC + _bytes_of(records.Header(profile, library)))

    def add_schema(self, name: str, encoding: str, definition: bytes) -> int:
        """Declares a message type, and returns its id."""
        number = self._listed[Opcode.SCHEMA] + 1
        self._declare(Opcode.SCHEMA, records.Schema(number, definition, encoding, name))
        return number

    def add_channel(self, topic: str, encoding: str, schema: int, notes: dict[str, str]) -> int:
        """Declares a topic, and returns its id."""
        number = self._listed[Opcode.CHANNEL] + 1
        self._declare(Opcode.CHANNEL, records.Channel(number, topic, encoding, notes, schema))
        return number

    def add_metadata(self, name: str, notes: Mapping[str, str]) -> None:
        """Writes a metadata record at once, ahead of the chunk that is being filled."""
        start = self._stream.tell()
        length = self._stream.write(_bytes_of(records.Metadata(name, dict(notes))))
        self._list(Opcode.METADATA_INDEX, records.MetadataIndex(start, length, name))

    def add_message(self, channel: int, time_ns: int, data: bytes) -> None:
        chunk, length = self._chunk, _MESSAGE_FIELDS_BYTES + len(data)
        self._index[channel] += (time_ns, len(chunk))
        chunk += _MESSAGE.pack(_MESSAGE_OPCODE, length, channel, 0, time_ns, time_ns)
        chunk += data
        if len(chunk) > _CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        """Ends the chunk, if it has messages, and flushes the stream."""
        if self._index:
            self._end_chunk()
        self._stream.flush()

    def finish(self) -> None:
        """Writes the last chunk, the summary and the footer. The stream stays open."""
        self.flush()
        stream, summary = self._stream, self._summary
        self._list(
            Opcode.STATISTICS,
            records.Statistics(
                attachment_count=0,
                channel_count=self._listed[Opcode.CHANNEL],
                channel_message_counts=self.counts,
                chunk_count=self._listed[Opcode.CHUNK_INDEX],
                message_count=self.counts.total(),
                message_end_time=self.last_ns,
                message_start_time=min(self.first_ns, self.last_ns),
                metadata_count=self._listed[Opcode.METADATA_INDEX],
                schema_count=self._listed[Opcode.SCHEMA],
            ),
        )
        # A checksum of zero stands for none. Each chunk has its own.
        stream.write(_bytes_of(records.DataEnd(0)))
        start, offsets = stream.tell(), []
        for opcode, group in sorted(summary.items()):
            offsets.append(records.SummaryOffset(opcode, stream.tell(), stream.write(group)))
        stream.write(_bytes_of(*offsets, records.Footer(start, stream.tell(), 0)) + MCAP0_MAGIC)

    def _list(self, opcode: Opcode, record: records.McapRecord) -> None:
        """Adds a record to the summary at the file's end."""
        self._summary[opcode] += _bytes_of(record)
        self._listed[opcode] += 1

    def _declare(self, opcode: Opcode, record: records.McapRecord) -> None:
        self._list(opcode, record)
        self._chunk += _bytes_of(record)

    def _end_chunk(self) -> None:
        stream, content, index = self._stream, self._chunk, self._index
        self._chunk, self._index = bytearray(), defaultdict(list)
        times = [time_ns for entries in index.values() for time_ns in entries[::2]]
        first_ns, last_ns, packed = min(times), max(times), zstandard.compress(content)
        chunk = records.Chunk("zstd", packed, last_ns, first_ns, zlib.crc32(content), len(content))
        start, length, offsets = stream.tell(), stream.write(_bytes_of(chunk)), {}
        for channel, entries in index.items():
            offsets[channel], size = stream.tell(), 8 * len(entries)
            layout = f"<BQHI{len(entries)}Q"
            stream.write(
                struct.pack(layout, Opcode.MESSAGE_INDEX, 6 + size, channel, size, *entries)
            )
            self.counts[channel] += len(entries) // 2
        self.first_ns, self.last_ns = min(self.first_ns, first_ns), max(self.last_ns, last_ns)
        self._list(
            Opcode.CHUNK_INDEX,
            records.ChunkIndex(
                chunk_length=length,
                chunk_start_offset=start,
                compression=chunk.compression,
                compressed_size=len(packed),
                message_end_time=last_ns,
                message_index_length=stream.tell() - start - length,
                message_index_offsets=offsets,
                message_start_time=first_ns,
                uncompressed_size=len(content),
            ),
        )


def _bytes_of(*some: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for record in some:
        record.write(builder)
    return bytes(builder.end())  # type: ignore[no-untyped-call]
