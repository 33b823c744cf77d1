"""Brings a list of objects from its own frame into base_link."""

import math
from typing import Any

import numpy as np

from fusion_core import UserError
from fusion_core.adapters import ROLE_UNITS, Pose

Array = np.ndarray[Any, Any]

# Keys that a source may give, and that become the role's own.
RAW_UNITS = {"range": "m", "bearing": "rad", "elevation": "rad", "range_rate": "m/s", "vz": "m/s"}
_ARRAYS = {key for key in ROLE_UNITS["objects"] if not key.startswith("mount_")} | RAW_UNITS.keys()
_VECTORS = (("vx", "vy", "vz"), ("ground_vx", "ground_vy", "ground_vz"), ("ax", "ay", "az"))
_ONLY_FOR_ROTATING = ("vz", "ground_vz", "az")


def objects_in_base_link(
    pose: Pose, given: dict[str, Any], ready: dict[str, Array] | None = None
) -> dict[str, Any]:
    """Transforms objects into base_link, and leaves out those without a position.

    The arrays in `ready` are in base_link already. Raises ValueError.
    """
    listed = given.keys() & _ARRAYS
    values = given | {key: np.atleast_1d(np.asarray(given[key], dtype=float)) for key in listed}
    if len({len(values[key]) for key in listed}) > 1:
        raise ValueError(f"the arrays {', '.join(sorted(listed))} differ in length")
    with np.errstate(invalid="ignore"):
        _from_polar(values)
        _transform(pose, values)
    values |= ready or {}
    has_position = np.isfinite(values["x"] + values["y"])
    if has_position.all():
        return values
    return {key: value[has_position] if key in _ARRAYS else value for key, value in values.items()}


def _from_polar(values: dict[str, Any]) -> None:
    if "range" in values and "bearing" in values:
        distance, bearing = values.pop("range"), values.pop("bearing")
        if "elevation" in values:
            elevation = values.pop("elevation")
            values["z"], distance = distance * np.sin(elevation), distance * np.cos(elevation)
        values |= {"x": distance * np.cos(bearing), "y": distance * np.sin(bearing)}
    if "x" not in values or "y" not in values:
        raise ValueError("objects need x and y, or range and bearing")
    if "range_rate" in values and "vx" not in values:
        # Only the part along the line of sight is known.
        x, y, rate = values["x"], values["y"], values.pop("range_rate")
        bearing = np.arctan2(y, x)
        if "z" in values:
            elevation = np.arctan2(np.nan_to_num(values["z"]), np.hypot(x, y))
            values["vz"], rate = rate * np.sin(elevation), rate * np.cos(elevation)
        values |= {"vx": rate * np.cos(bearing), "vy": rate * np.sin(bearing)}


def _transform(pose: Pose, values: dict[str, Any]) -> None:
    rotation, (x, y, z) = pose.rotation, pose.position.tolist()
    own_z = values.get("z")
    if rotation[0, 0] != 1.0 or rotation[1, 1] != 1.0:
        if own_z is None and pose.is_optical and abs(rotation[0, 0]) < abs(rotation[0, 2]):
            raise UserError("Objects in an optical frame need the key z, which is their distance.")
        for keys in (("x", "y", "z"), *_VECTORS):
            if keys[0] in values:
                values |= zip(keys, _rotated(rotation, values, keys), strict=True)
        if "yaw" in values:
            along = rotation[:2, :2] @ [np.cos(values["yaw"]), np.sin(values["yaw"])]
            values["yaw"] = np.arctan2(along[1], along[0])
        values.pop("ay", None)
    values |= {"x": values["x"] + x, "y": values["y"] + y}
    # A sensor that sees in a plane gives zero. Its pitch must not lift a car over the truck.
    if own_z is not None and (is_measured := np.abs(own_z) > 0).any():
        values["z"] = np.where(is_measured, values["z"] + z, math.nan)
    else:
        values.pop("z", None)
    for key in _ONLY_FOR_ROTATING:
        values.pop(key, None)


def _rotated(rotation: Array, values: dict[str, Any], keys: tuple[str, str, str]) -> Array:
    zeros = np.zeros(len(values["x"]))
    third = values.get(keys[2], zeros)
    # An unknown height takes nothing from the position of an object in a level frame.
    third = np.nan_to_num(third) if abs(rotation[2, 2]) > math.sqrt(0.5) else third
    rotated: Array = rotation @ [values[keys[0]], values.get(keys[1], zeros), third]
    return rotated
