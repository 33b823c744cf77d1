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


class Place(NamedTuple):
    """East and north in metres, and a heading from east."""

    x: float
    y: float
    yaw: float

    def along(self, length: float, curvature: float) -> "Place":
        half_turn = length * curvature / 2
        chord = length * math.sin(half_turn) / half_turn if half_turn else length
        return Place(
            self.x + chord * math.cos(self.yaw + half_turn),
            self.y + chord * math.sin(self.yaw + half_turn),
            self.yaw + 2 * half_turn,
        )

    def beside(self, left: float) -> "Place":
        return Place(
            self.x - left * math.sin(self.yaw), self.y + left * math.cos(self.yaw), self.yaw
        )

    def seen_from(self, viewer: "Place") -> tuple[float, float]:
        """How far ahead, and how far to the left."""
        dx, dy = self.x - viewer.x, self.y - viewer.y
        cos, sin = math.cos(viewer.yaw), math.sin(viewer.yaw)
        return dx * cos + dy * sin, dy * cos - dx * sin


class Piece(NamedTuple):
    length: float
    curvature: float = 0.0


class Road:
    """A station is a distance along the centre line. Past its end, the road goes straight on."""

    def __init__(self, start: Place, pieces: Sequence[Piece]) -> None:
        self._pieces = [*pieces, Piece(math.inf)]
        self._stations = [0.0, *accumulate(piece.length for piece in pieces)]
        self._starts = list(accumulate(pieces, lambda at, piece: at.along(*piece), initial=start))
        self.length = self._stations[-1]

    def place(self, station: float) -> Place:
        index = self._index(station)
        curvature = self._pieces[index].curvature
        return self._starts[index].along(station - self._stations[index], curvature)

    def curvature(self, station: float) -> float:
        return self._pieces[self._index(station)].curvature

    def locate(self, place: Place, near: float) -> tuple[float, float]:
        """Its station, which must be close to `near`, and its offset to the left."""
        ahead, left = place.seen_from(self.place(near))
        return near + ahead / (1 - left * self.curvature(near)), left

    def _index(self, station: float) -> int:
        return max(bisect_right(self._stations, station) - 1, 0)


def lane_at(offset: float) -> int:
    return min(max(round(offset / LANE_WIDTH_M), 0), LANES - 1)
