"""A track: whether it is a real object, and of what kind."""

import math
from collections import defaultdict

from fusion_plugins.tracking.box import Box
from fusion_plugins.tracking.kinematics import Kinematics

# Evidence is counted in plain detections. A false return seldom comes three times in one place.
_CONFIRMED = 3.0
_MOST = 6.0
# A confirmed track is shown while it has this much; through a miss, only with the second.
_SHOWN = 1.5
_SHOWN_UNSEEN = 4.0
# A detection with a score counts by the log of its odds, and by how well it fits its track.
_PER_LOG_ODDS = 0.8
_LOG_ODDS_OF_NOTHING = 2.0
_PER_FIT = 0.6
_FIT_OF_NOTHING = 2.9
_MOST_FIT = 2.0
# However low its score, what is seen for this long with no longer break is there.
_STEADY_S, _BREAK_S = 1.0, 0.15
_STEADY = 0.5
# After this long unseen, a track is so blurred that a false return may pass for it.
_LONG_BREAK_S = 0.6
# For each second in which a sensor should have seen it, and none did.
_MISSED = 10.0
# After this much of that, a track is dropped. A confirmed one is kept unshown, for its id.
_TENTATIVE_S = 0.25
_KEPT_S = 1.5
# Where no sensor can see, as beside the trailer, a track is shown for this long.
_BLIND_S = 4.0
# One scan of a slow sensor says no more than one of this period.
_LONGEST_SCAN_S = 0.1


def weight_of(score: float, misfit: float | None) -> float:
    """A score that is no probability makes a plain detection. A new track has no `misfit`."""
    if not 0.0 < score <= 1.0:
        return 1.0
    log_odds = math.log(score / max(1.0 - score, 1e-9))
    weight = min((log_odds - _LOG_ODDS_OF_NOTHING) * _PER_LOG_ODDS, _CONFIRMED)
    fit = 0.0 if misfit is None else _FIT_OF_NOTHING - misfit / 2
    return weight + _PER_FIT * min(max(fit, -_MOST_FIT), _MOST_FIT)


class Track:
    def __init__(self, time_s: float, motion: Kinematics) -> None:
        self.motion = motion
        self.id = 0
        """From 1, once it is confirmed."""
        self.seen_s = time_s
        self.kind = 0
        self.box: Box | None = None
        """With one, its place is its middle, and else its face."""
        self.sensors: dict[str, float] = {}
        """When each sensor that has seen it last did."""
        self._amount = self._missed_s = 0.0
        self._accounted_s = self._unbroken_s = self._first_s = time_s
        self._kinds: defaultdict[int, float] = defaultdict(float)

    @property
    def is_convincing(self) -> bool:
        return self._amount >= _CONFIRMED

    @property
    def is_shown(self) -> bool:
        return bool(self.id) and self._amount >= (_SHOWN_UNSEEN if self._missed_s else _SHOWN)

    def seen_for_s(self, now_s: float) -> float:
        """From its first detection after any long break to its last."""
        return self.seen_s - self._first_s if now_s - self.seen_s <= _LONG_BREAK_S else 0.0

    def is_lost(self, now_s: float) -> bool:
        if not self.id:
            return self._missed_s > _TENTATIVE_S or now_s - self.seen_s > _KEPT_S
        return self._missed_s > _KEPT_S or now_s - self.seen_s > _BLIND_S

    def hit(self, sensor: str, time_s: float, weight: float) -> None:
        self.sensors[sensor] = time_s
        if time_s - self.seen_s > _LONG_BREAK_S:
            self._first_s = time_s
        self.seen_s = self._accounted_s = max(time_s, self._accounted_s)
        if self._missed_s > _BREAK_S:
            self._unbroken_s = time_s
        elif time_s - self._unbroken_s >= _STEADY_S:
            weight = max(weight, _STEADY)
        self._missed_s = 0.0
        self._amount = min(max(self._amount + weight, 0.0), _MOST)

    def miss(self, time_s: float, period_s: float, *, has_left: bool) -> None:
        """Each stretch of time counts once, however many sensors miss it."""
        missed_s = min(time_s - self._accounted_s, period_s)
        if missed_s > 0:
            self._accounted_s = time_s
            self._missed_s += missed_s
            self._amount = max(self._amount - _MISSED * min(missed_s, _LONGEST_SCAN_S), 0.0)
            if has_left:
                self._amount = min(self._amount, _CONFIRMED)

    def vote(self, kind: int, weight: float) -> None:
        self._kinds[kind] += weight
        if kind != self.kind and self._kinds[kind] > self._kinds[self.kind]:
            self.kind = kind

    def absorb(self, other: "Track") -> None:
        """The two have turned out to be one object."""
        for sensor, time_s in other.sensors.items():
            self.sensors[sensor] = max(time_s, self.sensors.get(sensor, time_s))
        self.box = self.box or other.box
        self._amount = max(self._amount, other._amount)
        self._missed_s = min(self._missed_s, other._missed_s)
        self.seen_s = max(self.seen_s, other.seen_s)
        for kind, weight in other._kinds.items():
            self.vote(kind, weight)
