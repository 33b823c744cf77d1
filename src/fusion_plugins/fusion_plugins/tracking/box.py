"""An object's bounding box, seen from above. Positions are x + y * 1j."""

import cmath
import math
from itertools import pairwise
from typing import NamedTuple

# A new size counts by this share.
_NEW_SHARE = 0.3
# Anything longer is a sensor's code for unknown.
_MAX_M = 100.0


class Box(NamedTuple):
    """An object's size and heading. An unknown size is zero, and an unknown heading NaN."""

    length: float
    width: float
    yaw: float

    @classmethod
    def of(cls, length: float, width: float, yaw: float) -> "Box | None":
        """Makes a box from a sensor's values, or returns None if they hold no size."""
        length = length if 0 < length < _MAX_M else 0.0
        width = width if 0 < width < _MAX_M else 0.0
        return cls(length, width, yaw if abs(yaw) < 1e3 else math.nan) if length or width else None

    def axis(self, otherwise: float = 0.0) -> complex:
        """Returns the unit vector along its length; `otherwise` stands in for an unknown yaw."""
        return cmath.rect(1.0, otherwise if math.isnan(self.yaw) else self.yaw)

    def updated(self, new: "Box") -> "Box":
        """Returns the box smoothed with a new measurement."""
        length, width = self.length, self.width
        if abs((new.axis() / self.axis()).imag) > math.sqrt(0.5):
            length, width = width, length
        return Box(_blend(length, new.length), _blend(width, new.width), new.yaw)

    def turned(self, angle: float) -> "Box":
        return Box(self.length, self.width, math.remainder(self.yaw + angle, math.tau))

    def to_face(self, sight: complex) -> complex:
        """Returns the offset from its centre to where a point sensor sees it.

        `sight` is the vector from the sensor to its centre.
        """
        axis = self.axis()
        own = -sight / axis
        along = min(max(own.real, -self.length / 2), self.length / 2)
        across = min(max(own.imag, -self.width / 2), self.width / 2)
        return complex(along, across * abs(own.imag) / (abs(own) or 1.0)) * axis

    def half_across(self, direction: float) -> float:
        """Returns how far it reaches to either side of its centre, across a direction."""
        own = self.axis(direction) * cmath.rect(0.5, -direction)
        return self.length * abs(own.imag) + self.width * abs(own.real)

    def nearest_along(self, direction: float, left: float, half_width: float) -> float:
        """Returns the distance along a strip from its centre to its first part in the strip.

        Its centre lies `left` of the strip's centre line.
        """
        own = self.axis(direction) * cmath.rect(0.5, -direction)
        a, b = self.length * own, self.width * own * 1j
        corners = [each + left * 1j for each in (a + b, a - b, -a - b, -a + b, a + b)]
        inside = [each.real for each in corners if abs(each.imag) <= half_width]
        for one, other in pairwise(corners):
            for edge in (-half_width, half_width):
                if (one.imag - edge) * (other.imag - edge) < 0:
                    share = (edge - one.imag) / (other.imag - one.imag)
                    inside.append(one.real + share * (other.real - one.real))
        return min(inside or [each.real for each in corners])


def _blend(old: float, new: float) -> float:
    return old + (new - old) * _NEW_SHARE if old and new else old or new
