"""Learns how fast the gyro's bias wanders."""

import math

from fusion_plugins.localization.model import GYRO_BIAS, PRIORS
from fusion_plugins.localization.pose_filter import PoseFilter

# The random walk of a good gyro's bias and of a cheap one's, in rad/s over one second.
_STEADY, _WANDERING = PRIORS[GYRO_BIAS].drift, 2e-4
# Corrections of the bias are summed over about this time.
_WINDOW_S = 30.0
# Their sum is usual up to so many squared sigmas. Beyond, the drift grows by e in the window.
_USUAL = 3.0
# Without sound fixes nothing vouches for the gyro. After this time it counts as a cheap one.
_UNSEEN_S = 120.0


class GyroDrift:
    """Raises the bias's random walk while the fixes keep correcting the bias in one direction."""

    def __init__(self) -> None:
        self._drift = _STEADY
        self._sum = self._variance = 0.0

    def after(self, unseen_s: float) -> float:
        """Returns the random walk, so long after the last sound fix."""
        return max(self._drift, _WANDERING * min(max(unseen_s, 0.0) / _UNSEEN_S, 1.0))

    def learn(self, pose: PoseFilter, bias: float, variance: float, duration_s: float) -> None:
        """Takes a filter after a correction, and the bias and its variance before it."""
        age = min(duration_s / _WINDOW_S, 0.1)
        self._sum = self._sum * (1 - age) + pose.state[GYRO_BIAS] - bias
        learnt = variance - pose.covariance.item(GYRO_BIAS, GYRO_BIAS)
        self._variance = self._variance * (1 - age) ** 2 + learnt
        if self._variance > 0:
            excess = min(self._sum**2 / self._variance / _USUAL - 1, 3.0)
            self._drift = min(max(self._drift * math.exp(excess * age), _STEADY), _WANDERING)
