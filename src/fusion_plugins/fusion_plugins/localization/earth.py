"""Places on the WGS 84 ellipsoid. An offset is east + north * 1j, in metres."""

import math
from typing import NamedTuple

_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 6.69437999014e-3


class Place(NamedTuple):
    """In radians."""

    latitude: float
    longitude: float

    def moved(self, offset: complex) -> "Place":
        """For a step of some metres."""
        along_meridian, along_parallel = self._radii()
        longitude = math.remainder(self.longitude + offset.real / along_parallel, math.tau)
        return Place(self.latitude + offset.imag / along_meridian, longitude)

    def east_turns(self, offset: complex) -> float:
        """How far the direction of east turns left on such a step, as meridians converge."""
        return offset.real / self._radii()[1] * math.sin(self.latitude)

    def offset_to(self, other: "Place") -> complex:
        """In the plane that touches the earth here."""
        (own_out, own_up), (out, up) = self._from_axis(), other._from_axis()
        turn = other.longitude - self.longitude
        outward = out * math.cos(turn) - own_out
        north = (up - own_up) * math.cos(self.latitude) - outward * math.sin(self.latitude)
        return complex(out * math.sin(turn), north)

    def _radii(self) -> tuple[float, float]:
        squeeze = 1 - _ECCENTRICITY_SQUARED * math.sin(self.latitude) ** 2
        across = _RADIUS_M / math.sqrt(squeeze)
        return across * (1 - _ECCENTRICITY_SQUARED) / squeeze, across * math.cos(self.latitude)

    def _from_axis(self) -> tuple[float, float]:
        """The distances from the earth's axis and from the equator's plane."""
        sine = math.sin(self.latitude)
        across = _RADIUS_M / math.sqrt(1 - _ECCENTRICITY_SQUARED * sine**2)
        return across * math.cos(self.latitude), across * (1 - _ECCENTRICITY_SQUARED) * sine
