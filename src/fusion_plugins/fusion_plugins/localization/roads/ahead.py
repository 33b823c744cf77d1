"""Follows the road ahead of the truck, and gives its curvature."""

import cmath

import numpy as np

from fusion_plugins.localization.roads.nearby import NearbyRoads
from fusion_plugins.localization.roads.osm import Array

AHEAD_M, _SPACING_M = 300.0, 10.0
# A map draws a bend as corners, so a turn is spread over the pieces beside it, up to this far.
_MAX_SPREAD_M = 40.0
# The curvature is a mean over this length, about a truck's.
_SMOOTHING_M = 20.0
# A shorter piece says nothing of the road's direction.
_MIN_PIECE_M = 3.0
# Where a way ends among others, the road goes on along one that turns by less than the first, in
# rad; or by less than the second, if it keeps the name.
_MAX_TURN, _MAX_NAMED_TURN = 0.7, 1.3


def curvature_ahead(
    roads: NearbyRoads, row: int, is_forward: bool, place: complex
) -> tuple[Array, Array]:
    """Returns distances along the road from a place beside a segment, and the curvature at each.

    The curvature is positive to the left. Both end where it is unknown which way the road goes on.
    """
    along_m = ((place - roads.starts.item(row)) / roads.directions.item(row)).real
    driven_m = min(max(along_m, 0.0), roads.lengths.item(row))
    driven_m = driven_m if is_forward else roads.lengths.item(row) - driven_m
    behind = _followed(roads, row, not is_forward, roads.lengths.item(row) + _MAX_SPREAD_M, -1)
    before = _followed(roads, row, is_forward, driven_m + AHEAD_M + _MAX_SPREAD_M, 1)
    steps = np.array([*(-each for each in behind[:0:-1]), *before])
    reached_m = np.abs(steps).cumsum() - sum(map(abs, behind[1:])) - driven_m
    corners = _far_enough_apart(steps)
    steps, ends = np.diff(steps.cumsum()[corners], prepend=0), reached_m[corners]
    lengths, headings = np.abs(steps), np.unwrap(np.angle(steps))
    # A piece's heading holds in its middle, and turns into the next one's around their corner.
    spreads = np.minimum(lengths / 2, _MAX_SPREAD_M)
    knots = np.column_stack([ends - lengths + spreads, ends - spreads]).ravel()
    distances = np.arange(0.0, min(ends[-1], AHEAD_M) + 1e-6, _SPACING_M)
    first, last = (
        np.interp(distances + side * _SMOOTHING_M / 2, knots, headings.repeat(2))
        for side in (-1, 1)
    )
    return distances, (last - first) / _SMOOTHING_M


def _far_enough_apart(steps: Array) -> list[int]:
    """The steps that end a piece, once short ones have been joined to the next, or the last."""
    corners, length_m = [], 0.0
    for number, each in enumerate(np.abs(steps).tolist()):
        if (length_m := length_m + each) >= _MIN_PIECE_M:
            corners.append(number)
            length_m = 0.0
    return [*corners[:-1], len(steps) - 1]


def _followed(
    roads: NearbyRoads, row: int, is_forward: bool, length_m: float, sense: int
) -> list[complex]:
    """The road's pieces as vectors, from this segment on. `sense` is -1 against the traffic."""
    steps: list[complex] = []
    piece: tuple[int, bool] | None = row, is_forward
    while piece and length_m > 0:
        steps.append(_direction(roads, *piece) * roads.lengths.item(piece[0]))
        length_m -= abs(steps[-1])
        piece = _next_piece(roads, *piece, sense)
    return steps


def _next_piece(
    roads: NearbyRoads, row: int, is_forward: bool, sense: int
) -> tuple[int, bool] | None:
    """That of the same way; or else, of those that may be driven, the one most like it."""
    node = (roads.last_nodes if is_forward else roads.first_nodes)[row]
    pieces = [
        (each, roads.first_nodes[each] == node) for each in roads.rows_at[node] if each != row
    ]
    for piece in pieces:
        if roads.ways[piece[0]] == roads.ways[row]:
            return piece
    name, direction = roads.map.name_of(roads.ways.item(row)), _direction(roads, row, is_forward)
    ranked = []
    for other, onward in pieces:
        if roads.traits[other]["oneway"] != (-sense if onward else sense):
            turn = abs(cmath.phase(_direction(roads, other, onward) / direction))
            is_named = bool(name) and roads.map.name_of(roads.ways.item(other)) == name
            fits = turn <= (_MAX_NAMED_TURN if is_named else _MAX_TURN)
            is_alike = bool(roads.traits[other]["kind"] == roads.traits[row]["kind"])
            ranked.append((fits, is_named, is_alike, -turn, (other, onward)))
    return max(ranked)[-1] if len(ranked) == 1 or any(each[0] for each in ranked) else None


def _direction(roads: NearbyRoads, row: int, is_forward: bool) -> complex:
    direction: complex = roads.directions.item(row)
    return direction if is_forward else -direction
