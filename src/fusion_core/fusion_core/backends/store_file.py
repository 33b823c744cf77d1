"""Reads and writes the SQLite file of the `sqlite` back end."""

import sqlite3
import zlib
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from fusion_core.backends.backend import Lap
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError
from fusion_core.wire.bundle import bundle, unbundle
from fusion_core.wire.codec import Codec

APPLICATION_ID = int.from_bytes(b"DCDB", "big")
# A change to the tables, the blocks or the message needs a new one, and a migration.
FORMAT_VERSION = 1
# By `nbytes`, as much as a sensor may have in memory.
MAX_ANSWER_BYTES = 64 * 2**20

# The write-ahead log takes this share of the file's bound, up to SQLite's usual 4 MiB.
_LOG_SHARE = 8
_MAX_LOG_BYTES = 4 * 2**20
_TRIM_BATCH_BLOCKS = 16
_DISK_FAULTS = ("database or disk is full", "disk I/O error")

# A timeline is laps that follow each other in time, and has the number of its first. A block is
# one sensor's reports of one write. A gap spans reports that were trimmed, or never written.
_TABLES = f"""
    BEGIN;
    PRAGMA application_id = {APPLICATION_ID};
    CREATE TABLE laps (number INTEGER PRIMARY KEY AUTOINCREMENT, timeline INTEGER,
        run_id INTEGER, is_simulated INTEGER, first_ns INTEGER, last_ns INTEGER);
    CREATE TABLE blocks (id INTEGER PRIMARY KEY, lap INTEGER, timeline INTEGER, sensor TEXT,
        first_ns INTEGER, last_ns INTEGER, count INTEGER, nbytes INTEGER, messages BLOB);
    CREATE INDEX by_time ON blocks (timeline, sensor, last_ns, first_ns, lap, count, nbytes);
    CREATE TABLE gaps (timeline INTEGER, sensor TEXT, is_trimmed INTEGER,
        first_ns INTEGER, last_ns INTEGER, PRIMARY KEY (timeline, sensor, is_trimmed));
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
    PRAGMA auto_vacuum = INCREMENTAL;
    VACUUM;
"""
_WIDEN = """DO UPDATE SET first_ns = min(first_ns, excluded.first_ns),
    last_ns = max(last_ns, excluded.last_ns)"""
_ADD_GAP = (
    "INSERT INTO gaps VALUES (?, ?, ?, ?, ?) ON CONFLICT (timeline, sensor, is_trimmed) " + _WIDEN
)
_OF_SENSOR = "FROM blocks WHERE timeline = ? AND ? IN (0, lap) AND sensor = ?"

Span = tuple[int, int]
by_stamp = attrgetter("stamp_ns")


class Scope(NamedTuple):
    """The part of the file that a query looks at: a timeline, or one lap of it."""

    timeline: int
    lap: int
    """0 for all of the timeline."""


class LapRow(NamedTuple):
    """A row of the table `laps`."""

    number: int
    timeline: int
    run_id: int
    is_simulated: bool
    first_ns: int
    last_ns: int

    @property
    def lap(self) -> Lap:
        return Lap(self.number, self.run_id, self.first_ns, self.last_ns)


