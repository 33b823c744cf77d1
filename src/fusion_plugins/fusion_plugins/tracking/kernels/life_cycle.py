"""Starts, confirms, merges and drops tracks, by the evidence that each is a real object."""

import cmath
import math

import numpy as np

from fusion_core import compiled, compiled_part
from fusion_plugins.tracking.kernels.echo import SMOOTHED_SCANS, note_echo
from fusion_plugins.tracking.kernels.kalman import correct, widen
from fusion_plugins.tracking.kernels.records import (
    AX,
    CAMERA,
    OBJECTS,
    RADAR,
    STATES,
    VX,
    VY,
    Detection,
    Detections,
    Sensor,
    Sensors,
    Track,
    Tracks,
    X,
)
from fusion_plugins.tracking.kernels.shape import (
    MOVING_HITS,
    VEHICLE_SPEED,
    assume_outline,
    clamped,
    is_clutter,
    is_faint,
    is_on_foot,
    move,
    norm,
    position_of,
    rear_of,
    take_box,
    velocity_of,
)

# Evidence is counted in plain detections. A false return seldom comes three times in one place.
CONFIRMED = 3.0
_MAX_EVIDENCE = 6.0
# However low its score, what is seen for this long with no longer break is there, if it is this
# near. Dead ahead it is at any range, after three times as long.
_STEADY_S, _BREAK_S, _STEADY, _NEAR_M, _AHEAD_M = 1.0, 0.15, 0.5, 20.0, 1.3
# A detector mistakes walls and bushes, which stand. So after this many boxes in a line at a
# vehicle's speed, the next counts for this much more.
_TRAVELLED_HITS, _TRAVELLING = 3, 1.5
# After this long unseen, a track is so blurred that a false return may pass for it.
LONG_BREAK_S = 0.6
# For each second in which a sensor should have seen it, and none did; for this long a scan at most.
_MISS_PENALTY, _MAX_SCAN_S = 7.0, 0.1
# After this much of that, a track is dropped. A confirmed one is kept unshown, for its id.
_TENTATIVE_S, _KEPT_S = 0.25, 1.5
# Where no sensor can see, as beside the trailer, what has moved is shown for this long.
_COAST_S = 4.0
# While another sensor has seen it within this time, a miss is put down to the sensor.
_SEEN_BY_OTHER_S = 0.27
# An object this near the edge of a field of view may well be missed. The widest bearing that a
# sensor has ever given overstates its view.
_EDGE_SHARE, _LEARNT_EDGE_SHARE = 0.9, 0.75
# A new track is taken to have been seen in this share of a radar's scans.
_FIRST_SHARE = 0.4
# A new track's speed, as one sigma: along the road and across it, and on foot.
_FIRST_ALONG, _FIRST_ACROSS, _FIRST_ON_FOOT, _FIRST_ACCELERATION = 12.0, 4.0, 1.5, 1.0
# A radar's further returns from one object lie this near its outline, and this near its speed.
_WITHIN_M, _WITHIN_SPEED = 0.9, 1.0


@compiled_part
def is_lost(track: Track, now_s: float) -> bool:
    unseen_s = now_s - track.seen_s
    if not track.id:
        return bool(track.missed_s > _TENTATIVE_S or unseen_s > _KEPT_S)
    was_threat = now_s - track.threat_s < _KEPT_S
    # Posts and walls come and go by the hundred, and nobody misses their ids.
    if (is_clutter(track) or is_faint(track)) and not (track.is_in_path or was_threat):
        return bool(max(track.missed_s, unseen_s - _TENTATIVE_S) > 2 * _TENTATIVE_S)
    return bool(track.missed_s > _KEPT_S or unseen_s > _COAST_S)


@compiled_part
def seen_for_s(track: Track, now_s: float) -> float:
    """Returns for how long it has been detected without a long break."""
    is_broken = now_s - track.seen_s > LONG_BREAK_S
    return 0.0 if is_broken else track.seen_s - track.first_s


@compiled_part
def missed_for_s(track: Track, now_s: float) -> float:
    """Returns for how long working sensors have missed it, with the time that it took to tell."""
    return min(now_s - track.seen_s, track.missed_s + _SEEN_BY_OTHER_S) if track.missed_s else 0.0


@compiled_part
def is_working(sensor: Sensor, now_s: float) -> bool:
    return bool(now_s - sensor.scanned_s < 2 * sensor.period_s + 0.05)


