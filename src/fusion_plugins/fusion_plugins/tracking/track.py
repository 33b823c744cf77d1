"""A track's life cycle: the evidence that it is a real object, and of what kind."""

import math
from collections import defaultdict

from fusion_plugins.tracking.box import Box
from fusion_plugins.tracking.track_filter import TrackFilter

# Evidence is counted in plain detections. A false return seldom comes three times in one place.
_CONFIRMED = 3.0
_MAX_EVIDENCE = 6.0
# A confirmed track is shown while it has this much; through a miss, only with the second.
_PUBLISHED = 1.5
_PUBLISHED_COASTING = 4.0
# A detection with a score counts by the log of its odds, and by how well it fits its track.
_PER_LOG_ODDS = 0.8
_NEUTRAL_LOG_ODDS = 2.0
_PER_FIT = 0.6
_NEUTRAL_FIT = 2.9
_MAX_FIT = 2.0
# However low its score, what is seen for this long with no longer break is there.
_STEADY_S, _BREAK_S = 1.0, 0.15
_STEADY = 0.5
# After this long unseen, a track is so blurred that a false return may pass for it.
_LONG_BREAK_S = 0.6
# For each second in which a sensor should have seen it, and none did.
_MISS_PENALTY = 10.0
# After this much of that, a track is dropped. A confirmed one is kept unshown, for its id.
_TENTATIVE_S = 0.25
_KEPT_S = 1.5
# Where no sensor can see, as beside the trailer, a track is shown for this long.
_COAST_S = 4.0
# One scan of a slow sensor says no more than one of this period.
_MAX_SCAN_S = 0.1


def evidence_of(score: float, association_cost: float | None) -> float:
    """Returns the evidence that a detection adds to its track.

    A score that is no probability counts as one plain detection. A new track has no
    `association_cost`.
    """
    if not 0.0 < score <= 1.0:
        return 1.0
    log_odds = math.log(score / max(1.0 - score, 1e-9))
    weight = min((log_odds - _NEUTRAL_LOG_ODDS) * _PER_LOG_ODDS, _CONFIRMED)
    fit = 0.0 if association_cost is None else _NEUTRAL_FIT - association_cost / 2
    return weight + _PER_FIT * min(max(fit, -_MAX_FIT), _MAX_FIT)


class Track:
    """One tracked object: its filter, its class, and the evidence for confirming or dropping it."""

    def __init__(self, time_s: float, kalman: TrackFilter) -> None:
        self.filter = kalman
        self.id = 0
        """From 1, once it is confirmed."""
        self.seen_s = time_s
        self.kind = 0
        self.box: Box | None = None
        """With one, its position is its centre, and else its nearest face."""
        self.sensors: dict[str, float] = {}
        """When each sensor that has seen it last did."""
        self._evidence = self._missed_s = 0.0
        self._accounted_s = self._unbroken_s = self._first_s = time_s
        self._kind_votes: defaultdict[int, float] = defaultdict(float)

    @property
    def is_confirmable(self) -> bool:
        return self._evidence >= _CONFIRMED

    @property
    def is_published(self) -> bool:
        """Whether it is confirmed, and has enough evidence to be published in `tracks`."""
        return bool(self.id) and self._evidence >= (
            _PUBLISHED_COASTING if self._missed_s else _PUBLISHED
        )

    def seen_for_s(self, now_s: float) -> float:
        """Returns for how long it has been detected without a long break."""
        return self.seen_s - self._first_s if now_s - self.seen_s <= _LONG_BREAK_S else 0.0

    def is_lost(self, now_s: float) -> bool:
        """Returns whether it has gone unseen for long enough to be dropped."""
        if not self.id:
            return self._missed_s > _TENTATIVE_S or now_s - self.seen_s > _KEPT_S
        return self._missed_s > _KEPT_S or now_s - self.seen_s > _COAST_S

    def hit(self, sensor: str, time_s: float, weight: float) -> None:
        """Counts a detection as evidence for it."""
        self.sensors[sensor] = time_s
        if time_s - self.seen_s > _LONG_BREAK_S:
            self._first_s = time_s
        self.seen_s = self._accounted_s = max(time_s, self._accounted_s)
        if self._missed_s > _BREAK_S:
            self._unbroken_s = time_s
        elif time_s - self._unbroken_s >= _STEADY_S:
            weight = max(weight, _STEADY)
        self._missed_s = 0.0
        self._evidence = min(max(self._evidence + weight, 0.0), _MAX_EVIDENCE)

    def miss(self, time_s: float, period_s: float, *, has_left: bool) -> None:
        """Counts a missed detection. A stretch of time counts once, however many miss it."""
        missed_s = min(time_s - self._accounted_s, period_s)
        if missed_s > 0:
            self._accounted_s = time_s
            self._missed_s += missed_s
            self._evidence = max(self._evidence - _MISS_PENALTY * min(missed_s, _MAX_SCAN_S), 0.0)
            if has_left:
                self._evidence = min(self._evidence, _CONFIRMED)

    def vote(self, kind: int, weight: float) -> None:
        """Counts a sensor's classification. The kind with the most weight wins."""
        self._kind_votes[kind] += weight
        if kind != self.kind and self._kind_votes[kind] > self._kind_votes[self.kind]:
            self.kind = kind

    def absorb(self, other: "Track") -> None:
        """Merges in another track that has turned out to be the same object."""
        for sensor, time_s in other.sensors.items():
            self.sensors[sensor] = max(time_s, self.sensors.get(sensor, time_s))
        self.box = self.box or other.box
        self._evidence = max(self._evidence, other._evidence)
        self._missed_s = min(self._missed_s, other._missed_s)
        self.seen_s = max(self.seen_s, other.seen_s)
        for kind, weight in other._kind_votes.items():
            self.vote(kind, weight)
