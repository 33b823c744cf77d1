"""A live recording, made ready for looking up any of its reports."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from fusion_core.adapters.findings import Findings
from fusion_core.bags import bag_files, parts
from fusion_core.bags.bag import Bag
from fusion_core.bags.notes import FORMAT_KEY, notes_in
from fusion_core.bags.retimed_bag import first_drive
from fusion_core.bags.run_clock import run_laps
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.steps.format import FORMAT, Batch, Identity, identity
from fusion_core.errors import UserError
from fusion_core.wire import schema
from fusion_core.wire.codec import Codec
from fusion_core.wire.parser import MalformedError

_REPLAYED = (topics.RESULTS, topics.REQUESTS, topics.ACTUATORS)
_TOPICS = (topics.DATA, *topics.OUTPUTS, topics.STEPS)
_UNRECORDED_PART = -1


class RecordedRun:
    """Holds all parts of a recording in a temporary database, so that memory stays flat.

    It also keeps what the replay makes of each output. Raises UserError.
    """

    def __init__(self, path: Path) -> None:
        self.path = bag_files.bag_at(path)
        self.parts = _parts_of(self.path)
        self.logs: defaultdict[tuple[str, str], dict[int, int]] = defaultdict(dict)
        """For each log of step notes, by name and id: the row of each of its batches, by number."""
        self.start_ns: int | None = None
        """When the first input arrived, from which the run's seconds count."""
        self.damaged = 0
        """Messages that cannot be read."""
        self.unrecorded = 0
        """Outputs that the replay has made, and that never reached the recorder."""
        self._codec = Codec()
        self._senders: dict[tuple[str, int, bool], int] = {}
        self._extras: defaultdict[int, list[tuple[str, DataContainer]]] = defaultdict(list)
        self._database = sqlite3.connect("")
        columns = "part, topic, time_ns, sender, sequence, second, is_output, data"
        self._database.execute(f"CREATE TABLE reports ({columns})")
        self._database.execute("CREATE TABLE remade (row INTEGER PRIMARY KEY, data)")
        self._database.executemany("INSERT INTO reports VALUES (?,?,?,?,?,?,?,?)", self._rows())
        self._database.execute("CREATE INDEX by_number ON reports (sender, sequence)")
        if not self.logs:
            raise UserError(
                f"{path} has no notes of steps, so it cannot be replayed exactly. Only `fusion run "
                "--record` and `ros2 launch … record:=` write them, and release 0.1.0 did not. "
                "Replay it without --exact."
            )

    def find(
        self, wanted: Identity, near_row: int, *, at_any_time: bool = False
    ) -> tuple[int, DataContainer] | None:
        """A report and its row. Of several that fit, it is the one nearest to `near_row`."""
        sender, sequence, second = wanted
        found = self._database.execute(
            "SELECT rowid, data, second FROM reports WHERE sender = ? AND sequence = ?",
            (self._senders.get(sender), sequence),
        )
        fitting = [each for each in found if at_any_time or second == each[2]]
        if not fitting:
            return None
        row, data, _ = min(fitting, key=lambda each: abs(each[0] - near_row))
        return row, self._codec.decode(data)

    def goes_on_after(self, wanted: Identity) -> bool:
        """Whether it has later reports of this sender. If not, it has simply ended before this."""
        sender, sequence, second = wanted
        query = "SELECT 1 FROM reports WHERE sender = ? AND sequence > ? AND second >= ? LIMIT 1"
        found = self._database.execute(query, (self._senders.get(sender), sequence, second))
        return found.fetchone() is not None

    def batch(self, row: int) -> Batch:
        (data,) = self._database.execute(
            "SELECT data FROM reports WHERE rowid=?", (row,)
        ).fetchone()
        return Batch.of(self._codec.decode(data))

    def note_remade(self, row: int, report: DataContainer | None) -> None:
        """Notes what the replay has made of a recorded output: a report, or none."""
        values = row, report and self._codec.encode(report)
        self._database.execute("INSERT OR REPLACE INTO remade VALUES (?, ?)", values)

    def note_extra(self, after_row: int, topic: str, report: DataContainer) -> None:
        """Notes an output that the live run did not make."""
        self._extras[after_row].append((topic, report))

    def add_unrecorded(self, topic: str, report: DataContainer) -> None:
        """Lets other logs find an output that the live run has sent and the recording lacks."""
        self.unrecorded += 1
        row = self._row(_UNRECORDED_PART, topic, 0, report, self._codec.encode(report))
        self._database.execute("INSERT INTO reports VALUES (?,?,?,?,?,?,?,?)", row)

    def not_replayed(self) -> Counter[str]:
        """How many of each source's recorded outputs the replay has not come to."""
        sources = {number: sender[0] for sender, number in self._senders.items()}
        counts: Counter[str] = Counter()
        for sender, count in self._database.execute(
            "SELECT sender, count(*) FROM reports WHERE is_output AND part >= 0 "
            "AND rowid NOT IN (SELECT row FROM remade) GROUP BY sender",
        ):
            counts[sources[sender]] += count
        return counts

    def drives(self) -> list[int]:
        """Their places in `parts`."""
        found = _listed(self.path, parts.drives)
        return [number for number, part in enumerate(self.parts) if part in found]

    def replayed(self, part: int) -> Iterator[tuple[str, int, DataContainer]]:
        """A part's inputs, and the replay's outputs in the places of the recorded ones."""
        for row, topic, time_ns, data in self._database.execute(
            "SELECT reports.rowid, topic, time_ns, "
            "CASE WHEN is_output THEN remade.data ELSE reports.data END FROM reports "
            "LEFT JOIN remade ON row = reports.rowid WHERE part = ? ORDER BY reports.rowid",
            (part,),
        ):
            if data and topic != topics.STEPS:
                yield topic, time_ns, self._codec.decode(data)
            for extra_topic, extra in self._extras.get(row, ()):
                yield extra_topic, time_ns, extra

    def _rows(self) -> Iterator[tuple[object, ...]]:
        row, has_input = 0, False
        for part, path in enumerate(self.parts):
            bag = Bag(path, findings := Findings())
            ours = [c for c in bag.channels if c.topic in _TOPICS and c.type == schema.MESSAGE_TYPE]
            # Each that is read is taken off again.
            self.damaged += findings.skipped.total() + sum(each.count for each in ours)
            laps = [] if FORMAT_KEY in notes_in(path) else run_laps(bag)
            inputs = [each for each in ours if each.topic == topics.DATA]
            drive = first_drive(bag, laps, inputs, findings) if laps else None
            for channel, received_ns, data in bag.messages(ours):
                in_lap_ns = drive.time_of(channel, received_ns, data) if drive else received_ns
                try:
                    report = self._codec.decode(data)
                except MalformedError:
                    continue
                row, self.damaged = row + 1, self.damaged - 1
                time_ns = report.stamp_ns if in_lap_ns is None else in_lap_ns
                if channel.topic == topics.STEPS:
                    self._add_batch(report, row)
                elif not has_input and (self.start_ns is None or channel.topic == topics.DATA):
                    self.start_ns, has_input = time_ns, channel.topic == topics.DATA
                # Another lap of the same bag is replayed too, but is in no part's result.
                of_part = len(self.parts) if in_lap_ns is None else part
                yield self._row(of_part, channel.topic, time_ns, report, data)

    def _add_batch(self, report: DataContainer, row: int) -> None:
        if report.get("format") != FORMAT:
            raise UserError(
                f"{self.path} has notes of steps in another format than this release's. "
                "Replay it with the release that wrote it, or a later one."
            )
        # One that comes again from a process's successor may be the shorter.
        self.logs[report.sensor, report["log"]].setdefault(report["number"], row)

    def _row(
        self, part: int, topic: str, time_ns: int, report: DataContainer, data: bytes
    ) -> tuple[object, ...]:
        sender, sequence, second = identity(report)
        is_referable = sequence and topic != topics.PLUGINS
        number = self._senders.setdefault(sender, len(self._senders)) if is_referable else None
        is_output = sequence > 0 and topic in _REPLAYED
        return part, topic, time_ns, number, sequence % 2**63, second, is_output, data


def _parts_of(path: Path) -> list[Path]:
    """A recording's bags: one for each lap, and for each restart of its recorder."""
    if not path.exists() or not bag_files.is_bag(path):
        raise UserError(f"{path} is no bag. --exact takes the folder of a live recording.")
    folder = _folder_of(path)
    if parts.is_part(folder):
        whole = next(each for each in folder.parents if not parts.is_part(each))
        raise UserError(f"{path} is one part of a run. Give --exact the whole: {whole}.")
    if not path.is_dir() and bag_files.storage_files(folder) != [path]:
        return [path]
    return _listed(path, parts.all_parts)


def _listed(path: Path, listing: Callable[[Path], list[Path]]) -> list[Path]:
    """A storage file that is named stands for its folder."""
    folder = _folder_of(path)
    return [path if each == folder else each for each in listing(folder)]


def _folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent
