"""Reads a ROS 2 bag's SQLite file, whole or torn, and never writes to it."""

import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path

from fusion_core.adapters.indexed_recording import EARLIEST_NS, LATEST_NS
from fusion_core.bags.sqlite_pages import PageScanner
from fusion_core.bags.storage import Channel, Message, Storage

MAGIC = b"SQLite format 3\0"
# Files beside a database, with commits that it lacks or with what undoes half of one.
_JOURNALS = ("-wal", "-journal")


class SqliteStorage(Storage):
    """Reads the messages of one .db3 file, and recovers what it can of a damaged one.

    `scratch` is a folder of its own, in which it makes a readable copy if it needs one.
    """

    def __init__(self, file: Path, scratch: Path) -> None:
        super().__init__(_with_journal_applied(file, scratch))
        self._recovered = scratch / "mended.db3"
        self._by_id: dict[int, Channel] = {}
        is_torn = PageScanner(self.file).is_torn
        try:
            self._read_channels()
        except sqlite3.DatabaseError:
            if not is_torn:
                raise
        self.channels = list(self._by_id.values())
        if is_torn or not self._count():
            self.is_cut_off = True
            self._recover()
            self._count()

    def messages(
        self,
        wanted: Collection[Channel],
        first_ns: int,
        last_ns: int,
        containing: Collection[bytes],
    ) -> Iterator[Message]:
        channels = {number: each for number, each in self._by_id.items() if each in wanted}
        query = (
            "SELECT topic_id, timestamp, id, data FROM messages WHERE (timestamp, id) > (?, ?) "
            f"AND timestamp <= ? AND topic_id IN ({', '.join(map(str, channels))}) "
            "ORDER BY timestamp, id"
        )
        time_ns, row_id = max(first_ns, EARLIEST_NS), EARLIEST_NS
        while channels:
            try:
                with closing(_connect(self.file)) as database:
                    rows = database.execute(query, (time_ns, row_id, min(last_ns, LATEST_NS)))
                    for number, time_ns, row_id, data in rows:  # noqa: B007
                        yield channels[number], time_ns, data
                return
            except sqlite3.DatabaseError:
                if self.file == self._recovered:
                    raise
                self.failed_reads += 1
                self._recover()

    def _read_channels(self) -> None:
        with closing(_connect(self.file)) as database:
            definitions = {}
            # Bags have this table from Iron on.
            if database.execute("PRAGMA table_info(message_definitions)").fetchall():
                rows = database.execute(
                    "SELECT topic_type, encoding, CAST(encoded_message_definition AS BLOB) "
                    "FROM message_definitions"
                )
                definitions = {name: definition for name, *definition in rows}
            rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
            for number, topic, name, encoding in rows:
                definition = definitions.get(name, ())
                self._by_id[int(number)] = Channel(topic, name, encoding, *definition)

    def _count(self) -> bool:
        """Counts each channel's messages. Gives False if the table or its index is damaged."""
        with suppress(sqlite3.DatabaseError), closing(_connect(self.file)) as database:
            counts = dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY 1"))
            indexed, first_ns, last_ns = database.execute(
                "SELECT count(timestamp), min(timestamp), max(timestamp) FROM messages"
            ).fetchone()
            if indexed != sum(counts.values()):
                return False
            if indexed:
                self.first_ns, self.last_ns = first_ns, last_ns
            for number, channel in self._by_id.items():
                channel.count = counts.get(number, 0)
            self.damaged += indexed - self.count
            return True
        return False

    def _recover(self) -> None:
        pages = PageScanner(self.file)
        with closing(sqlite3.connect(self._recovered)) as copy:
            copy.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                "CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data);"
            )
            copy.executemany("INSERT OR IGNORE INTO messages VALUES (?, ?, ?, ?)", pages.messages())
            copy.execute("CREATE INDEX timestamp_idx ON messages (timestamp)")
            copy.commit()
            # rosbag2 numbers its rows from 1, so a gap stands for rows that are lost.
            (lost,) = copy.execute("SELECT max(id) - count(*) FROM messages").fetchone()
        self.file, self.damaged = self._recovered, max(pages.damaged, lost or 0)


def _connect(file: Path) -> sqlite3.Connection:
    # A generator that is given up may be closed by any thread.
    address = f"{file.absolute().as_uri()}?immutable=1"
    database = sqlite3.connect(address, uri=True, check_same_thread=False)
    # Without it, SQLite reads nothing of a file that is shorter than its header says.
    database.execute("PRAGMA writable_schema = ON")
    return database


def _with_journal_applied(file: Path, scratch: Path) -> Path:
    journals = {ending: file.with_name(file.name + ending) for ending in _JOURNALS}
    journals = {
        end: each for end, each in journals.items() if each.is_file() and each.stat().st_size
    }
    if not journals:
        return file
    copy = scratch / "copy.db3"
    for ending, each in {"": file, **journals}.items():
        shutil.copyfile(each, copy.with_name(copy.name + ending))
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode = DELETE")
    return copy
