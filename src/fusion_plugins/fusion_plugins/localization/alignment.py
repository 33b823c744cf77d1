"""Finds the heading by aligning the odometry's path with a run of GNSS fixes."""

import cmath
import math
from collections import deque
from typing import NamedTuple

from fusion_plugins.localization.geodesy import GeoPosition

# Within this much driving, the path's own drift is small against a fix's error.
_MAX_EXTENT_M = 100.0
_MAX_POINTS = 100
# The path may be off by this share of its length: speed scale, bias and a varying delay.
_PATH_ERROR = 0.08
_AGREEING_SIGMAS = 3.0


class Fit(NamedTuple):
    """The rotation that aligns the path with the fixes, and how well it is supported."""

    turn: float
    """From the path's frame to east and north."""
    sigma: float
    since_s: float
    size: int


class _Point(NamedTuple):
    """A fix, and where the odometry had the antenna at that time."""

    stamp_s: float
    on_path: complex
    position: GeoPosition


class Alignment:
    """Fits a rotation between the recent fixes and the path that was driven."""

    def __init__(self) -> None:
        self._points: deque[_Point] = deque()

    def clear(self) -> None:
        self._points.clear()

    def add(self, stamp_s: float, on_path: complex, position: GeoPosition, error_m: float) -> Fit:
        """Adds a fix that may be `error_m` off, and fits the newest that agree with the path."""
        points = self._points
        points.append(_Point(stamp_s, on_path, position))
        if len(points) > _MAX_POINTS:
            self._points = points = deque(list(points)[::2])
        while True:
            own = [each.on_path - on_path for each in points]
            seen = [position.offset_to(each.position) for each in points]
            own_middle, seen_middle = sum(own) / len(own), sum(seen) / len(seen)
            pairs = [(a - own_middle, b - seen_middle) for a, b in zip(own, seen, strict=True)]
            turn = cmath.phase(sum(b * a.conjugate() for a, b in pairs))
            worst = max(abs(b - a * cmath.rect(1.0, turn)) for a, b in pairs)
            extent = max(map(abs, own))
            is_near = extent <= _MAX_EXTENT_M or len(points) <= 3
            if is_near and worst <= _AGREEING_SIGMAS * error_m + _PATH_ERROR * extent:
                sigma = math.sqrt(2) * error_m / extent if extent else math.inf
                return Fit(turn, sigma, points[0].stamp_s, len(points))
            points.popleft()
