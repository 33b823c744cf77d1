"""Builds the table of sensors that `fusion inspect` and the report show."""

from typing import NamedTuple

from fusion_core.analysis.report.sensor_stats import SensorStats
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS

# A stamp that jumps this far against its arrival time, once, says nothing of the rate.
_MAX_DELAY_JUMP_NS = 5 * SECOND_NS


class Row(NamedTuple):
    """One sensor's cells in the table, as text."""

    sensor: str
    keys: str
    reports: str
    rate: str
    span: str
    gaps: str
    late: str


HEADINGS = Row("Sensor", "Keys", "Reports", "Rate", "From, to", "Gaps", "Out of order")


class SensorTable:
    """Keeps statistics for each sensor of a run, and formats them as rows."""

    def __init__(self, origin_ns: int | None = None) -> None:
        self.start_ns = origin_ns
        """From when the run's seconds count. By default from the first report."""
        self.first_ns: int | None = None
        self.end_ns = 0
        self.stats: dict[str, SensorStats] = {}
        self._delays_ns: dict[str, int] = {}

    @property
    def duration_s(self) -> float:
        return 0.0 if self.first_ns is None else (self.end_ns - self.first_ns) / SECOND_NS

    def add(self, arrival_ns: int, report: DataContainer) -> None:
        if self.first_ns is None:
            self.first_ns = arrival_ns
            self.start_ns = arrival_ns if self.start_ns is None else self.start_ns
        self.end_ns = arrival_ns
        sensor, delay_ns = report.sensor, arrival_ns - report.stamp_ns
        stats = self.stats.get(sensor)
        if stats is None:
            if len(self.stats) >= MAX_SENSORS:
                return
            self.stats[sensor] = SensorStats(report)
        elif abs(delay_ns - self._delays_ns[sensor]) < _MAX_DELAY_JUMP_NS:
            stats.add(report)
        elif abs(delay_ns) > abs(self._delays_ns[sensor]):
            stats.add_outlier()
        elif stats.first_ns == stats.last_ns:
            stats.restart_from(report)
        else:
            stats.add(report)
        self._delays_ns[sensor] = delay_ns

    def rows(self) -> list[Row]:
        return [self._row(sensor, self.stats[sensor]) for sensor in sorted(self.stats)]

    def seconds(self, time_ns: int) -> float:
        """Converts a time to seconds into the run, to a tenth. Adding zero avoids '-0.0'."""
        return round((time_ns - (self.start_ns or 0)) / SECOND_NS, 1) + 0.0

    def _row(self, sensor: str, stats: SensorStats) -> Row:
        count, longest = stats.gaps()
        listed = ", ".join(
            f"{gap.length_ns / SECOND_NS:,.2f} s at {self.seconds(gap.start_ns):,.1f} s"
            for gap in longest
        )
        return Row(
            sensor,
            ", ".join(stats.keys.values()),
            f"{stats.count:,}",
            "" if stats.rate_hz is None else f"{stats.rate_hz:,.1f} Hz",
            f"{self.seconds(stats.first_ns):,.1f} to {self.seconds(stats.last_ns):,.1f} s",
            f"{count:,}; longest {listed}" if count else "none",
            f"{stats.late:,}",
        )
