"""Notes all that the cache must know of a run while it goes."""

from fusion_core.analysis.interventions import shadowed_actuator
from fusion_core.analysis.streams import Spool
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.replay import QUIET_NS, LockstepRun

# After any round of the last instant.
_CLOSING_ROUND = 2**20


class Observer:
    """A sink that spools each report with its turn, and follows the clock and the store."""

    run: LockstepRun

    def __init__(self, spool: Spool) -> None:
        self.ticks: list[int] = []
        self.last_ns = 0
        """Of the input."""
        self.fullness = 0.0
        self.storing_at_close: set[str] = set()
        """The plugins that have stored a result while they were being stopped."""
        self._spool = spool.add

    def add(self, topic: str, now_ns: int, report: DataContainer) -> None:
        if topic == topics.DATA:
            if not self.ticks or now_ns - self.ticks[-1] > QUIET_NS // 2:
                self.ticks += [self.last_ns, now_ns] if self.ticks else [now_ns]
            self.last_ns = now_ns
            self._spool(topic, now_ns, report)
        elif not self.run.is_closing:
            self._spool(topic, now_ns, report, self.run.lockstep.round)
        elif topic == topics.RESULTS and not shadowed_actuator(report):
            self.storing_at_close.add(report.source)
            self._spool(topic, now_ns, report, _CLOSING_ROUND)

    def look_at_store(self) -> None:
        self.fullness = max(self.fullness, self.run.engine.store.fullness)
