"""Holds the candidates to the roads of a map, and forks them where several roads fit."""

import cmath
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fusion_plugins.localization import model
from fusion_plugins.localization.mixture import MAX_LOG_ODDS, Candidate, OnRoad
from fusion_plugins.localization.model import EAST, MAP_EAST, MAP_NORTH, NORTH, YAW
from fusion_plugins.localization.pose_filter import Array, PoseFilter
from fusion_plugins.localization.roads.nearby import NearbyRoads
from fusion_plugins.localization.roads.road_map import RoadMap
from fusion_plugins.motion.odometry import Segment

# The roads are consulted after so much driving, but no more often than this.
_STEP_M, _STEP_S = 6.0, 0.45
# Roads are looked for within so many sigma, plus a wide road's half, but no further than this.
_SEARCH_SIGMAS, _ROAD_M, _MAX_SEARCH_M = 4.0, 10.0, 400.0
# So far beyond that the roads are at hand: enough for `road` to look ahead.
_MIN_SPARE_M, _MAX_SPARE_M = 350.0, 550.0
# One sigma of how a road's straight pieces differ from the path that is driven on it: to the side
# in m, and in heading.
_SHAPE_M, _SHAPE_YAW = 0.7, 0.12
# One sigma of the truck's place in the road, as a share of its direction's width, and at least.
_LANE_SHARE, _MIN_LANE_SIGMA_M = 0.3, 1.2
# A truck rounds a corner that the map draws sharp, over about this distance.
_CORNER_M = 8.0
# Roads meet on the map within about this distance of where a truck changes between them.
_JUNCTION_M = 3.0
# In one step: how often a truck leaves the map's roads, comes back to one, changes to one that the
# map does not join to its own, and drives against a one-way street.
_LEAVING, _ENTERING, _JUMPING, _WRONG_WAY = 0.003, 0.1, 0.001, 0.1
# The likelihood of a step off the map, where a road that fits perfectly has 1. It is that high
# because a road that the map lacks is as straight as any.
_OFF_MAP = 0.27
# A road that is further off than this, in squared sigmas, is jumped to and not entered.
_ENTERING_GATE = 6.0
# Any road beside one that the map lacks fits as well, until one of them bends. So a candidate that
# has led off the map for so many steps stays within these log odds, for so much turning or driving.
_REPRIEVE_STEPS, _REPRIEVE_LOG_ODDS, _REPRIEVE_TURN, _REPRIEVE_M = 8, 2.5, 2.0, 3000.0
# Roads side by side share bends up to this curvature, in 1/m.
_GENTLE_CURVATURE = 0.01
# A road with a smaller likelihood is not worth a candidate.
_NEGLIGIBLE = 1e-5
# A candidate forks into at most so many roads.
_MAX_ROADS = 6


class _Fit(NamedTuple):
    """How a pose lies to one segment."""

    likelihood: float
    road: OnRoad
    lane_sigma_m: float
    jacobian: Array
    residual_m: float
    variance: float


