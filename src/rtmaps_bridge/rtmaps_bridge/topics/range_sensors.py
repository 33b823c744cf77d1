"""Readers for the returns of radars and lasers."""

import math
from typing import Any

import numpy as np

from fusion_core import UserError
from fusion_core.adapters import Pose
from rtmaps_bridge.mapping.mounting import TOO_NEAR_M, laser_mounted
from rtmaps_bridge.mapping.objects import objects_in_base_link
from rtmaps_bridge.topics.reader import Reader

# By PointField's datatype, from 1.
_DTYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8")
# What drivers call each key's field, in lower case.
_FIELDS = {
    **{key: (key,) for key in ("x", "y", "z", "vx", "vy", "vz")},
    "range_rate": (
        "range_rate",
        "doppler",
        "doppler_velocity",
        "radial_velocity",
        "radial_speed",
        "speed_radial",
        "velocity",
        "v_r",
        "vr",
    ),
    "rcs": ("rcs",),
}


class ObjectReader(Reader):
    """The base of readers that give a list of objects."""

    def in_base_link(self, own: dict[str, Any], pose: Pose | None, **ready: Any) -> dict[str, Any]:
        """Transforms the objects into base_link, and counts those without a position."""
        count = len(next(iter(own.values())))
        values = objects_in_base_link(pose or self.sensor.mount.pose, own, ready)
        if lost := count - len(values["x"]):
            self.findings.skip(f"objects of '{self.sensor.name}' without a position", count=lost)
        return values


class RadarScan(ObjectReader):
    """Reads radar_msgs/RadarScan."""

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        rows = [(e.range, e.azimuth, e.elevation, e.doppler_velocity) for e in message.returns]
        columns = np.array(rows, dtype=float).reshape(-1, 4).T
        own = dict(zip(("range", "bearing", "elevation", "range_rate"), columns, strict=True))
        return _as_points(self.in_base_link(own, pose))


class RadarCloud(ObjectReader):
    """Reads a radar's sensor_msgs/PointCloud2, by the field names that drivers use."""

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        fields = {each.name.lower(): each for each in message.fields}
        if not message.width * message.height:
            return {"x": np.zeros(0), "y": np.zeros(0)}
        if not {"x", "y"} <= fields.keys():
            raise UserError(
                f"The point cloud of '{self.sensor.name}' has no fields x and y, but: "
                f"{', '.join(fields)}."
            )
        data, order = bytes(message.data), ">" if message.is_bigendian else "<"
        shape = message.height, message.width
        steps = message.row_step or message.width * message.point_step, message.point_step
        own: dict[str, Any] = {}
        for key, names in _FIELDS.items():
            if field := next((fields[name] for name in names if name in fields), None):
                dtype = order + _DTYPES[field.datatype - 1]
                own[key] = np.ndarray(shape, dtype, data, field.offset, steps).ravel()
        if "vx" in own:
            own.pop("range_rate", None)
        return _as_points(self.in_base_link(own, pose))


class Scan(Reader):
    """Reads sensor_msgs/LaserScan.

    As in REP 117, infinity is no return, its negative too near to measure, and NaN invalid.
    """

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        ranges = np.array(message.ranges, dtype=float)
        is_too_near = ranges == -math.inf
        ranges[ranges > message.range_max] = math.inf
        ranges[(ranges < message.range_min) | (ranges <= 0)] = math.nan
        ranges[is_too_near] = max(TOO_NEAR_M, message.range_min)
        scan = {
            "angle_min": float(message.angle_min),
            "angle_increment": float(message.angle_increment),
            "range_max": float(message.range_max),
            "ranges": ranges,
        }
        return laser_mounted(pose or self.sensor.mount.pose, scan)


def _as_points(values: dict[str, Any]) -> dict[str, Any]:
    """A return reaches no lower than where it is."""
    return values | {"height": values["z"] * 0.0} if "z" in values else values
