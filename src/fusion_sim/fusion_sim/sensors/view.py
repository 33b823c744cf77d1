"""Works out what a sensor sees of the traffic, which hides itself and what is behind it.

Points are in the sensor's own axes, as ahead + left * 1j, and bearings from where it faces.
"""

import math
from cmath import phase
from collections.abc import Sequence
from typing import NamedTuple

from fusion_sim.world.bodies import Body
from fusion_sim.world.geometry import Outline, Pose

# A body is detected as usual once this share of its width shows, and never below half of that.
_NEEDED_SHARE = 0.5
# Of a long side, it need not be more than of this width.
_NEEDED_OF_M = 2.0

_Interval = tuple[float, float]


class Sighting(NamedTuple):
    """A body within the field of view, and the bearings between which it shows."""

    body: Body
    outline: Outline
    distance: float
    """To its centre."""
    span: _Interval
    visible: list[_Interval]

    @property
    def visible_m(self) -> float:
        return sum(high - low for low, high in self.visible) * self.distance

    @property
    def clearness(self) -> float:
        """From 0 for a body that is as good as hidden, to 1 for one that shows enough."""
        if self.visible == [self.span]:
            return 1.0
        needed = _NEEDED_SHARE * min((self.span[1] - self.span[0]) * self.distance, _NEEDED_OF_M)
        return min(max(2 * self.visible_m / needed - 1, 0.0), 1.0)

    def point(self) -> complex:
        """Returns where a sensor that gives one point for each object places it."""
        point = self.outline.facing_point()
        bearing = _near(phase(point), self.span[0])
        for low, high in self.visible:
            if low <= bearing <= high:
                return point
        return self.point_at(sum(max(self.visible, key=lambda each: each[1] - each[0])) / 2)

    def point_at(self, bearing: float) -> complex:
        return self.outline.range_at(bearing) * complex(math.cos(bearing), math.sin(bearing))


class View:
    """The traffic as it is seen from one pose and height, within a range and a half angle."""

    def __init__(
        self, bodies: Sequence[Body], pose: Pose, height: float, reach_m: float, half_angle: float
    ) -> None:
        self._height = height
        self._in_view: list[Sighting] = []
        position, axis = pose
        for body in bodies:
            centre, own_axis, half_length, half_width = body.outline
            centre = (centre - position) / axis
            distance, size = abs(centre), half_length + half_width
            bearing = phase(centre)
            is_aside = distance > size and abs(bearing) > half_angle + 1.6 * size / distance
            if is_aside or distance - size > reach_m:
                continue
            outline = Outline(centre, own_axis / axis, half_length, half_width)
            own = centre / outline.axis
            if abs(own.real) <= half_length and abs(own.imag) <= half_width:
                continue
            a, b, c, d = outline.corners()
            angles = phase(a / centre), phase(b / centre), phase(c / centre), phase(d / centre)
            span = bearing + min(angles), bearing + max(angles)
            if shown := _within(span, half_angle):
                self._in_view.append(Sighting(body, outline, distance, span, shown))
        if len(self._in_view) > 1:
            self._hide()
        self.sightings = [each for each in self._in_view if each.visible]

    def hides(self, point: complex, height: float) -> bool:
        """Returns whether the traffic stands before a point."""
        for each in self.sightings:
            low, high = each.span
            bearing = _near(phase(point), low)
            if low < bearing < high and self._blocks(each, bearing, abs(point), height):
                return True
        return False

    def _hide(self) -> None:
        nearest_first = sorted(self._in_view, key=lambda each: each.distance)
        for hidden in nearest_first:
            visible, (first, last) = hidden.visible, hidden.span
            for other in nearest_first:
                start = _near(other.span[0], first)
                end = start + other.span[1] - other.span[0]
                low, high = max(start, first), min(end, last)
                if low >= high or other is hidden:
                    continue
                middle = (low + high) / 2
                range_m = hidden.outline.range_at(middle)
                if self._blocks(other, middle, range_m, hidden.body.build.height / 2):
                    parts = [(a, min(b, low)) for a, b in visible]
                    parts += [(max(a, high), b) for a, b in visible]
                    visible[:] = [(a, b) for a, b in parts if a < b]
                    if not visible:
                        break

    def _blocks(self, other: Sighting, bearing: float, range_m: float, height: float) -> bool:
        """Whether a line of sight to that range and height meets the other, below its top."""
        share = other.outline.range_at(bearing) / (range_m or 1e-9)
        return (
            share < 1 and self._height + (height - self._height) * share < other.body.build.height
        )


def _near(angle: float, other: float) -> float:
    """Returns the same angle, within half a turn of the other."""
    return (
        angle if abs(angle - other) <= math.pi else other + math.remainder(angle - other, math.tau)
    )


def _within(span: _Interval, half_angle: float) -> list[_Interval]:
    low, high = span
    if half_angle >= math.pi or -half_angle <= low <= high <= half_angle:
        return [span]
    parts = (
        (max(low, turn - half_angle), min(high, turn + half_angle))
        for turn in (-math.tau, 0.0, math.tau)
    )
    return [(a, b) for a, b in parts if a < b]
