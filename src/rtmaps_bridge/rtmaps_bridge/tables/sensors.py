"""Makes a sensor's reports from a table's rows."""

import math
from typing import Any

import numpy as np

from fusion_core import DataContainer, UserError
from fusion_core.adapters import AdapterSetup, Sensor
from rtmaps_bridge.mapping.mounting import mounted_report, wanted_unit
from rtmaps_bridge.mapping.scaling import Scaling, as_name, make_scaling
from rtmaps_bridge.tables.settings import KeySettings, SensorSettings
from rtmaps_bridge.tables.table import Column, Selection, Table

# As on CAN: a flag, or a value that goes along with a position, holds this long.
_HOLD_NS = 1_500_000_000
# Parts of one measurement that have rows of their own follow one another this closely.
_JOIN_WINDOW_NS = 50_000_000
# More than any radar or camera gives. Beyond it the time column stands still.
_MAX_OBJECTS = 65_536


class TableSensor:
    """The base of sensors that a table feeds: it scales their keys and checks `when`.

    It adds the columns that it needs to `selections`.
    """

    def __init__(
        self,
        setup: AdapterSetup,
        sensor: Sensor,
        settings: SensorSettings,
        table: Table,
        selections: list[Selection],
    ) -> None:
        self._sensor, self._table, self._findings = sensor, table, setup.findings
        self._keys: list[tuple[str, int, Scaling | None]] = []
        self._conditions: list[tuple[int, frozenset[str]]] = []
        self._flags: dict[int, tuple[int, bool]] = {}
        at: tuple[str, ...] = ()
        try:
            for name, key in settings.keys.items():
                at = ("keys", name)
                column = table.find(key.source, key.group or settings.group)
                scaling = None if key.text else self._scaling(name, key, column)
                names = None if key.values is None else frozenset(key.values)
                self._keys.append((name, len(selections), scaling))
                selections.append(Selection(column, key.text, names))
            for name, allowed in settings.when.items():
                at = ("when", name)
                names = frozenset(map(as_name, allowed))
                self._conditions.append((len(selections), names))
                selections.append(Selection(table.find(name, settings.group), names=names))
        except ValueError as error:
            raise setup.error(("sensors", sensor.name, *at), error) from None
        self._units = {name: scaling.unit for name, _, scaling in self._keys if scaling}
        self._unseen = set(settings.keys)

    def note_unseen_keys(self) -> None:
        """Warns of each key for which the file had no value."""
        for name in sorted(self._unseen):
            self._findings.note(f"{self._table.path} has no value for {self._sensor.name}.{name}.")

    def _scaling(self, name: str, key: KeySettings, column: Column) -> Scaling:
        self._table.note_other_unit(column, key.unit)
        try:
            if key.unit is None and "\N{REPLACEMENT CHARACTER}" in column.unit:
                raise ValueError("its unit is not UTF-8, and the adapter names no other 'encoding'")
            return make_scaling(key, column.unit, wanted_unit(self._sensor, name))
        except ValueError as error:
            raise ValueError(
                f"the {self._table.noun} '{column.name}' of {self._table.path}: {error}. Give its "
                f"unit: {{{self._table.noun}: {key.source}, unit: ...}}"
            ) from None

    def _values(self, cells: list[Any]) -> dict[str, Any]:
        values = {}
        for name, slot, scaling in self._keys:
            if (cell := cells[slot]) is None:
                continue
            if scaling is None:
                values[name] = cell if isinstance(cell, str) else as_name(cell)
            elif (value := scaling.apply(cell)) is not None:
                values[name] = value
            else:
                what = f"values of {self._sensor.name}.{name} that its 'values' does not list"
                self._findings.skip(what, f"{self._table.location}: {cell!r}")
        if self._unseen:
            self._unseen -= values.keys()
        return values

    def _is_valid(self, stamp_ns: int, cells: list[Any]) -> bool:
        is_valid = True
        for slot, allowed in self._conditions:
            if cells[slot] is not None:
                self._flags[slot] = (stamp_ns, as_name(cells[slot]) in allowed)
            flag_ns, holds = self._flags.get(slot, (stamp_ns, False))
            is_valid &= holds and abs(stamp_ns - flag_ns) <= _HOLD_NS
        return is_valid

    def _leave_invalid(self) -> None:
        self._findings.leave(f"rows of '{self._sensor.name}' that its 'when' rules out")

    def _report(self, stamp_ns: int, values: dict[str, Any]) -> DataContainer | None:
        try:
            report = mounted_report(self._sensor, stamp_ns, values, self._units)
        except (ValueError, TypeError, OverflowError) as error:
            what = f"rows that make no report of '{self._sensor.name}'"
            self._findings.skip(what, f"{self._table.location}: {error}")
            return None
        return report if len(report) else None


