"""Stores what the map says: `road` for functions, and `map_roads` for pictures."""

import math
from pathlib import Path

import numpy as np

from fusion_core import SystemFunctions, UserError
from fusion_plugins.localization.geodesy import GeoPosition
from fusion_plugins.localization.map_matcher import MapMatcher
from fusion_plugins.localization.mixture import Candidate
from fusion_plugins.localization.roads.ahead import curvature_ahead
from fusion_plugins.localization.roads.nearby import NearbyRoads
from fusion_plugins.localization.roads.osm import DEGREES
from fusion_plugins.localization.roads.road_map import RoadMap

ROAD_UNITS = {"speed_limit": "m/s", "distance": "m", "curvature": "1/m"}
CREDIT = "© OpenStreetMap contributors"
# A map with no road this near to the first fix is one of another place.
_ELSEWHERE_M = 2000.0
# The log says that the truck has left the map after so many results without a road.
_MIN_OFF_MAP = 10
_MAX_DRAWN = 5000


class RoadResults:
    """Owns a plugin's map, and reports on the road that the best candidate is on."""

    def __init__(self, system: SystemFunctions, file: Path) -> None:
        self.matcher = MapMatcher(RoadMap(file))
        self._system = system
        self._file = file
        # After a restart, the truck may well have driven beyond the map.
        self._is_checked = bool(system.history("road"))
        self._drawn: NearbyRoads | None = None
        self._off_map = 0

    def store(self, candidates: list[Candidate], position: GeoPosition) -> None:
        """Raises UserError if the map is of another place."""
        road, nearby = candidates[0].road, self.matcher.nearby
        row = nearby.row_of(road.segment) if road and nearby else None
        if road is None or nearby is None or row is None:
            self._system.store("road", {"present": False})
            self._off_map += nearby is not None
            if self._off_map == _MIN_OFF_MAP:
                self._system.log.info("The truck is on no road of the map, which lets go.")
        else:
            if self._off_map >= _MIN_OFF_MAP:
                self._system.log.info("The truck is on a road of the map again.")
            self._off_map = 0
            weights = [(math.exp(each.log_weight), each.road) for each in candidates]
            on_way = sum(weight for weight, each in weights if each and each.way == road.way)
            trait = nearby.traits[row]
            limit = float(trait["speed_limits"][0 if road.is_forward else 1])
            ahead = curvature_ahead(nearby, row, road.is_forward, nearby.place_of(position))
            values = {
                "present": True,
                "way": int(trait["id"]),
                "name": self.matcher.map.name_of(road.way),
                "speed_limit": limit if math.isfinite(limit) else math.nan,
                "probability": on_way / sum(weight for weight, _ in weights),
                "distance": ahead[0],
                "curvature": ahead[1],
            }
            self._system.store("road", values, units=ROAD_UNITS)
        if nearby is not self._drawn and nearby:
            self._store_new_roads(nearby)
        if not self._is_checked:
            self._check_place(position)

    def _check_place(self, position: GeoPosition) -> None:
        road_map, self._is_checked = self.matcher.map, True
        if not len(road_map.segments_near(position, _ELSEWHERE_M)):
            raise UserError(
                f"The map {self._file} is of another place: its nearest road is "
                f"{road_map.distance_m(position) / 1000:,.1f} km from the first fix, at "
                "{:.4f}, {:.4f}.".format(*map(math.degrees, position))
            )

    def _store_new_roads(self, nearby: NearbyRoads) -> None:
        new = (
            np.setdiff1d(nearby.segments, self._drawn.segments) if self._drawn else nearby.segments
        )
        self._drawn = nearby
        for start in range(0, len(new), _MAX_DRAWN):
            first = new[start : start + _MAX_DRAWN]
            ends = self.matcher.map.points[np.column_stack([first, first + 1]).ravel()]
            latitudes, longitudes = ends.T * DEGREES
            values = {"latitudes": latitudes, "longitudes": longitudes, "credit": CREDIT}
            self._system.store("map_roads", values, units={"latitudes": "deg", "longitudes": "deg"})
