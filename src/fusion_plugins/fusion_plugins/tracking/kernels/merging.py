"""Merges tracks that are of one object, and clears away those that have gone."""

import numpy as np

from fusion_core import compiled, compiled_part
from fusion_plugins.tracking.kernels.kalman import variance_along
from fusion_plugins.tracking.kernels.life_cycle import CONFIRMED, is_lost, vote
from fusion_plugins.tracking.kernels.records import VX, Track, Tracks, X
from fusion_plugins.tracking.kernels.shape import (
    clamped,
    facing_offset,
    has_radar,
    is_faint,
    norm,
    position_of,
    rear_of,
    velocity_of,
)

# In squared sigmas, of the position and the velocity together.
_GATE = 5.0
# Beyond their filters' doubt, two tracks of one object differ by this much, as one sigma.
_ALONG_M, _ACROSS_M, _ALONG_SPEED, _ACROSS_SPEED = 0.6, 0.35, 0.7, 1.5
# A camera errs about one object's range in the same way each time, by this share, and about
# its speed by this much for each metre.
_CAMERA_RANGE_SHARE, _CAMERA_SPEED_SHARE = 0.04, 0.02
_SEARCHED_M, _ASIDE_M = 2.0, 4.0


@compiled_part
def _merge_if_same(tracks: Tracks, row: int, column: int, scan: int) -> None:
    """The one that is better known stays, with the older id."""
    kept, other = tracks[row], tracks[column]
    if kept.is_dropped or other.is_dropped or scan not in (kept.scan, other.scan):
        return
    if _rank(other) > _rank(kept):
        kept, other = other, kept
    if not _is_same(kept, other):
        return
    if other.id and (not kept.id or other.id < kept.id):
        kept.id = other.id
    if other.seen_s > kept.seen_s:
        kept.seen_s, kept.last_sensor = other.seen_s, other.last_sensor
    kept.seen_by |= other.seen_by
    kept.evidence = max(kept.evidence, other.evidence)
    kept.missed_s = min(kept.missed_s, other.missed_s)
    kept.optical_hits += other.optical_hits
    kept.optical_s = max(kept.optical_s, other.optical_s)
    kept.is_in_path |= other.is_in_path
    if other.kind:
        vote(kept, other.kind, other.kind_lead)
    other.is_dropped = True


@compiled_part
def _rank(track: Track) -> float:
    """One that is being seen comes first, then one with a box, then the surer of its place."""
    doubt = track.covariance[X, X] + track.covariance[X + 1, X + 1]
    rank = 100.0 * (track.missed_s < 0.2) + 25.0 * (track.has_box + track.is_box_sure)
    rank += 2.0 * (track.length > 0 and track.id > 0) - 10.0 * is_faint(track)
    return float(rank - min(doubt, 10.0) + 2.0 * track.radar_share + 5.0 * has_radar(track))


@compiled_part
def _is_ranged(track: Track) -> bool:
    return bool(has_radar(track) or track.is_box_sure)


@compiled_part
def _is_same(kept: Track, other: Track) -> bool:
    position, axis = position_of(kept), kept.axis
    apart = position_of(other) - position
    if kept.is_box_sure and other.is_box_sure:
        # Two bodies cannot overlap. Side by side they can be very near.
        own = apart * axis.conjugate()
        length, width = max(kept.length, other.length), max(kept.width, other.width)
        if abs(own.real) > max(length / 2, 0.3) or abs(own.imag) > max(width / 2, 0.3):
            return False
        apart = 0j
    elif kept.own_scan == other.own_scan != 0 and kept.kind and norm(apart) > 0.5:
        # A camera that has told two apart is believed.
        return False
    elif kept.has_box:
        from_face = apart - facing_offset(axis, kept.length, kept.width, position)
        apart = from_face if norm(from_face) < norm(apart) else apart
    elif not other.kind:
        # Of a body whose outline is assumed, a radar may have a second track anywhere.
        own = apart * axis.conjugate()
        inner = clamped(own.real, rear_of(kept), rear_of(kept) + kept.length)
        apart = (own - complex(inner, clamped(own.imag, -kept.width / 2, kept.width / 2))) * axis
    sight = position / norm(position) if position else 1 + 0j
    by_camera = not (_is_ranged(kept) and _is_ranged(other))
    along = _ALONG_M**2 + by_camera * (_CAMERA_RANGE_SHARE * norm(position)) ** 2
    distance = _squared_sigmas(kept, other, X, apart, sight, along, _ACROSS_M**2)
    if distance > _GATE:
        return False
    faster = velocity_of(other) - velocity_of(kept)
    along = _ALONG_SPEED**2 + by_camera * (_CAMERA_SPEED_SHARE * norm(position)) ** 2
    distance += _squared_sigmas(kept, other, VX, faster, sight, along, _ACROSS_SPEED**2)
    return distance <= _GATE


@compiled_part
def _squared_sigmas(
    one: Track,
    other: Track,
    first: int,
    apart: complex,
    sight: complex,
    along: float,
    across: float,
) -> float:
    """Only the surer one's doubt counts, or a vague track would be taken for any other."""
    own, left = apart * sight.conjugate(), 1j * sight
    along += min(
        variance_along(one.covariance, first, sight), variance_along(other.covariance, first, sight)
    )
    across += min(
        variance_along(one.covariance, first, left), variance_along(other.covariance, first, left)
    )
    return own.real**2 / along + own.imag**2 / across


@compiled
def tidy(tracks: Tracks, count: int, scan: int, now_s: float, last_id: int) -> tuple[int, int]:
    """Merges, confirms and drops among the first `count`. Returns the count and the last id."""
    xs, ys, reaches = np.empty(count), np.empty(count), np.empty(count)
    for row in range(count):
        track, position = tracks[row], position_of(tracks[row])
        track.is_dropped = is_lost(track, now_s)
        xs[row], ys[row] = position.real, position.imag
        doubt = 0.0 if _is_ranged(track) else 3 * _CAMERA_RANGE_SHARE * norm(position)
        reaches[row] = _SEARCHED_M + track.length + doubt
    order = np.argsort(xs)
    for place, row in enumerate(order):
        # Each pair is tried from the one that reaches further.
        for step in (-1, 1):
            for other in range(place + step, count if step > 0 else -1, step):
                column = order[other]
                if abs(xs[row] - xs[column]) > reaches[row]:
                    break
                is_first = (reaches[row], row) > (reaches[column], column)
                if is_first and abs(ys[row] - ys[column]) < min(reaches[row], _ASIDE_M):
                    _merge_if_same(tracks, row, column, scan)
    kept = 0
    for row in range(count):
        if not tracks[row].is_dropped:
            if not tracks[row].id and tracks[row].evidence >= CONFIRMED:
                tracks[row].id = last_id = last_id + 1
            if kept != row:
                tracks[kept] = tracks[row]
            kept += 1
    if kept < count:
        empty = np.zeros(1, tracks.dtype)
        for row in range(kept, count):
            tracks[row] = empty[0]
    return kept, last_id
