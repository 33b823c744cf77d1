"""Reads the records of an MCAP file from its start, even if its recorder was killed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any


def whole_records(file: Path) -> Iterator[Any]:
    """Yields the file's records, with its chunks unpacked, up to the first that is cut off."""
    from mcap.records import Chunk, Message
    from mcap.stream_reader import StreamReader, breakup_chunk

    with file.open("rb") as stream:
        try:
            for record in StreamReader(stream, emit_chunks=True).records:
                # The reader takes a record that the file's end cuts short for a whole one.
                if isinstance(record, Chunk):
                    if not record.compression and len(record.data) < record.uncompressed_size:
                        return
                    yield from breakup_chunk(record, validate_crc=True)
                elif stream.peek(1) or not isinstance(record, Message):
                    yield record
        except Exception:  # What the cut raises depends on what it goes through.
            return
