"""Follows the road ahead of the truck, and gives its curvature."""

import cmath
import math

import numpy as np

from fusion_plugins.localization.roads.nearby import NearbyRoads
from fusion_plugins.localization.roads.osm import Array

AHEAD_M, _SPACING_M = 300.0, 10.0
# A map draws a bend as corners, so a turn is spread over the pieces beside it, up to this far.
_MAX_SPREAD_M = 40.0
# The curvature is a mean over this length, about a truck's.
_SMOOTHING_M = 20.0
# Where a way ends among others, the road goes on along one that turns by less than this, in rad.
_MAX_TURN = 0.7


def curvature_ahead(
    roads: NearbyRoads, row: int, is_forward: bool, place: complex
) -> tuple[Array, Array]:
    """Returns distances along the road from a place beside a segment, and the curvature at each.

    The curvature is positive to the left. Both end where it is unknown which way the road goes on.
    """
    along_m = ((place - roads.starts.item(row)) / roads.directions.item(row)).real
    driven_m = min(max(along_m, 0.0), roads.lengths.item(row))
    driven_m = driven_m if is_forward else roads.lengths.item(row) - driven_m
    behind = _followed(roads, row, not is_forward, roads.lengths.item(row) + _MAX_SPREAD_M)
    before = _followed(roads, row, is_forward, driven_m + AHEAD_M + _MAX_SPREAD_M)
    steps = np.array([-each for each in behind[:0:-1]] + before)
    lengths, headings = np.abs(steps), np.unwrap(np.angle(steps))
    ends = lengths.cumsum() - lengths[: len(behind) - 1].sum() - driven_m
    # A piece's heading holds in its middle, and turns into the next one's around their corner.
    spreads = np.minimum(lengths / 2, _MAX_SPREAD_M)
    knots = np.column_stack([ends - lengths + spreads, ends - spreads]).ravel()
    distances = np.arange(0.0, min(ends[-1], AHEAD_M) + 1e-6, _SPACING_M)
    first, last = (
        np.interp(distances + side * _SMOOTHING_M / 2, knots, headings.repeat(2))
        for side in (-1, 1)
    )
    return distances, (last - first) / _SMOOTHING_M


def _followed(roads: NearbyRoads, row: int, is_forward: bool, length_m: float) -> list[complex]:
    """The road's pieces as vectors, from this segment on."""
    steps: list[complex] = []
    while length_m > 0:
        steps.append(_direction(roads, row, is_forward) * roads.lengths.item(row))
        length_m -= abs(steps[-1])
        node = (roads.last_nodes if is_forward else roads.first_nodes)[row]
        others = [
            (each, roads.first_nodes[each] == node) for each in roads.rows_at[node] if each != row
        ]
        own = [each for each in others if roads.ways[each[0]] == roads.ways[row]]
        if not (choices := own or others):
            break
        turns = [abs(cmath.phase(_direction(roads, *each) / steps[-1])) for each in choices]
        if not own and len(others) > 1 and min(turns, default=math.pi) > _MAX_TURN:
            break
        row, is_forward = choices[turns.index(min(turns))]
    return steps


def _direction(roads: NearbyRoads, row: int, is_forward: bool) -> complex:
    direction: complex = roads.directions.item(row)
    return direction if is_forward else -direction
