"""Positions on the WGS 84 ellipsoid. An offset is east + north * 1j, in metres."""

import math
from typing import NamedTuple

_RADIUS_M = 6_378_137.0
_ECCENTRICITY_SQUARED = 6.69437999014e-3


class GeoPosition(NamedTuple):
    """A latitude and longitude, in radians."""

    latitude: float
    longitude: float

    def moved(self, offset: complex) -> "GeoPosition":
        """Returns the position after a step, which must be no longer than some metres."""
        along_meridian, along_parallel = self.radii()
        longitude = math.remainder(self.longitude + offset.real / along_parallel, math.tau)
        return GeoPosition(self.latitude + offset.imag / along_meridian, longitude)

    def meridian_convergence(self, offset: complex) -> float:
        """Returns how far the direction of east turns left on a step, as meridians converge."""
        return offset.real / self.radii()[1] * math.sin(self.latitude)

    def offset_to(self, other: "GeoPosition") -> complex:
        """Returns the offset to another position, in the tangent plane at this one."""
        (own_out, own_up), (out, up) = self._from_axis(), other._from_axis()
        turn = other.longitude - self.longitude
        outward = out * math.cos(turn) - own_out
        north = (up - own_up) * math.cos(self.latitude) - outward * math.sin(self.latitude)
        return complex(out * math.sin(turn), north)

    def radii(self) -> tuple[float, float]:
        """Returns the metres in a radian of latitude, and in one of longitude."""
        squeeze = 1 - _ECCENTRICITY_SQUARED * math.sin(self.latitude) ** 2
        across = _RADIUS_M / math.sqrt(squeeze)
        return across * (1 - _ECCENTRICITY_SQUARED) / squeeze, across * math.cos(self.latitude)

    def _from_axis(self) -> tuple[float, float]:
        """The distances from the earth's axis and from the equator's plane."""
        sine = math.sin(self.latitude)
        across = _RADIUS_M / math.sqrt(1 - _ECCENTRICITY_SQUARED * sine**2)
        return across * math.cos(self.latitude), across * (1 - _ECCENTRICITY_SQUARED) * sine
