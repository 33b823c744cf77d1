"""A road's centre line, made of straights and arcs."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple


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

    def seen_from(self, viewer: "Place") -> tuple[float, float]:
        """How far ahead, and how far to the left."""
        dx, dy = self.x - viewer.x, self.y - viewer.y
        cos, sin = math.cos(viewer.yaw), math.sin(viewer.yaw)
        return dx * cos + dy * sin, dy * cos - dx * sin


class Piece(NamedTuple):
    length: float
    curvature: float = 0.0


def bend(radius: float, degrees: float) -> Piece:
    """To the left for a positive angle."""
    return Piece(radius * math.radians(abs(degrees)), math.copysign(1 / radius, degrees))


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

    def station_of(self, place: Place, near: float) -> float:
        return near + place.seen_from(self.place(near))[0]

    def _index(self, station: float) -> int:
        return max(bisect_right(self._stations, station) - 1, 0)
