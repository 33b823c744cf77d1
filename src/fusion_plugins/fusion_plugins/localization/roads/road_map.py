"""A map's roads, which can be looked up by place."""

import math
from pathlib import Path

import numpy as np

from fusion_core import prepared
from fusion_plugins.localization.geodesy import GeoPosition
from fusion_plugins.localization.roads import cells
from fusion_plugins.localization.roads.osm import DEGREES, Array, read_roads

_EARTH_RADIUS_M = 6_371_000.0


def _indexed(file: Path) -> dict[str, Array]:
    roads = read_roads(file)
    return roads._asdict() | dict(zip(("cells", "segments"), cells.index(roads), strict=True))


class RoadMap:
    """The roads of an OpenStreetMap file. Raises UserError for one that is damaged.

    A segment runs from a point to the next, and has that point's number.
    """

    def __init__(self, file: Path) -> None:
        arrays = prepared(_indexed, file)
        self.points, self.ways, self._names, self._cells, self._segments = arrays.values()
        self._first_points = np.ascontiguousarray(self.ways["first_point"])

    def segments_near(self, position: GeoPosition, radius_m: float) -> Array:
        """Returns the segments within this distance and some beyond it, in order."""
        wanted = cells.around(position, radius_m)
        starts, ends = (self._cells.searchsorted(wanted, e).tolist() for e in ("left", "right"))
        runs = [self._segments[start:end] for start, end in zip(starts, ends, strict=True)]
        found: Array = np.unique(np.concatenate(runs))
        return found

    def ways_of(self, segments: Array) -> Array:
        """Returns each segment's row in `ways`."""
        rows: Array = self._first_points.searchsorted(segments, "right") - 1
        return rows

    def name_of(self, way: int) -> str:
        row = self.ways[way]
        return str(self._names[row["name_start"] : row["name_end"]].tobytes(), "utf-8")

    def distance_m(self, position: GeoPosition) -> float:
        """Returns about how far the nearest point of a road is. It looks at the whole map."""
        latitudes, longitudes = np.radians(self.points.T * DEGREES)
        haversine = np.sin((latitudes - position.latitude) / 2) ** 2
        turn = np.sin((longitudes - position.longitude) / 2) ** 2
        haversine += np.cos(latitudes) * math.cos(position.latitude) * turn
        return 2 * math.asin(math.sqrt(min(haversine.min(), 1.0))) * _EARTH_RADIUS_M
