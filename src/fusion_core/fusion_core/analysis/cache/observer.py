"""Notes all that the cache must know of a run while it goes."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fusion_core.analysis.streams import Spool
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.replay import MAX_PAUSE_NS, LockstepRun

# Whose warnings they are, if no plugin's. No plugin's name is empty or holds a NUL.
INPUT, GATE = "", "\0"
_MAX_WARNINGS, _MAX_WARNING_LENGTH = 20, 2000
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
        self.warnings: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._spool = spool.add

    def add(self, topic: str, now_ns: int, report: DataContainer) -> None:
        if topic == topics.DATA:
            if not self.ticks or now_ns - self.ticks[-1] > MAX_PAUSE_NS // 2:
                self.ticks += [self.last_ns, now_ns] if self.ticks else [now_ns]
            self.last_ns = now_ns
            self._spool(topic, now_ns, report)
        elif not self.run.is_closing:
            self._spool(topic, now_ns, report, self.run.lockstep.round)
        elif topic == topics.RESULTS:
            self.storing_at_close.add(report.source)
            self._spool(topic, now_ns, report, _CLOSING_ROUND)

    def look_at_store(self) -> None:
        self.fullness = max(self.fullness, self.run.engine.store.fullness)

    @contextmanager
    def collecting_log(self) -> Iterator[None]:
        warnings = self.warnings

        class Collector(logging.Handler):
            """Keeps the first warnings of each plugin, of the gate and of the input."""

            def emit(self, record: logging.LogRecord) -> None:
                is_gate = "gate" in (
                    Path(record.pathname).parent.name,
                    record.module.partition("_")[0],
                )
                own = warnings[record.name.partition(".")[2] or (GATE if is_gate else INPUT)]
                if len(own) < _MAX_WARNINGS or (record.exc_info and len(own) == _MAX_WARNINGS):
                    own[self.format(record)[-_MAX_WARNING_LENGTH:]] = None

        handler = Collector(logging.WARNING)
        logging.getLogger("fusion").addHandler(handler)
        try:
            yield
        finally:
            logging.getLogger("fusion").removeHandler(handler)
