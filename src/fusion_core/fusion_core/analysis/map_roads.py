"""Gathers the roads that `localization` has stored from its map, to draw a route on."""

import numpy as np
import pymap3d

from fusion_core.analysis.geometry import Array
from fusion_core.data.container import DataContainer

MAP_ROADS = "map_roads"
# Keeps a long drive's picture light.
_MAX_SEGMENTS = 100_000


class MapRoads:
    """Each segment once, and whom the map is credited to."""

    def __init__(self) -> None:
        self.credit = ""
        self.segments: dict[tuple[float, ...], None] = {}
        """Latitude and longitude of the start, and of the end."""

    def add(self, report: DataContainer) -> Array:
        """Returns the report's segments that are new. One that is malformed has none."""
        try:
            given = np.column_stack([report["latitudes"], report["longitudes"]]).astype(float)
            rows = given.reshape(-1, 4)
        except (LookupError, TypeError, ValueError):
            return np.zeros((0, 4))
        rows = rows[(np.abs(rows) <= (90, 180, 90, 180)).all(axis=1)]
        new = [each for each in map(tuple, rows.tolist()) if each not in self.segments]
        del new[_MAX_SEGMENTS - len(self.segments) :]
        self.segments |= dict.fromkeys(new)
        self.credit = str(report.get("credit", self.credit))
        return np.array(new).reshape(-1, 4)


def placed(segments: Array, origin: tuple[float, float]) -> Array:
    """Returns each segment's two ends, as east and north of a latitude and longitude."""
    east, north, _ = pymap3d.geodetic2enu(*segments.reshape(-1, 2).T, 0.0, *origin, 0.0)
    ends: Array = np.column_stack([east, north]).reshape(-1, 2, 2)
    return ends
