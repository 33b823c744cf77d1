"""Turns one sensor's reports into a pandas frame."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.shape import Shape, ValueType

if TYPE_CHECKING:
    import pandas

TIME, STAMP, OBJECT = "time_s", "stamp_ns", "object"
_POSITION = ("x", "y")
_NUMBERS = (ValueType.FLOAT, ValueType.INT, ValueType.BOOL)
_DTYPES = {ValueType.FLOAT: np.float64, ValueType.INT: np.int64, ValueType.BOOL: np.bool_}

_Array = np.ndarray[Any, Any]


def frame_of(reports: Iterable[DataContainer], origin_ns: int) -> "pandas.DataFrame":
    """Makes a frame with the columns `time_s` and `stamp_ns`, and then the keys.

    `time_s` is the stamp, in seconds after `origin_ns`. An object list has a row for each object,
    numbered in `object`, and so none for an empty scan. The units are in `attrs["units"]`. A key
    that is named like one of those three columns gets an underscore at its end.
    """
    held = list(reports)
    return FrameLayout(held).frame(held, origin_ns)


@dataclass(eq=False)
class Column:
    """One key in one unit, and what all reports have shown of it."""

    name: str
    unit: str
    types: set[ValueType] = field(default_factory=set)
    count: int = 0
    is_per_object: bool = True
    has_gaps: bool = False

    @property
    def type(self) -> ValueType | None:
        """The type that holds all its cells, or None if there is no one such."""
        if self.is_per_object:
            return ValueType.FLOAT
        if self.types.issubset(_NUMBERS):
            return next(each for each in _NUMBERS if each in self.types)
        return next(iter(self.types)) if len(self.types) == 1 else None


class FrameLayout:
    """Settles the columns that some reports need, so that frames of any parts of them are alike."""

    def __init__(self, reports: Iterable[DataContainer]) -> None:
        self.columns: list[Column] = []
        self._by_key: dict[str, dict[str, Column]] = {}
        self._by_shape: dict[tuple[object, ...], list[Column]] = {}
        total, shape, columns = 0, None, list[Column]()
        for report in reports:
            if report.shape is not shape:
                shape = report.shape
                columns = self._columns_of(shape)
            total += 1
            for column in columns:
                column.count += 1
            if shape.has_arrays:
                objects = object_count(report)
                for column, value in zip(columns, report.values(), strict=True):
                    if isinstance(value, np.ndarray) and len(value) != objects:
                        column.is_per_object = False
        positions = [self._by_key.get(key, {}).values() for key in _POSITION]
        self.is_object_list = all(e and all(c.is_per_object for c in e) for e in positions)
        self._lacks_objects = sum(each.count for each in positions[0]) < total
        own = {TIME, STAMP, OBJECT} if self.is_object_list else {TIME, STAMP}
        taken = own | self._by_key.keys()
        for column in self.columns:
            column.is_per_object &= self.is_object_list
            column.has_gaps = column.count < total
        for first, *others in (each.values() for each in self._by_key.values()):
            for column in others:
                column.name = _free_name(f"{column.name} ({column.unit})", taken)
            if first.name in own:
                first.name = _free_name(first.name, taken)

    @property
    def units(self) -> dict[str, str]:
        """The unit of each column that has one."""
        return {TIME: "s", STAMP: "ns"} | {e.name: e.unit for e in self.columns if e.unit}

    def rows_of(self, report: DataContainer) -> int:
        objects = object_count(report) if self.is_object_list else None
        return 1 if objects is None else objects

    def frame(self, reports: Sequence[DataContainer], origin_ns: int) -> "pandas.DataFrame":
        """Makes the frame of these reports, which are among those that it was made from."""
        import pandas

        stamps_ns = np.array([each.stamp_ns for each in reports], np.int64)
        counts = np.ones(len(reports), np.int64)
        if self.is_object_list:
            counts = np.array([self.rows_of(each) for each in reports], np.int64)
        stamps_ns, starts = np.repeat(stamps_ns, counts), np.cumsum(counts) - counts
        size = len(stamps_ns)
        cells = {each: _blank(each, size) for each in self.columns}
        missing = {each: np.ones(size, bool) for each in self.columns}
        by_shape: defaultdict[Shape, list[int]] = defaultdict(list)
        for position, report in enumerate(reports):
            by_shape[report.shape].append(position)
        for shape, positions in by_shape.items():
            repeats = counts[positions]
            rows = np.repeat(starts[positions], repeats) + _counting_up(repeats)
            by_key = zip(*(reports[each].values() for each in positions), strict=True)
            for column, values in zip(self._columns_of(shape), by_key, strict=True):
                cells[column][rows] = (
                    np.concatenate(values)
                    if column.is_per_object
                    else np.repeat(np.fromiter(values, cells[column].dtype, len(values)), repeats)
                )
                missing[column][rows] = False
        data: dict[str, Any] = {TIME: (stamps_ns - origin_ns) / SECOND_NS, STAMP: stamps_ns}
        if self.is_object_list:
            data[OBJECT] = _counting_up(counts)
            if self._lacks_objects:
                lacks = np.all([missing[each] for each in self._by_key["x"].values()], axis=0)
                data[OBJECT] = pandas.arrays.IntegerArray(data[OBJECT], lacks)
        # numpy has no missing value of these types.
        masked = {
            ValueType.INT: pandas.arrays.IntegerArray,
            ValueType.BOOL: pandas.arrays.BooleanArray,
        }
        for column, filled in cells.items():
            kind = column.type
            data[column.name] = filled
            if kind is not None and kind in masked and column.has_gaps:
                data[column.name] = masked[kind](filled, missing[column])
        frame = pandas.DataFrame(data, copy=False)
        frame.attrs["units"] = self.units
        return frame

    def _columns_of(self, shape: Shape) -> list[Column]:
        signature = shape.keys, shape.units, shape.types
        if signature not in self._by_shape:
            self._by_shape[signature] = list(map(self._column, *signature))
        return self._by_shape[signature]

    def _column(self, key: str, unit: str, kind: ValueType) -> Column:
        """A key that changes its unit gets a column for each. No unit goes with the first."""
        by_unit = self._by_key.setdefault(key, {})
        if unit and "" in by_unit:
            by_unit[unit] = by_unit.pop("")
            by_unit[unit].unit = unit
        column = by_unit.get(unit) if unit else next(iter(by_unit.values()), None)
        if column is None:
            column = by_unit[unit] = Column(key, unit)
            self.columns.append(column)
        column.types.add(kind)
        column.is_per_object &= kind is ValueType.ARRAY
        return column


def object_count(report: DataContainer) -> int | None:
    """How many objects a report has, if it has the arrays `x` and `y`."""
    x, y = report.get("x"), report.get("y")
    return len(x) if isinstance(x, np.ndarray) and isinstance(y, np.ndarray) else None


def _free_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _blank(column: Column, size: int) -> _Array:
    kind = column.type
    if kind is None or kind not in _DTYPES:
        return np.full(size, None, object)
    return np.full(size, np.nan if kind is ValueType.FLOAT else 0, _DTYPES[kind])


def _counting_up(counts: _Array) -> _Array:
    """For the counts 2 and 3, it is 0, 1, 0, 1, 2."""
    numbers: _Array = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return numbers
