"""Learns how wrong a GNSS receiver really is, from how its fixes disagree with the odometry."""

import math
from collections import deque

import numpy as np

# One sigma of a receiver that does not give its accuracy, until it proves worse.
_USUAL_ACCURACY_M = 1.0
# A receiver is sound if it states no more than the first, and wanders no further beyond that than
# the second. Many state several times their error.
_SOUND_STATED_M, _SOUND_EXCESS_M = 6.0, 3.0
# An outage is at least this long, and so many of the receiver's periods, which are no longer.
_MIN_OUTAGE_S, _OUTAGE_PERIODS, _MAX_PERIOD_S = 3.0, 2.5, 12.0
# Most of a receiver's error changes this slowly, as the satellites move.
_WANDER_S = 60.0
# Reflections also come and go as the truck passes buildings. A filter that forgets them within
# this time does not take their course for the truck's.
_REFLECTION_S = 5.0
# From one fix to the next, a receiver's error changes by at least this share of its wander.
_MIN_SCATTER = 0.25
# The hypotheses: each scatter from fix to fix, with each wander beyond the stated accuracy. In m.
_SCATTER_M, _EXCESS_M = (
    each.ravel() for each in np.meshgrid(0.05 * 2.0 ** np.arange(9), [0, *1.5 ** np.arange(1, 10)])
)
_SCATTER_VARIANCES = _SCATTER_M**2
# Most receivers are as good as they say.
_PRIOR = np.where(_EXCESS_M, 0.03, 1.0)
_PRIOR /= _PRIOR.sum()
# Once less than the first share of the weight speaks for the stated accuracy, the wander is taken
# as so large that the hypotheses up to it have the second.
_DOUBT, _QUANTILE = 0.2, 0.6
# The sky changes about this often.
_CHANGE_S = 100.0
# A receiver that has been poor is trusted again this slowly.
_RECOVERY_S = 30.0
# The likelihood is Student's t with so many degrees of freedom, so that one outlier proves little.
_FREEDOM = 12.0
# A step is a jump if this share of the weight finds it beyond so many sigma.
_JUMP_SHARE, _JUMP_SIGMAS = 0.95, 5.0
# Two jumps in a row are an outlier, but more are noise. Each counts for less with every fix.
_MAX_JUMPS, _JUMP_MEMORY = 2.2, 0.85


class ReceiverModel:
    """Splits a receiver's error into scatter and wander, as one sigma each.

    For each hypothesis, a small Kalman filter follows the disagreement along the truck and across
    it. The hypotheses are weighted by how well they have predicted it.
    """

    def __init__(self) -> None:
        self.excess_m = 0.0
        """The wander beyond what the receiver states."""
        self.usual_wander_m = _USUAL_ACCURACY_M
        """The wander's recent mean."""
        self.outage_s = _MIN_OUTAGE_S
        """A longer time between two fixes is an outage."""
        self._periods_s: deque[float] = deque(maxlen=5)
        self._stated_m = _USUAL_ACCURACY_M
        self._weights = _PRIOR
        self._scatter_m = math.sqrt(_PRIOR @ _SCATTER_VARIANCES)
        self._jumps = 0.0
        # How far the last fix lay from the filtered disagreement, and that one's variance.
        self._lags = np.zeros((2, len(_PRIOR)))
        self._variances = np.tile(_SCATTER_VARIANCES, (2, 1))

    @property
    def scatter_m(self) -> float:
        return max(self._scatter_m, self.wander_m * _MIN_SCATTER)

    @property
    def wander_m(self) -> float:
        return math.hypot(self._stated_m, self.excess_m)

    @property
    def wander_s(self) -> float:
        """The time over which a filter should let the wander change."""
        if self.excess_m <= _SOUND_EXCESS_M:
            return _WANDER_S
        rate = self._stated_m**2 / _WANDER_S + self.excess_m**2 / _REFLECTION_S
        return self.wander_m**2 / rate

    @property
    def is_sound(self) -> bool:
        """Whether its fixes are better than a road map."""
        return self.excess_m <= _SOUND_EXCESS_M and self._stated_m <= _SOUND_STATED_M

    def take_stated(self, accuracy_m: float | None, since_s: float) -> None:
        """Takes what the receiver says of its next fix, and the time since the last."""
        self._stated_m = accuracy_m or _USUAL_ACCURACY_M
        if 0 < since_s <= _MAX_PERIOD_S:
            self._periods_s.append(since_s)
            self.outage_s = max(_MIN_OUTAGE_S, _OUTAGE_PERIODS * min(self._periods_s))

    def learn(self, step: complex, duration_s: float, drift: complex, jitter_m: float) -> None:
        """Takes by how much more the fixes have moved than the odometry, as along + across * 1j.

        `drift` is the odometry's own error in that time, likewise, and `jitter_m` what an unsteady
        delay adds along the road.
        """
        wandered = (self._stated_m**2 + _EXCESS_M**2) * -math.expm1(-2 * duration_s / _WANDER_S)
        predicted = self._variances + wandered + np.array([[drift.real**2], [drift.imag**2]])
        variances = predicted + _SCATTER_VARIANCES
        variances[0] += jitter_m**2
        innovations = self._lags + np.array([[step.real], [step.imag]])
        squared = innovations**2 / variances
        is_jump = self._weights @ (squared.sum(axis=0) > _JUMP_SIGMAS**2) > _JUMP_SHARE
        self._jumps = self._jumps * _JUMP_MEMORY + is_jump
        if is_jump and self._jumps <= _MAX_JUMPS:
            return
        costs = (np.log(variances) + (_FREEDOM + 1) * np.log1p(squared / _FREEDOM)).sum(axis=0)
        change = -math.expm1(-duration_s / _CHANGE_S)
        weights = (self._weights * (1 - change) + _PRIOR * change) * np.exp(
            (costs.min() - costs) / 2
        )
        weights = self._weights = weights / weights.sum()
        kept = 1 - predicted / variances
        self._lags, self._variances = innovations * kept, predicted * kept
        self._scatter_m = math.sqrt(weights @ _SCATTER_VARIANCES)
        recovered = -math.expm1(-duration_s / _RECOVERY_S)
        doubtful, likely = weights.cumsum().searchsorted((_DOUBT, _QUANTILE))
        likely_m = _EXCESS_M.item(likely) if _EXCESS_M.item(doubtful) else 0.0
        self.excess_m = max(likely_m, self.excess_m * (1 - recovered))
        self.usual_wander_m += (self.wander_m - self.usual_wander_m) * recovered
