"""Turns a scan's values into detections: with their errors, and with speeds over the ground."""

import cmath
import math

from fusion_core import compiled, compiled_part
from fusion_plugins.tracking.kernels.records import (
    CAMERA,
    RADAR,
    Detection,
    Detections,
    Matrix,
    Sensor,
)
from fusion_plugins.tracking.kernels.shape import norm

# The rows of a scan's matrix. What the sensor does not give is NaN.
KEYS = ("x", "y", "vx", "vy", "kind", "score", "length", "width", "yaw", "z", "height", "rcs")
_X, _Y, _VX, _VY, _KIND, _SCORE, _LENGTH, _WIDTH, _YAW, _Z, _HEIGHT, _RCS = range(len(KEYS))
# What is further off, faster or longer is a sensor's code for nothing.
_MAX_RANGE_M, _MAX_SPEED, _MAX_SIZE_M = 2000.0, 150.0, 100.0
# A Doppler speed over the ground below this, and this share of the truck's speed, is of what
# stands.
_STANDING_SPEED, _STANDING_SHARE = 0.45, 0.02
# From scan to scan, the most clutter that a radar has shown is forgotten by this factor.
_CLUTTER_KEPT = 0.998
# A sensor that has seen something this near the truck's axis looks ahead.
_AHEAD_RAD = math.radians(15)
_MAX_EVIDENCE, _OF_BEST, _BELOW_BEST = 3.0, 0.25, 1.5
# A camera ranges a box by its size, so one near the image's edge is off by this share.
_CUT_SHARE, _EDGE_SHARE = 0.35, 0.95
# From this share of its view on, a part of a vehicle may be cut off.
_NEAR_EDGE_SHARE = 0.7
# Near by, a Doppler speed is along a line that passes this far from the reported point.
_DOPPLER_ASIDE_M = 0.15


@compiled_part
def _learn_view(sensor: Sensor, sight: complex, distance: float) -> None:
    if not sensor.is_view_known:
        bearing = abs(cmath.phase(sight * sensor.facing.conjugate()))
        sensor.reach, sensor.half_angle = (
            max(sensor.reach, distance),
            max(sensor.half_angle, bearing),
        )
        sensor.looks_ahead = sensor.looks_ahead or abs(cmath.phase(sight)) < _AHEAD_RAD


@compiled_part
def _is_cut(each: Detection, sensor: Sensor, sight: complex) -> bool:
    """Whether a box reaches over the edge of a camera's image."""
    own = sight * sensor.facing.conjugate()
    corner = math.atan2(abs(own.imag) + each.width / 2, own.real - each.length / 2)
    return bool(sensor.is_view_known and each.width and corner > sensor.half_angle * _EDGE_SHARE)


@compiled_part
def _describe(each: Detection, values: Matrix, column: int, turn: float) -> None:
    kind, yaw, rcs = values[_KIND, column], values[_YAW, column], values[_RCS, column]
    length, width = values[_LENGTH, column], values[_WIDTH, column]
    each.kind = int(kind) if 0 < kind < 2**31 else 0
    each.length = length if 0 < length < _MAX_SIZE_M else 0.0
    each.width = width if 0 < width < _MAX_SIZE_M else 0.0
    each.yaw = yaw - turn if abs(yaw) < 1e3 else math.nan
    each.rcs = rcs if abs(rcs) < 1e3 else math.nan
    each.track, each.is_on_end = -1, False


@compiled_part
def _evidence_of(score: float, kind: int, sensor: Sensor) -> float:
    """Evidence is counted in plain detections. So is one whose score is no probability."""
    if not 0.0 < score <= 1.0:
        return 1.0
    log_odds, place = math.log(score / max(1.0 - score, 1e-9)), kind % len(sensor.best_log_odds)
    # A detector is judged by the best score that it gives this kind, short of certainty.
    best = sensor.best_log_odds[place]
    if score < 1.0 and log_odds > best:
        best = sensor.best_log_odds[place] = log_odds
    neutral: float = min(sensor.neutral_log_odds, best * _OF_BEST, best - _BELOW_BEST)
    return min(log_odds - neutral, _MAX_EVIDENCE)


@compiled
def detect(
    values: Matrix,
    sensor: Sensor,
    clearance: float,
    own_speed: float,
    yaw_rate: float,
    shift: complex,
    turn: float,
    detections: Detections,
) -> int:
    """Fills in `detections`, and returns how many. Those that pass overhead are left out.

    `shift` and `turn` are how the truck has moved since the scan, if that comes late.
    """
    count, standing, back = 0, 0, cmath.rect(1.0, -turn)
    aligned, own = cmath.rect(1.0, sensor.yaw), own_speed + 1j * yaw_rate * sensor.mount
    for column in range(values.shape[1]):
        raw = complex(values[_X, column], values[_Y, column])
        height, z = values[_HEIGHT, column], values[_Z, column]
        if not norm(raw) < _MAX_RANGE_M or (height >= 0 and math.inf > z - height / 2 > clearance):
            continue
        each, sight = detections[count], (raw - sensor.mount) * aligned
        count, distance = count + 1, norm(sight)
        _learn_view(sensor, sight, distance)
        each.raw, each.origin = (raw - shift) * back, (sensor.mount - shift) * back
        each.position = each.origin + sight * back
        each.along = sensor.along_m**2 + (sensor.along_share * distance) ** 2
        bearing_variance = sensor.across_rad**2 + sensor.yaw_variance
        each.across = sensor.across_m**2 + bearing_variance * distance**2
        each.speed_variance = sensor.speed**2 + (sensor.speed_share * distance) ** 2
        direction = sight / distance if distance else 1 + 0j
        each.sight = direction * back
        vx, vy = values[_VX, column], values[_VY, column]
        each.direction, each.speed, each.sideways = back, math.nan, math.nan
        if abs(vx) < _MAX_SPEED and abs(vy) < _MAX_SPEED and sensor.role == RADAR:
            each.direction = each.sight
            each.speed = ((complex(vx, vy) * aligned + own) * direction.conjugate()).real
            turned = bearing_variance + (_DOPPLER_ASIDE_M / max(distance, 1.0)) ** 2
            each.speed_variance += turned * (own * direction.conjugate()).imag ** 2
        elif abs(vx) < _MAX_SPEED:
            each.speed = vx + own.real
            each.sideways = vy + own.imag if abs(vy) < _MAX_SPEED else math.nan
        still = _STANDING_SPEED + _STANDING_SHARE * abs(own_speed)
        each.is_standing = sensor.role == RADAR and abs(each.speed) < still
        _describe(each, values, column, turn)
        # A driver that has no cross-section may fill in zeros.
        sensor.has_rcs = sensor.has_rcs or abs(each.rcs) > 0
        each.rcs = each.rcs if sensor.has_rcs else math.nan
        standing += each.is_standing
        sensor.kinds |= 1 << each.kind % 63
        each.is_guessed = sensor.role == CAMERA
        bearing = abs(cmath.phase(sight * sensor.facing.conjugate())) if each.is_guessed else 0.0
        each.is_at_edge = sensor.is_view_known and bearing > _NEAR_EDGE_SHARE * sensor.half_angle
        if each.is_guessed and _is_cut(each, sensor, sight):
            each.along += (_CUT_SHARE * distance) ** 2
            each.across += (max(each.length, each.width) / 3) ** 2
        each.evidence = _evidence_of(values[_SCORE, column], each.kind, sensor)
    sensor.clutter = max(standing, _CLUTTER_KEPT * sensor.clutter)
    return count
