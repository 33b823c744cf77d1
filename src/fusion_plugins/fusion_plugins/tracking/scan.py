"""Takes from a report the objects that are worth tracking, as a matrix with a row for each key."""

import math
from typing import Any

import numpy as np

from fusion_core import DataContainer
from fusion_plugins.tracking.kernels.detections import KEYS

Array = np.ndarray[Any, Any]

MAX_OBJECTS = 1024
_ROWS = {key: row for row, key in enumerate(KEYS)}
# What is this near the path, and more with its distance, may be in the way.
_BESIDE_PATH_M, _BESIDE_PATH_SHARE = 2.5, 0.01
_MOVING_SPEED = 2.0
# A sensor is stuck once it has repeated a scan while its objects should have moved this far.
_STUCK_AFTER_M = 1.5


def matrix_of(report: DataContainer) -> Array | None:
    """Returns None if the report is no scan. What the sensor does not give is NaN."""
    x, y = report.get("x"), report.get("y")
    if not (isinstance(x, np.ndarray) and isinstance(y, np.ndarray)):
        return None
    matrix = np.empty((len(KEYS), len(x)))
    matrix.fill(math.nan)
    for key, values in zip(report.shape.keys, report.values(), strict=True):
        if (row := _ROWS.get(key)) is not None and isinstance(values, np.ndarray):
            if len(values) != len(x):
                return None
            matrix[row] = values
    return matrix


def is_garbled(matrix: Array) -> bool:
    """Whether it has objects, but the place of none. Slots that are NaN throughout are empty."""
    if not matrix.size or math.isfinite(matrix[0, 0] + matrix[1, 0]):
        return False
    is_known = np.isfinite(matrix[:3])
    return bool(is_known.any() and not (is_known[0] & is_known[1]).any())


def most_relevant(matrix: Array, curvature: float, speed: float) -> Array:
    """Cuts a crowded scan down to MAX_OBJECTS.

    First what may be in the way, by how squarely; then the nearest of what moves, and stands.
    """
    x, y, vx = matrix[:3]
    with np.errstate(all="ignore"):
        reach_m = (
            _BESIDE_PATH_M + _BESIDE_PATH_SHARE * x + np.nan_to_num(matrix[_ROWS["length"]]) / 2
        )
        aside = np.minimum(np.abs(y), np.abs(y - curvature * x**2 / 2)) / reach_m
        is_in_way = (x > 0) & (aside <= 1)
        group = np.where(is_in_way, 0, np.where(np.abs(vx + speed) > _MOVING_SPEED, 1, 2))
        order = np.lexsort((np.where(is_in_way, aside, np.hypot(x, y)), group))
    return np.ascontiguousarray(matrix[:, order[:MAX_OBJECTS]])


class StuckCheck:
    """Notices a sensor that repeats one scan with fresh stamps, though its objects move."""

    def __init__(self) -> None:
        self._positions = b""
        self._since_s = self._fastest = 0.0

    def is_stuck(self, matrix: Array, time_s: float) -> bool:
        positions = matrix[:2].tobytes()
        if positions != self._positions or not positions:
            self._positions, self._since_s, self._fastest = positions, time_s, 0.0
            return False
        self._fastest = np.fmax.reduce(np.abs(matrix[2]), initial=self._fastest)
        return bool(self._fastest * (time_s - self._since_s) > _STUCK_AFTER_M)
