"""Reads a bag's files as one stream of raw messages, and checks them against the bag's counts."""

import heapq
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, pairwise
from operator import attrgetter, itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import zstandard

from fusion_core.adapters.findings import Findings
from fusion_core.adapters.indexed_recording import EARLIEST_NS, LATEST_NS
from fusion_core.bags import bag_files, mcap_storage, ros1_storage, sqlite_storage
from fusion_core.bags.bag_files import METADATA, Metadata, plain_name
from fusion_core.bags.namespaces import strip_namespace
from fusion_core.bags.storage import Channel, Message, Storage
from fusion_core.errors import UserError

_KINDS = {
    ".mcap": ("an MCAP file", mcap_storage.MAGIC),
    ".db3": ("a SQLite file", sqlite_storage.MAGIC),
    ".bag": ("a ROS 1 bag of version 2.0", ros1_storage.MAGIC),
    ".active": ("a ROS 1 bag of version 2.0", ros1_storage.MAGIC),
}


class Bag:
    """Opens a ROS 1 or ROS 2 bag, in one file or several, and yields its serialised messages.

    It raises UserError for a bag that cannot be read. Lesser damage is noted in `findings`.
    """

    def __init__(self, path: Path, findings: Findings) -> None:
        self.path = path
        self._findings = findings
        # Told only once the bag is known to be readable, so that a refusal is one message.
        self._warnings: list[str] = []
        # Holds unpacked and mended copies, and goes when this object does.
        self._scratch = TemporaryDirectory(prefix="fusion-")
        metadata = self._metadata() if path.is_dir() else None
        files = self._files(metadata) if path.is_dir() else [path]
        self._storages = [self._open(file) for file in files]
        self._sequences = [self._storages] if metadata else _sequences(self._storages)
        self.channels = [c for storage in self._storages for c in storage.channels if c.count]
        if not self.channels:
            raise UserError(self._why_empty())
        self._check_counts(metadata)
        self.namespace = strip_namespace(path, self.channels)
        """That of its truck, whose topics have their plain names in `channels`."""
        filled = [[each for each in sequence if each.count] for sequence in self._sequences]
        self.first_ns = min(each.first_ns for each in chain(*filled))
        self.last_ns = max(each.last_ns for each in chain(*filled))
        overlaps_ns = [a.last_ns - b.first_ns for each in filled for a, b in pairwise(each)]
        self.disorder_ns = max([0, *overlaps_ns])
        """By how much time goes back at most, from one of its files to the next."""
        for note in self._warnings:
            findings.note(note)

    @property
    def failed_reads(self) -> int:
        """How often reading has met damage that the files' indexes did not show."""
        return sum(storage.failed_reads for storage in self._storages)

    def messages(
        self,
        wanted: Collection[Channel],
        first_ns: int = EARLIEST_NS,
        last_ns: int = LATEST_NS,
        containing: Collection[bytes] = (),
    ) -> Iterator[Message]:
        """Yields the messages of the wanted channels, in the order in which they were recorded.

        It seeks to `first_ns`. Both ends are included. If `containing` is not empty, it may also
        leave out messages that hold none of those bytes.
        """
        chosen = set(wanted)
        sequences = [
            chain.from_iterable(
                each.messages(chosen, first_ns, last_ns, containing)
                for each in sequence
                if each.first_ns <= last_ns and each.last_ns >= first_ns
            )
            for sequence in self._sequences
        ]
        try:
            yield from heapq.merge(*sequences, key=itemgetter(1)) if sequences[1:] else sequences[0]
        except sqlite3.Error as error:
            raise UserError(f"{self.path} cannot be read to its end: {error}.") from None

    def _metadata(self) -> Metadata | None:
        try:
            metadata = bag_files.read_metadata(self.path)
        except ValueError as error:
            self._warnings.append(f"{error}, so the bag's files are read without it.")
            return None
        if metadata is None:
            self._warnings.append(f"{self.path} has no {METADATA}, as if its recorder was killed.")
        return metadata

    def _files(self, metadata: Metadata | None) -> list[Path]:
        present = bag_files.storage_files(self.path)
        if metadata is None:
            return present
        by_name = {plain_name(file): file for file in present}
        files = list(dict.fromkeys(self._listed(name, by_name) for name in metadata.files))
        for file in present:
            if file not in files:
                self._warnings.append(
                    f"{file} is not read, as {METADATA} does not list it. Give it on its own."
                )
        return files

    def _listed(self, name: str, by_name: dict[str, Path]) -> Path:
        file = self.path / name
        if bag_files.kind_of(file) not in bag_files.STORAGE_SUFFIXES:
            raise UserError(
                f"{self.path} keeps its messages in {name}, which is neither MCAP nor SQLite. "
                "`ros2 bag convert` makes MCAP of it, where its storage plugin is installed."
            )
        if not file.is_file() and plain_name(file) not in by_name:
            rest = f", or remove {METADATA} to read the other files" if by_name else ""
            raise UserError(
                f"{self.path} lacks {name}, which {METADATA} lists. Put it there{rest}."
            )
        return file if file.is_file() else by_name[plain_name(file)]

    def _open(self, file: Path) -> Storage:
        scratch, kind = Path(mkdtemp(dir=self._scratch.name)), bag_files.kind_of(file)
        plain = _decompress(file, scratch) if bag_files.is_compressed(file) else file
        noun, magic = _KINDS[kind]
        with plain.open("rb") as stream:
            if not magic.startswith(stream.read(len(magic))):
                raise UserError(
                    f"{file} does not start like {noun}. Check its name, and that it is the file "
                    "itself and not a link's text, such as Git LFS leaves."
                )
        storage: Storage
        try:
            if kind == ".db3":
                storage = sqlite_storage.SqliteStorage(plain, scratch)
            elif kind == ".mcap":
                storage = mcap_storage.McapStorage(plain)
            else:
                storage = ros1_storage.Ros1Storage(plain)
        except (sqlite3.Error, ValueError) as error:
            raise UserError(f"{file} cannot be read as a bag: {error}.") from None
        if storage.is_cut_off:
            self._warnings.append(f"{file} is cut off after {storage.count:,} messages.")
        return storage

    def _why_empty(self) -> str:
        if any(storage.is_cut_off for storage in self._storages):
            return (
                f"{self.path} holds no whole message: it is cut off before the first, as when a "
                "recorder is killed before it has written out its buffer."
            )
        if any(storage.damaged for storage in self._storages):
            return f"{self.path} is damaged, and holds no whole message. Copy it again."
        return f"{self.path} holds no messages. Check which topics its recorder was given."

    def _check_counts(self, metadata: Metadata | None) -> None:
        found: Counter[str] = Counter()
        for channel in self.channels:
            found[channel.topic] += channel.count
        listed = metadata.counts if metadata else found
        lacking = listed - found
        for topic, count in lacking.items():
            what = f"messages on {topic} that {METADATA} counts and the bag's files lack"
            self._findings.skip(what, count=count)
        for topic in found - listed:
            self._warnings.append(
                f"{self.path} holds {found[topic]:,} messages on {topic}, and its {METADATA} "
                f"counts {listed[topic]:,}. All are read."
            )
        more = sum(storage.damaged for storage in self._storages) - lacking.total()
        if more > 0:
            self._findings.skip(f"damaged messages or chunks in {self.path}", count=more)


def _sequences(storages: list[Storage]) -> list[list[Storage]]:
    """Chains the files that follow each other in time, so that few are open at once."""
    sequences: list[list[Storage]] = []
    for storage in sorted(storages, key=attrgetter("first_ns")):
        sequence = next((each for each in sequences if each[-1].last_ns <= storage.first_ns), None)
        if sequence is None:
            sequences.append([storage])
        else:
            sequence.append(storage)
    return sequences


def _decompress(file: Path, scratch: Path) -> Path:
    """Unpacks a zstd file as far as it can be. The file within then shows if it is cut off."""
    copy = scratch / "unpacked"
    with file.open("rb") as packed, copy.open("wb") as plain:
        if not zstandard.FRAME_HEADER.startswith(packed.read(len(zstandard.FRAME_HEADER))):
            raise UserError(f"{file} is not compressed with zstd. Check its name.")
        packed.seek(0)
        with suppress(zstandard.ZstdError):
            zstandard.ZstdDecompressor().copy_stream(packed, plain)
    return copy
