"""Takes from a report the objects that are worth tracking."""

import math
from collections.abc import Mapping
from itertools import repeat
from typing import Any

from fusion_plugins.tracking.path import Path

KEYS = ("x", "y", "vx", "vy", "kind", "score", "length", "width", "yaw", "z", "height")
MAX_OBJECTS = 256
# What is further off is a sensor's code for nothing.
_MAX_RANGE_M = 2000.0
# What is this near the path, and more with its distance, may be in the way.
_BESIDE_PATH_M, _BESIDE_PATH_SHARE = 2.5, 0.01
_MOVING_SPEED = 2.0
_ABSENT = repeat(math.nan)

# One object's values, in the order of KEYS. What the sensor does not give is NaN.
RawObject = tuple[float, ...]


def objects_in(report: Mapping[str, Any], clearance: float) -> list[RawObject] | None:
    """Returns the objects that have a position and are not overhead; None if it is no scan."""
    try:
        columns = [_ABSENT if (each := report.get(key)) is None else each.tolist() for key in KEYS]
    except AttributeError:
        return None
    if _ABSENT in columns[:2] or len({len(each) for each in columns if each is not _ABSENT}) > 1:  # type: ignore[arg-type]
        return None
    return [
        each
        for each in zip(*columns, strict=False)
        if math.hypot(each[0], each[1]) < _MAX_RANGE_M
        and not (each[10] >= 0 and math.inf > each[9] - each[10] / 2 > clearance)
    ]


def most_relevant(objects: list[RawObject], paths: list[Path], speed: float) -> list[RawObject]:
    """Cuts a crowded scan down to MAX_OBJECTS.

    First what may be in the way, by how squarely; then the nearest of what moves, and stands.
    """

    def rank(each: RawObject) -> tuple[int, float]:
        position = complex(each[0], each[1])
        reach_m = _BESIDE_PATH_M + _BESIDE_PATH_SHARE * each[0]
        reach_m += each[6] / 2 if each[6] > 0 else 0.0
        aside = min(abs(path.locate(position, speed)[1]) for path in paths)
        if each[0] > 0 and aside <= reach_m:
            return 0, aside / reach_m
        return (1 if abs(each[2] + speed) > _MOVING_SPEED else 2), abs(position)

    return sorted(objects, key=rank)[:MAX_OBJECTS]
