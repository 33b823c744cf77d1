"""Readers for the returns of radars and lasers."""

import math
from typing import Any

import numpy as np

from fusion_core import UserError
from fusion_core.adapters import Pose
from rtmaps_bridge.mapping.mounting import TOO_NEAR_M, laser_mounted
from rtmaps_bridge.mapping.objects import placed_objects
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
    def placed(self, own: dict[str, Any], pose: Pose | None, **ready: Any) -> dict[str, Any]:
        count = len(next(iter(own.values())))
        values = placed_objects(pose or self.sensor.mount.pose, own, ready)
        if lost := count - len(values["x"]):
            self.findings.skip(f"objects of '{self.sensor.name}' without a position", count=lost)
        return values


class RadarScan(ObjectReader):
    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        rows = [(e.range, e.azimuth, e.elevation, e.doppler_velocity) for e in message.returns]
        columns = np.array(rows, dtype=float).reshape(-1, 4).T
        own = dict(zip(("range", "bearing", "elevation", "range_rate"), columns, strict=True))
        return _as_points(self.placed(own, pose))


class RadarCloud(ObjectReader):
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
        return _as_points(self.placed(own, pose))


class Scan(Reader):
    """As in REP 117: infinity is no return, its negative too near to measure, and NaN invalid."""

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
