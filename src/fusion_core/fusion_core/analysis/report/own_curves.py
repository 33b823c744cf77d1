"""Gathers the numbers in users' own results, for the report's charts, in bounded memory."""

import math
from operator import itemgetter
from typing import Any

import numpy as np

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_KEYS
from fusion_core.plugin.drawing import is_drawing

# The second keeps one result with many keys from crowding out the others.
MAX_CURVES, _MAX_OF_ONE_RESULT = 12, 6
# A chart is about 900 pixels wide.
_MAX_POINTS = 2400


class Envelope:
    """Thins out a curve, and keeps the lowest and highest point of each part: no peak is lost."""

    def __init__(self, unit: str, is_stepped: bool) -> None:
        self.unit = unit
        self.is_stepped = is_stepped
        """Whether a value holds until the next, as a bool's does."""
        self._points: list[tuple[float, float]] = []
        self._part: list[tuple[float, float]] = []
        self._part_size = 2

    def add(self, time_s: float, value: float) -> None:
        self._part.append((time_s, value))
        if len(self._part) == self._part_size:
            self._points += _extremes(self._part)
            self._part = []
            if len(self._points) == _MAX_POINTS:
                fours = (self._points[n : n + 4] for n in range(0, _MAX_POINTS, 4))
                self._points = [point for four in fours for point in _extremes(four)]
                self._part_size *= 2

    def columns(self) -> np.ndarray[Any, Any]:
        """Gives the seconds and the values, in the order of time."""
        rest = [*_extremes(self._part), self._part[-1]] if self._part else []
        return np.array(sorted([*self._points, *rest], key=itemgetter(0))).T


class OwnCurves:
    """Keeps a curve for each of the first numeric keys that it meets."""

    def __init__(self) -> None:
        self.curves: dict[tuple[str, str], Envelope] = {}
        """By result and key."""
        self.left_out: set[tuple[str, str]] = set()

    def add(self, result: DataContainer) -> None:
        sensor, time_s = result.sensor, result.stamp_ns / SECOND_NS
        if is_drawing(sensor):
            return
        for key, value in zip(result, result.values(), strict=True):
            is_number = isinstance(value, float | int) and math.isfinite(value)
            if is_number and (curve := self.curves.get((sensor, key)) or self._new(result, key)):
                curve.add(time_s, value)

    def _new(self, result: DataContainer, key: str) -> Envelope | None:
        name = result.sensor, key
        if name in self.left_out or len(self.left_out) >= MAX_KEYS:
            return None
        siblings = sum(sensor == result.sensor for sensor, _ in self.curves)
        if len(self.curves) >= MAX_CURVES or siblings >= _MAX_OF_ONE_RESULT:
            self.left_out.add(name)
            return None
        unit, value = result.units.get(key, ""), result[key]
        curve = self.curves[name] = Envelope(unit, isinstance(value, int) and not unit)
        return curve


def _extremes(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Where all are equal, these are the first and the last."""
    return sorted([min(points, key=itemgetter(1)), max(reversed(points), key=itemgetter(1))])
