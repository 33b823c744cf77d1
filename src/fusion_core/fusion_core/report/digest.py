"""All that the report says of a run."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager

from fusion_core.clock import SECOND_NS, Clock
from fusion_core.data.container import DataContainer
from fusion_core.profile.profile import Profile
from fusion_core.report.sensor_table import SensorTable
from fusion_core.report.trace import Trace
from fusion_core.wire import topics

ROUTE_KEYS = ("x", "y", "yaw", "distance")
_MOST_TRACES = 8
_MOST_MESSAGES = 200


class Digest:
    def __init__(self, profile: Profile) -> None:
        self.table = SensorTable()
        self.inputs: set[str] = set()
        self.routes: dict[str, Trace] = {}
        """Results shaped like dead_reckoning: seconds, then ROUTE_KEYS."""
        self.fixes: dict[str, Trace] = {}
        """GNSS sensors: seconds, latitude, longitude."""
        self.failures: dict[str, str] = {}
        self.messages: list[tuple[float, str, str]] = []
        """Warnings and errors: seconds into the run, who, what."""
        self.more_messages = 0
        self._profile = profile

    def add(self, topic: str, arrival_ns: int, report: DataContainer) -> None:
        self.table.add(arrival_ns, report)
        sensor = report._shape.sensor
        if topic == topics.RESULTS:
            self._trace(self.routes, report, ROUTE_KEYS)
        elif topic == topics.DATA and sensor in self.table.cadences:
            self.inputs.add(sensor)
            if "latitude" in report and self._profile.role_of(sensor) == "gnss":
                self._trace(self.fixes, report, ("latitude", "longitude"))

    @contextmanager
    def collecting_log(self, clock: Clock) -> Iterator[None]:
        digest = self

        class Collector(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                now_ns = clock.now_ns()
                if len(digest.messages) >= _MOST_MESSAGES and record.levelno < logging.ERROR:
                    digest.more_messages += 1
                elif len(digest.messages) < 2 * _MOST_MESSAGES:
                    is_timed = now_ns is not None and digest.table.start_ns is not None
                    seconds = digest.table.seconds(now_ns or 0) if is_timed else 0.0
                    who = record.name.partition(".")[2]
                    digest.messages.append((seconds, who, self.format(record)))

        handler = Collector(logging.WARNING)
        logging.getLogger("fusion").addHandler(handler)
        try:
            yield
        finally:
            logging.getLogger("fusion").removeHandler(handler)

    def _trace(
        self, traces: dict[str, Trace], report: DataContainer, keys: tuple[str, ...]
    ) -> None:
        values = [report.get(key) for key in keys]
        if not all(isinstance(value, float) and math.isfinite(value) for value in values):
            return
        if report.sensor in traces or len(traces) < _MOST_TRACES:
            traces.setdefault(report.sensor, Trace()).add(report.stamp_ns / SECOND_NS, *values)
