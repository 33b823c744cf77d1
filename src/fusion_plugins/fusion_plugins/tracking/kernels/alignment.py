"""Learns each radar's yaw and the gyro's bias from what stands.

With either wrong, a post seems to creep sideways as the truck nears it: with the yaw by the
distance driven, and with the bias by its range. One Kalman filter holds them all.
"""

import numpy as np

from fusion_core import compiled
from fusion_plugins.tracking.kernels.kalman import correct
from fusion_plugins.tracking.kernels.records import Detections, Matrix, Sensor, Tracks, Vector
from fusion_plugins.tracking.kernels.shape import clamped, norm, velocity_of

BIAS = 0
# Nearer than this, the point that a radar sees slides over the object. Further, neighbours blur.
_MIN_RANGE_M, _MAX_RANGE_M = 12.0, 75.0
_STANDING_SPEED = 1.0
# A residual counts for no more than this many sigmas, since the point may be another object's.
_MAX_SIGMAS = 2.0
# Many points in one scan share their errors, and are worth no more than this many.
_WORTH = 6.0


@compiled
def align(
    tracks: Tracks,
    detections: Detections,
    sensor: Sensor,
    state: int,
    mean: Vector,
    covariance: Matrix,
) -> None:
    """Takes a radar's detections, once they have their tracks. Its yaw is the state `state`."""
    row, gain, standing = np.zeros(len(mean)), np.empty(len(mean)), 0
    for each in detections:
        standing += each.track >= 0 and each.is_standing
    for each in detections:
        if each.track < 0 or not (each.is_standing and each.is_on_end):
            continue
        track, sight = tracks[each.track], each.raw - each.origin
        distance = norm(sight)
        if not _MIN_RANGE_M < distance < _MAX_RANGE_M or norm(velocity_of(track)) > _STANDING_SPEED:
            continue
        if not track.raw_weight:
            track.witness = sensor.number
        if track.witness != sensor.number:
            continue
        noise = sensor.across_m**2 + (sensor.across_rad * distance) ** 2 + track.width**2 / 12
        if track.raw_weight and track.id:
            # Both the mean of its earlier points and this one are where the same thing stands.
            across = (1j * sight / distance).conjugate()
            row[state] = ((track.raw_per_yaw - 1j * sight) * across).real
            row[BIAS] = (track.raw_per_bias * across).real
            innovation = ((each.raw - track.raw_mean) * across).real
            innovation -= row[state] * mean[state] + row[BIAS] * mean[BIAS]
            spread = noise + 1 / track.raw_weight
            limit = _MAX_SIGMAS * spread**0.5
            spread *= max(standing / _WORTH, 1.0)
            correct(mean, covariance, row, clamped(innovation, -limit, limit), spread, gain)
        track.raw_weight += 1 / noise
        share = 1 / noise / track.raw_weight
        track.raw_mean += (each.raw - track.raw_mean) * share
        track.raw_per_yaw += (1j * sight - track.raw_per_yaw) * share
        track.raw_per_bias -= track.raw_per_bias * share
