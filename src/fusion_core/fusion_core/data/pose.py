"""Rigid transforms between coordinate frames, in three dimensions."""

import math
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]

# An axis with more than this share of the vertical points up or down.
_UPRIGHT = 0.7


class Pose(NamedTuple):
    """The pose of a frame in its parent, where its point p is at `rotation @ p + position`."""

    rotation: Array
    position: Array

    def within(self, outer: "Pose") -> "Pose":
        """Chains two transforms: gives this frame's pose in the parent of `outer`."""
        return Pose(outer.rotation @ self.rotation, outer.rotation @ self.position + outer.position)

    def inverse(self) -> "Pose":
        return Pose(self.rotation.T, -self.rotation.T @ self.position)

    @property
    def is_optical(self) -> bool:
        """Whether its y points down, as in a camera's image, so that it looks along z."""
        return bool(self.rotation[2, 1] < -_UPRIGHT)

    def heading_of(self, axis: int) -> float:
        """Gives the direction of one of its axes (0 for x) in the parent, seen from above."""
        return math.atan2(self.rotation[1, axis], self.rotation[0, axis])

    def facing(self, role: str | None) -> float:
        """Gives the direction in which a sensor of this role looks, seen from above."""
        return self.heading_of(2 if self.is_optical and role in ("camera", "objects") else 0)
