"""Poses and outlines on the ground. A point is east + north * 1j, and a direction a unit vector."""

import cmath
import math
from typing import NamedTuple


class Pose(NamedTuple):
    """A position, and the direction in which it faces."""

    position: complex
    axis: complex

    def along(self, length: float, curvature: float = 0.0) -> "Pose":
        """Returns the pose after following an arc."""
        position, axis = self
        half_turn = length * curvature / 2
        if not half_turn:
            return Pose(position + length * axis, axis)
        turn = cmath.rect(1.0, half_turn)
        return Pose(position + length * turn.imag / half_turn * turn * axis, axis * turn * turn)

    def beside(self, left: float) -> "Pose":
        """Returns the pose shifted sideways, to the left."""
        return Pose(self.position + 1j * left * self.axis, self.axis)

    def sight_of(self, point: complex) -> complex:
        """Returns how far a point lies ahead, plus 1j times how far to the left."""
        return (point - self.position) / self.axis


class Outline(NamedTuple):
    """A rectangle on the ground."""

    centre: complex
    axis: complex
    half_length: float
    half_width: float

    def corners(self) -> tuple[complex, complex, complex, complex]:
        centre, axis, half_length, half_width = self
        ahead, left = half_length * axis, half_width * 1j * axis
        front, rear = centre + ahead, centre - ahead
        return front + left, front - left, rear - left, rear + left

    def separation(self, other: "Outline") -> float:
        """Returns the widest strip between the two, along a side of either. Below 0 they meet."""
        centre, axis, length, width = self
        other_centre, other_axis, other_length, other_width = other
        turn, apart = other_axis / axis, other_centre - centre
        cos, sin, ours, theirs = abs(turn.real), abs(turn.imag), apart / axis, apart / other_axis
        return max(
            abs(ours.real) - length - other_length * cos - other_width * sin,
            abs(ours.imag) - width - other_length * sin - other_width * cos,
            abs(theirs.real) - other_length - length * cos - width * sin,
            abs(theirs.imag) - other_width - length * sin - width * cos,
        )

    def nearest_to(self, point: complex) -> complex:
        """Returns the point on or within it that is nearest to another."""
        centre, axis, half_length, half_width = self
        own = (point - centre) / axis
        along = min(max(own.real, -half_length), half_length)
        return centre + complex(along, min(max(own.imag, -half_width), half_width)) * axis

    def contact(self, other: "Outline") -> complex:
        """Returns where it touches another that has just met it: by the corner that is nearest."""
        pairs = [(self.nearest_to(each), each) for each in other.corners()]
        pairs += [(each, other.nearest_to(each)) for each in self.corners()]
        return min(pairs, key=lambda each: abs(each[0] - each[1]))[0]

    def range_at(self, bearing: float) -> float:
        """Returns how far a ray from the origin goes until it enters, given that it does."""
        centre, axis, half_length, half_width = self
        start, ray = -centre / axis, cmath.rect(1.0, bearing) / axis
        along = (abs(start.real) - half_length) / (abs(ray.real) or 1e-12)
        across = (abs(start.imag) - half_width) / (abs(ray.imag) or 1e-12)
        return max(along, across)

    def facing_point(self) -> complex:
        """Returns the middle of the end that faces the origin or, from beside, the nearest point.

        Between the two it slides along the outline, as a real sensor's point does.
        """
        centre, axis, half_length, half_width = self
        own = -centre / axis
        along = min(max(own.real, -half_length), half_length)
        beside = abs(own.imag) / (abs(own - along) or 1.0)
        return (
            centre + complex(along, math.copysign(half_width, own.imag) * min(beside, 1.0)) * axis
        )
