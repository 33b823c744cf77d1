"""Describes a report's keys, units and value types, once for all reports that have the same."""

from enum import IntEnum

from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.limits import MAX_KEYS, MAX_NAME_LENGTH

# What a stored report costs in CPython besides its names, text and arrays; measured roughly.
_BYTES_PER_REPORT = 400
_BYTES_PER_KEY = 40

# Room for a few thousand ordinary shapes.
SHAPE_CACHE_BYTES = 4 * 2**20


class ValueType(IntEnum):
    """The five types that a report's value can have, numbered as in fusion_msgs/KeyValue."""

    FLOAT = 0
    INT = 1
    BOOL = 2
    TEXT = 3
    ARRAY = 4


def check_text(text: str, what: str) -> int:
    """Refuses text that a ROS message cannot carry, and gives its size in bytes."""
    if "\0" in text:
        raise ValueError(f"{what} holds a NUL character, which ends a ROS string")
    return len(text.encode())


def check_name(name: object, what: str) -> int:
    """Refuses a name that is no text, is empty or is too long, and gives its size in bytes."""
    if not isinstance(name, str):
        raise TypeError(f"{what} must be text, not {name!r}")
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ValueError(f"{what} must have 1 to {MAX_NAME_LENGTH} characters, not {len(name)}")
    return check_text(name, what)


class Shape:
    """The sensor, keys, units and value types that many reports share.

    Making one checks the names, so that no report has to. `shape_of` reuses an equal one.
    """

    __slots__ = ("has_arrays", "index", "keys", "nbytes", "sensor", "types", "units")

    def __init__(
        self,
        sensor: str,
        keys: tuple[str, ...],
        units: tuple[str, ...],
        types: tuple[ValueType, ...],
    ) -> None:
        if len(keys) > MAX_KEYS:
            raise ValueError(f"a report may have {MAX_KEYS} keys, not {len(keys)}; use arrays")
        self.nbytes = _BYTES_PER_REPORT + check_name(sensor, "a sensor's name")
        for key, unit in zip(keys, units, strict=True):
            self.nbytes += _BYTES_PER_KEY + check_name(key, "a key")
            if unit != "":
                self.nbytes += check_name(unit, f"the unit of '{key}'")
        self.sensor = sensor
        self.keys = keys
        self.units = units
        self.types = types
        self.has_arrays = ValueType.ARRAY in types
        self.index = {key: position for position, key in enumerate(keys)}


_shapes: BoundedCache[tuple[object, ...], Shape] = BoundedCache(SHAPE_CACHE_BYTES)


def shape_of(
    sensor: str, keys: tuple[str, ...], units: tuple[str, ...], types: tuple[ValueType, ...]
) -> Shape:
    """Gives the shape with these fields, from a cache if it has been made before."""
    signature = (sensor, keys, units, types)
    shape = _shapes.get(signature)
    if shape is None:
        shape = Shape(sensor, keys, units, types)
        _shapes.keep(signature, shape, shape.nbytes)
    return shape
