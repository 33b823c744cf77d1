"""The roads around the truck, laid out in a plane."""

import math
from collections import defaultdict
from functools import cached_property

import numpy as np

from fusion_plugins.localization.geodesy import GeoPosition
from fusion_plugins.localization.roads.osm import DEGREES, Array
from fusion_plugins.localization.roads.road_map import RoadMap


class NearbyRoads:
    """The segments within `radius_m` of `centre`, each a row of the arrays.

    Places are east + north * 1j from the centre, in metres.
    """

    def __init__(self, road_map: RoadMap, centre: GeoPosition, radius_m: float) -> None:
        self.map = road_map
        self.centre, self.radius_m = centre, radius_m
        self._scales = centre.radii()
        self.segments = road_map.segments_near(centre, radius_m)
        self.ways = road_map.ways_of(self.segments)
        first, last = road_map.points[self.segments], road_map.points[self.segments + 1]
        self.starts, self.ends = self._places(first), self._places(last)
        self.lengths = np.abs(self.ends - self.starts)
        self.directions = (self.ends - self.starts) / self.lengths
        self.traits = road_map.ways[self.ways]
        # Points at the very same place are one node.
        self.first_nodes: list[int] = first.view(np.int64).ravel().tolist()
        self.last_nodes: list[int] = last.view(np.int64).ravel().tolist()

    def place_of(self, position: GeoPosition) -> complex:
        east = math.remainder(position.longitude - self.centre.longitude, math.tau)
        north = position.latitude - self.centre.latitude
        return complex(east * self._scales[1], north * self._scales[0])

    def row_of(self, segment: int) -> int | None:
        row = int(self.segments.searchsorted(segment))
        return row if row < len(self.segments) and self.segments[row] == segment else None

    @cached_property
    def rows_at(self) -> dict[int, list[int]]:
        """The segments that begin or end at each node."""
        rows = defaultdict(list)
        for nodes in (self.first_nodes, self.last_nodes):
            for row, node in enumerate(nodes):
                rows[node].append(row)
        return rows

    def ways_within(self, row: int, distance_m: float) -> set[int]:
        """Returns the ways that can be reached from a segment's ends within this distance."""
        left = {self.first_nodes[row]: distance_m, self.last_nodes[row]: distance_m}
        waiting, ways = list(left), set()
        while waiting:
            node = waiting.pop()
            for each in self.rows_at[node]:
                ways.add(self.ways.item(each))
                other = self.first_nodes[each] + self.last_nodes[each] - node
                if (rest_m := left[node] - self.lengths.item(each)) > left.get(other, 0.0):
                    left[other] = rest_m
                    waiting.append(other)
        return ways

    def _places(self, points: Array) -> Array:
        north, east = (np.radians(points * DEGREES) - self.centre).T
        east = (east + math.pi) % math.tau - math.pi
        places: Array = east * self._scales[1] + 1j * north * self._scales[0]
        return places
