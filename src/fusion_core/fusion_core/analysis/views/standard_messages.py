"""Turns reports into standard ROS 2 messages: tf, odometry, markers and a topic for each key."""

import cmath
import re
import struct
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from fusion_core.analysis.scene.model import MALFORMED, Group, Scene
from fusion_core.analysis.views import conversions
from fusion_core.analysis.views.frames import BASE, MAP, ODOM, Frames
from fusion_core.analysis.views.markers import markers
from fusion_core.analysis.views.messages import Fields, pose, serialise
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.topics import FIX, KEYS_PREFIX, ODOMETRY, POSE, SCAN, TRACKS
from fusion_core.profile.profile import Profile
from fusion_core.wire.parser import LITTLE_ENDIAN

TF, PATH, GRID = "/tf", "/fusion/path", "/fusion/grid"
# A laser has a message type of its own.
MARKER_TOPICS = {each: f"/fusion/markers/{each.value}" for each in Group if each != Group.LASER}
_MARKERS = "visualization_msgs/msg/MarkerArray"
TYPES = {
    TF: "tf2_msgs/msg/TFMessage",
    ODOMETRY: "nav_msgs/msg/Odometry",
    POSE: "nav_msgs/msg/Odometry",
    TRACKS: "vision_msgs/msg/Detection3DArray",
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
    POSE: 0,
    TRACKS: 0,
    FIX: 0,
    SCAN: 0,
}
_MARKER_PERIOD_NS = SECOND_NS // 12
_PATH_SPACING_M, _PATH_POINTS = 3.0, 400
# A pose is laid over the dead reckoning of at most this much earlier.
_MAX_POSE_OFFSET_NS = SECOND_NS // 2
_MAX_YAW_ERROR_RAD = 1.0
_USUAL_SPEED = 10.0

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

    def __init__(
        self, profile: Profile, is_wanted: Callable[[str], bool], namespace: str = ""
    ) -> None:
        self.frames = Frames(namespace)
        self._profile = profile
        self._is_wanted = is_wanted
        self._wheels, self._imu = profile.main_sensor("wheels"), profile.main_sensor("imu")
        self._sent_ns: dict[tuple[str, str], int] = {}
        self._newest: dict[str, DataContainer] = {}
        self._path: deque[Fields] = deque(maxlen=_PATH_POINTS)
        self._path_end = 0j
        self._moving_s = 0.0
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

    def remember(self, report: DataContainer) -> None:
        """Takes note of the truck's motion, by which later reports are placed."""
        if report.sensor in (self._wheels, self._imu, "dead_reckoning"):
            self._newest[report.sensor] = report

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
            head = self.frames.header(report.stamp_ns, BASE)
            return {"markers": markers(self._scene.layer(group, report), head)}

        groups = self._scene.add(report)
        return [(MARKER_TOPICS[g], partial(make, g)) for g in groups if g in MARKER_TOPICS]

    def _views(self, report: DataContainer) -> list[_View]:
        sensor, stamp_ns, frames = report.sensor, report.stamp_ns, self.frames
        before = self._newest.get(sensor)
        self.remember(report)
        if sensor == "dead_reckoning":
            return self._odometry_views(report, before)
        if sensor == "pose":
            sigmas = report.get("accuracy", 0.0), report.get("yaw_accuracy", 0.0)
            return [
                (FIX, lambda: conversions.fix(report) | {"header": frames.header(stamp_ns, BASE)}),
                (POSE, lambda: self._odometry(report, MAP, sigmas)),
                *self._map_to_odom(report),
            ]
        if sensor == "tracks":
            return [(TRACKS, lambda: conversions.detections(report, frames.header(stamp_ns, BASE)))]
        if sensor == "occupancy":
            return [(GRID, lambda: self._grid(report))]
        if self._profile.role_of(sensor) == "laser":
            name, yaw = _ros_name(sensor), report.get("mount_yaw", 0.0)
            position = complex(report.get("mount_x", 0.0), report.get("mount_y", 0.0))
            return [
                (TF, lambda: frames.transform(stamp_ns, BASE, name, position, yaw)),
                (
                    SCAN,
                    lambda: conversions.scan(report) | {"header": frames.header(stamp_ns, name)},
                ),
            ]
        return []

    def _value(self, sensor: str, key: str) -> float:
        return float(self._newest[sensor].get(key, 0.0)) if sensor in self._newest else 0.0

    def _odometry(self, report: DataContainer, frame: str, sigmas: tuple[float, float]) -> Fields:
        speed = report.get("speed", self._value(self._wheels, "speed"))
        return conversions.odometry(report, sigmas, speed, self._value(self._imu, "yaw_rate")) | {
            "header": self.frames.header(report.stamp_ns, frame),
            "child_frame_id": self.frames.name(BASE),
        }

    def _odometry_views(self, report: DataContainer, before: DataContainer | None) -> list[_View]:
        position, yaw, stamp_ns = complex(report["x"], report["y"]), report["yaw"], report.stamp_ns
        head, distance = self.frames.header(stamp_ns, ODOM), report.get("distance", 0.0)
        if not (before and self._moving_s) or stamp_ns < before.stamp_ns:
            self._path.clear()
            # It may have begun to listen in mid-drive.
            self._moving_s = distance / _USUAL_SPEED
        elif distance != before.get("distance", 0.0):
            self._moving_s += (stamp_ns - before.stamp_ns) / SECOND_NS
        if not self._path or abs(position - self._path_end) >= _PATH_SPACING_M:
            self._path.append({"header": head, "pose": pose(position, yaw)})
            self._path_end = position
        sigmas = conversions.dead_reckoning_sigmas(distance, self._moving_s)
        return [
            (TF, lambda: self.frames.transform(stamp_ns, ODOM, BASE, position, yaw)),
            (ODOMETRY, lambda: self._odometry(report, ODOM, sigmas)),
            (PATH, lambda: {"header": head, "poses": self._path}),
        ]

    def _grid(self, report: DataContainer) -> Fields:
        """In odom, where it stays put as the truck drives on; or in base_link, without that."""
        in_odom = self._in_odom(report.stamp_ns)
        fields = conversions.grid(report, *in_odom or (0j, 0.0))
        head = self.frames.header(report.stamp_ns, ODOM if in_odom else BASE)
        return fields | {"header": head, "info": fields["info"] | {"map_load_time": head["stamp"]}}

    def _in_odom(self, stamp_ns: int) -> tuple[complex, float] | None:
        """Gives the truck's position and yaw by dead reckoning, if there is one of about then."""
        route = self._newest.get("dead_reckoning")
        if not route or abs(stamp_ns - route.stamp_ns) > _MAX_POSE_OFFSET_NS:
            return None
        since_s = (stamp_ns - route.stamp_ns) / SECOND_NS
        driven = cmath.rect(self._value(self._wheels, "speed") * since_s, route["yaw"])
        turned = self._value(self._imu, "yaw_rate") * since_s
        return complex(route["x"], route["y"]) + driven, route["yaw"] + turned

    def _map_to_odom(self, report: DataContainer) -> list[_View]:
        """Places odom in the map so that base_link is at the pose, as REP 105 asks."""
        in_odom = self._in_odom(report.stamp_ns)
        if not in_odom or report.get("yaw_accuracy", 0.0) > _MAX_YAW_ERROR_RAD:
            return []
        turn = report["yaw"] - in_odom[1]
        origin = complex(report["x"], report["y"]) - in_odom[0] * cmath.rect(1.0, turn)
        return [(TF, lambda: self.frames.transform(report.stamp_ns, MAP, ODOM, origin, turn))]