class MapMatcher:
    """Takes the distance to each nearby road as a measurement, with a candidate for each."""

    def __init__(self, road_map: RoadMap) -> None:
        self.map = road_map
        self.nearby: NearbyRoads | None = None
        self._metres = self._seconds = self._turn = self._curvature = 0.0

    def is_due(self, segment: Segment) -> bool:
        """Follows the driving, and says when it is time for `matched`."""
        self._metres += abs(segment.length)
        self._seconds += segment.duration_s
        self._turn += segment.turn if segment.length else 0.0
        return self._metres >= _STEP_M and self._seconds >= _STEP_S

    def matched(self, candidates: list[Candidate], *, moves_pose: bool) -> list[Candidate]:
        """Returns each candidate on every road that fits it, and off the map."""
        curvature = abs(self._turn) / self._metres
        self._curvature = max(curvature, self._curvature / 2)
        options = [
            (each.log_weight + math.log(likelihood), each, fit)
            for each in candidates
            for likelihood, fit in self._options(each)
        ]
        best = max(log_weight for log_weight, _, _ in options)
        sharp_turn = max(abs(self._turn) - self._metres * _GENTLE_CURVATURE, 0.0)
        used = sharp_turn / _REPRIEVE_TURN + self._metres / _REPRIEVE_M
        self._metres = self._seconds = self._turn = 0.0
        found = []
        for log_weight, parent, fit in options:
            reprieve = 0.0
            if moves_pose and not fit:
                reprieve = parent.reprieve + (1 / _REPRIEVE_STEPS if log_weight == best else -used)
            kept = max(log_weight, best - _REPRIEVE_LOG_ODDS) if reprieve > 0 else log_weight
            if kept >= best - MAX_LOG_ODDS:
                child = parent.fork()
                child.log_weight, child.reprieve = kept, min(max(reprieve, 0.0), 1.0)
                child.road = fit and fit.road
                if fit:
                    child.filter.lane_sigma_m = fit.lane_sigma_m
                    child.filter.correct_by_road(
                        fit.jacobian, fit.residual_m, fit.variance, moves_pose=moves_pose
                    )
                found.append(child)
        return found

    def _options(self, candidate: Candidate) -> Iterator[tuple[float, _Fit | None]]:
        pose, road = candidate.filter, candidate.road
        yield _OFF_MAP * (_LEAVING if road else 1.0), None
        east, _, north = pose.position_covariance()
        search_m = min(_SEARCH_SIGMAS * math.sqrt(east + north) + _ROAD_M, _MAX_SEARCH_M)
        nearby = self._around(pose, search_m)
        row = road and nearby.row_of(road.segment)
        joined: set[int] | None = None
        for fit in self._fits(pose, nearby, search_m):
            way = fit.road.way
            if road is None or row is None:
                share = (
                    _ENTERING if fit.residual_m**2 <= _ENTERING_GATE * fit.variance else _JUMPING
                )
            elif way == road.way:
                share = 1.0
            else:
                joined = joined or nearby.ways_within(row, self._metres + search_m)
                share = 1.0 if way in joined else _JUMPING
            yield fit.likelihood * share, fit

    def _around(self, pose: PoseFilter, search_m: float) -> NearbyRoads:
        nearby = self.nearby
        if (
            not nearby
            or abs(nearby.place_of(pose.position)) + search_m + _MIN_SPARE_M > nearby.radius_m
        ):
            nearby = self.nearby = NearbyRoads(self.map, pose.position, search_m + _MAX_SPARE_M)
        return nearby

    def _fits(self, pose: PoseFilter, nearby: NearbyRoads, search_m: float) -> list[_Fit]:
        """The best segment of each way that fits, with the likelihood of all its segments."""
        state = pose.state
        place = nearby.place_of(pose.position) - complex(state[MAP_EAST], state[MAP_NORTH])
        offsets = (place - nearby.starts) * nearby.directions.conj()
        beyond = offsets - offsets.real.clip(0.0, nearby.lengths)
        best: dict[tuple[int, bool], _Fit] = {}
        sums: dict[tuple[int, bool], float] = {}
        for row in np.flatnonzero(np.abs(beyond) <= search_m).tolist():
            if fit := self._fit(pose, nearby, row, offsets.item(row)):
                key = fit.road.way, fit.road.is_forward
                sums[key] = sums.get(key, 0.0) + fit.likelihood
                if key not in best or fit.likelihood > best[key].likelihood:
                    best[key] = fit
        likeliest = sorted(best, key=lambda key: -sums[key])[:_MAX_ROADS]
        return [best[key]._replace(likelihood=sums[key]) for key in likeliest]

    def _fit(self, pose: PoseFilter, nearby: NearbyRoads, row: int, offset: complex) -> _Fit | None:
        """`offset` is the pose's from the segment's start, as along + left * 1j."""
        state, direction = pose.state, nearby.directions.item(row)
        turn = math.remainder(state[YAW] - cmath.phase(direction), math.tau)
        side = 1 if abs(turn) <= math.pi / 2 else -1
        usual = _SHAPE_YAW**2 + (self._curvature * _CORNER_M) ** 2
        yaw_variance = usual + pose.covariance.item(YAW, YAW)
        squared = math.remainder(turn, math.pi) ** 2 / yaw_variance
        east, both, north = pose.position_covariance()
        x, y = direction.real, direction.imag
        spread = math.sqrt(2 * (east * x * x + 2 * both * x * y + north * y * y + _JUNCTION_M**2))
        length = nearby.lengths.item(row)
        within = (math.erf((length - offset.real) / spread) + math.erf(offset.real / spread)) / 2
        likelihood = within * math.exp(-squared / 2) * math.sqrt(usual / yaw_variance)
        if likelihood < _NEGLIGIBLE:
            return None
        trait = nearby.traits[row]
        oneway, left = int(trait["oneway"]), 1j * direction * side
        lane_m = 0.0 if oneway else float(trait["width"]) / 4
        jacobian = np.zeros(model.STATE_COUNT)
        jacobian[EAST], jacobian[NORTH] = left.real, left.imag
        jacobian[model.MAP_STATES] = -left.real, -left.imag, -1.0, -lane_m
        residual_m = (
            state[model.LANE_OFFSET] + lane_m * state[model.TRAFFIC_SIDE] - offset.imag * side
        )
        shape = _SHAPE_M**2 + (self._curvature * _CORNER_M**2 / 2) ** 2
        variance = float(jacobian @ pose.covariance @ jacobian) + shape
        likelihood *= math.exp(-(residual_m**2) / variance / 2) * math.sqrt(shape / variance)
        likelihood *= _WRONG_WAY if oneway == -side else 1.0
        if likelihood < _NEGLIGIBLE:
            return None
        road = OnRoad(nearby.ways.item(row), nearby.segments.item(row), side > 0)
        lane_sigma_m = max((float(trait["width"]) - 2 * lane_m) * _LANE_SHARE, _MIN_LANE_SIGMA_M)
        return _Fit(likelihood, road, lane_sigma_m, jacobian, residual_m, variance)
