"""Keeps what has been learnt of each radar's yaw, and of the gyro's bias."""

import math
from typing import Any

import numpy as np

from fusion_plugins.motion.ego import Motion
from fusion_plugins.tracking.kernels.alignment import BIAS, align
from fusion_plugins.tracking.kernels.records import RADAR

# As one sigma: how far off each may be at first, and how far it may wander in a second.
_YAW, _YAW_WANDER = math.radians(1.3), math.radians(0.01)
_BIAS, _BIAS_WANDER = math.radians(0.35), math.radians(0.005)
_MAX_YAW, _MAX_BIAS = math.radians(8), math.radians(3)
# In a sharper turn the tyres slip, which looks like a yaw; and slower than this nothing is learnt.
_MAX_YAW_RATE, _MIN_SPEED = 0.12, 2.0
_MAX_RADARS = 12


class Alignment:
    """One filter for the gyro and all radars. Its first state is the gyro's bias."""

    def __init__(self) -> None:
        self.states: dict[int, int] = {}
        """Each radar's state, by its sensor's number."""
        self.mean = np.zeros(1)
        self.covariance = np.array([[_BIAS**2]])

    def gyro_bias(self, otherwise: float) -> float:
        """Returns the bias, with another estimate of it standing in for what is not yet learnt."""
        return float(self.mean[BIAS] + otherwise * min(self.bias_variance / _BIAS**2, 1.0))

    @property
    def bias_variance(self) -> float:
        return float(self.covariance[BIAS, BIAS])

    def add_sensor(self, number: int, sensor: Any) -> None:
        if sensor["role"] == RADAR and len(self.states) < _MAX_RADARS:
            self.states[number] = len(self.mean)
            self.mean, self.covariance = np.pad(self.mean, (0, 1)), np.pad(self.covariance, (0, 1))
            sensor["yaw_variance"] = self.covariance[-1, -1] = _YAW**2

    def learn(self, number: int, sensor: Any, tracks: Any, detections: Any, motion: Motion) -> None:
        """Takes a scan's detections, and tells the sensor's model what is now known."""
        state = self.states.get(number)
        if state and motion.first_speed > _MIN_SPEED and abs(motion.yaw_rate) < _MAX_YAW_RATE:
            align(tracks, detections, sensor, state, self.mean, self.covariance)
            sensor["yaw"] = min(max(self.mean[state], -_MAX_YAW), _MAX_YAW)
            sensor["yaw_variance"] = self.covariance[state, state]

    def wander(self) -> None:
        """Lets a second pass."""
        wander = np.full(len(self.mean), _YAW_WANDER**2)
        limits = np.full(len(self.mean), _YAW**2)
        wander[BIAS], limits[BIAS] = _BIAS_WANDER**2, _BIAS**2
        self.covariance += np.diag(wander * (self.covariance.diagonal() < limits))
        self.mean[BIAS] = min(max(self.mean[BIAS], -_MAX_BIAS), _MAX_BIAS)