class RowSensor(TableSensor):
    """Gives a report for each row that has any of its keys."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        role, mount = self._sensor.role, self._sensor.mount
        # Keys that mean something only together. A report waits for all, and takes the rest along.
        self._joined_keys = [
            n for n in ("latitude", "longitude") if role == "gnss" and n in self._units
        ]
        self._is_rotated = role == "imu" and bool(mount.roll or mount.pitch or mount.yaw)
        self._latest: dict[str, tuple[int, Any]] = {}
        self._last: tuple[int | None, dict[str, Any]] = (None, {})

    def take(self, stamp_ns: int, cells: list[Any]) -> DataContainer | None:
        """Returns the row's report, or None if it makes none."""
        if self._conditions and not self._is_valid(stamp_ns, cells):
            if any(cells[slot] is not None for _, slot, _ in self._keys):
                self._leave_invalid()
            return None
        if not (values := self._values(cells)):
            return None
        if stamp_ns == self._last[0] and values.keys() & self._last[1].keys():
            self._findings.note(
                f"{self._table.path} has several values of '{self._sensor.name}' at one time. If "
                "its times were rounded, export it with all their digits."
            )
        self._last = (stamp_ns, values)
        if self._joined_keys or self._is_rotated:
            values = self._with_recent(stamp_ns, values)
        return self._report(stamp_ns, values) if values else None

    def _with_recent(self, now_ns: int, values: dict[str, Any]) -> dict[str, Any]:
        """Empty while a position lacks its other half."""
        if len(values) == len(self._keys):
            self._latest.clear()
            return values
        self._latest |= {name: (now_ns, value) for name, value in values.items()}
        recent = {}
        for name, _, _ in self._keys:
            life_ns = _JOIN_WINDOW_NS if self._is_rotated or name in self._joined_keys else _HOLD_NS
            if name in self._latest and abs(now_ns - self._latest[name][0]) <= life_ns:
                recent[name] = self._latest[name][1]
        if any(name not in recent for name in self._joined_keys):
            return {}
        for name in self._joined_keys:
            del self._latest[name]
        return recent


class ScanSensor(TableSensor):
    """Gathers the rows of one time, an object or an array of them each, into one report."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        is_polar = {"range", "bearing"} <= self._units.keys()
        self._position = {"range", "bearing"} if is_polar else {"x", "y"}
        self._rows: list[dict[str, Any]] | None = None

    def take(self, stamp_ns: int, cells: list[Any]) -> None:
        """Adds a row's objects to the current scan."""
        is_valid = self._is_valid(stamp_ns, cells)
        if not (values := self._values(cells)):
            return
        if self._rows is None:
            self._rows = []
        if not is_valid:
            self._leave_invalid()
        elif not self._position <= values.keys():
            self._findings.skip(
                f"objects of '{self._sensor.name}' without a position", self._table.location
            )
        elif len(self._rows) < _MAX_OBJECTS:
            self._rows.append(values)
        else:
            raise UserError(
                f"{self._table.location}: over {_MAX_OBJECTS:,} objects have one time. Check the "
                "adapter's 'time'."
            )

    def scan(self, stamp_ns: int) -> DataContainer | None:
        """Ends the current scan, and returns its report: empty if every row was ruled out."""
        rows, self._rows = self._rows, None
        if rows is None:
            return None
        arrays = {
            name: np.hstack([[], *(row.get(name, math.nan) for row in rows)])
            for name in self._units
            if name in self._position or any(name in row for row in rows)
        }
        return self._report(stamp_ns, arrays)
