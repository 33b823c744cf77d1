"""Tells a reflection that lasts from a real jump of the pose."""

import math

# Whichever lasts longer is right: the fixes before a jump, or those after it. But those after it
# must last for the first time, in s, and need not last for more than the second.
_MIN_TRUST_S, _MAX_TRUST_S = 5.0, 120.0
# Between buildings a standing truck may get one reflection for minutes, so that time counts less.
_STANDING_SHARE = 0.1
# In an outage the pose may really have gone wrong, and the trust in it fades over this time.
_FADING_S = 15.0
# No reflection is longer, in m.
MAX_OFFSET_M = 150.0
# So many outliers in a row that agree with each other have a common cause.
_MIN_AGREEING = 3
# A pose that was given up stays possible for so many times as long as it had been trusted. Fixes
# are back at it when they have come within this share of the way.
_FORMER_TIMES, _BACK_SHARE = 2.0, 0.3


class Reflection:
    """The offset that all fixes have shared since they jumped away from the pose.

    With it taken off, they still tell how the truck moves. Offsets are east + north * 1j.
    """

    def __init__(self) -> None:
        self.offset = 0j
        self.trust_s = 0.0
        """For how long the fixes have agreed with the pose."""
        self._apart_m = self._apart_s = 0.0
        self._outliers: list[complex] = []
        # Where the pose was before it joined the fixes, and for how long that may yet prove right.
        self._former, self._former_s = 0j, 0.0

    @property
    def doubt_m(self) -> float:
        """How far off the pose is if it has believed the wrong fixes."""
        return max(self._apart_m, abs(self._former))

    @property
    def is_jump(self) -> bool:
        """Whether the fixes have stayed apart for so long that the pose must be wrong."""
        patience_s = self.trust_s if self._apart_m <= MAX_OFFSET_M else 0.0
        return self._is_back or self._apart_s >= max(patience_s, _MIN_TRUST_S)

    @property
    def _is_back(self) -> bool:
        return abs(self.offset - self._former) < abs(self._former) * _BACK_SHARE

    def joined(self) -> "Reflection":
        """Returns what holds once the pose has joined the fixes."""
        after = Reflection()
        if self._is_back:
            after.trust_s = _MAX_TRUST_S
        elif self._apart_m <= MAX_OFFSET_M:
            after._former, after._former_s = -self.offset, self.trust_s * _FORMER_TIMES
        return after

    def pass_time(self, duration_s: float, usual_s: float, *, is_standing: bool) -> None:
        """Takes the time since the last fix, of which all beyond `usual_s` was an outage."""
        seen_s = min(duration_s, usual_s)
        self.trust_s *= math.exp((seen_s - duration_s) / _FADING_S)
        if is_standing and self._apart_m <= MAX_OFFSET_M:
            seen_s *= _STANDING_SHARE
        if self.offset or self._outliers:
            self._apart_s += seen_s
        else:
            self.trust_s, self._apart_s = min(self.trust_s + seen_s, _MAX_TRUST_S), 0.0
        self._former_s -= seen_s
        if self._former_s <= 0:
            self._former = 0j

    def add_inlier(self) -> None:
        self._outliers.clear()
        self._apart_m = abs(self.offset)

    def add_outlier(self, residual: complex, tolerance_m: float) -> None:
        """Takes a rejected fix. Those that lie within the tolerance of each other agree."""
        outliers = self._outliers = [*self._outliers[1 - _MIN_AGREEING :], residual]
        if len(outliers) > 1:
            self._apart_m = abs(self.offset + residual)
        mean = sum(outliers) / len(outliers)
        if len(outliers) == _MIN_AGREEING and all(abs(e - mean) <= tolerance_m for e in outliers):
            self.offset += mean
            outliers.clear()

    def end(self) -> None:
        self.offset = 0j
        self.add_inlier()
