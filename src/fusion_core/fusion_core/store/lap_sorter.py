"""Tells a late report from the first of a new lap, whose tick it has overtaken."""

from dataclasses import dataclass, field

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer

# A smaller step back is a time server's correction: the run's clock waits instead of restarting.
JITTER_NS = SECOND_NS // 10
# Data and /clock travel separately, so for this long around a jump a report may be of either lap.
OVERLAP_NS = SECOND_NS
# Real time in which the tick of a jump arrives: several periods of `ros2 bag play --clock`.
_TICK_DELAY_NS = SECOND_NS // 5
# The same while the clock stands, as it does until a player that was started anew is heard.
_FIRST_TICK_DELAY_NS = SECOND_NS // 2
# Of a pause between two looks at the clock no more counts, since a stalled node reads no ticks.
_MAX_PAUSE_NS = SECOND_NS // 10


@dataclass
class _Stream:
    """One sensor's reports, since the lap began or their stamps last went back."""

    began_ns: int
    newest_ns: int
    delay_ns: int
    """By how much the newest was behind the clock when it came."""


@dataclass
class _Undecided:
    """One sensor's reports that may be of either lap, in arrival order."""

    since_ns: int
    looked_steady_ns: int
    waited_ns: int = 0
    reports: list[DataContainer] = field(default_factory=list)


class LapSorter:
    """Holds a sensor's reports from one that goes far back, until their lap is known.

    They are of a new lap if the clock jumps back to them. They are late if the sensor goes on from
    its newest stamp, or if no jump comes. Times are the run's, unless they are named steady.
    """

    def __init__(self) -> None:
        self.nbytes = 0
        self._streams: dict[str, _Stream] = {}
        self._undecided: dict[str, _Undecided] = {}

    @property
    def is_holding(self) -> bool:
        return bool(self._undecided)

    def sort(
        self, report: DataContainer, now_ns: int, lap_start_ns: int, steady_ns: int
    ) -> list[DataContainer]:
        """Gives the sensor's reports that are now known to be of this lap, in arrival order."""
        sensor, stamp_ns = report.sensor, report.stamp_ns
        stream = self._streams.get(sensor)
        if stream is None:
            stream = self._streams[sensor] = _Stream(now_ns, stamp_ns, now_ns - stamp_ns)
        if stamp_ns > stream.newest_ns:
            stream.newest_ns, stream.delay_ns = stamp_ns, now_ns - stamp_ns
            return [*self._pop(sensor), report] if sensor in self._undecided else [report]
        if sensor not in self._undecided:
            # Far is a second, or half of a lap that is too short for that.
            far_ns = max(min(OVERLAP_NS, (now_ns - lap_start_ns) // 2), JITTER_NS)
            if now_ns - stamp_ns <= max(stream.delay_ns + far_ns, JITTER_NS):
                if stamp_ns < stream.newest_ns - JITTER_NS:
                    stream.began_ns = now_ns
                return [report]
            self._undecided[sensor] = _Undecided(now_ns, steady_ns)
        self._undecided[sensor].reports.append(report)
        self.nbytes += report.nbytes
        return []

    def is_settled(self, sensor: str, now_ns: int) -> bool:
        """Whether the sensor's stamps have gone forward for too long to be those of a new lap."""
        return self._streams[sensor].began_ns < now_ns - OVERLAP_NS

    def pop_overdue(self, now_ns: int, steady_ns: int) -> list[DataContainer]:
        """Gives the reports whose jump should have come by now."""
        late = []
        for sensor, undecided in list(self._undecided.items()):
            undecided.waited_ns += min(steady_ns - undecided.looked_steady_ns, _MAX_PAUSE_NS)
            undecided.looked_steady_ns = steady_ns
            has_ticked = now_ns > undecided.since_ns
            if undecided.waited_ns >= (_TICK_DELAY_NS if has_ticked else _FIRST_TICK_DELAY_NS):
                late += self.pop_as_late(sensor, now_ns)
        return late

    def pop_as_late(self, sensor: str, now_ns: int) -> list[DataContainer]:
        """Gives the sensor's held reports, and takes their delay to be its usual one from now."""
        reports = self._pop(sensor)
        stamp_ns = reports[-1].stamp_ns
        self._streams[sensor] = _Stream(now_ns, stamp_ns, now_ns - stamp_ns)
        return reports

    def pop_old_lap(self, border_ns: int) -> list[DataContainer]:
        """At a jump, gives each sensor's reports up to the first stamped before the border."""
        late = []
        for undecided in self._undecided.values():
            reports = undecided.reports
            is_new = (at for at, each in enumerate(reports) if each.stamp_ns < border_ns)
            count = next(is_new, len(reports))
            late += reports[:count]
            del reports[:count]
        self.nbytes -= sum(report.nbytes for report in late)
        return late

    def clear(self) -> list[DataContainer]:
        """Forgets the lap, and gives all that was still held."""
        self._streams.clear()
        return [report for sensor in list(self._undecided) for report in self._pop(sensor)]

    def _pop(self, sensor: str) -> list[DataContainer]:
        reports = self._undecided.pop(sensor).reports
        self.nbytes -= sum(report.nbytes for report in reports)
        return reports
