"""Decides which report renews which layer of the scene, and what that layer then shows."""

import logging
import math
from collections import deque
from enum import Enum
from typing import NamedTuple

from fusion_core.analysis.scene import sensed, truck
from fusion_core.analysis.scene.sensed import number
from fusion_core.clock import to_ns
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.data.roles import OBJECT_ROLES
from fusion_core.data.topics import TRUTH_OBJECTS
from fusion_core.plugin.drawing import LIFETIME_S, MAX_LIFETIME_S, is_drawing, unpacked
from fusion_core.plugin.shapes import Drawable
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")

LIFETIME_NS = to_ns(LIFETIME_S)
# What a report can raise that has a known name, but other values than usual.
MALFORMED = (LookupError, TypeError, ValueError, OverflowError, AttributeError, RecursionError)
# The path's yaw rate is the mean over this time: longer than a twitch of the wheel.
SMOOTHING_NS = to_ns(0.6)
_MAX_YAW_RATES = 200
_MAX_SWING = 0.95
# An obstacle is drawn as a threat from this probability of a collision on, within this time.
_THREAT_PROBABILITY, _THREAT_S = 0.84, 4.5


class Group(str, Enum):
    """What a layer shows. Each group is drawn over those before it."""

    FREE_SPACE = "free_space"
    PATH = "path"
    LANES = "lanes"
    TRUCK = "truck"
    TRUTH = "truth"
    LASER = "laser"
    TRACKS = "tracks"
    DETECTIONS = "detections"
    DRAWINGS = "drawings"
    WARNINGS = "warnings"


_OF_RESULT = {
    "tracks": (Group.TRACKS,),
    "free_space": (Group.FREE_SPACE,),
    TRUTH_OBJECTS: (Group.TRUTH,),
    "actuator.warning": (Group.WARNINGS,),
}
_OF_ROLE: dict[str | None, tuple[Group, ...]] = {
    "lane": (Group.LANES,),
    "laser": (Group.LASER,),
    **dict.fromkeys(OBJECT_ROLES, (Group.DETECTIONS,)),
}


class Layer(NamedTuple):
    """The shapes that one sensor gives to one group, until its next report or for a lifetime.

    Their points are arrays with two columns, their numbers finite, and their colours '#rrggbb'.
    """

    group: Group
    sensor: str
    shapes: list[Drawable]
    lifetime_ns: int = LIFETIME_NS


