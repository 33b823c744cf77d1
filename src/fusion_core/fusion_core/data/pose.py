"""Places one frame in another, in three dimensions."""

import math
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]

# An axis with more than this share of the vertical points up or down.
_UPRIGHT = 0.7


class Pose(NamedTuple):
    """A point p of the frame is at `rotation @ p + position` in the other."""

    rotation: Array
    position: Array

    def within(self, outer: "Pose") -> "Pose":
        return Pose(outer.rotation @ self.rotation, outer.rotation @ self.position + outer.position)

    def inverse(self) -> "Pose":
        return Pose(self.rotation.T, -self.rotation.T @ self.position)

    @property
    def is_optical(self) -> bool:
        """Whether its y points down, as in a camera's image, so that it looks along z."""
        return bool(self.rotation[2, 1] < -_UPRIGHT)

    def heading_of(self, axis: int) -> float:
        return math.atan2(self.rotation[1, axis], self.rotation[0, axis])

    def facing(self, role: str | None) -> float:
        """The direction in which a sensor of this role looks, seen from above."""
        return self.heading_of(2 if self.is_optical and role in ("camera", "objects") else 0)
