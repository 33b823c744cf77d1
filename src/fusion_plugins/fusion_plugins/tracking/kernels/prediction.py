"""Carries the tracks forward in time, and into the frame of the truck as it has moved."""

import cmath
import math

import numpy as np

from fusion_core import compiled, compiled_part
from fusion_plugins.tracking.kernels.kalman import propagate, widen
from fusion_plugins.tracking.kernels.records import AX, STATES, VX, VY, Matrix, Track, Tracks, X, Y
from fusion_plugins.tracking.kernels.shape import (
    BICYCLE,
    has_radar,
    is_clutter,
    is_on_foot,
    norm,
    position_of,
    velocity_of,
)

# An acceleration is forgotten with this time constant.
_ACCELERATION_S = 4.0
# The densities of white noise in the acceleration, in m²/s³, and in the jerk, in m²/s⁵.
_ALONG, _ACROSS, _JERK = 0.3, 0.7, 14.0
_ON_FOOT = 1.0
# Without a Doppler speed, so lively an acceleration would be mostly noise.
_JERK_WITHOUT_DOPPLER = 2.0
# A vehicle that stands cannot move sideways, and from this speed on it can as usual.
_STANDING_ACROSS, _ROLLING_SPEED = 0.04, 3.0
# Without the truck's own motion, everything seems to accelerate and to swing round it.
_UNKNOWN_MOTION, _UNKNOWN_YAW_RAD = 2.0, 0.1
# The errors of the odometry move all positions: in m²/s, and in rad²/s about the truck.
_DRIFT, _YAW_DRIFT = 0.02, 2e-5


@compiled_part
def _set_block(matrix: Matrix, row: int, column: int, factor: complex) -> None:
    """Sets two by two entries to the matrix that turns and scales as this factor does."""
    matrix[row, column] = matrix[row + 1, column + 1] = factor.real
    matrix[row + 1, column], matrix[row, column + 1] = factor.imag, -factor.imag


@compiled_part
def _add_noise(track: Track, duration_s: float, is_known: bool) -> None:
    covariance, position = track.covariance, position_of(track)
    along, across, jerk = _ALONG, _ACROSS, _JERK if has_radar(track) else _JERK_WITHOUT_DOPPLER
    if is_clutter(track):
        along = across = _STANDING_ACROSS
        jerk = 0.1
    elif is_on_foot(track.kind):
        along = across = _ON_FOOT
        jerk = 0.0
    elif track.kind and track.kind != BICYCLE and is_known:
        rolling = min(norm(velocity_of(track)) / _ROLLING_SPEED, 1.0)
        across = _STANDING_ACROSS + (_ACROSS - _STANDING_ACROSS) * rolling**2
    # What crosses speeds up and brakes across our axis.
    across += min(track.mean[VY] ** 2 / 8, 3.0)
    distance = max(norm(position), 1.0)
    round_the_truck = 1j * position / distance
    if not is_known:
        along, across = along + _UNKNOWN_MOTION, across + _UNKNOWN_MOTION
        widen(covariance, VX, round_the_truck, (_UNKNOWN_YAW_RAD * distance) ** 2 * duration_s)
    widen(covariance, X, round_the_truck, _YAW_DRIFT * distance**2 * duration_s)
    for place, speed, density in ((X, VX, along), (Y, VY, across)):
        covariance[place, place] += density * duration_s**3 / 3 + _DRIFT * duration_s
        covariance[place, speed] += density * duration_s**2 / 2
        covariance[speed, place] += density * duration_s**2 / 2
        covariance[speed, speed] += density * duration_s
    covariance[VX, VX] += jerk * duration_s**3 / 3
    covariance[VX, AX] += jerk * duration_s**2 / 2
    covariance[AX, VX] += jerk * duration_s**2 / 2
    covariance[AX, AX] += jerk * duration_s


@compiled
def predict(
    tracks: Tracks,
    duration_s: float,
    shift: complex,
    turn: float,
    is_known: bool,
    speed_jump: float,
    gyro_turn: float,
    road_curvature: float,
) -> None:
    """`shift` and `turn` are the truck's, and `gyro_turn` is the latter with the gyro's bias in it.

    A `speed_jump` is a change of the wheels' reading that the truck has not made.
    """
    transition, scratch = np.zeros((STATES, STATES)), np.empty((STATES + 1, STATES))
    back, raw_back = cmath.rect(1.0, -turn), cmath.rect(1.0, -gyro_turn)
    kept = math.exp(-duration_s / _ACCELERATION_S)
    for track in tracks:
        mean = track.mean
        mean[VX] += speed_jump
        # What brakes stops, and does not go on into reverse.
        if mean[VX] > 0 > mean[VX] + mean[AX] * duration_s:
            mean[AX] = -mean[VX] / duration_s
        # What drives along the road follows its bend.
        bend = road_curvature * mean[VX] * duration_s
        _set_block(transition, X, X, back)
        _set_block(transition, X, VX, back * duration_s)
        _set_block(transition, VX, VX, back * complex(1 - bend * bend / 2, bend))
        transition[X, AX], transition[VX, AX] = duration_s**2 / 2, duration_s
        transition[AX, AX] = kept
        mean[X] -= shift.real
        mean[Y] -= shift.imag
        propagate(mean, track.covariance, transition, scratch)
        _add_noise(track, duration_s, is_known)
        track.axis *= back
        if track.raw_weight:
            track.raw_mean = (track.raw_mean - shift) * raw_back
            track.raw_per_yaw *= raw_back
            track.raw_per_bias = track.raw_per_bias * raw_back + 1j * track.raw_mean * duration_s
