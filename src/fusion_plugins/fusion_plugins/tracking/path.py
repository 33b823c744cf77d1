"""Predicts the truck's path from its own motion or from the lane markings."""

import cmath
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from fusion_plugins.motion.ego import Motion

# A driver who is off the lane's middle is back there within this.
_BACK_IN_LANE_S, _BACK_IN_LANE_M = 2.5, 15.0
_USUAL_LANE_M = 3.5
_LANE_WIDTHS_M = (2.2, 5.5)
# Below this distance, a turn says nothing of the curvature.
_MIN_DRIVEN_M = 0.5
# Heading for the next lane at less than this, in rad, is the camera's noise.
_MIN_HEADING = 0.005
_LANE_KEYS = ("left", "right", "heading", "curvature")


class Path(NamedTuple):
    """The predicted path: an arc that starts `offset` to the left of the rear axle."""

    curvature: float = 0.0
    heading: float = 0.0
    offset: float = 0.0
    is_lane: bool = False
    joined_m: float | None = None
    """How far ahead the truck reaches the arc, if it is changing lanes."""

    @classmethod
    def of_motion(cls, motion: Motion) -> "Path":
        """Continues the curvature that the truck has just driven."""
        driven = abs(motion.shift)
        return cls(motion.turn / driven if driven > _MIN_DRIVEN_M and motion.last_speed > 0 else 0)

    @classmethod
    def of_lane(cls, lane: Mapping[str, Any], turn_signal: float) -> "Path | None":
        """Follows the lane's centre, or returns None if the markings make no sense.

        Without their curvature, the path is not `is_lane`.
        """
        left, right, heading, curvature = [lane.get(key, math.nan) for key in _LANE_KEYS]
        middle = (left + right) / 2
        if not math.isfinite(middle):
            middle = left - _USUAL_LANE_M / 2 if math.isfinite(left) else right + _USUAL_LANE_M / 2
        elif not _LANE_WIDTHS_M[0] <= left - right <= _LANE_WIDTHS_M[1]:
            return None
        if not abs(middle) <= _USUAL_LANE_M:
            return None
        has_curvature, joined_m = math.isfinite(curvature), None
        if turn_signal * heading < -_MIN_HEADING and turn_signal * middle < 0:
            middle += math.copysign(_USUAL_LANE_M, turn_signal)
            joined_m = abs(middle / heading)
        return cls(
            curvature if has_curvature else 0.0,
            heading if math.isfinite(heading) else 0.0,
            middle,
            has_curvature,
            joined_m,
        )

    def locate(self, position: complex, speed: float) -> tuple[float, float, float]:
        """Returns a position's distance along the path and left of it, and the heading there."""
        joined_m = self.joined_m or _BACK_IN_LANE_M + _BACK_IN_LANE_S * abs(speed)
        joined, curvature = min(max(position.real, 0.0) / joined_m, 1.0), self.curvature
        own = (position - 1j * self.offset * joined) * cmath.rect(1, -self.heading)
        left = (2 * own.imag - curvature * abs(own) ** 2) / (1 + abs(curvature * own - 1j))
        turn = math.atan2(curvature * own.real, 1 - curvature * own.imag)
        return turn / curvature if curvature else own.real, left, self.heading + turn
