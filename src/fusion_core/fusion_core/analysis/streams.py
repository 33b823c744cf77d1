"""Keeps each sensor's reports of a run in a file of its own, so that any can be read alone."""

import hashlib
import heapq
import struct
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, repeat
from operator import itemgetter
from pathlib import Path

import zstandard

from fusion_core.analysis.record import Record
from fusion_core.data import topics
from fusion_core.data.container import DataContainer, origin_fields
from fusion_core.wire.bundle import bundle, unbundle
from fusion_core.wire.codec import Codec

# Before a block, its packed size. First within it, the number of its reports.
_LENGTH = struct.Struct("<Q")
_BLOCK_BYTES = 2**18
_PLACE_BYTES = 16
# A report's order within its instant: the round, above its sender's number, above a bit for
# requests, which are numbered apart from results.
ROUND_SHIFT = 41

# When it was sent, its order within that instant, its topic, and the report.
Timed = tuple[int, int, str, DataContainer]


class DamagedStreamError(Exception):
    """A stream's file is gone, or is not as it was written."""


class Stream(Record):
    """All reports of one sensor from one sender."""

    topic: str
    source: str
    sensor: str
    keys: tuple[str, ...]
    """Of its first report."""
    count: int = 0
    digest: str = ""
    """Of its reports and their times. It names the file, and is empty if none was kept."""


class _Writer:
    """Packs one stream into blocks. It keeps no file open, as a run may have a thousand."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.count = self.nbytes = 0
        self.places = array("q")
        self.messages: list[bytes] = []
        self.digest = hashlib.sha256()

    def flush(self) -> None:
        content = _LENGTH.pack(len(self.messages)) + self.places.tobytes() + bundle(self.messages)
        packed = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(content)
        with self.file.open("ab") as stream:
            stream.write(_LENGTH.pack(len(packed)) + packed)
        self.digest.update(content)
        self.count += len(self.messages)
        self.places, self.messages, self.nbytes = array("q"), [], 0


class Spool:
    """Writes the streams of a run into a folder: those of which `is_wanted` says so."""

    def __init__(self, folder: Path, is_wanted: Callable[[Stream], bool] = lambda _: True) -> None:
        self._folder = folder
        self._is_wanted = is_wanted
        self._writers: dict[tuple[str, str, str], _Writer | None] = {}
        self._streams: list[Stream] = []
        self._encode = Codec().encode

    def add(self, topic: str, now_ns: int, report: DataContainer, in_round: int = 0) -> None:
        source, _, sequence, _, _, _ = origin_fields(report)
        try:
            writer = self._writers[topic, source, report.sensor]
        except KeyError:
            writer = self._writers[topic, source, report.sensor] = self._begin(topic, report)
        if writer is None:
            return
        message = self._encode(report)
        order = in_round << ROUND_SHIFT | sequence << 1 | (topic == topics.REQUESTS)
        writer.places.extend((now_ns, order))
        writer.messages.append(message)
        writer.nbytes += len(message)
        if writer.nbytes > _BLOCK_BYTES:
            writer.flush()

    def finish(self) -> list[Stream]:
        """Names each file after its digest, and lists all streams, kept or not."""
        streams = []
        for stream, writer in zip(self._streams, self._writers.values(), strict=True):
            if writer:
                writer.flush()
                digest = writer.digest.hexdigest()[:40]
                writer.file.replace(self._folder / digest)
                stream = stream.model_copy(update={"count": writer.count, "digest": digest})
            if stream.topic != topics.PLUGINS:
                streams.append(stream)
        return streams

    def _begin(self, topic: str, first: DataContainer) -> _Writer | None:
        stream = Stream(topic=topic, source=first.source, sensor=first.sensor, keys=tuple(first))
        self._streams.append(stream)
        if topic == topics.PLUGINS or not self._is_wanted(stream):
            return None
        return _Writer(self._folder / f"stream-{len(self._streams)}")


def merged(
    streams: Sequence[Stream], locate: Callable[[str], Path], from_ns: int = 0
) -> Iterator[Timed]:
    """Yields the streams' reports in the order in which they were sent, from a time on.

    `locate` gives the file of a digest. Raises DamagedStreamError.
    """
    each = [_read(stream, locate(stream.digest), from_ns) for stream in streams]
    return each[0] if len(each) == 1 else heapq.merge(*each, key=itemgetter(0, 1))


def digests_before(stream: Stream, file: Path, times_ns: Sequence[int]) -> list[str]:
    """For each of these rising times, a digest of what was sent before it; empty if nothing was."""
    digest, digests, is_empty = hashlib.sha256(), list[str](), True
    for places, messages in _blocks(stream, file):
        for time_ns, order, message in zip(
            places[::2], places[1::2], unbundle(messages), strict=True
        ):
            while len(digests) < len(times_ns) and times_ns[len(digests)] <= time_ns:
                digests.append("" if is_empty else digest.hexdigest())
            digest.update(b"%d %d %b" % (time_ns, order, message))
            is_empty = False
    return digests + [digest.hexdigest()] * (len(times_ns) - len(digests))


def _read(stream: Stream, file: Path, from_ns: int) -> Iterator[Timed]:
    decode = Codec().decode
    for places, messages in _blocks(stream, file):
        first = bisect_left(places[::2], from_ns)
        reports = map(decode, islice(unbundle(messages), first, None))
        times, orders = places[2 * first :: 2], places[2 * first + 1 :: 2]
        yield from zip(times, orders, repeat(stream.topic), reports, strict=False)


def _blocks(stream: Stream, file: Path) -> Iterable[tuple[Sequence[int], bytes]]:
    """Yields each block's times and orders in turn, and its messages."""
    position, left = 0, stream.count
    while left:
        try:
            with file.open("rb") as opened:
                opened.seek(position)
                (size,) = _LENGTH.unpack(opened.read(_LENGTH.size))
                content = zstandard.decompress(opened.read(size))
                position = opened.tell()
            (count,) = _LENGTH.unpack_from(content)
        except (OSError, struct.error, zstandard.ZstdError, MemoryError, OverflowError) as error:
            raise DamagedStreamError(f"{file}: {error}") from None
        left -= count
        end = _LENGTH.size + count * _PLACE_BYTES
        yield array("q", content[_LENGTH.size : end]), content[end:]
