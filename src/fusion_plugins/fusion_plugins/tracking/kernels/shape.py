"""A track's outline: measured as a box, or else assumed from its kind and its motion."""

import cmath
import math

from fusion_core import Kind, compiled_part
from fusion_plugins.tracking.kernels.kalman import variance_along, widen
from fusion_plugins.tracking.kernels.records import VX, VY, Detection, Track, X, Y

CAR, TRUCK, BUS = int(Kind.CAR), int(Kind.TRUCK), int(Kind.BUS)
MOTORCYCLE, BICYCLE = int(Kind.MOTORCYCLE), int(Kind.BICYCLE)
PEDESTRIAN, ANIMAL = int(Kind.PEDESTRIAN), int(Kind.ANIMAL)
LONGEST_M = 19.0
# What has no kind and goes faster than a cyclist is taken for a car, until its side shows it
# longer.
VEHICLE_SPEED = 7.5
# So many Doppler speeds that show motion make it something that can move.
MOVING_HITS = 4
# Below this cross-section, or this share of scans, an echo is no vehicle's.
_FAINT_RCS, _FAINT_SHARE = -12.0, 0.45
_VEHICLE_RCS = -3.0
_RADAR_S, _RADAR_SHARE = 0.5, 0.25
# A new measured size counts by this share.
_NEW_SHARE = 0.3
# Within this angle, in rad, a velocity says no more of the heading than the road does.
_ALONG_ROAD = 0.45


@compiled_part
def position_of(track: Track) -> complex:
    return complex(track.mean[X], track.mean[Y])


@compiled_part
def velocity_of(track: Track) -> complex:
    return complex(track.mean[VX], track.mean[VY])


@compiled_part
def norm(vector: complex) -> float:
    """As abs, which guards against overflow and is slow for that."""
    return math.sqrt(vector.real * vector.real + vector.imag * vector.imag)


@compiled_part
def clamped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@compiled_part
def move(track: Track, shift: complex) -> None:
    track.mean[X] += shift.real
    track.mean[Y] += shift.imag


@compiled_part
def is_clutter(track: Track) -> bool:
    """Whether only radars see it, and have never seen it move: a post, a wall, or a parked car."""
    return bool(track.optical_hits == 0 and track.moving_hits < MOVING_HITS)


@compiled_part
def is_faint(track: Track) -> bool:
    """Whether only radars see it, and weakly or now and then: mostly noise that fell into line."""
    is_weak = track.rcs < _FAINT_RCS or track.radar_share < _FAINT_SHARE
    return bool(track.optical_hits == 0 and is_weak)


@compiled_part
def has_radar(track: Track) -> bool:
    """Whether a radar has its share in what is known of it."""
    return bool(track.seen_s - track.radar_s < _RADAR_S and track.radar_share > _RADAR_SHARE)


@compiled_part
def is_on_foot(kind: int) -> bool:
    return kind in (PEDESTRIAN, ANIMAL)


@compiled_part
def rear_of(track: Track) -> float:
    """Returns where along its axis it begins, from its position."""
    return -track.length / 2 if track.has_box else 0.0


@compiled_part
def usual_size(kind: int) -> tuple[float, float]:
    if kind == CAR:
        return 4.5, 1.8
    if kind == TRUCK:
        return 16.5, 2.55
    if kind == BUS:
        return 12.0, 2.55
    if kind == MOTORCYCLE:
        return 2.2, 0.8
    if kind == BICYCLE:
        return 1.8, 0.6
    return (0.5, 0.5) if is_on_foot(kind) else (0.0, 0.0)


@compiled_part
def facing_offset(axis: complex, length: float, width: float, sight: complex) -> complex:
    """Returns the way from a box's centre to where a point sensor sees it along this sight."""
    own = -sight * axis.conjugate()
    along = clamped(own.real, -length / 2, length / 2)
    across = clamped(own.imag, -width / 2, width / 2)
    return complex(along, across * abs(own.imag) / max(norm(own - along), 1e-9)) * axis


@compiled_part
def axis_of(detection: Detection) -> complex:
    return 1 + 0j if math.isnan(detection.yaw) else cmath.rect(1.0, detection.yaw)


@compiled_part
def take_box(track: Track, detection: Detection) -> None:
    """Smooths a track's box with a measured one. A size of zero is unknown."""
    if detection.is_guessed and track.is_box_sure:
        return
    axis, length, width = axis_of(detection), track.length, track.width
    if not (track.is_box_sure or (track.has_box and detection.is_guessed)):
        length = width = 0.0
    elif abs((axis * track.axis.conjugate()).imag) > math.sqrt(0.5):
        length, width = width, length
    share = _NEW_SHARE if length else 1.0
    track.length = length + (detection.length - length) * (share if detection.length else 0.0)
    share = _NEW_SHARE if width else 1.0
    track.width = width + (detection.width - width) * (share if detection.width else 0.0)
    track.axis, track.has_box, track.has_yaw = axis, True, not math.isnan(detection.yaw)
    track.is_box_sure = not detection.is_guessed


@compiled_part
def assume_outline(track: Track, bumper: float, road_curvature: float) -> None:
    """Gives a track without a box a size and an axis, and keeps it placed at its nearer end."""
    position, velocity = position_of(track), velocity_of(track)
    speed, (length, width) = norm(velocity), usual_size(track.kind)
    if length:
        track.length, track.width = length, width
    elif speed > VEHICLE_SPEED and not (is_clutter(track) or track.rcs < _VEHICLE_RCS):
        length, track.width = usual_size(CAR)
        track.length = max(track.length, length)
    if not track.length:
        return
    axis = cmath.rect(1.0, clamped(road_curvature * position.real, -0.6, 0.6))
    across = abs((velocity * axis.conjugate()).imag)
    sureness = across * across / variance_along(track.covariance, VX, 1j * axis)
    if across > max(_ALONG_ROAD * speed, 1.5) and sureness > 6:
        axis = velocity / speed
    alike = (axis * track.axis.conjugate()).real
    away = ((position - bumper) * axis.conjugate()).real
    track.axis = axis if (alike if abs(alike) > 0.5 else away) >= 0 else -axis
    if ((bumper - position) * track.axis.conjugate()).real > track.length / 2 + 0.5:
        move(track, track.length * track.axis)
        widen(track.covariance, X, track.axis, (0.3 * track.length) ** 2)
        track.axis = -track.axis
