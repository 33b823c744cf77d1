"""Transforms a sensor's values from its own axes to the truck's."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from fusion_core import DataContainer
from fusion_core.adapters import OBJECT_ROLES, ROLE_UNITS, Pose, Sensor
from rtmaps_bridge.mapping.objects import RAW_UNITS, objects_in_base_link
from rtmaps_bridge.mapping.scaling import typed

_RATES = ("roll_rate", "pitch_rate", "yaw_rate")
_ACCELERATIONS = ("accel_x", "accel_y", "accel_z")
# Keys that a profile may map, and that become the role's own.
_RAW_UNITS = {
    "imu": dict.fromkeys(_RATES, "rad/s") | dict.fromkeys(_ACCELERATIONS, "m/s^2"),
    **dict.fromkeys(OBJECT_ROLES, RAW_UNITS),
}
# An axis that gives less than this share of a result may be missing: it is within 6° of square.
_NEGLIGIBLE = 0.1
# The range of what is too near to be measured, if the scanner gives no least range.
TOO_NEAR_M = 0.01


def wanted_unit(sensor: Sensor, key: str) -> str | None:
    """Returns the unit that the sensor's role has for a key, or None for a key of its own."""
    role = sensor.role or ""
    return ROLE_UNITS.get(role, {}).get(key, _RAW_UNITS.get(role, {}).get(key))


def check_keys(sensor: Sensor, keys: Collection[str]) -> None:
    """Raises ValueError if the mounting cannot be applied to these keys."""
    if sensor.role in OBJECT_ROLES and not (
        {"x", "y"} <= {*keys} or {"range", "bearing"} <= {*keys}
    ):
        raise ValueError("objects need the keys x and y, or range and bearing")
    if sensor.role == "imu" and {*_RATES} & {*keys}:
        shares = zip(_RATES, sensor.mount.rotation[2], strict=True)
        if needed := [key for key, share in shares if abs(share) > _NEGLIGIBLE and key not in keys]:
            raise ValueError(f"mounted like this, its yaw rate needs the key {needed[0]}")


def mounted_report(
    sensor: Sensor, stamp_ns: int, values: dict[str, Any], units: dict[str, str]
) -> DataContainer:
    """Makes a report from values in SI and the sensor's own axes. Raises ValueError."""
    return DataContainer(sensor.name, stamp_ns, mounted(sensor, values), units_of(sensor, units))


def mounted(sensor: Sensor, values: dict[str, Any], pose: Pose | None = None) -> dict[str, Any]:
    """Returns the values in base_link, by `pose` or else the mount. Raises ValueError."""
    role, mount = sensor.role, sensor.mount
    if role in OBJECT_ROLES:
        return objects_in_base_link(pose or mount.pose, values)
    for key, value in values.items():
        is_array = isinstance(value, np.ndarray | list)
        if is_array and key != "ranges" and wanted_unit(sensor, key) is not None:
            raise ValueError(f"'{key}' should be one number, not an array")
    if role == "imu" and (pose or mount.roll or mount.pitch or mount.yaw):
        rotation = (pose or mount.pose).rotation.tolist()
        values = _rotated(rotation, _rotated(rotation, values, _RATES), _ACCELERATIONS)
    elif role == "lane":
        values |= {key: values[key] + mount.y for key in ("left", "right") if key in values}
    elif role == "laser":
        values = laser_mounted(pose or mount.pose, values)
    return typed(role, values)


def units_of(sensor: Sensor, given: dict[str, str]) -> dict[str, str]:
    """Returns the given units, plus those of the keys that mounting adds."""
    role = sensor.role or ""
    if role in OBJECT_ROLES or role in ("laser", "imu"):
        return {**given, **ROLE_UNITS[role], **_RAW_UNITS.get(role, {})}
    return given


def laser_mounted(pose: Pose, values: dict[str, Any]) -> dict[str, Any]:
    """Adds a laser's mount to its scan, and mirrors the angles if it is upside down."""
    # Seen from above, a scanner that hangs upside down turns the other way.
    turn = math.copysign(1.0, pose.rotation[2, 2])
    angles = values.keys() & {"angle_min", "angle_increment"}
    changed = {key: turn * values[key] for key in angles}
    if isinstance(ranges := values.get("ranges"), np.ndarray):
        changed["ranges"] = np.where(ranges == -math.inf, TOO_NEAR_M, ranges)
    return values | changed | mount_keys(pose, "laser")


def mount_keys(pose: Pose, role: str | None) -> dict[str, float]:
    """Returns the keys that tell plugins where a sensor sits."""
    x, y, _ = pose.position.tolist()
    return {"mount_x": x, "mount_y": y, "mount_yaw": pose.facing(role)}


def _rotated(
    rotation: list[list[float]], values: dict[str, Any], keys: tuple[str, ...]
) -> dict[str, Any]:
    """An axis that cannot be worked out from those that are there is left out."""
    rotated = {key: value for key, value in values.items() if key not in keys}
    for key, shares in zip(keys, rotation, strict=True):
        parts = list(zip(keys, shares, strict=True))
        if all(part in values or abs(share) <= _NEGLIGIBLE for part, share in parts):
            rotated[key] = sum(values.get(part, 0.0) * share for part, share in parts)
    return rotated
