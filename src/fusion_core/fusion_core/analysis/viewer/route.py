"""Sends the truck's route to Rerun: under route/SENSOR in metres, and under map/SENSOR."""

import math
from itertools import pairwise

import numpy as np
import pymap3d

from fusion_core.analysis.map_roads import MAP_ROADS, MapRoads, placed
from fusion_core.analysis.scene import colours
from fusion_core.analysis.scene.sensed import number
from fusion_core.analysis.viewer.sdk import Stream, entity, rr, send
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.profile.profile import Profile

POSE, DEAD_RECKONING = "pose", "dead_reckoning"
# The parts that show the whole run, wherever the cursor is.
WHOLE_RUN_PARTS = ("roads", "driven", "interventions")
_PERIOD_NS = SECOND_NS // 4
_MAX_ROUTES = 8
_ROAD_COLOUR = (90, 86, 78)
# Each part's colour, and its radius in points on the screen.
_STYLES = {
    "driven": (colours.TRACK, 1.0),
    "interventions": (colours.WARNING, 3.5),
    "truck": ("#ffd23f", 5.0),
}

_Row = tuple[int, float, float]


class Routes:
    """Sends, for each source of positions, the line driven, the truck, and the interventions."""

    def __init__(self, stream: Stream, profile: Profile, has_map: bool) -> None:
        self._stream = stream
        self._profile = profile
        self._has_map = has_map
        self._origin: tuple[float, float] | None = None
        # Each source's time, and latitude and longitude or x and y. The first has been sent.
        self._rows: dict[str, list[_Row]] = {}
        self._marks: dict[str, list[_Row]] = {}
        self._styled: set[str] = set()
        self.roads = MapRoads()

    @property
    def best(self) -> str | None:
        """The source to show: the fused pose, or else GNSS, or else the dead reckoning."""
        return min(self._rows, key=lambda s: (s != POSE, s == DEAD_RECKONING, s), default=None)

    def add(self, time_ns: int, report: DataContainer) -> None:
        sensor = report.sensor
        if sensor == MAP_ROADS:
            self._send_roads(time_ns, report)
            return
        if sensor == DEAD_RECKONING:
            first, second = number(report, "x"), number(report, "y")
        elif "latitude" in report and (sensor == POSE or self._profile.role_of(sensor) == "gnss"):
            first, second = number(report, "latitude"), number(report, "longitude")
            # A receiver without a fix gives zeros.
            if not (abs(first) <= 90 and abs(second) <= 360 and (first or second)):
                return
            self._origin = self._origin or (first, second)
        else:
            return
        if math.isnan(first + second):
            return
        if rows := self._rows.get(sensor):
            if time_ns - rows[-1][0] >= _PERIOD_NS:
                rows.append((time_ns, first, second))
        elif len(self._rows) < _MAX_ROUTES:
            self._rows[sensor] = [(time_ns, first, second)] * 2

    def mark(self, time_ns: int) -> None:
        """Marks the start of an intervention where the truck last was."""
        for sensor, rows in self._rows.items():
            self._marks.setdefault(sensor, []).append((time_ns, *rows[-1][1:]))

    def flush(self) -> None:
        for sensor, rows in self._rows.items():
            if len(rows) > 1:
                self._send(sensor, "driven", rows)
                self._send(sensor, "truck", rows[1:])
                del rows[:-1]
            if marks := self._marks.pop(sensor, None):
                self._send(sensor, "interventions", marks)

    def _send_roads(self, time_ns: int, report: DataContainer) -> None:
        if self._origin and len(segments := self.roads.add(report)):
            path = entity("route", POSE, "roads")
            if path not in self._styled:
                self._styled.add(path)
                style = {
                    "colors": [_ROAD_COLOUR],
                    "radii": rr.Radius.ui_points(2.5),
                    "draw_order": 0,
                }
                self._stream.log(path, rr.LineStrips2D.from_fields(**style), static=True)
            columns = rr.LineStrips2D.columns(strips=placed(segments, self._origin))
            send(self._stream, path, [time_ns], columns.partition([len(segments)]))

    def _send(self, sensor: str, part: str, rows: list[_Row]) -> None:
        times_ns, points = [row[0] for row in rows], np.array([row[1:] for row in rows])
        frames = {"route": (points, rr.LineStrips2D, rr.Points2D, "strips", "positions")}
        if self._origin and sensor != DEAD_RECKONING:
            if self._has_map:
                frames["map"] = points, rr.GeoLineStrings, rr.GeoPoints, "line_strings", "positions"
            east, north, _ = pymap3d.geodetic2enu(*points.T, 0.0, *self._origin, 0.0)
            frames["route"] = (np.column_stack([east, north]), *frames["route"][1:])
        for frame, (points_there, lines, dots, lines_field, dots_field) in frames.items():
            path, archetype = entity(frame, sensor, part), lines if part == "driven" else dots
            if path not in self._styled:
                self._styled.add(path)
                colour, radius = _STYLES[part]
                style = {"colors": [colours.rgb(colour)], "radii": rr.Radius.ui_points(radius)}
                self._stream.log(path, archetype.from_fields(**style), static=True)
            if part == "driven":
                steps = np.array(list(pairwise(points_there)))
                send(self._stream, path, times_ns[1:], lines.columns(**{lines_field: steps}))
            else:
                send(self._stream, path, times_ns, dots.columns(**{dots_field: points_there}))
