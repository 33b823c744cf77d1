"""Sends every number of every report to Rerun, as a series under keys/SENSOR/KEY."""

import math
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from fusion_core.analysis.geometry import Array
from fusion_core.analysis.viewer.sdk import Stream, entity, rr, send
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.shape import Shape, ValueType
from fusion_core.data.topics import ACTUATOR_PREFIX

MAX_SERIES = 5000
_NUMBERS = (ValueType.FLOAT, ValueType.INT, ValueType.BOOL)
# A line is broken where its sensor pauses for longer than this, and than some of its periods.
_MAX_PAUSE_NS, _MAX_PAUSE_PERIODS = SECOND_NS // 2, 5


class Series(NamedTuple):
    """One numeric key of one sensor."""

    sensor: str
    key: str
    unit: str
    source: str

    @property
    def name(self) -> str:
        return f"{self.sensor}.{self.key}"

    @property
    def title(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def entity(self) -> str:
        return entity("keys", self.sensor, self.key)


class Signals:
    """Gathers reports, and sends each key as a column. NaN stands where there is no value."""

    def __init__(self, stream: Stream) -> None:
        self.series: dict[str, dict[str, Series]] = {}
        """By sensor and key, as far as they have been sent."""
        self._stream = stream
        self._count = 0
        self._waiting: dict[str, tuple[list[int], list[DataContainer]]] = {}
        self._last_times_ns: dict[str, list[int]] = {}

    def add(self, time_ns: int, report: DataContainer) -> None:
        rows = self._waiting.get(report.sensor) or self._waiting.setdefault(report.sensor, ([], []))
        rows[0].append(time_ns)
        rows[1].append(report)

    def flush(self, only: Container[str] | None = None) -> None:
        """Sends what has been added: of all sensors, or `only` of these."""
        for sensor in [each for each in self._waiting if only is None or each in only]:
            times_ns, reports = self._waiting.pop(sensor)
            shapes = dict.fromkeys(each.shape for each in reports)
            for shape in shapes:
                self._declare(shape, reports[0].source)
            if sensor in self.series:
                self._send(sensor, times_ns, reports)

    def _declare(self, shape: Shape, source: str) -> None:
        for key, unit, kind in zip(shape.keys, shape.units, shape.types, strict=True):
            is_new = key not in self.series.get(shape.sensor, ())
            if kind in _NUMBERS and is_new and self._count < MAX_SERIES:
                self._count += 1
                known = self.series.setdefault(shape.sensor, {})
                series = known[key] = Series(shape.sensor, key, unit, source)
                style = rr.SeriesLines(
                    names=series.title,
                    widths=1.5,
                    # Rerun would average what falls on one pixel, and hide a peak.
                    aggregation_policy="MinMax",
                    interpolation_mode="Linear" if kind is ValueType.FLOAT else "StepAfter",
                )
                self._stream.log(series.entity, style, static=True)

    def _send(self, sensor: str, times_ns: list[int], reports: list[DataContainer]) -> None:
        rows, breaks_ns = self._breaks(sensor, times_ns)
        times = np.insert(times_ns, rows, breaks_ns)
        # A release has the value zero, which nobody has asked for.
        is_decision = sensor.startswith(ACTUATOR_PREFIX)
        released = [n for n, r in enumerate(reports) if not r.get("winner")] if is_decision else []
        for key, series in self.series[sensor].items():
            given = [each.get(key) for each in reports]
            values = np.array([v if isinstance(v, float | int) else math.nan for v in given], float)
            values[np.isinf(values)] = values[released] = math.nan
            column = rr.Scalars.columns(scalars=np.insert(values, rows, math.nan))
            send(self._stream, series.entity, times, column)

    def _breaks(self, sensor: str, times_ns: list[int]) -> tuple[Array, Array]:
        """Before which rows a steady sensor has paused, and since when."""
        before = self._last_times_ns.get(sensor, [])
        self._last_times_ns[sensor] = (before + times_ns[-2:])[-2:]
        times = np.array(before + times_ns)
        steps = np.diff(times)
        usual, pause = steps[:-1], steps[1:]
        is_break = (pause > _MAX_PAUSE_NS) & (pause > _MAX_PAUSE_PERIODS * usual)
        # A result that is stored only when it changes has no period.
        found = np.flatnonzero(is_break & (usual > 0) & (usual <= _MAX_PAUSE_NS))
        return found + 2 - len(before), times[found + 1] + 1
