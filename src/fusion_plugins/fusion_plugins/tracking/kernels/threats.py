"""Judges whether each track is in the truck's path, or will be when the truck gets there."""

import math

import numpy as np

from fusion_core import compiled, compiled_part
from fusion_plugins.tracking.kernels.kalman import variance_along
from fusion_plugins.tracking.kernels.life_cycle import missed_for_s, seen_for_s
from fusion_plugins.tracking.kernels.plausibility import (
    is_body,
    is_heading_sure,
    is_post,
    is_real,
    is_sighted,
)
from fusion_plugins.tracking.kernels.publishing import is_shown
from fusion_plugins.tracking.kernels.records import (
    AX,
    VX,
    Matrix,
    Sensors,
    Track,
    Tracks,
    X,
)
from fusion_plugins.tracking.kernels.shape import (
    BICYCLE,
    is_clutter,
    is_on_foot,
    norm,
    position_of,
    rear_of,
    velocity_of,
)
from fusion_plugins.tracking.kernels.swept_path import (
    Line,
    Path,
    line_of,
    locate,
    own_offset,
    path_sigma,
)

KEYS = (
    *("id", "gap", "closing_speed", "speed", "acceleration", "seen_for"),
    *("missed_for", "x", "y", "offset", "overlap", "probability", "is_confirmed", "is_in_path"),
)
_HORIZON_S = 6.0
# What is further aside than this cannot get into the path in time to matter.
_ASIDE_M = 15.0
_STANDING_SPEED = 1.5
# An object may seem this far behind the bumper when it touches it. A box beside the cab that
# reaches no further ahead than the second may be the truck itself.
_TOUCHING_M, _OWN_BODY_M = 1.0, 2.0
# Of what has no kind, this much to each side is taken to be solid: if it moves; if it stands and
# reflects like a car; and if that is surely a body, in a lane that is known.
_UNKNOWN_HALF_WIDTH_M, _STANDING_HALF_WIDTH_M, _BODY_HALF_WIDTH_M = 0.45, 0.25, 0.65
_CAR_RCS = 6.0
# People are given this much room, for their arms and their wobble.
_ROOM_M = 0.25
# Who comes from the side is expected to stop short, for as long as that takes no more than this.
# People walk briskly up to a kerb, and stop there within a step.
_REACTION_S, _STOPS_SWERVING, _STOPS_CROSSING = 0.35, 2.0, 3.5
_REACTION_ON_FOOT_S, _STOPS_ON_FOOT = 0.15, 2.0
# One stray return can make a vehicle that drives along seem to swerve in, for less than this time.
_SWERVES_S, _ALONG_SHARE = 0.3, 0.25
# A sideways speed counts from this on, and from so many sigmas: by a radar alone, or with a camera.
_LEAST_SIDEWAYS, _SIGMAS, _SIGHTED_SIGMAS, _SWERVE_SIGMAS = 0.4, 2.5, 1.3, 0.8
_DRIFT_DOUBT = 0.7
_SLIDING_SPEED, _SLIDING_FROM_M = 2.5, 25.0
# Oncoming traffic swerves back late, so it is a threat only from this time to collision on.
# It is the lead only if it is squarely in the way, and from the last time on.
_ONCOMING_SPEED, _ONCOMING_S, _ONCOMING_LEAD_S = -2.5, 1.4, 2.5
# One that has kept this near the lane's middle for this long is on our side of the road: a bend
# that was misjudged would have carried it across. It is a threat from the third time on.
_HEAD_ON_M, _HEAD_ON_FOR_S, _HEAD_ON_S = 1.0, 0.8, 2.3
# That is unless it moves aside at this speed, which shows only within this distance.
_ASIDE_SPEED, _ASIDE_SEEN_M = 0.5, 75.0
_ONCOMING_DOUBT_M, _TURNS_ACROSS, _TURN_DOUBT = 0.7, 0.3, 0.5
_THREAT = 0.8
# A collision course, and being in the path or out of it, must last for this long.
_COURSE_S, _SETTLES_S = 0.08, 0.15
# Nothing starts on a track that has been unseen for the first time. A lead may be missed for the
# second.
_FRESH_S, _HELD_S = 0.3, 0.4
# Standing things this near the lane's middle hint that the road is not where it is taken to be.
_HINT_ASIDE_M, _HINT_FROM_M, _HINT_SEEN_S, _HINT_SIGMAS = 3.2, 50.0, 1.5, 1.5
# The posts of a barrier stand further off than a car in the next lane.
_POST_ASIDE_M = 4.3
# A bend that has moved an object into the path has moved what is so far beyond it much further.
_BEYOND_M, _BEYOND_ASIDE_M = 30.0, 2.5
# Without a lane, so does a row of them this near the path, within this distance of each other.
_ROW_ASIDE_M, _ROW_M, _ROW_SEEN_S = 1.5, 15.0, 0.5