def is_store_file(path: Path) -> bool:
    """Tells a store file by the application id in its header, without letting SQLite open it."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(72)[68:] == APPLICATION_ID.to_bytes(4, "big")


class StoreFile:
    """Keeps reports in a SQLite file of bounded size, in compressed blocks.

    It is not thread-safe. It raises UserError for a file that cannot be used, and sqlite3.Error if
    the disk fails.
    """

    def __init__(self, path: Path, max_bytes: int = 2**62) -> None:
        self._log_bytes = min(max_bytes // _LOG_SHARE, _MAX_LOG_BYTES)
        self._budget_bytes = max_bytes - 2 * self._log_bytes
        self._codec = Codec()
        self.is_full_of_live = False
        """Whether the last write had to give up all played data, its own too."""
        # Not even opened, since SQLite would tidy up another program's database.
        if path.is_file() and path.stat().st_size and not is_store_file(path):
            raise UserError(f"{path} is no store file, and is left as it is. Give another path.")
        try:
            self._db = sqlite3.connect(path, timeout=1.0, check_same_thread=False)
        except sqlite3.Error as error:
            raise UserError(f"{path}: {error}. Is it in a folder that can be written?") from None
        try:
            self._prepare(path)
        except BaseException as error:
            self._db.close()
            if not isinstance(error, sqlite3.Error) or str(error) in _DISK_FAULTS:
                raise
            if "locked" in str(error):
                raise UserError(f"{path} is in use by a running system.") from None
            raise UserError(f"{path} cannot be used: {error}.") from None

    def close(self) -> None:
        self._db.close()

    def laps(self) -> list[LapRow]:
        return list(map(LapRow._make, self._db.execute("SELECT * FROM laps ORDER BY number")))

    def scope_of(self, lap: int) -> Scope:
        """Gives the scope of one lap. Raises ValueError if the file has no such lap."""
        rows = {row.number: row for row in self.laps()}
        if lap not in rows:
            known = f"{min(rows)} to {max(rows)}" if rows else "none"
            raise ValueError(f"there is no lap {lap}; the file has {known}")
        return Scope(rows[lap].timeline, lap)

    def sensors(self, scope: Scope) -> dict[str, int]:
        """Counts the reports of each sensor in the scope."""
        query = "SELECT sensor, sum(count) FROM blocks WHERE timeline = ? AND ? IN (0, lap)"
        return dict(self._db.execute(f"{query} GROUP BY sensor", scope))

    def has(self, scope: Scope, sensor: str) -> bool:
        return bool(self._db.execute(f"SELECT 1 {_OF_SENSOR} LIMIT 1", (*scope, sensor)).fetchone())

    def gaps(self, scope: Scope, sensor: str) -> list[Span]:
        """Lists the spans in which a sensor's reports were trimmed or never written."""
        query = "SELECT first_ns, last_ns FROM gaps WHERE timeline = ? AND sensor = ?"
        gaps: list[Span] = self._db.execute(query, (scope.timeline, sensor)).fetchall()
        own = [row for row in self.laps() if row.number == scope.lap] if scope.lap else []
        return [g for g in gaps if all(g[0] <= r.last_ns and g[1] >= r.first_ns for r in own)]

    def everything(self, scope: Scope, sensor: str) -> Iterator[DataContainer]:
        """Yields all of a sensor's reports in arrival order, reading one block at a time."""
        for (block,) in self._db.execute(f"SELECT id {_OF_SENSOR} ORDER BY id", (*scope, sensor)):
            yield from self._read(block)

    def between(self, scope: Scope, sensor: str, span: Span) -> list[DataContainer]:
        """Reads a sensor's reports that are stamped within `span`, in arrival order."""
        query = f"SELECT id, nbytes {_OF_SENSOR} AND last_ns >= ? AND first_ns <= ?"
        blocks = sorted(self._db.execute(query, (*scope, sensor, *span)))
        _check_size(sum(nbytes for _, nbytes in blocks))
        reports = (report for block, _ in blocks for report in self._read(block))
        return [report for report in reports if span[0] <= report.stamp_ns <= span[1]]

    def latest(self, scope: Scope, sensor: str, count: int) -> list[DataContainer]:
        """Reads the blocks that hold a sensor's newest `count` reports, in arrival order."""
        query = f"SELECT id, count, nbytes {_OF_SENSOR} ORDER BY last_ns DESC"
        blocks, total, total_bytes = [], 0, 0
        for block, in_block, nbytes in self._db.execute(query, (*scope, sensor)):
            if total >= count:
                break
            blocks.append(block)
            total, total_bytes = total + in_block, total_bytes + nbytes
            _check_size(total_bytes)
        read = {block: self._read(block) for block in blocks}
        stamps = sorted(report.stamp_ns for each in read.values() for report in each)[-count:]
        # With late reports, blocks overlap.
        query = f"SELECT id {_OF_SENSOR} AND last_ns >= ? ORDER BY id"
        wanted = self._db.execute(query, (*scope, sensor, stamps[0])).fetchall() if stamps else []
        return [report for (block,) in wanted for report in read.get(block) or self._read(block)]

    def write(
        self,
        lap: LapRow,
        reports: Sequence[DataContainer],
        gaps: Mapping[str, Span],
        played_until_ns: int,
    ) -> None:
        """Adds reports in one transaction, and trims the oldest blocks to stay within the bound.

        Played reports, which are those stamped up to `played_until_ns`, never displace live ones.
        """
        groups: dict[tuple[str, bool], list[DataContainer]] = {}
        for report in reports:
            groups.setdefault((report.sensor, report.stamp_ns <= played_until_ns), []).append(
                report
            )
        played = self._played.copy()
        with self._db as db:
            db.execute(
                f"INSERT INTO laps VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (number) {_WIDEN}", lap
            )
            for (_, is_played), group in groups.items():
                row = lap.number, lap.timeline, *self._block(group)
                added = db.execute("INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)
                played += [added.lastrowid or 0] if is_played else []
            db.executemany(_ADD_GAP, [(lap.timeline, s, False, *gap) for s, gap in gaps.items()])
            kinds = {is_played for _, is_played in groups}
            self._make_room(lap.number, played, may_trim_live=False in kinds)
        self._played, self.is_full_of_live = played, True in kinds and not played
        if self._pages("page_count") > self._budget_bytes + self._log_bytes:
            # The bound has been lowered.
            self._db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def _prepare(self, path: Path) -> None:
        db = self._db
        # One process at a time, and no shared memory file.
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        if not db.execute("PRAGMA page_count").fetchone()[0]:
            db.executescript(_TABLES)
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise UserError(
                f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Open it with the release that wrote it, or give another path."
            )
        self._page_bytes: int = db.execute("PRAGMA page_size").fetchone()[0]
        db.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;
            PRAGMA wal_autocheckpoint = {self._log_bytes // self._page_bytes // 2};
            PRAGMA journal_size_limit = {self._log_bytes}; BEGIN EXCLUSIVE; COMMIT"""
        )

    def _block(self, reports: list[DataContainer]) -> tuple[object, ...]:
        stamps = list(map(by_stamp, reports))
        messages = zlib.compress(bundle(map(self._codec.encode, reports)), 1)
        nbytes = sum(report.nbytes for report in reports)
        return reports[0].sensor, min(stamps), max(stamps), len(reports), nbytes, messages

    def _read(self, block: int) -> list[DataContainer]:
        (data,) = self._db.execute("SELECT messages FROM blocks WHERE id = ?", (block,)).fetchone()
        try:
            return list(map(self._codec.decode, unbundle(zlib.decompress(data))))
        except zlib.error as error:
            raise sqlite3.DatabaseError(f"block {block} is damaged: {error}") from None

    def _pages(self, which: str) -> int:
        pages: int = self._db.execute(f"PRAGMA {which}").fetchone()[0]
        return pages * self._page_bytes

    @cached_property
    def _played(self) -> deque[int]:
        """The blocks of played data, the oldest first."""
        simulated = "SELECT timeline FROM laps WHERE is_simulated"
        rows = self._db.execute(f"SELECT id FROM blocks WHERE timeline IN ({simulated})")
        return deque(sorted(block for (block,) in rows))

    def _make_room(self, present_lap: int, played: deque[int], *, may_trim_live: bool) -> None:
        db, laps = self._db, set[int]()
        while self._pages("page_count") - self._pages("freelist_count") > self._budget_bytes:
            blocks = [played.popleft() for _ in range(min(len(played), _TRIM_BATCH_BLOCKS))]
            if not blocks and may_trim_live:
                oldest = db.execute(f"SELECT id FROM blocks ORDER BY id LIMIT {_TRIM_BATCH_BLOCKS}")
                blocks = [block for (block,) in oldest]
            if not blocks:
                break
            laps.update(map(self._trim, blocks))
        if laps:
            # A played lap may have been emptied while it was the present one.
            db.execute(
                f"""DELETE FROM laps WHERE number != ?
                AND (is_simulated OR number IN ({", ".join(map(str, laps))})) AND NOT EXISTS
                (SELECT 1 FROM blocks WHERE timeline = laps.timeline AND lap = laps.number)""",
                (present_lap,),
            )
            db.execute("DELETE FROM gaps WHERE timeline NOT IN (SELECT timeline FROM laps)")

    def _trim(self, block: int) -> int:
        """Deletes a block, notes its span as a gap, and returns its lap."""
        query = "SELECT lap, timeline, sensor, 1, first_ns, last_ns FROM blocks WHERE id = ?"
        lap, *gap = self._db.execute(query, (block,)).fetchone()
        self._db.execute(_ADD_GAP, gap)
        self._db.execute("DELETE FROM blocks WHERE id = ?", (block,))
        return int(lap)


def _check_size(nbytes: int) -> None:
    if nbytes > MAX_ANSWER_BYTES:
        raise ValueError(f"the answer would take over {MAX_ANSWER_BYTES >> 20} MiB; ask for less")
