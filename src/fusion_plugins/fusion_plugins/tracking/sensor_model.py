"""Models a sensor's measurement noise and field of view."""

import cmath
import math
from collections.abc import Mapping
from typing import NamedTuple

from fusion_plugins.tracking.track_filter import Detection, covariance

# The variance of a velocity that was not measured: any speed at which road users meet.
UNMEASURED = 1e4
_MAX_SPEED = 150.0


class Noise(NamedTuple):
    """A sensor's errors as one sigma, along and across the line of sight, growing with range."""

    along_m: float
    along_share: float
    across_m: float
    across_rad: float
    speed: float
    speed_share: float
    kind_weight: float


NOISE_BY_ROLE = {
    # It times an echo and hears its Doppler shift, but the reflection wanders over the object.
    "radar": Noise(0.3, 0.002, 0.3, math.radians(0.5), 0.2, 0.0, 1.0),
    # It sees a bearing to the pixel, and guesses the range from the object's size.
    "camera": Noise(0.3, 0.05, 0.1, math.radians(0.1), 0.5, 0.03, 5.0),
    # Boxes fitted to a lidar's points, or another tracker's output.
    "objects": Noise(0.25, 0.002, 0.2, math.radians(0.1), 0.5, 0.0, 3.0),
}
# An object this near the edge of a field of view may well be missed.
_EDGE_SHARE = 0.9
_NARROW_VIEW = math.radians(30)
_ALL_ROUND = math.radians(355)


class SensorModel:
    """Turns one sensor's objects into detections, and knows where it can see.

    `mount` is x + y * 1j. `view` is the range and the whole opening, if they are known.

    `noise` may replace the role's figures for `range`, `bearing`, `range_rate`, `x`, `y` and `vx`.
    """

    def __init__(
        self,
        role: str,
        mount: complex = 0j,
        yaw: float = 0.0,
        view: tuple[float, float] | None = None,
        noise: Mapping[str, float] | None = None,
    ) -> None:
        self.mount = mount
        self.view = view
        self.role = role
        self._facing = cmath.rect(1.0, yaw)
        given, own = noise or {}, NOISE_BY_ROLE[role]
        if along := given.get("range", given.get("x")):
            own = own._replace(along_m=along, along_share=0.0)
        if "bearing" in given or "y" in given:
            own = own._replace(across_m=given.get("y", 0.1), across_rad=given.get("bearing", 0.0))
        if speed := given.get("range_rate", given.get("vx")):
            own = own._replace(speed=speed, speed_share=0.0)
        self.noise = own
        self._max_range_m = self._max_bearing = 0.0
        self.looks_ahead = self.faces(mount + 1)

    def sees(self, position: complex) -> bool:
        """Returns whether a position is well within the field of view.

        If the profile gives none, that is as far and as wide as the sensor has reported anything.
        """
        reach_m, opening = self.view or (self._max_range_m, 2 * self._max_bearing)
        distance, bearing = cmath.polar((position - self.mount) / self._facing)
        is_ahead = abs(bearing) <= opening / 2 * _EDGE_SHARE or opening > _ALL_ROUND
        return is_ahead and distance <= reach_m * _EDGE_SHARE

    def faces(self, position: complex) -> bool:
        """Returns whether a position is within the opening angle, at any range."""
        opening = self.view[1] if self.view else _NARROW_VIEW
        return abs(cmath.phase((position - self.mount) / self._facing)) <= opening / 2 * _EDGE_SHARE

    def detection(self, position: complex, vx: float, vy: float, yaw_rate: float) -> Detection:
        """Adds covariances to a measurement. A NaN or absurd velocity counts as not measured."""
        along_m, along_share, across_m, across_rad, speed, speed_share, _ = self.noise
        sight = position - self.mount
        distance = abs(sight)
        direction = sight / distance if distance else 1
        if not self.view:
            self._max_range_m = max(self._max_range_m, distance)
            self._max_bearing = max(self._max_bearing, abs(cmath.phase(sight / self._facing)))
            # It may see far more widely than is assumed, or along another axis than x.
            if abs(cmath.phase(sight)) < _NARROW_VIEW / 2:
                self.looks_ahead = True
        along = along_m**2 + (along_share * distance) ** 2
        position_covariance = covariance(
            along, across_m**2 + (across_rad * distance) ** 2, direction
        )
        if not abs(vx) < _MAX_SPEED:
            return Detection(position, position_covariance, 0j, None)
        known = speed**2 + (speed_share * distance) ** 2
        if not abs(vy) < _MAX_SPEED:
            vy, velocity_covariance = 0.0, covariance(known, UNMEASURED)
        else:
            velocity_covariance = covariance(
                known, UNMEASURED if self.role == "radar" else known, direction
            )
        # Seen from base_link: in a bend, the sensor itself moves sideways.
        return Detection(
            position,
            position_covariance,
            complex(vx, vy) + 1j * yaw_rate * self.mount,
            velocity_covariance,
        )
