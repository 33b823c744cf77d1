"""Reads files that consist of chunks and an index, as MCAP files and ROS 1 bags do."""

import math
from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO, NamedTuple

from fusion_core.bags.storage import Channel, Message, Storage

# Records outside of chunks are read this many bytes at a time.
_BLOCK_BYTES = 2**20
_time_of = itemgetter(1)

# A message with its channel's id.
Entry = tuple[int, int, bytes]


class Block(NamedTuple):
    """A stretch of the file that is read at once: a chunk, or records that stand in none."""

    first_ns: int
    start: int
    end: int
    last_ns: int
    channel_ids: Collection[int]


class Span(NamedTuple):
    """Where one record lies in the file."""

    start: int
    end: int
    is_chunk: bool


class ChunkedStorage(Storage):
    """The base of readers that find a file's chunks by its index, or else by scanning it.

    A killed recorder leaves no index. A subclass parses its format's records in the three abstract
    methods.
    """

    def __init__(self, file: Path) -> None:
        super().__init__(file)
        self.size = file.stat().st_size
        self.by_id: dict[int, Channel] = {}
        self.blocks: list[Block] = []
        self.stated_count = 0
        """How many messages the file says that it holds, if its index is otherwise of no use."""
        with file.open("rb") as stream:
            is_indexed = False
            with suppress(Exception):  # What a damaged index raises depends on the damage.
                is_indexed = self.read_index(stream)
            if not is_indexed:
                self._scan(stream)
        self.channels = list(self.by_id.values())
        self.damaged = max(self.damaged, self.stated_count - self.count)
        self.blocks.sort(key=itemgetter(0, 1))
        self.first_ns = self.blocks[0].first_ns if self.blocks else self.first_ns

    @abstractmethod
    def read_index(self, stream: BinaryIO) -> bool:
        """Fills in the channels, their counts, the blocks and `last_ns` from the file's index.

        Returns False if the index is missing or incomplete.
        """

    @abstractmethod
    def spans(self, stream: BinaryIO) -> Iterator[Span]:
        """Yields where each whole record lies. Sets `is_cut_off` if the file ends too soon."""

    @abstractmethod
    def entries(self, content: bytes, containing: Collection[bytes]) -> list[Entry]:
        """Parses records and their chunks into messages, and adds new channels to `by_id`."""

    def messages(
        self,
        wanted: Collection[Channel],
        first_ns: int,
        last_ns: int,
        containing: Collection[bytes],
    ) -> Iterator[Message]:
        channels = {number: each for number, each in self.by_id.items() if each in wanted}
        blocks = [
            each
            for each in self.blocks
            if each.first_ns <= last_ns
            and each.last_ns >= first_ns
            and not channels.keys().isdisjoint(each.channel_ids)
        ]
        # Blocks may overlap in time, so a message waits until none can come before it.
        waiting: list[Message] = []
        with self.file.open("rb") as stream:
            for number, block in enumerate(blocks, 1):
                entries = self._entries_between(stream, block.start, block.end, containing)
                if entries is None:
                    entries = []
                    self.failed_reads += 1
                waiting += [(channels[n], ns, data) for n, ns, data in entries if n in channels]
                waiting.sort(key=_time_of)
                del waiting[bisect_right(waiting, last_ns, key=_time_of) :]
                del waiting[: bisect_left(waiting, first_ns, key=_time_of)]
                next_ns = blocks[number].first_ns if number < len(blocks) else math.inf
                ready = bisect_right(waiting, next_ns, key=_time_of)
                yield from waiting[:ready]
                del waiting[:ready]

    def _entries_between(
        self, stream: BinaryIO, start: int, end: int, containing: Collection[bytes] = ()
    ) -> list[Entry] | None:
        """Reads the messages in a stretch of the file, or gives None if it is damaged."""
        if not start < end <= self.size:
            return None
        stream.seek(start)
        records = stream.read(end - start)
        try:
            return self.entries(records, containing)
        except Exception:  # Each decompressor has errors of its own.
            return None

    def _scan(self, stream: BinaryIO) -> None:
        counts: Counter[int] = Counter()
        self.blocks, self.last_ns = [], 0
        for start, end in list(_joined(self.spans(stream))):
            entries = self._entries_between(stream, start, end)
            if entries is None:
                self.damaged += 1
            elif entries:
                ids, times = list(map(itemgetter(0), entries)), list(map(_time_of, entries))
                counts.update(ids)
                self.blocks.append(Block(min(times), start, end, max(times), tuple(set(ids))))
                self.last_ns = max(self.last_ns, *times)
        for number, channel in self.by_id.items():
            channel.count = counts.pop(number, 0)
        # Their channels were declared in a damaged chunk.
        self.damaged += counts.total()


def _joined(spans: Iterator[Span]) -> Iterator[tuple[int, int]]:
    """Joins adjacent records into blocks. A chunk stays alone, so its damage takes nothing else."""
    first = last = 0
    for start, end, is_chunk in spans:
        if is_chunk or start != last or last - first > _BLOCK_BYTES:
            if last > first:
                yield first, last
            first = start
        last = end
        if is_chunk:
            yield first, last
            first = last
    if last > first:
        yield first, last
