"""The table of sensors that `fusion inspect` and the report show."""

from typing import NamedTuple

from fusion_core.analysis.report.cadence import Cadence
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS

# A stamp that moves this far against its arrival time, once, is wild and says nothing of the rate.
_WILD_NS = 5 * SECOND_NS


class Row(NamedTuple):
    sensor: str
    keys: str
    reports: str
    rate: str
    span: str
    gaps: str
    late: str


HEADINGS = Row("Sensor", "Keys", "Reports", "Rate", "From, to", "Gaps", "Out of order")


class SensorTable:
    def __init__(self) -> None:
        self.start_ns: int | None = None
        self.end_ns = 0
        self.cadences: dict[str, Cadence] = {}
        self._delays_ns: dict[str, int] = {}

    @property
    def duration_s(self) -> float:
        return 0.0 if self.start_ns is None else (self.end_ns - self.start_ns) / SECOND_NS

    def add(self, arrival_ns: int, report: DataContainer) -> None:
        if self.start_ns is None:
            self.start_ns = arrival_ns
        self.end_ns = arrival_ns
        sensor, delay_ns = report.sensor, arrival_ns - report.stamp_ns
        cadence = self.cadences.get(sensor)
        if cadence is None:
            if len(self.cadences) >= MAX_SENSORS:
                return
            self.cadences[sensor] = Cadence(report)
        elif abs(delay_ns - self._delays_ns[sensor]) < _WILD_NS:
            cadence.add(report)
        elif abs(delay_ns) > abs(self._delays_ns[sensor]):
            cadence.add_wild()
        elif cadence.first_ns == cadence.last_ns:
            cadence.start_again(report)
        else:
            cadence.add(report)
        self._delays_ns[sensor] = delay_ns

    def rows(self) -> list[Row]:
        return [self._row(sensor, self.cadences[sensor]) for sensor in sorted(self.cadences)]

    def seconds(self, time_ns: int) -> float:
        """Into the run, to a tenth. Adding zero keeps the sign off a zero."""
        return round((time_ns - (self.start_ns or 0)) / SECOND_NS, 1) + 0.0

    def _row(self, sensor: str, cadence: Cadence) -> Row:
        count, longest = cadence.gaps()
        listed = ", ".join(
            f"{gap.length_ns / SECOND_NS:,.2f} s at {self.seconds(gap.start_ns):,.1f} s"
            for gap in longest
        )
        return Row(
            sensor,
            ", ".join(cadence.keys.values()),
            f"{cadence.count:,}",
            "" if cadence.rate_hz is None else f"{cadence.rate_hz:,.1f} Hz",
            f"{self.seconds(cadence.first_ns):,.1f} to {self.seconds(cadence.last_ns):,.1f} s",
            f"{count:,}; longest {listed}" if count else "none",
            f"{cadence.late:,}",
        )