@compiled_part
def is_in_view(sensor: Sensor, position: complex) -> bool:
    sight = (position - sensor.mount) * sensor.facing.conjugate()
    distance = norm(sight)
    if distance > sensor.reach * _EDGE_SHARE:
        return False
    is_all_round = sensor.half_angle > math.radians(177)
    share = _EDGE_SHARE if sensor.is_view_known else _LEARNT_EDGE_SHARE
    return bool(is_all_round or abs(cmath.phase(sight)) <= sensor.half_angle * share)


@compiled_part
def vote(track: Track, kind: int, weight: float) -> None:
    """Counts a sensor's classification. Another kind must first outweigh the present one."""
    track.kind_lead += weight if kind == track.kind else -weight
    if track.kind_lead < 0:
        track.kind, track.kind_lead = kind, -track.kind_lead


@compiled_part
def _start(
    track: Track, each: Detection, now_s: float, late_s: float, is_known: bool, bumper: float
) -> None:
    """The track's record is all zeros."""
    mean, covariance, sight = track.mean, track.covariance, each.sight
    along, across = _FIRST_ALONG, _FIRST_ACROSS
    if is_on_foot(each.kind):
        along, across = (_FIRST_ON_FOOT, _FIRST_ON_FOOT) if is_known else (across, across / 2)
    elif each.is_standing:
        along = across = 0.5
    covariance[VX, VX], covariance[VY, VY] = along**2, across**2
    covariance[AX, AX] = _FIRST_ACCELERATION**2 * (not (each.is_standing or is_on_foot(each.kind)))
    row, gain = np.zeros(STATES), np.empty(STATES)
    for speed, direction in ((each.speed, each.direction), (each.sideways, 1j * each.direction)):
        if not math.isnan(speed):
            row[VX], row[VY] = direction.real, direction.imag
            innovation = speed - (velocity_of(track) * direction.conjugate()).real
            correct(mean, covariance, row, innovation, each.speed_variance, gain)
    move(track, each.position + late_s * velocity_of(track))
    for i in range(2):
        for j in range(2):
            covariance[X + i, VX + j] = covariance[VX + j, X + i] = (
                late_s * covariance[VX + i, VX + j]
            )
            covariance[X + i, X + j] = late_s**2 * covariance[VX + i, VX + j]
    widen(covariance, X, sight, each.along)
    widen(covariance, X, 1j * sight, each.across)
    track.axis = 1.0 if each.position.real >= bumper else -1.0
    track.first_s = track.seen_s = track.unbroken_s = track.accounted_s = now_s
    track.other_seen_s = track.optical_s = track.radar_s = track.denied_s = -math.inf
    track.path_doubt_s = track.course_s = track.head_on_s = track.swerving_s = now_s
    track.threat_s = track.found_s = -math.inf
    track.last_sensor, track.rcs, track.best_rcs = -1, math.nan, -math.inf
    track.radar_share = _FIRST_SHARE
    if each.length or each.width:
        take_box(track, each)


@compiled_part
def _hit(track: Track, each: Detection, sensor: Sensor, scan: int, now_s: float) -> None:
    if track.scan == scan:
        track.scan_rcs = max(track.scan_rcs, each.rcs)
        track.scan_returns += 1
        return
    track.scan, track.scan_returns, track.scan_rcs, weight = scan, 1, each.rcs, each.evidence
    if track.missed_s > 2 * _BREAK_S and now_s - track.threat_s < _KEPT_S:
        track.found_s = now_s
    if now_s - track.seen_s > LONG_BREAK_S:
        track.first_s, track.farthest = now_s, 0.0
    if track.last_sensor not in (-1, sensor.number):
        track.other_seen_s = track.seen_s
    track.seen_s = track.accounted_s = now_s
    track.last_sensor, track.seen_by = sensor.number, track.seen_by | 1 << sensor.number % 63
    if track.missed_s > _BREAK_S:
        track.unbroken_s = now_s
    elif now_s - track.unbroken_s >= _steady_s(each.position):
        weight = max(weight, _STEADY)
    if (
        sensor.role == OBJECTS
        and track.optical_hits >= _TRAVELLED_HITS
        and not is_on_foot(each.kind)
    ):
        weight += _TRAVELLING * (norm(velocity_of(track)) > VEHICLE_SPEED)
    track.missed_s, track.evidence = 0.0, clamped(track.evidence + weight, 0.0, _MAX_EVIDENCE)
    if sensor.role != CAMERA:
        track.denied_s = -math.inf
    if each.kind:
        vote(track, each.kind, sensor.kind_weight)
    if sensor.role == RADAR:
        track.radar_hits, track.radar_s = track.radar_hits + 1, now_s
        track.farthest = max(track.farthest, norm(each.position - each.origin))
        if not each.is_standing:
            track.moving_hits += 1
        elif 0 < track.moving_hits < MOVING_HITS:
            track.moving_hits -= 1
        track.moving_share += ((not each.is_standing) - track.moving_share) / min(
            track.radar_hits, SMOOTHED_SCANS
        )
    else:
        track.optical_hits, track.optical_s, track.own_scan = track.optical_hits + 1, now_s, scan


