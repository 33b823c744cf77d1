"""A table as a recording: its rows go to the sensors of the profile's `table` adapters."""

import heapq
from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path

from fusion_core import DataContainer, UserError
from fusion_core.adapters import OBJECT_ROLES, Recording, RecordingSetup, choices
from rtmaps_bridge.files.compression import format_suffix
from rtmaps_bridge.tables.adapter import TableAdapter
from rtmaps_bridge.tables.csv_table import CsvTable
from rtmaps_bridge.tables.sensors import RowSensor, ScanSensor
from rtmaps_bridge.tables.settings import TableSettings
from rtmaps_bridge.tables.table import Column, Selection, Table

Arrivals = Iterator[tuple[int, DataContainer | None]]


class TableRecording(Recording):
    """The base of recordings that are tables: it feeds their rows to the mapped sensors.

    `open_table` gives the file as an adapter reads it or, for None, as it is.
    """

    def __init__(
        self, path: Path, setup: RecordingSetup, open_table: Callable[[TableAdapter | None], Table]
    ) -> None:
        super().__init__(path, setup)
        self._profile_name = setup.profile.name
        self._tables: dict[TableAdapter, Table] = {}
        for adapter in setup.adapters:
            if isinstance(adapter, TableAdapter) and adapter.sensors and adapter.is_own(path):
                self._tables[adapter] = open_table(adapter)
                adapter.tables.append(self._tables[adapter])
        # With several adapters, only those that find a sensor's columns read the file.
        self._fed = {
            adapter: sensors
            for adapter, table in self._tables.items()
            if (
                sensors := [
                    each for each in adapter.sensors if not table.missing_columns(each[1].sources)
                ]
            )
        }
        tables = [self._tables[adapter] for adapter in self._fed or self._tables]
        self._table = tables[0] if tables else open_table(None)

    @property
    def location(self) -> str:
        return self._table.location

    def check_mapped(self) -> None:
        """Raises UserError if the file feeds no sensor."""
        if self._fed:
            return
        table, names = self._table, [column.name for column in self._table.columns]
        for adapter, own in self._tables.items():
            for sensor, settings in adapter.sensors[:1]:
                name, _ = own.missing_columns(settings.sources)[0]
                raise UserError(
                    f"No sensor of the profile '{self._profile_name}' has all its {table.noun}s in "
                    f"{self.path}: '{sensor.name}' lacks '{name}'. {choices(name, names)}"
                )
        raise UserError(
            f"The profile '{self._profile_name}' maps no {table.noun} of {self.path}. "
            f"{choices('', dict.fromkeys(names))} Give --vehicle a profile like this:\n"
            "  extends: truck\n"
            "  adapters: {logger: {type: table}}\n"
            f"  sensors: {{wheels: {{from: logger, keys: {{speed: {table.noun.upper()}}}}}}}"
        )

    def table_arrivals(self) -> Arrivals:
        """Yields the reports of all adapters in order of time, and counts unused columns."""
        for adapter in self._fed:
            adapter.check_columns()
        used: set[Column] = set()
        streams = [self._reports(adapter, used) for adapter in self._fed]
        yield from streams[0] if len(streams) == 1 else heapq.merge(*streams, key=itemgetter(0))
        for column, count in self._table.counts().items():
            if count and column not in used:
                self.findings.leave(f"{self._table.noun} {column.name}", count)
        self.progress = 1.0

    def _reports(self, adapter: TableAdapter, used: set[Column]) -> Arrivals:
        table = self._tables[adapter]
        selections: list[Selection] = []
        sensors: list[RowSensor] = []
        scanners: list[ScanSensor] = []
        for sensor, settings in self._fed[adapter]:
            if sensor.role in OBJECT_ROLES:
                scanners.append(ScanSensor(adapter.setup, sensor, settings, table, selections))
            else:
                sensors.append(RowSensor(adapter.setup, sensor, settings, table, selections))
        used.update(each.column for each in selections)
        last_ns: int | None = None
        for stamp_ns, cells in table.rows(selections):
            if last_ns is None:
                self.local_clock = self._clock_name(adapter) if table.is_local_time else ""
                yield stamp_ns, None
            elif scanners and stamp_ns != last_ns:
                yield from ((last_ns, each.scan(last_ns)) for each in scanners)
            last_ns, self.progress = stamp_ns, table.progress
            for scanner in scanners:
                scanner.take(stamp_ns, cells)
            for each in sensors:
                if (report := each.take(stamp_ns, cells)) is not None:
                    yield stamp_ns, report
        if last_ns is not None:
            yield from ((last_ns, each.scan(last_ns)) for each in scanners)
            for fed in (*sensors, *scanners):
                fed.note_unseen_keys()

    def _clock_name(self, adapter: TableAdapter) -> str:
        """One adapter's tables are one logger's."""
        return f"table {adapter.name}"


class CsvRecording(TableRecording):
    """A CSV or TSV file of decoded signals."""

    description = "a table of signals (.csv, .tsv, each also as .gz)"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.is_file() and format_suffix(path) in (".csv", ".tsv")

    def __init__(self, path: Path, setup: RecordingSetup) -> None:
        def open_table(adapter: TableAdapter | None) -> Table:
            if adapter is None:
                return CsvTable(path, setup.findings, TableSettings(), ())
            wanted = [name for _, settings in adapter.sensors for name, _ in settings.sources]
            return CsvTable(path, setup.findings, adapter.settings, wanted)

        super().__init__(path, setup, open_table)
        self.check_mapped()

    def arrivals(self) -> Arrivals:
        return self.table_arrivals()