@compiled_part
def _judge(
    tracks: Tracks,
    row: int,
    places: Line,
    line: Line,
    path: Path,
    sensors: Sensors,
    now_s: float,
    values: Matrix,
) -> bool:
    """Fills in a track's values of KEYS, and returns whether it is an obstacle."""
    track = tracks[row]
    along, left, direction = locate(line, position_of(track))
    velocity = velocity_of(track) * direction.conjugate()
    near, far, right_edge, left_edge = _extent(track, along, left, direction, path)
    if near < path.bumper - _TOUCHING_M and not (track.has_box and far > path.bumper + _OWN_BODY_M):
        return False
    gap, closing = max(near - path.bumper, 0.0), path.speed - velocity.real
    acceleration = track.mean[AX] if norm(velocity) > 0.3 and not is_on_foot(track.kind) else 0.0
    arrival_s = _arrival_s(gap, path.speed, velocity.real, acceleration)
    is_standing = path.is_speed_known and norm(velocity) < _STANDING_SPEED
    has_hint = is_standing and _has_hint(tracks, row, places, path, now_s)
    sigma = path_sigma(path, near, has_hint)
    sigma = math.sqrt(sigma**2 + _own_variance(track, direction, near, path, now_s))

    middle, reach = (left_edge + right_edge) / 2, (left_edge - right_edge) / 2 + path.half_width
    # Where the truck will be when it passes that place, and when it meets the object.
    present = middle - own_offset(path, min(gap / max(path.speed, 1.0), _HORIZON_S))
    later = middle - own_offset(path, arrival_s)
    # A drift towards it may well end.
    sigma += _DRIFT_DOUBT * max(abs(middle - own_offset(path, 0.0)) - abs(later), 0.0)
    sideways = _sure_sideways(track, velocity, direction, path, near)
    if sideways * present >= 0:
        track.swerving_s = now_s
    elif now_s - track.swerving_s < _SWERVES_S and abs(sideways) < _ALONG_SHARE * velocity.real:
        sideways = 0.0
    is_oncoming = path.is_speed_known and velocity.real < _ONCOMING_SPEED
    if is_oncoming:
        # Where the road turns sharply, its other lane cannot be told from ours.
        turning = abs(path.change) + _TURN_DOUBT * abs(path.curvatures[0])
        sigma += turning * gap**2 / 4
    if is_oncoming and abs(velocity.imag) < -_TURNS_ACROSS * velocity.real:
        # In a bend that is misjudged, it seems to drift over.
        sideways, reach = 0.0, reach - _ONCOMING_DOUBT_M
    overlap, is_bound = _overlap_on_arrival(track, velocity, later, sideways, reach, arrival_s)
    is_solid = is_real(track, sensors, path, gap, closing, now_s)

    if not (is_oncoming and path.is_lane and abs(present) < _HEAD_ON_M):
        track.head_on_s = now_s
    is_head_on = now_s - track.head_on_s > _HEAD_ON_FOR_S
    is_head_on &= abs(velocity.imag) < _ASIDE_SPEED and gap < _ASIDE_SEEN_M
    is_due = arrival_s < (_HEAD_ON_S if is_head_on else _ONCOMING_S if is_oncoming else _HORIZON_S)
    # A body that lies askew is wide, but the truck may as well turn less and pass before it.
    overlap = min(overlap, 2 * path.half_width) if not path.is_lane else overlap
    probability = 0.5 * math.erfc(-overlap / sigma / math.sqrt(2)) if is_due and is_bound else 0.0
    if probability < 0.5 or not is_solid:
        track.course_s = now_s
    if now_s - track.course_s < _COURSE_S or now_s - track.seen_s > _FRESH_S:
        probability = min(probability, 0.5 * is_solid)
    if probability > _THREAT:
        track.threat_s = now_s

    inside = reach - abs(present)
    is_entering = sideways * present < 0 and overlap > 0 and (is_bound or arrival_s < 4)
    is_entering |= sideways * present < 0 and inside + abs(sideways) > 0.4
    if track.is_in_path:
        is_in = inside > -0.4 - (0.0 if is_standing else min(sigma, 1.5)) or is_entering
    else:
        # Far off, where the lanes blur, it must be squarely in the way.
        least = max(0.6 * sigma, 0.15) if is_standing else max(min(0.3 * sigma, reach / 2), 0.2)
        is_in = (inside > least or is_entering) and is_solid
    if is_oncoming:
        is_in &= inside > sigma and arrival_s < _ONCOMING_LEAD_S
    _settle(track, is_in, now_s)

    is_confirmed = is_sighted(track) and path.is_lane
    found = (
        float(track.id), gap, closing, velocity.real, acceleration, seen_for_s(track, now_s),
        missed_for_s(track, now_s), track.mean[X], track.mean[X + 1], present, reach - abs(later),
        probability, 1.0 * is_confirmed, 1.0 * track.is_in_path,
    )  # fmt: skip
    for key, value in enumerate(found):
        values[key] = value
    return bool(track.is_in_path or is_in or probability > 0.1)


