"""Finds what can be read of a ROS 2 bag whose recorder was killed."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fusion_core.errors import UserError
from fusion_core.inputs.findings import Findings

METADATA = "metadata.yaml"
STORAGE_SUFFIXES = (".mcap", ".db3")
_MCAP_MAGIC = b"\x89MCAP0\r\n"


def readable_parts(path: Path, scratch: Path, findings: Findings) -> list[Path]:
    """The bag itself if it is whole; else its files, with copies in `scratch` of those cut off."""
    files, notes = [path], []
    if path.is_dir():
        if later := sorted(filter(Path.is_dir, path.glob("part_*")), key=_in_order):
            names = later[0].name + (f" to {later[-1].name}" if len(later) > 1 else "")
            findings.note(f"{path} goes on in its folders {names}. Give each on its own.")
        files = sorted((f for f in path.iterdir() if f.suffix in STORAGE_SUFFIXES), key=_in_order)
        has_metadata = (path / METADATA).is_file() and (path / METADATA).stat().st_size > 0
        if has_metadata and not any(map(_is_cut_off, files)):
            return [path]
        if not has_metadata:
            notes.append(f"{path} has no {METADATA}, as if its recorder was killed.")
    parts = [_mended(file, scratch, notes) if _is_cut_off(file) else file for file in files]
    if not any(parts):
        raise UserError(
            f"{path} holds no whole message: it is cut off before the first, as when a recorder is "
            "killed before it has written out its buffer."
        )
    for note in notes:
        findings.note(note)
    return [part for part in parts if part]


def _in_order(file: Path) -> list[Any]:
    """So that bag_10 follows bag_9."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name)]


def _is_cut_off(file: Path) -> bool:
    if file.suffix != ".mcap":
        return False
    with file.open("rb") as stream:
        if not _MCAP_MAGIC.startswith(stream.read(len(_MCAP_MAGIC))):
            return False  # It is no MCAP file at all, which the reader will say.
        if file.stat().st_size < 2 * len(_MCAP_MAGIC):
            return True
        stream.seek(-len(_MCAP_MAGIC), 2)
        return stream.read() != _MCAP_MAGIC


def _mended(file: Path, scratch: Path, notes: list[str]) -> Path | None:
    from mcap.records import Channel, Message, Schema
    from mcap.writer import Writer

    copy, count = scratch / file.name, 0
    schemas: dict[int, int] = {0: 0}
    channels: dict[int, int] = {}
    with copy.open("wb") as stream:
        writer = Writer(stream)
        writer.start("ros2")
        for each in whole_records(file):
            if isinstance(each, Schema) and each.id not in schemas:
                schemas[each.id] = writer.register_schema(each.name, each.encoding, each.data)
            elif isinstance(each, Channel) and each.id not in channels:
                channels[each.id] = writer.register_channel(
                    each.topic, each.message_encoding, schemas[each.schema_id], each.metadata
                )
            elif isinstance(each, Message):
                writer.add_message(
                    channels[each.channel_id], each.log_time, each.data, each.publish_time
                )
                count += 1
        writer.finish()  # type: ignore[no-untyped-call]
    notes.append(f"{file} is cut off after {count:,} messages.")
    return copy if count else None


def whole_records(file: Path) -> Iterator[Any]:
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
