"""Every sensor's rate, age, late and lost reports."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from fusion_core.adapters.receiver import Receiver
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.roles import DISTRUSTED
from fusion_core.health.check import RECENT_LOOKS, Check, Level, Problem, check
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB
from fusion_core.store.summary import SensorSummary

# A sensor is silent after this many of its usual periods, and no sooner than a second.
_SILENT_PERIODS = 5
_SOONEST_SILENT_S = 1.0


class _Totals(NamedTuple):
    """A sensor's counts at one look."""

    now_ns: int
    received: int
    lost: int
    wild: int


class SensorHealth:
    """Compares each sensor's counts with those of the last few looks."""

    def __init__(
        self, store: DCDB, profile: Profile, receivers: Mapping[str, Receiver] | None = None
    ) -> None:
        self._store = store
        self._profile = profile
        self._receivers = {} if receivers is None else receivers
        self._totals: dict[str, deque[_Totals]] = {}
        self._periods_s: dict[str, float] = {}

    def look(self) -> list[Check]:
        now_ns = self._store.now_ns()
        if now_ns is None:
            return []
        checks = {
            each.sensor: self._check(each, now_ns)
            for each in self._store.sensors()
            if not each.sensor.startswith(topics.ACTUATOR_PREFIX)
        }
        for name in sorted(self._profile.sensors.keys() - checks.keys()):
            checks[name] = check("sensor", name, [Problem(Level.WARN, "has never reported.")], "")
        return list(checks.values())

    def _check(self, summary: SensorSummary, now_ns: int) -> Check:
        sensor, counts, newest = summary.sensor, summary.counts, summary.newest
        lost = sum(each.lost_by_sensor[sensor] for each in self._receivers.values())
        totals = self._totals.setdefault(sensor, deque(maxlen=RECENT_LOOKS + 1))
        if totals and now_ns < totals[-1].now_ns:
            totals.clear()
        totals.append(_Totals(now_ns, counts.received, lost, counts.wild))
        then, span_s = totals[0], (now_ns - totals[0].now_ns) / SECOND_NS
        rate_hz = (counts.received - then.received) / span_s if span_s else None
        # A played clock ticks in steps, so a report may be a little ahead of it.
        age_s = max(now_ns - newest.stamp_ns, 0) / SECOND_NS if newest else None
        problems = []
        if self._is_silent(summary, rate_hz, age_s):
            problems.append(Problem(Level.WARN, f"has no report from the last {age_s:,.1f} s."))
        if lost > then.lost:
            problems.append(Problem(Level.WARN, f"lost {lost - then.lost:,} reports lately."))
        if counts.wild > then.wild:
            problems.append(Problem(Level.WARN, "sends stamps that are ahead of the clock."))
        if keys := [k.removeprefix(DISTRUSTED) for k in newest or () if k.startswith(DISTRUSTED)]:
            problems.append(Problem(Level.ERROR, f"gives {', '.join(keys)} that cannot be right."))
        return check(
            "sensor",
            sensor,
            problems,
            "reporting",
            rate_hz="" if rate_hz is None else f"{rate_hz:.1f}",
            age_s="" if age_s is None else f"{age_s:.3f}",
            received=counts.received,
            late=counts.late,
            lost=lost,
        )

    def _is_silent(
        self, summary: SensorSummary, rate_hz: float | None, age_s: float | None
    ) -> bool:
        sensor, newest = summary.sensor, summary.newest
        # A plugin may store a result only now and then.
        is_input = newest is not None and (
            newest.origin.source == topics.BRIDGE_SOURCE or self._profile.role_of(sensor)
        )
        if not is_input or age_s is None:
            return False
        if rate_hz and age_s < _SOONEST_SILENT_S:
            self._periods_s[sensor] = 1 / rate_hz
        return age_s > max(_SOONEST_SILENT_S, _SILENT_PERIODS * self._periods_s.get(sensor, 1.0))