@compiled_part
def _settle(track: Track, is_in: bool, now_s: float) -> None:
    if is_in == track.is_in_path:
        track.path_doubt_s = now_s
    elif now_s - track.path_doubt_s >= _SETTLES_S:
        track.is_in_path, track.path_doubt_s = is_in, now_s


@compiled_part
def _extent(
    track: Track, along: float, left: float, direction: complex, path: Path
) -> tuple[float, float, float, float]:
    """Returns how far along the line it begins within the path and ends, and its two sides."""
    axis, length, half = track.axis * direction.conjugate(), track.length, track.width / 2
    if not track.has_box and abs(axis.imag) < 0.4:
        axis = complex(math.copysign(1.0, axis.real), 0.0)
    elif not (track.has_box or is_heading_sure(track)):
        length = 0.0
    if not (track.kind or track.has_box):
        half = _half_width_without_kind(track, path.is_lane)
    elif track.has_box and not half and path.is_lane:
        half = _UNKNOWN_HALF_WIDTH_M
    rear, side = complex(along, left) + rear_of(track) * axis, 1j * half * axis
    front = rear + length * axis
    corners = rear + side, front + side, front - side, rear - side
    near = inner = right_edge = math.inf
    far = left_edge = -math.inf
    own = own_offset(path, 0.0)
    for index in range(4):
        one, other = corners[index], corners[(index + 1) % 4]
        near, far = min(near, one.real), max(far, one.real)
        right_edge, left_edge = min(right_edge, one.imag), max(left_edge, one.imag)
        if abs(one.imag - own) <= path.half_width:
            inner = min(inner, one.real)
        for edge in (own - path.half_width, own + path.half_width):
            if (one.imag - edge) * (other.imag - edge) < 0:
                share = (edge - one.imag) / (other.imag - one.imag)
                inner = min(inner, one.real + share * (other.real - one.real))
    room = _ROOM_M if is_on_foot(track.kind) or track.kind == BICYCLE else 0.0
    return inner if inner < math.inf else near, far, right_edge - room, left_edge + room


@compiled_part
def _half_width_without_kind(track: Track, is_lane: bool) -> float:
    if not is_clutter(track):
        return _UNKNOWN_HALF_WIDTH_M
    if not track.rcs >= _CAR_RCS:
        return 0.0
    if not is_body(track):
        return _STANDING_HALF_WIDTH_M
    return _BODY_HALF_WIDTH_M if is_lane else _UNKNOWN_HALF_WIDTH_M


@compiled_part
def _arrival_s(gap: float, own_speed: float, speed: float, acceleration: float) -> float:
    """Returns when the truck reaches it at its present speed, if the other brakes to a stop."""
    closing, braking = own_speed - speed, -acceleration
    if braking < 0.7 or speed <= 0:
        return min(gap / closing, _HORIZON_S) if closing > 0 else _HORIZON_S
    moving_s = (math.sqrt(closing**2 + 2 * braking * gap) - closing) / braking
    if moving_s > speed / braking:
        moving_s = (gap + speed**2 / (2 * braking)) / max(own_speed, 0.1)
    return min(moving_s, _HORIZON_S)


@compiled_part
def _own_variance(
    track: Track, direction: complex, along: float, path: Path, now_s: float
) -> float:
    variance = variance_along(track.covariance, X, 1j * direction)
    is_radars_alone = now_s - track.optical_s > 0.5
    return variance + is_radars_alone * path.yaw_variance * along**2  # type: ignore[no-any-return]


