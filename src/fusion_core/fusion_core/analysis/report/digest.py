"""Gathers all that the summary and report.html say of a run."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from fusion_core.analysis.episodes import Episode, Episodes
from fusion_core.analysis.explanation import Explanation, Line
from fusion_core.analysis.map_roads import MAP_ROADS, MapRoads
from fusion_core.analysis.own_results import bundled_plugins
from fusion_core.analysis.recent_reports import RecentReports
from fusion_core.analysis.report.birds_eye import BirdsEye, birds_eye
from fusion_core.analysis.report.grid_picture import BusiestGrids
from fusion_core.analysis.report.own_curves import OwnCurves
from fusion_core.analysis.report.sensor_table import SensorTable
from fusion_core.analysis.report.trace import Trace
from fusion_core.analysis.scene.moment import layers_at
from fusion_core.clock import SECOND_NS, Clock
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.outages import Outage
from fusion_core.profile.profile import Profile

ROUTE_KEYS = ("x", "y", "yaw", "distance")
MAX_EXPLAINED = 100
_MAX_TRACES = 8
_MAX_MESSAGES = 200


class Intervention(NamedTuple):
    """An episode of commands, with its explanation and a picture of how it began."""

    episode: Episode
    explanation: list[Line]
    picture: BirdsEye | None


class Digest:
    """Condenses a run's reports into tables, curves and interventions, in bounded memory."""

    def __init__(self, profile: Profile, origin_ns: int | None = None) -> None:
        self.table = SensorTable(origin_ns)
        self.inputs: set[str] = set()
        self.routes: dict[str, Trace] = {}
        """Results shaped like dead_reckoning: seconds, then ROUTE_KEYS."""
        self.fixes: dict[str, Trace] = {}
        """GNSS sensors: seconds, latitude, longitude."""
        self.poses: dict[str, Trace] = {}
        """The same for results."""
        self.curves: dict[str, Trace] = {}
        """For the charts: seconds and a value, which is NaN where there is none."""
        self.roads = MapRoads()
        self.own = OwnCurves()
        self.episodes = Episodes()
        self.interventions: list[Intervention] = []
        self.grids = BusiestGrids()
        self.outages: list[Outage] = []
        self.failures: dict[str, str] = {}
        self.messages: list[tuple[int | None, str, str]] = []
        """Warnings and errors: the run's time, if it had begun; who; what."""
        self.more_messages = 0
        self._profile = profile
        self._bundled = bundled_plugins(profile)
        self._recent = RecentReports(origin_ns)
        # For each sensor that is charted: the curve, and its key.
        self._charted = {
            profile.main_sensor("wheels"): ("speed", "speed"),
            "lead": ("gap", "gap"),
            **{
                topics.ACTUATOR_PREFIX + name: (name, "value")
                for name in ("acceleration", "steer", "warning")
            },
        }

    def add(self, topic: str, arrival_ns: int, report: DataContainer) -> None:
        self._recent.add(topic, arrival_ns, report)
        if topic == topics.PLUGINS:
            return
        self.table.add(arrival_ns, report)
        sensor, keys = report.sensor, report.shape.index
        if sensor in self._charted:
            self._chart(report, *self._charted[sensor])
        if topic == topics.RESULTS and report.source not in self._bundled:
            self.own.add(report)
        if topic == topics.DATA:
            if sensor in self.table.stats:
                self.inputs.add(sensor)
            if "latitude" in keys and self._profile.role_of(sensor) == "gnss":
                self._trace(self.fixes, report, ("latitude", "longitude"))
        elif topic == topics.ACTUATORS:
            if (episode := self.episodes.add(report)) and len(self.interventions) < MAX_EXPLAINED:
                lines = Explanation(self._recent, episode.actuator, report.stamp_ns).lines
                picture = birds_eye(layers_at(self._recent, self._profile, report.stamp_ns))
                self.interventions.append(Intervention(episode, lines, picture))
        elif sensor == MAP_ROADS:
            self.roads.add(report)
        elif "distance" in keys:
            self._trace(self.routes, report, ROUTE_KEYS)
        elif "latitude" in keys:
            self._trace(self.poses, report, ("latitude", "longitude"))
        elif sensor == "occupancy":
            self.grids.add(report)

    @contextmanager
    def collecting_log(self, clock: Clock) -> Iterator[None]:
        """Copies the framework's warnings and errors into `messages` while it is open."""
        digest = self

        class Collector(logging.Handler):
            """Keeps log records with their time in the run. Errors get more room than warnings."""

            def emit(self, record: logging.LogRecord) -> None:
                if len(digest.messages) >= _MAX_MESSAGES and record.levelno < logging.ERROR:
                    digest.more_messages += 1
                elif len(digest.messages) < 2 * _MAX_MESSAGES:
                    who = record.name.partition(".")[2]
                    digest.messages.append((clock.now_ns(), who, self.format(record)))

        handler = Collector(logging.WARNING)
        logging.getLogger("fusion").addHandler(handler)
        try:
            yield
        finally:
            logging.getLogger("fusion").removeHandler(handler)

    def _chart(self, report: DataContainer, curve: str, key: str) -> None:
        value = report.get(key)
        is_there = (
            isinstance(value, float | int) and math.isfinite(value) and report.get("winner", 1)
        )
        trace = self.curves.get(curve) or self.curves.setdefault(curve, Trace())
        trace.add(report.stamp_ns / SECOND_NS, value if is_there else math.nan)

    def _trace(
        self, traces: dict[str, Trace], report: DataContainer, keys: tuple[str, ...]
    ) -> None:
        values = [report.get(key) for key in keys]
        if not all(isinstance(value, float) and math.isfinite(value) for value in values):
            return
        if report.sensor in traces or len(traces) < _MAX_TRACES:
            traces.setdefault(report.sensor, Trace()).add(report.stamp_ns / SECOND_NS, *values)
