"""Keeps the last seconds of a run, in which the reasons for a decision are looked up."""

from collections import deque
from collections.abc import Iterator

from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS

# Longer than any chain of causes reaches back, but for a sensor's newest report, which stays.
KEPT_NS = 15 * SECOND_NS


class RecentReports:
    """Keeps each sensor's reports of the last KEPT_NS while a run streams past."""

    def __init__(self, origin_ns: int | None = None) -> None:
        self.start_ns = origin_ns
        """From when the run's seconds count. By default from the first report."""
        self.results: set[str] = set()
        self._reports: dict[str, deque[DataContainer]] = {}
        self._swept_ns = 0

    def add(self, topic: str, arrival_ns: int, report: DataContainer) -> None:
        if abs(arrival_ns - self._swept_ns) >= SECOND_NS:
            self._swept_ns = arrival_ns
            for each in self._reports.values():
                _evict_old(each, arrival_ns)
        sensor = report.sensor
        reports = self._reports.get(sensor)
        if reports is None:
            if self.start_ns is None:
                self.start_ns = arrival_ns
            if len(self._reports) >= 2 * MAX_SENSORS:
                return
            reports = self._reports[sensor] = deque()
            if topic == topics.RESULTS:
                self.results.add(sensor)
        reports.append(report)

    def seconds(self, time_ns: int) -> float:
        """Converts a time to seconds into the run."""
        return (time_ns - (self.start_ns or 0)) / SECOND_NS

    def names(self, prefix: str) -> list[str]:
        """Lists the sensors whose names start with `prefix`."""
        return sorted(name for name in self._reports if name.startswith(prefix))

    def until(self, sensor: str, stamp_ns: int) -> Iterator[DataContainer]:
        """Yields a sensor's reports stamped up to `stamp_ns`, the last to arrive first."""
        return (
            each for each in reversed(self._reports.get(sensor, ())) if each.stamp_ns <= stamp_ns
        )

    def find(self, sensor: str, stamp_ns: int, number: int) -> DataContainer | None:
        """Finds the report that a cause names, by its stamp and its sequence number.

        If no number matches, the stamp alone decides: a bag that was played again has been numbered
        anew.
        """
        same = [each for each in self._reports.get(sensor, ()) if each.stamp_ns == stamp_ns]
        return next(
            (each for each in same if each.origin.sensor_sequence == number),
            same[-1] if same else None,
        )


def _evict_old(reports: deque[DataContainer], now_ns: int) -> None:
    # Also ahead of the time, or one wild stamp would keep all that follow it.
    while len(reports) > 1 and abs(now_ns - reports[1].stamp_ns) > KEPT_NS:
        reports.popleft()