@compiled_part
def _sure_sideways(
    track: Track, velocity: complex, direction: complex, path: Path, along: float
) -> float:
    """Returns its speed across the line, or zero if that may be noise or a bend that was missed."""
    if not is_heading_sure(track):
        return 0.0
    # Far off or to a radar, the point of a car that stands slides as more of it shows.
    is_vehicle = track.kind and not (is_on_foot(track.kind) or track.kind == BICYCLE)
    is_unsure = along > _SLIDING_FROM_M or track.seen_s - track.optical_s > _FRESH_S
    if is_vehicle and norm(velocity) < _SLIDING_SPEED and is_unsure:
        return 0.0
    heading_sigma = 2 * path_sigma(path, along, False) / max(along, 10.0)
    variance = variance_along(track.covariance, VX, 1j * direction)
    sigma = math.sqrt(variance + (velocity.real * heading_sigma) ** 2)
    # A swerve must also last, so less is asked of it here.
    is_swerve = abs(velocity.imag) < _ALONG_SHARE * velocity.real
    sigmas = (_SWERVE_SIGMAS if is_swerve else _SIGHTED_SIGMAS) if is_sighted(track) else _SIGMAS
    return velocity.imag if abs(velocity.imag) > max(sigmas * sigma, _LEAST_SIDEWAYS) else 0.0


@compiled_part
def _overlap_on_arrival(
    track: Track, velocity: complex, offset: float, sideways: float, reach: float, arrival_s: float
) -> tuple[float, bool]:
    """Returns how far it will then be in the swept strip, and whether it cannot stay out."""
    outside = abs(offset) - reach
    if sideways * offset >= 0:
        # It may stop leaving.
        return -outside - 0.9 * abs(sideways) * arrival_s, True
    speed, is_crossing = abs(sideways), abs(sideways) > 0.5 * abs(velocity.real)
    braking = _STOPS_CROSSING if is_crossing else _STOPS_SWERVING
    reaction_s = _REACTION_S
    if is_on_foot(track.kind):
        reaction_s, braking = _REACTION_ON_FOOT_S, _STOPS_ON_FOOT
    # One that changes lanes goes no further than into ours.
    travel = speed * arrival_s if is_crossing else min(speed * arrival_s, abs(offset))
    is_bound = outside < speed * reaction_s + speed**2 / (2 * braking)
    return reach - abs(abs(offset) - travel), is_bound


@compiled_part
def _has_hint(tracks: Tracks, row: int, places: Line, path: Path, now_s: float) -> bool:
    """Whether other things that stand seem to be in the way too, as they do in a bend ahead."""
    own, found, is_lane = places[row], 0, path.is_lane
    from_m, needed = (_HINT_FROM_M, 1) if is_lane else (0.0, 2)
    for other in range(len(tracks)):
        place, track = places[other], tracks[other]
        aside_m = _HINT_ASIDE_M if is_lane else _ROW_ASIDE_M
        if is_lane and place.real > own.real + _BEYOND_M:
            aside_m = _BEYOND_ASIDE_M
        elif is_lane and is_post(track):
            aside_m = _POST_ASIDE_M
        if other == row or not abs(place.imag) < aside_m or place.real < from_m:
            continue
        ahead = place.real - own.real
        is_apart = abs(place.imag - own.imag) > 1.5 or not -3 < ahead < 3 + max(
            tracks[row].length, 3.0
        )
        # A radar whose yaw is not yet learnt draws a straight barrier askew.
        doubt = _HINT_SIGMAS * math.sqrt(_own_variance(track, 1 + 0j, place.real, path, now_s))
        is_sure = abs(place.imag) + doubt < aside_m if is_lane else abs(ahead) < _ROW_M
        is_standing = norm(velocity_of(track)) < _STANDING_SPEED
        is_solid = seen_for_s(track, now_s) > (_HINT_SEEN_S if is_lane else _ROW_SEEN_S)
        found += is_apart and is_sure and is_standing and is_solid
    return found >= needed


@compiled
def assess(tracks: Tracks, path: Path, sensors: Sensors, now_s: float) -> Matrix:
    """Returns a row for each of KEYS, and a column for each obstacle."""
    line, places = line_of(path), np.full(len(tracks), complex(math.nan, math.nan))
    for row in range(len(tracks)):
        track, position = tracks[row], position_of(tracks[row])
        is_held = track.is_in_path and track.missed_s <= _HELD_S
        if (
            is_held or is_shown(track)
        ) and position.real + track.length > path.bumper - _TOUCHING_M:
            along, left, _ = locate(line, position)
            if abs(left) < _ASIDE_M + track.length:
                places[row] = complex(along, left)
    table, count = np.empty((len(tracks), len(KEYS))), 0
    for row in range(len(tracks)):
        track = tracks[row]
        is_near = abs(places[row].imag) < (path.half_width + 4 if is_clutter(track) else math.inf)
        if is_near and _judge(tracks, row, places, line, path, sensors, now_s, table[count]):
            count += 1
        else:
            track.is_in_path, track.course_s, track.path_doubt_s = False, now_s, now_s
            if not is_near:
                track.head_on_s = track.swerving_s = now_s
    return table[:count].T.copy()
