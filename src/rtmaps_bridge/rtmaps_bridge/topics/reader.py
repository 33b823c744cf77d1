"""The base of the classes that read one standard ROS type for one sensor."""

import math
from abc import ABC, abstractmethod
from typing import Any

from fusion_core import DataContainer
from fusion_core.adapters import OBJECT_ROLES, ROLE_UNITS, Findings, Pose, Sensor, stamp_of
from rtmaps_bridge.mapping.mounting import mount_keys
from rtmaps_bridge.topics.transforms import FrameLookup


class Reader(ABC):
    """Makes one sensor's reports from messages of one standard type. A subclass gives `values`."""

    is_learning = False

    def __init__(self, sensor: Sensor, findings: Findings) -> None:
        self.sensor = sensor
        self.findings = findings
        self._units = ROLE_UNITS[str(sensor.role)]

    @abstractmethod
    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        """Returns a message's values in SI units and base_link, or none if it measures nothing.

        `pose` is where tf puts the message's frame; without one, the mount counts.
        """

    def forward_axis(self, *, is_optical: bool) -> tuple[int, float] | None:
        return None

    def report(self, message: Any, by_tf: FrameLookup | None) -> DataContainer | None:
        values = self.values(message, by_tf.pose if by_tf else None)
        if not values:
            self.findings.skip(f"messages of '{self.sensor.name}' without a valid measurement")
            return None
        values = with_frame(self.sensor, values, by_tf) if by_tf else values
        return DataContainer(self.sensor.name, stamp_of(message.header.stamp), values, self._units)


def with_frame(sensor: Sensor, values: dict[str, Any], by_tf: FrameLookup) -> dict[str, Any]:
    """Adds what tf says of an object list: where its sensor sits, or that it is of the world."""
    if sensor.role not in OBJECT_ROLES or not by_tf.pose:
        return values
    if by_tf.is_world:
        return over_the_ground(sensor, values)
    return values | mount_keys(by_tf.pose, sensor.role)


def over_the_ground(sensor: Sensor, values: dict[str, Any]) -> dict[str, Any]:
    """Renames `vx` and `vy` to `ground_vx` and `ground_vy`, unless the profile objects."""
    if sensor.velocity not in (None, "ground"):
        return values
    return {f"ground_{key}" if key in ("vx", "vy") else key: each for key, each in values.items()}


def finite(**values: float) -> dict[str, Any]:
    """Returns the values that are finite. Drivers send NaN for what they do not know."""
    if math.isfinite(sum(values.values())):
        return values
    return {key: value for key, value in values.items() if math.isfinite(value)}
