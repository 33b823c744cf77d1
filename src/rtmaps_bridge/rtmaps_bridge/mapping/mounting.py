"""From a sensor's own axes to the truck's."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from fusion_core import DataContainer
from fusion_core.data.roles import ROLE_UNITS
from fusion_core.profile.model import Sensor
from rtmaps_bridge.mapping.scaling import typed

OBJECT_ROLES = ("radar", "camera", "objects")

_RATES = ("roll_rate", "pitch_rate", "yaw_rate")
_ACCELERATIONS = ("accel_x", "accel_y", "accel_z")
# Keys that a profile may map, and that become the role's own.
_RAW_UNITS = {
    "imu": dict.fromkeys(_RATES, "rad/s") | dict.fromkeys(_ACCELERATIONS, "m/s^2"),
    **{role: {"range": "m", "bearing": "rad", "range_rate": "m/s"} for role in OBJECT_ROLES},
}
# An axis that gives less than this share of a result may be missing: it is within 6° of square.
_NEGLIGIBLE = 0.1


def wanted_unit(sensor: Sensor, key: str) -> str | None:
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
    """`values` are in SI and the sensor's own axes. Raises ValueError."""
    role, mount = sensor.role, sensor.mount
    for key, value in values.items():
        is_scalar = (
            role not in OBJECT_ROLES and key != "ranges" and wanted_unit(sensor, key) is not None
        )
        if is_scalar and isinstance(value, np.ndarray | list):
            raise ValueError(f"'{key}' should be one number, not an array")
    if role in OBJECT_ROLES:
        values = _objects(sensor, values)
    elif role == "imu" and (mount.roll or mount.pitch or mount.yaw):
        values = _turned(sensor, _turned(sensor, values, _RATES), _ACCELERATIONS)
    elif role == "lane":
        values |= {key: values[key] + mount.y for key in ("left", "right") if key in values}
    elif role == "laser":
        values = laser_mounted(sensor, values)
    if role in OBJECT_ROLES or role in ("laser", "imu"):
        units = {**units, **ROLE_UNITS[role], **_RAW_UNITS.get(role, {})}
    return DataContainer(sensor.name, stamp_ns, typed(role, values), units)


def laser_mounted(sensor: Sensor, values: dict[str, Any]) -> dict[str, Any]:
    mount = sensor.mount
    # Seen from above, a scanner that hangs upside down turns the other way.
    turn = math.copysign(1.0, mount.rotation[2, 2])
    angles = {key: turn * values[key] for key in ("angle_min", "angle_increment") if key in values}
    yaw = math.atan2(mount.rotation[1, 0], mount.rotation[0, 0])
    return values | angles | {"mount_x": mount.x, "mount_y": mount.y, "mount_yaw": yaw}


def _turned(sensor: Sensor, values: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    """An axis that cannot be worked out from those that are there is left out."""
    turned = {key: value for key, value in values.items() if key not in keys}
    for key, shares in zip(keys, sensor.mount.rotation.tolist(), strict=True):
        parts = list(zip(keys, shares, strict=True))
        if all(part in values or abs(share) <= _NEGLIGIBLE for part, share in parts):
            turned[key] = sum(values.get(part, 0.0) * share for part, share in parts)
    return turned


def _objects(sensor: Sensor, given: dict[str, Any]) -> dict[str, Any]:
    listed = {key for key in given if wanted_unit(sensor, key) is not None}
    values = given | {key: np.atleast_1d(np.asarray(given[key], dtype=float)) for key in listed}
    if len({len(values[key]) for key in listed}) > 1:
        raise ValueError(f"the arrays {', '.join(sorted(listed))} differ in length")
    if "range" in values and "bearing" in values:
        distance, bearing = values.pop("range"), values.pop("bearing")
        values |= {"x": distance * np.cos(bearing), "y": distance * np.sin(bearing)}
    if "x" not in values or "y" not in values:
        raise ValueError("objects need x and y, or range and bearing")
    if "range_rate" in values and "vx" not in values:
        # Only the part along the line of sight is known.
        bearing, rate = np.arctan2(values["y"], values["x"]), values.pop("range_rate")
        values |= {"vx": rate * np.cos(bearing), "vy": rate * np.sin(bearing)}
    mount = sensor.mount
    if mount.roll or mount.pitch or mount.yaw:
        for along, across in (("x", "y"), ("vx", "vy"), ("ax", "ay")):
            if along in values:
                own = [values[along], values.get(across, np.zeros(len(values[along])))]
                values[along], values[across] = mount.rotation[:2, :2] @ own
        values.pop("ay", None)
    values |= {"x": values["x"] + mount.x, "y": values["y"] + mount.y}
    placed = np.isfinite(values["x"]) & np.isfinite(values["y"])
    return {k: v[placed] if wanted_unit(sensor, k) is not None else v for k, v in values.items()}