class Scene:
    """Follows a run's reports, and makes the layers that a view asks for."""

    def __init__(self, profile: Profile, *, warns: bool = True) -> None:
        self._profile = profile
        self._wheels, self.imu, self._steering, self._main_lane = map(
            profile.main_sensor, ("wheels", "imu", "steering", "lane")
        )
        self._lead_id = math.nan
        self._obstacles: DataContainer | None = None
        self._acceleration: DataContainer | None = None
        self._lane: DataContainer | None = None
        self._driven: DataContainer | None = None
        self._articulation = 0.0
        self._yaw_rates: deque[tuple[int, float]] = deque(maxlen=_MAX_YAW_RATES)
        self._steered: DataContainer | None = None
        self._warns = warns
        self._warned_of: set[str] = set()

    def add(self, report: DataContainer) -> tuple[Group, ...]:
        """Takes the run's next report, and gives the groups in which it renews a layer."""
        sensor = report.sensor
        if sensor == self._wheels:
            if "speed" not in report:
                return (Group.TRUCK,)
            self._swing_trailer(report)
            return Group.TRUCK, Group.PATH
        if sensor == self.imu:
            if not math.isnan(yaw_rate := number(report, "yaw_rate")):
                self._yaw_rates.append((report.stamp_ns, yaw_rate))
        elif sensor == self._steering and "angle" in report:
            self._steered = report
        elif sensor == "lead":
            self._lead_id = number(report, "id")
        elif sensor == "obstacles":
            self._obstacles = report
        elif sensor == "actuator.acceleration":
            self._acceleration = report
        elif sensor == self._main_lane:
            self._lane = report
        groups = _OF_RESULT.get(sensor) or _OF_ROLE.get(self._profile.role_of(sensor))
        return groups or ((Group.DRAWINGS,) if is_drawing(sensor) else ())

    def layer(self, group: Group, report: DataContainer) -> Layer:
        """Makes a layer that `add` has named for this report. It is empty if that is malformed."""
        try:
            layer = Layer(group, report.sensor, self._shapes(group, report))
        except MALFORMED as error:
            self.warn_of(report.sensor, error)
            return Layer(group, report.sensor, [])
        if group is not Group.DRAWINGS:
            return layer
        lifetime_s = min(max(number(report, "lifetime", LIFETIME_S), 0.0), MAX_LIFETIME_S)
        return layer._replace(lifetime_ns=to_ns(lifetime_s or LIFETIME_S))

    def warn_of(self, sensor: str, error: Exception) -> None:
        """Logs once that a sensor's reports cannot be shown."""
        if self._warns and sensor not in self._warned_of and len(self._warned_of) < MAX_SENSORS:
            self._warned_of.add(sensor)
            log.warning("'%s' is not as usual for its name, and cannot be shown: %s", sensor, error)

    def _shapes(self, group: Group, report: DataContainer) -> list[Drawable]:
        vehicle = self._profile.vehicle
        match group:
            case Group.FREE_SPACE:
                return sensed.free_area(report)
            case Group.PATH:
                speed, lane = number(report, "speed"), _fresh(self._lane, report)
                if not math.isnan(curvature := number(lane, "curvature")):
                    return truck.path(vehicle, speed, curvature, number(lane, "heading", 0.0))
                return truck.path(vehicle, speed, self._curvature(report.stamp_ns, speed))
            case Group.LANES:
                return sensed.lane_markings(report)
            case Group.TRUCK:
                return truck.body(vehicle, self._articulation, number(report, "speed"))
            case Group.TRUTH:
                return sensed.true_boxes(report)
            case Group.LASER:
                return sensed.laser_returns(report)
            case Group.TRACKS:
                speed = number(_fresh(self._driven, report), "speed")
                threats = _threats(_fresh(self._obstacles, report))
                return sensed.track_boxes(report, speed, self._lead_id, threats)
            case Group.DETECTIONS:
                return sensed.detections(report, self._profile.role_of(report.sensor) or "")
            case Group.DRAWINGS:
                return unpacked(report)
            case Group.WARNINGS:
                return truck.warning(vehicle, report, _fresh(self._acceleration, report))

    def _swing_trailer(self, wheels: DataContainer) -> None:
        """The trailer's axles roll towards the coupling. At first the turn is taken as steady."""
        before, self._driven = _fresh(self._driven, wheels), wheels
        speed, length = number(wheels, "speed"), truck.trailer_wheelbase(self._profile.vehicle)
        if (
            not length
            or not speed > 0
            or math.isnan(curvature := self._curvature(wheels.stamp_ns, speed))
        ):
            return
        driven = speed * abs(wheels.stamp_ns - before.stamp_ns) / 1e9 if before else math.inf
        steady = math.asin(min(max(curvature * length, -_MAX_SWING), _MAX_SWING))
        self._articulation += (steady - self._articulation) * -math.expm1(-driven / length)

    def _curvature(self, now_ns: int, speed: float) -> float:
        """By the yaw rate, or else by the steering wheel. NaN without either."""
        while self._yaw_rates and abs(now_ns - self._yaw_rates[0][0]) > SMOOTHING_NS:
            self._yaw_rates.popleft()
        if self._yaw_rates and speed >= truck.MIN_SPEED:
            return sum(rate for _, rate in self._yaw_rates) / len(self._yaw_rates) / speed
        if self._steered and abs(now_ns - self._steered.stamp_ns) <= LIFETIME_NS:
            vehicle = self._profile.vehicle
            angle = number(self._steered, "angle") / vehicle.steering_ratio
            return math.tan(angle) / vehicle.wheelbase
        return math.nan


def _fresh(earlier: DataContainer | None, report: DataContainer) -> DataContainer | None:
    return earlier if earlier and abs(report.stamp_ns - earlier.stamp_ns) <= LIFETIME_NS else None


def _threats(obstacles: DataContainer | None) -> list[float]:
    if not obstacles or "probability" not in obstacles:
        return []
    is_soon = obstacles["gap"] < _THREAT_S * obstacles["closing_speed"]
    ids: list[float] = obstacles["id"][
        is_soon & (obstacles["probability"] >= _THREAT_PROBABILITY)
    ].tolist()
    return ids
