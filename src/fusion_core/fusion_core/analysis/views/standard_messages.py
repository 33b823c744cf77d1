"""Turns reports into standard ROS 2 messages: tf, odometry, markers and a topic for each key."""

import cmath
import math
import re
import struct
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import numpy as np

from fusion_core.analysis.geometry import grid_cells
from fusion_core.analysis.scene.model import MALFORMED, Group, Scene
from fusion_core.analysis.views.markers import markers
from fusion_core.analysis.views.messages import Fields, header, point, pose, quaternion, serialise
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.topics import KEYS_PREFIX, OWN_TF_MARK
from fusion_core.profile.profile import Profile
from fusion_core.wire.parser import LITTLE_ENDIAN

ODOMETRY, FIX, SCAN = "/fusion/odometry", "/fusion/fix", "/fusion/scan"
TF, PATH, GRID = "/tf", "/fusion/path", "/fusion/grid"
# A laser has a message type of its own.
MARKER_TOPICS = {each: f"/fusion/markers/{each.value}" for each in Group if each != Group.LASER}
_MARKERS = "visualization_msgs/msg/MarkerArray"
TYPES = {
    TF: "tf2_msgs/msg/TFMessage",
    ODOMETRY: "nav_msgs/msg/Odometry",
    PATH: "nav_msgs/msg/Path",
    FIX: "sensor_msgs/msg/NavSatFix",
    SCAN: "sensor_msgs/msg/LaserScan",
    GRID: "nav_msgs/msg/OccupancyGrid",
    **dict.fromkeys(MARKER_TOPICS.values(), _MARKERS),
}
KEY_TYPE = "std_msgs/msg/Float64"
MAX_KEY_TOPICS = 1000

# The least time between two messages from one sensor: a screen shows no more.
_PERIODS_NS = {
    PATH: 2 * SECOND_NS,
    MARKER_TOPICS[Group.TRUCK]: SECOND_NS // 4,
    MARKER_TOPICS[Group.WARNINGS]: 0,
    TF: 0,
    ODOMETRY: 0,
    FIX: 0,
    SCAN: 0,
}
_MARKER_PERIOD_NS = SECOND_NS // 12
_PATH_SPACING_M, _PATH_POINTS = 3.0, 400
# A pose is laid over the dead reckoning of at most this much earlier.
_MAX_POSE_OFFSET_NS = SECOND_NS // 2
_MAX_YAW_ERROR_RAD = 1.0
_APPROXIMATED = 1

_View = tuple[str, Callable[[], Fields]]


@lru_cache(maxsize=2 * MAX_KEY_TOPICS)
def key_topic(sensor: str, key: str) -> str:
    """Names the Float64 topic on which one key of a sensor can be plotted."""
    return f"{KEYS_PREFIX}{_ros_name(sensor)}/{_ros_name(key)}"


def _ros_name(name: str) -> str:
    token = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:100]
    return token if token[:1].isalpha() else f"n{token}"


