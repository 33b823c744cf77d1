"""Which detection is of which track, and which two tracks are of one object."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np
from lap import lapjv

from fusion_plugins.tracking.kinematics import Detection, covariance, squared_sigmas
from fusion_plugins.tracking.track import Track

# In squared sigmas. One true detection in some thousand lies outside.
_GATE = 18.0
# What it costs to leave a track and a detection without each other.
_UNPAIRED_COST = 2 * _GATE
# In doubt, a detection belongs to a confirmed track.
_TENTATIVE_COST = 4.0
# Returns that are this near each other, in place and velocity, come from one object.
_SAME_PLACE, _SAME_VELOCITY = covariance(1.0**2, 0.5**2), covariance(0.7**2, 1.5**2)
_SAME_GATE = 4.0
_SAME_WITHIN_M = 2.0

# A track's and a detection's position in their lists, and their misfit: twice the log of how much
# less likely that detection is than one right on a sure track.
Pair = tuple[int, int, float]


def best_pairs(tracks: Sequence[Track], detections: Sequence[Detection]) -> list[Pair]:
    """Those of the least total cost."""
    pairs = _possible_pairs(tracks, detections) if detections else []
    rows, columns = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    if len(rows) == len(columns) == len(pairs):
        return pairs
    costs = np.full((len(tracks), len(detections)), 2 * _UNPAIRED_COST)
    for row, column, misfit in pairs:
        costs[row, column] = misfit if tracks[row].id else misfit + _TENTATIVE_COST
    chosen, _ = lapjv(costs, extend_cost=True, cost_limit=_UNPAIRED_COST, return_cost=False)
    return [pair for pair in pairs if chosen[pair[0]] == pair[1]]


def doubles(tracks: Sequence[Track]) -> Iterator[tuple[int, int]]:
    ordered = sorted([(each.motion.place.real, row) for row, each in enumerate(tracks)])
    for position in range(1, len(ordered)):
        x, row = ordered[position]
        while position and x - ordered[position - 1][0] < _SAME_WITHIN_M:
            position -= 1
            other = ordered[position][1]
            one, two = tracks[row].motion, tracks[other].motion
            apart = squared_sigmas(one.place - two.place, *_SAME_PLACE)[0]
            if apart < _SAME_GATE:
                p, q = map(sum, zip(one.of_velocity, two.of_velocity, _SAME_VELOCITY, strict=True))
                if apart + squared_sigmas(one.velocity - two.velocity, p.real, q)[0] < _SAME_GATE:
                    yield other, row


def _possible_pairs(tracks: Sequence[Track], detections: Sequence[Detection]) -> list[Pair]:
    pairs = []
    ordered = sorted([(each.place.real, column) for column, each in enumerate(detections)])
    widest = max([each.of_place[0] for each in detections])
    for row, track in enumerate(tracks):
        own = track.motion
        p, q = own.of_place
        # No variance is above twice the mean of the two.
        x, reach_m = own.place.real, math.sqrt(2 * _GATE * (p + widest))
        for position in range(bisect_left(ordered, (x - reach_m,)), len(ordered)):
            other_x, column = ordered[position]
            if other_x > x + reach_m:
                break
            place, (r, rq), velocity, of_velocity = detections[column]
            distance, area = squared_sigmas(place - own.place, p + r, q + rq)
            if distance <= _GATE and of_velocity:
                (d, dq), (u, uq) = own.of_velocity, of_velocity
                distance += squared_sigmas(velocity - own.velocity, d + u, dq + uq)[0]
            if distance <= _GATE:
                misfit = distance + math.log(area / (r * r - abs(rq) ** 2))
                if misfit + (0.0 if track.id else _TENTATIVE_COST) < _UNPAIRED_COST:
                    pairs.append((row, column, misfit))
    return pairs
