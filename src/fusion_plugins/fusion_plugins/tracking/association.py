"""Associates detections with tracks, and finds tracks that duplicate each other."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np
from lap import lapjv

from fusion_plugins.tracking.track import Track
from fusion_plugins.tracking.track_filter import Detection, covariance, squared_mahalanobis

# In squared sigmas. One true detection in some thousand lies outside.
_GATE = 18.0
# What it costs to leave a track and a detection without each other.
_UNPAIRED_COST = 2 * _GATE
# In doubt, a detection belongs to a confirmed track.
_TENTATIVE_COST = 4.0
# Returns that are this near each other, in position and velocity, come from one object.
_SAME_POSITION, _SAME_VELOCITY = covariance(1.0**2, 0.5**2), covariance(0.7**2, 1.5**2)
_SAME_GATE = 4.0
_SAME_WITHIN_M = 2.0

# A track's index, a detection's index, and their association cost: twice the log of how much less
# likely that detection is than one right on a sure track.
Pair = tuple[int, int, float]


def associate(tracks: Sequence[Track], detections: Sequence[Detection]) -> list[Pair]:
    """Returns the assignment of detections to tracks that has the least total cost."""
    pairs = _possible_pairs(tracks, detections) if detections else []
    rows, columns = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    if len(rows) == len(columns) == len(pairs):
        return pairs
    costs = np.full((len(tracks), len(detections)), 2 * _UNPAIRED_COST)
    for row, column, cost in pairs:
        costs[row, column] = cost if tracks[row].id else cost + _TENTATIVE_COST
    chosen, _ = lapjv(costs, extend_cost=True, cost_limit=_UNPAIRED_COST, return_cost=False)
    return [pair for pair in pairs if chosen[pair[0]] == pair[1]]


def duplicate_tracks(tracks: Sequence[Track]) -> Iterator[tuple[int, int]]:
    """Yields the indices of each two tracks that are close enough to be one object."""
    ordered = sorted([(each.filter.position.real, row) for row, each in enumerate(tracks)])
    for index in range(1, len(ordered)):
        x, row = ordered[index]
        while index and x - ordered[index - 1][0] < _SAME_WITHIN_M:
            index -= 1
            other = ordered[index][1]
            one, two = tracks[row].filter, tracks[other].filter
            apart = squared_mahalanobis(one.position - two.position, *_SAME_POSITION)[0]
            if apart < _SAME_GATE:
                covariances = one.velocity_covariance, two.velocity_covariance, _SAME_VELOCITY
                p, q = map(sum, zip(*covariances, strict=True))
                apart += squared_mahalanobis(one.velocity - two.velocity, p.real, q)[0]
                if apart < _SAME_GATE:
                    yield other, row


def _possible_pairs(tracks: Sequence[Track], detections: Sequence[Detection]) -> list[Pair]:
    pairs = []
    ordered = sorted([(each.position.real, column) for column, each in enumerate(detections)])
    widest = max([each.position_covariance[0] for each in detections])
    for row, track in enumerate(tracks):
        own = track.filter
        p, q = own.position_covariance
        # No variance is above twice the mean of the two.
        x, reach_m = own.position.real, math.sqrt(2 * _GATE * (p + widest))
        for index in range(bisect_left(ordered, (x - reach_m,)), len(ordered)):
            other_x, column = ordered[index]
            if other_x > x + reach_m:
                break
            position, (r, rq), velocity, velocity_covariance = detections[column]
            distance, area = squared_mahalanobis(position - own.position, p + r, q + rq)
            if distance <= _GATE and velocity_covariance:
                (d, dq), (u, uq) = own.velocity_covariance, velocity_covariance
                distance += squared_mahalanobis(velocity - own.velocity, d + u, dq + uq)[0]
            if distance <= _GATE:
                association_cost = distance + math.log(area / (r * r - abs(rq) ** 2))
                if association_cost + (0.0 if track.id else _TENTATIVE_COST) < _UNPAIRED_COST:
                    pairs.append((row, column, association_cost))
    return pairs