class StandardMessages:
    """Converts each report into the standard messages that show it.

    It builds only those whose topic `is_wanted`, and no more often than a screen can show them.
    """

    def __init__(self, profile: Profile, is_wanted: Callable[[str], bool]) -> None:
        self._profile = profile
        self._is_wanted = is_wanted
        self._wheels, self._imu = profile.main_sensor("wheels"), profile.main_sensor("imu")
        self._sent_ns: dict[tuple[str, str], int] = {}
        self._newest: dict[str, DataContainer] = {}
        self._path: deque[Fields] = deque(maxlen=_PATH_POINTS)
        self._path_end: tuple[int, complex] | None = None
        self._scene = Scene(profile)

    def messages(self, report: DataContainer) -> Iterator[tuple[str, str, bytes]]:
        """Yields the topic, the type and the serialised bytes of each message for this report."""
        sensor = report.sensor
        for key, value in zip(report, report.values(), strict=True):
            if isinstance(value, float | int) and self._is_wanted(topic := key_topic(sensor, key)):
                yield topic, KEY_TYPE, LITTLE_ENDIAN.ljust(4, b"\0") + struct.pack("<d", value)
        try:
            for topic, make in (*self._markers(report), *self._views(report)):
                if self._is_wanted(topic) and self._is_due(topic, report):
                    yield topic, TYPES[topic], serialise(TYPES[topic], make())
        except (*MALFORMED, struct.error) as error:
            self._scene.warn_of(sensor, error)

    def _is_due(self, topic: str, report: DataContainer) -> bool:
        # A drawing may be made only once, or be wiped out just after it was made.
        if topic == MARKER_TOPICS[Group.DRAWINGS]:
            return True
        last_ns = self._sent_ns.get((topic, report.sensor))
        if last_ns and 0 <= report.stamp_ns - last_ns < _PERIODS_NS.get(topic, _MARKER_PERIOD_NS):
            return False
        self._sent_ns[topic, report.sensor] = report.stamp_ns
        return True

    def _markers(self, report: DataContainer) -> list[_View]:
        def make(group: Group) -> Fields:
            return {"markers": markers(self._scene.layer(group, report), report.stamp_ns)}

        groups = self._scene.add(report)
        return [(MARKER_TOPICS[g], partial(make, g)) for g in groups if g in MARKER_TOPICS]

    def _views(self, report: DataContainer) -> list[_View]:
        sensor = report.sensor
        if sensor in (self._wheels, self._imu, "dead_reckoning"):
            self._newest[sensor] = report
        if sensor == "dead_reckoning":
            return self._odometry_views(report)
        if sensor == "pose":
            return [(FIX, lambda: _fix(report)), *self._map_to_odom(report)]
        if sensor == "occupancy":
            return [(GRID, lambda: _grid(report))]
        if self._profile.role_of(sensor) == "laser":
            position = complex(report.get("mount_x", 0.0), report.get("mount_y", 0.0))
            frame = _transform(
                report, "base_link", _ros_name(sensor), position, report.get("mount_yaw", 0.0)
            )
            return [(TF, lambda: frame), (SCAN, lambda: _scan(report))]
        return []

    def _value(self, sensor: str, key: str) -> float:
        return float(self._newest[sensor].get(key, 0.0)) if sensor in self._newest else 0.0

    def _odometry_views(self, report: DataContainer) -> list[_View]:
        position, yaw, head = (
            complex(report["x"], report["y"]),
            report["yaw"],
            header(report.stamp_ns, "odom"),
        )
        if self._path_end and report.stamp_ns < self._path_end[0]:
            self._path.clear()
        if (
            not self._path
            or not self._path_end
            or abs(position - self._path_end[1]) >= _PATH_SPACING_M
        ):
            self._path.append({"header": head, "pose": pose(position, yaw)})
            self._path_end = report.stamp_ns, position
        twist = {
            "linear": {"x": self._value(self._wheels, "speed")},
            "angular": {"z": self._value(self._imu, "yaw_rate")},
        }
        odometry = {
            "header": head,
            "child_frame_id": "base_link",
            "pose": {"pose": pose(position, yaw)},
            "twist": {"twist": twist},
        }
        return [
            (TF, lambda: _transform(report, "odom", "base_link", position, yaw)),
            (ODOMETRY, lambda: odometry),
            (PATH, lambda: {"header": head, "poses": self._path}),
        ]

    def _map_to_odom(self, report: DataContainer) -> list[_View]:
        """Places odom in the map so that base_link is at the pose, as REP 105 asks."""
        route = self._newest.get("dead_reckoning")
        if not route or abs(report.stamp_ns - route.stamp_ns) > _MAX_POSE_OFFSET_NS:
            return []
        if report.get("yaw_accuracy", 0.0) > _MAX_YAW_ERROR_RAD:
            return []
        since_s = (report.stamp_ns - route.stamp_ns) / SECOND_NS
        driven = cmath.rect(self._value(self._wheels, "speed") * since_s, route["yaw"])
        turn = report["yaw"] - route["yaw"] - self._value(self._imu, "yaw_rate") * since_s
        in_odom = complex(route["x"], route["y"]) + driven
        origin = complex(report["x"], report["y"]) - in_odom * cmath.rect(1.0, turn)
        return [(TF, lambda: _transform(report, "map", "odom", origin, turn))]


def _transform(
    report: DataContainer, parent: str, child: str, position: complex, yaw: float
) -> Fields:
    transform = {"translation": point(position), "rotation": quaternion(yaw)}
    head = header(report.stamp_ns, parent)
    link = {"header": head, "child_frame_id": child, "transform": transform}
    mark = {
        "header": header(report.stamp_ns, "base_link"),
        "child_frame_id": OWN_TF_MARK,
        "transform": {"rotation": quaternion(0.0)},
    }
    return {"transforms": [link, mark]}


def _fix(report: DataContainer) -> Fields:
    variance = report.get("accuracy", 0.0) ** 2
    return {
        "header": header(report.stamp_ns, "base_link"),
        "latitude": report["latitude"],
        "longitude": report["longitude"],
        "altitude": math.nan,
        "position_covariance": np.diag([variance, variance, 0.0]).ravel(),
        "position_covariance_type": _APPROXIMATED if variance else 0,
    }


def _scan(report: DataContainer) -> Fields:
    first, step, ranges = report["angle_min"], report["angle_increment"], report["ranges"]
    return {
        "header": header(report.stamp_ns, _ros_name(report.sensor)),
        "angle_min": first,
        "angle_max": first + step * (len(ranges) - 1),
        "angle_increment": step,
        "range_max": report.get("range_max", math.inf),
        "ranges": ranges,
    }


def _grid(report: DataContainer) -> Fields:
    cells, head = grid_cells(report), header(report.stamp_ns, "base_link")
    info = {
        "map_load_time": head["stamp"],
        "resolution": report["resolution"],
        "width": len(cells),
        "height": len(cells),
        "origin": pose(complex(report["x"], report["y"]), report["yaw"]),
    }
    return {
        "header": head,
        "info": info,
        "data": np.array([0, -1, 100], np.int8)[cells.ravel() + 1],
    }
