"""A line on the ground that is made of straights and arcs: a road's, or a road user's own path."""

import cmath
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from fusion_sim.world.geometry import Pose

# The centre line is the middle of lane 0. Lane 1 lies to its left.
LANE_WIDTH_M = 3.5
MARKING_WIDTH_M = 0.15
# From the middle of the outer lanes to the barriers. On the right there is a hard shoulder.
RIGHT_BARRIER_M, LEFT_BARRIER_M = 4.5, 3.0
# Near the centre of a bend, all stations are equally near.
_MIN_STRETCH = 0.2
_SEARCH_STEP_M = 5.0


class Segment(NamedTuple):
    """A straight or an arc of the centre line."""

    length: float
    curvature: float = 0.0


class Road:
    """Converts between points and stations, which are distances along the centre line.

    Past its end it goes straight on, and before its start as it begins.
    """

    def __init__(self, starts: Sequence[Pose], segments: Sequence[Segment], first: float) -> None:
        self._starts = list(starts)
        self._curvatures = [*(each.curvature for each in segments), 0.0]
        self._stations = list(accumulate((each.length for each in segments), initial=first))

    @classmethod
    def of(cls, start: Pose, segments: Sequence[Segment]) -> "Road":
        starts = accumulate(segments, lambda at, segment: at.along(*segment), initial=start)
        return cls(list(starts), segments, 0.0)

    @classmethod
    def through(cls, poses: Sequence[Pose], first: float = 0.0) -> "Road":
        """Joins poses that lie close together. `first` is the station of the first."""
        segments = []
        for one, other in pairwise(poses):
            length = abs(other.position - one.position)
            segments.append(Segment(length, cmath.phase(other.axis / one.axis) / length))
        return cls(poses, segments, first)

    def pose(self, station: float) -> Pose:
        """Returns the centre line's pose at a station."""
        index = (bisect_right(self._stations, station) or 1) - 1
        return self._starts[index].along(station - self._stations[index], self._curvatures[index])

    def curvature(self, station: float) -> float:
        return self._curvatures[(bisect_right(self._stations, station) or 1) - 1]

    def stretch(self, station: float, offset: float) -> float:
        """Returns how long a metre of the centre line is, at an offset to its left."""
        return max(1 - offset * self.curvature(station), _MIN_STRETCH)

    def bends(self, start: float, end: float) -> Iterator[tuple[float, float]]:
        """Yields the distance from `start` to each arc before `end`, and its curvature."""
        first = (bisect_right(self._stations, start) or 1) - 1
        for index in range(first, max(bisect_right(self._stations, end), first + 1)):
            if curvature := self._curvatures[index]:
                yield max(self._stations[index] - start, 0.0), curvature

    def locate(self, point: complex, near: float) -> tuple[float, float]:
        """Returns a point's station, which must be close to `near`, and its offset to the left."""
        sight = self.pose(near).sight_of(point)
        return near + sight.real / self.stretch(near, sight.imag), sight.imag

    def search(self, point: complex, around: float, reach_m: float) -> tuple[float, float]:
        """As `locate`, for a point that may lie anywhere within `reach_m` of a station."""
        count = math.ceil(reach_m / _SEARCH_STEP_M)
        stations = (around + number * _SEARCH_STEP_M for number in range(-count, count + 1))
        near = min(stations, key=lambda each: abs(self.pose(each).position - point))
        return self.locate(point, self.locate(point, near)[0])
