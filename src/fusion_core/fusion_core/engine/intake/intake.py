"""Decides which of other processes' reports go into the store."""

import time

from fusion_core.adapters.findings import Findings
from fusion_core.adapters.screen import Screen
from fusion_core.adapters.stamping import stamped
from fusion_core.data import topics
from fusion_core.data.container import DataContainer, origin_fields
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.engine.run import Run
from fusion_core.gate.arming import is_stale
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB


class Intake:
    """Stores what is received, but for this process's own results and, when armed, stale ones."""

    def __init__(self, profile: Profile, store: DCDB, run: Run) -> None:
        self.run = run
        self.own_sources: set[str] = set()
        """The plugins of this process, whose results are in the store already."""
        self.stale = 0
        self._profile = profile
        self._store = store
        self._screen = Screen(profile, Findings(), refuses=False)
        self._from_outside: set[str] = set()

    def take(self, topic: str, reports: list[DataContainer]) -> None:
        if topic == topics.DATA:
            self._check_foreign(reports)
        elif topic == topics.RESULTS:
            # The sender may not have heard yet that an adapter feeds a sensor of that name.
            own, inputs = self.own_sources, self._store.inputs
            reports = [e for e in reports if e.source not in own and e.sensor not in inputs]
        if self.run.is_armed:
            now_ns, count = time.time_ns(), len(reports)
            reports = [report for report in reports if not is_stale(report, now_ns)]
            self.stale += count - len(reports)
        self._store.insert_many(reports)

    def is_recorded(self, report: DataContainer) -> bool:
        """Whether a recorder of this run is sure to hear this very report, with its numbers."""
        _, run_id, sequence, _, _, _ = origin_fields(report)
        return sequence > 0 and run_id == self.run.id and report.sensor not in self._from_outside

    def _check_foreign(self, reports: list[DataContainer]) -> None:
        """The bridge has seen to its own reports; other senders, and played bags, have not."""
        run_id = self.run.id
        for position, report in enumerate(reports):
            if report.source != topics.BRIDGE_SOURCE or report.run_id != run_id:
                if report.run_id == run_id and len(self._from_outside) < MAX_SENSORS:
                    self._from_outside.add(report.sensor)
                now_ns = self._store.clock.now_ns() or report.stamp_ns
                report = stamped(report, now_ns, self._profile)
                # Any name may come on the topic, and the screen remembers each that it is given.
                has_role = self._profile.role_of(report.sensor)
                reports[position] = self._screen.passed(report) if has_role else report
