"""A road's centre line, made of straights and arcs."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

# The centre line is the middle of lane 0. Lane 1 lies to its left.
LANE_WIDTH_M = 3.5
LANES = 2
MARKING_WIDTH_M = 0.15
# The barriers' offsets, beyond a hard shoulder on the right.
BARRIERS_M = (-4.5, 6.5)


class Pose(NamedTuple):
    """A position east and north in metres, and a heading from east."""

    x: float
    y: float
    yaw: float

    def along(self, length: float, curvature: float) -> "Pose":
        """Returns the pose after following an arc."""
        half_turn = length * curvature / 2
        chord = length * math.sin(half_turn) / half_turn if half_turn else length
        return Pose(
            self.x + chord * math.cos(self.yaw + half_turn),
            self.y + chord * math.sin(self.yaw + half_turn),
            self.yaw + 2 * half_turn,
        )

    def beside(self, left: float) -> "Pose":
        """Returns the pose shifted sideways, to the left."""
        return Pose(
            self.x - left * math.sin(self.yaw), self.y + left * math.cos(self.yaw), self.yaw
        )

    def seen_from(self, viewer: "Pose") -> tuple[float, float]:
        """Returns how far it lies ahead of another pose, and how far to its left."""
        dx, dy = self.x - viewer.x, self.y - viewer.y
        cos, sin = math.cos(viewer.yaw), math.sin(viewer.yaw)
        return dx * cos + dy * sin, dy * cos - dx * sin


class Segment(NamedTuple):
    """A straight or an arc of the centre line."""

    length: float
    curvature: float = 0.0


class Road:
    """Converts between poses and stations, which are distances along the centre line.

    Past its end, the road goes straight on.
    """

    def __init__(self, start: Pose, segments: Sequence[Segment]) -> None:
        self._segments = [*segments, Segment(math.inf)]
        self._stations = [0.0, *accumulate(segment.length for segment in segments)]
        self._starts = list(
            accumulate(segments, lambda at, segment: at.along(*segment), initial=start)
        )
        self.length = self._stations[-1]

    def pose(self, station: float) -> Pose:
        """Returns the centre line's pose at a station."""
        index = self._index(station)
        curvature = self._segments[index].curvature
        return self._starts[index].along(station - self._stations[index], curvature)

    def curvature(self, station: float) -> float:
        return self._segments[self._index(station)].curvature

    def locate(self, pose: Pose, near: float) -> tuple[float, float]:
        """Returns a pose's station, which must be close to `near`, and its offset to the left."""
        ahead, left = pose.seen_from(self.pose(near))
        return near + ahead / (1 - left * self.curvature(near)), left

    def _index(self, station: float) -> int:
        return max(bisect_right(self._stations, station) - 1, 0)


def lane_at(offset: float) -> int:
    """Returns the number of the lane nearest to an offset from the centre line."""
    return min(max(round(offset / LANE_WIDTH_M), 0), LANES - 1)
