"""What a sensor is good at, and what it can see."""

import cmath
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]

# The variance of a velocity that was not measured: any speed at which road users meet.
UNMEASURED = 1e4
_FASTEST = 150.0


class Noise(NamedTuple):
    """One sigma. Along and across the line of sight, each grows with the range."""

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


class Scan(NamedTuple):
    """A row of `states` is x, y, vx, vy."""

    states: Array
    covariances: Array
    determinants: Array
    """Of the positions' covariances."""
    has_velocity: bool


class SensorModel:
    """`mount` is x + y * 1j. `view` is the range and the whole opening, if they are known.

    `noise` may replace the role's figures for `range`, `bearing`, `x`, `y`, `vx` and `vy`.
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
        self._yaw, self._facing = yaw, cmath.rect(1.0, yaw)
        given, own = noise or {}, NOISE_BY_ROLE[role]
        if along := given.get("range", given.get("x")):
            own = own._replace(along_m=along, along_share=0.0)
        if "bearing" in given or "y" in given:
            own = own._replace(across_m=given.get("y", 0.1), across_rad=given.get("bearing", 0.0))
        if speed := given.get("range_rate", given.get("vx")):
            own = own._replace(speed=speed, speed_share=0.0)
        self.noise = own
        self._farthest_m = self._widest = 0.0
        self.looks_ahead = self.faces(mount + 1)

    def sees(self, place: complex) -> bool:
        """Whether an object there is well within the field of view.

        If the profile gives none, that is as far and as wide as the sensor has reported anything.
        """
        reach_m, opening = self.view or (self._farthest_m, 2 * self._widest)
        distance, bearing = cmath.polar((place - self.mount) / self._facing)
        is_ahead = abs(bearing) <= opening / 2 * _EDGE_SHARE or opening > _ALL_ROUND
        return is_ahead and distance <= reach_m * _EDGE_SHARE

    def faces(self, place: complex) -> bool:
        """Whether it looks that way, however far it sees."""
        opening = self.view[1] if self.view else _NARROW_VIEW
        return abs(cmath.phase((place - self.mount) / self._facing)) <= opening / 2 * _EDGE_SHARE

    def scan(self, x: Array, y: Array, vx: Array | None, vy: Array | None, yaw_rate: float) -> Scan:
        """A velocity that is NaN or absurd counts as not measured."""
        unknown = [math.nan] * len(x)
        columns = (unknown if each is None else each.tolist() for each in (x, y, vx, vy))
        # Seen from base_link: in a bend, the sensor itself moves sideways.
        swing = 1j * yaw_rate * self.mount
        # Few objects make a scan, and for few, plain numbers are quicker than arrays.
        rows = [self._row(swing, *each) for each in zip(*columns, strict=True)]
        table = np.array(rows).reshape(-1, 21)
        return Scan(table[:, :4], table[:, 4:20].reshape(-1, 4, 4), table[:, 20], vx is not None)

    def _row(self, swing: complex, x: float, y: float, vx: float, vy: float) -> tuple[float, ...]:
        """The state, its covariance row by row, and the position's determinant."""
        noise = self.noise
        distance, bearing = cmath.polar(complex(x, y) - self.mount)
        if not self.view:
            self._farthest_m = max(self._farthest_m, distance)
            self._widest = max(self._widest, abs(math.remainder(bearing - self._yaw, math.tau)))
        along = noise.along_m**2 + (noise.along_share * distance) ** 2
        across = noise.across_m**2 + (noise.across_rad * distance) ** 2
        xx, xy, yy = _covariance(bearing, along, across)
        known = noise.speed**2 + (noise.speed_share * distance) ** 2
        if not abs(vx) < _FASTEST:
            vx, vy, (uu, uv, vv) = 0.0, 0.0, (UNMEASURED, 0.0, UNMEASURED)
        elif not abs(vy) < _FASTEST:
            vy, (uu, uv, vv) = 0.0, (known, 0.0, UNMEASURED)
        else:
            uu, uv, vv = _covariance(bearing, known, UNMEASURED if self.role == "radar" else known)
        return (
            x, y, vx + swing.real, vy + swing.imag,
            xx, xy, 0.0, 0.0,
            xy, yy, 0.0, 0.0,
            0.0, 0.0, uu, uv,
            0.0, 0.0, uv, vv,
            along * across,
        )  # fmt: skip


def _covariance(direction: float, along: float, across: float) -> tuple[float, float, float]:
    """xx, xy and yy, from the variances along a direction and across it."""
    mean, half = (along + across) / 2, cmath.rect((along - across) / 2, 2 * direction)
    return mean + half.real, half.imag, mean - half.real