@compiled_part
def _steady_s(position: complex) -> float:
    if norm(position) < _NEAR_M:
        return _STEADY_S
    return 3 * _STEADY_S if abs(position.imag) < _AHEAD_M else math.inf


@compiled_part
def _miss(track: Track, sensor: Sensor, now_s: float) -> None:
    """A stretch of time counts once, however many sensors miss the track in it."""
    has_seen = track.seen_by >> sensor.number % 63 & 1
    is_visible = is_in_view(sensor, position_of(track))
    is_guess = not (track.radar_hits or track.is_box_sure or has_seen)
    if is_visible and is_guess and sensor.role == OBJECTS and sensor.kinds >> track.kind % 63 & 1:
        track.denied_s = now_s
    # Without a field of view, a sensor is expected to see only what it has seen before.
    if not (is_visible if sensor.is_view_known else has_seen):
        return
    if sensor.role == RADAR:
        track.radar_share -= track.radar_share / SMOOTHED_SCANS
    by_other_s = track.other_seen_s if track.last_sensor == sensor.number else track.seen_s
    missed_s = min(now_s - track.accounted_s, sensor.period_s)
    if now_s - by_other_s < _SEEN_BY_OTHER_S:
        track.evidence = max(track.evidence - sensor.cross_miss * (not track.radar_hits), 0.0)
    elif missed_s > 0:
        track.accounted_s, track.missed_s = now_s, track.missed_s + missed_s
        track.evidence = max(track.evidence - _MISS_PENALTY * min(missed_s, _MAX_SCAN_S), 0.0)
        if not is_visible:
            track.evidence = min(track.evidence, CONFIRMED)


@compiled_part
def _is_part(each: Detection, tracks: Tracks, scan: int, late_s: float) -> bool:
    """Whether a radar's return comes from within an object that this scan has already hit."""
    for track in tracks:
        if track.scan != scan:
            continue
        velocity, rear = velocity_of(track), rear_of(track)
        own = (each.position - position_of(track) + late_s * velocity) * track.axis.conjugate()
        is_within = rear - _WITHIN_M < own.real < rear + track.length + _WITHIN_M
        is_within &= abs(own.imag) < track.width / 2 + _WITHIN_M * (0.5 if track.width else 1.0)
        faster = each.speed - (velocity * each.direction.conjugate()).real
        if is_within and not abs(faster) > _WITHIN_SPEED:
            return True
    return False


@compiled
def account(
    tracks: Tracks,
    count: int,
    detections: Detections,
    sensor: Sensor,
    sensors: Sensors,
    scan: int,
    now_s: float,
    late_s: float,
    is_motion_known: bool,
    bumper: float,
    road_curvature: float,
) -> int:
    """Counts a scan's hits and misses on the first `count` tracks, and starts new ones after them.

    It returns how many there are then.
    """
    known, working = count, 0
    for other in sensors:
        working |= is_working(other, now_s) << other.number % 63
    for each in detections:
        if each.track >= 0:
            _hit(tracks[each.track], each, sensor, scan, now_s)
    for each in detections:
        is_new = each.track < 0 and count < len(tracks)
        if is_new and not (sensor.role == RADAR and _is_part(each, tracks[:count], scan, late_s)):
            _start(tracks[count], each, now_s, late_s, is_motion_known, bumper)
            _hit(tracks[count], each, sensor, scan, now_s)
            each.track, each.is_on_end, count = count, True, count + 1
    for row in range(count):
        track = tracks[row]
        if track.scan == scan and sensor.role == RADAR:
            note_echo(track, sensor)
        if track.scan == scan and not track.has_box:
            assume_outline(track, bumper, road_curvature)
        # While all that have seen it are silent, the others may simply be unable to.
        elif track.scan != scan and row < known and track.seen_by & working:
            _miss(track, sensor, now_s)
    return count
