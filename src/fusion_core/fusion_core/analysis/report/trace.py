"""Downsamples a curve or a path of any length to a bounded number of points."""

from operator import itemgetter
from typing import Any

import numpy as np

# Finer than any screen shows.
_MAX_POINTS = 8000


class Trace:
    """Keeps evenly spread points of a series, and drops every second one whenever it is full."""

    def __init__(self) -> None:
        self._points: list[tuple[float, ...]] = []
        self._stride = 1
        self._count = 0
        self.last: tuple[float, ...] = ()

    def add(self, *point: float) -> None:
        if self._count % self._stride == 0:
            self._points.append(point)
            if len(self._points) > _MAX_POINTS:
                self._points = self._points[::2]
                self._stride *= 2
        self._count += 1
        self.last = point

    def columns(self) -> np.ndarray[Any, Any]:
        """Gives an array for each coordinate, with the points sorted by the first coordinate."""
        points = self._points if self._points[-1] is self.last else [*self._points, self.last]
        return np.array(sorted(points, key=itemgetter(0))).T
