"""Fills a DCDB from /fusion/data and /fusion/results. The core and each container have one."""

import logging
import time
from collections.abc import Callable, Container

from fusion_core.adapters.findings import Findings
from fusion_core.adapters.receiver import CatchUp
from fusion_core.adapters.screen import Screen
from fusion_core.adapters.stamping import stamped
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.intake.warnings import IntakeWarnings
from fusion_core.gate.arming import is_stale
from fusion_core.gate.monitor import monitored_sensors
from fusion_core.profile.profile import Profile
from fusion_core.ros import qos
from fusion_core.ros.subscriptions import LONGEST_WAIT_S, Subscriptions

log = logging.getLogger("fusion")


class Intake:
    """Results from `own_sources` are in the store already, and are dropped.

    When armed, so are stale reports.
    """

    def __init__(
        self, subscriptions: Subscriptions, profile: Profile, own_sources: Container[str] = ()
    ) -> None:
        self.subscriptions = subscriptions
        self.store = profile.make_store(subscriptions.clock)
        self._profile = profile
        self._own_sources = own_sources
        self._screen = Screen(profile, Findings(), refuses=False)
        self._stale = self._stale_told = 0
        self._troubles = IntakeWarnings(self.store, subscriptions.receivers)

    def subscribe(self, catch_up: CatchUp | None = None, *, can_wait: bool = False) -> None:
        spared = monitored_sensors(self._profile)
        for topic, store in (topics.DATA, self._store_data), (topics.RESULTS, self._store_results):
            self.subscriptions.take(
                topic, qos.REPORTS, store, catch_up, can_wait=can_wait, spared=spared
            )

    def insert(self, reports: list[DataContainer]) -> None:
        if self.subscriptions.run.is_armed:
            now_ns, count = time.time_ns(), len(reports)
            reports = [report for report in reports if not is_stale(report, now_ns)]
            self._stale += count - len(reports)
        self.store.insert_many(reports)

    def serve(self, look: Callable[[], object], is_idle: Callable[[], bool] = lambda: True) -> None:
        """Says that the node is ready, and takes reports until it is to stop."""

        def tell_and_look() -> None:
            self.store.now_ns()
            self._tell()
            look()

        self.subscriptions.say_ready(is_idle)
        self.subscriptions.serve(tell_and_look, self.wait_s)

    def wait_s(self) -> float:
        """Lets pass what is due, and gives the time until more is."""
        store = self.store
        if store.next_review_ns() is None:
            return LONGEST_WAIT_S
        store.now_ns()
        due_s = store.clock.real_seconds_until(store.next_review_ns())
        return LONGEST_WAIT_S if due_s is None else min(due_s, LONGEST_WAIT_S)

    def _store_data(self, reports: list[DataContainer]) -> None:
        # The bridge has seen to its own reports; other senders, and played bags, have not.
        run_id = self.subscriptions.run.id
        for position, report in enumerate(reports):
            if report.source != topics.BRIDGE_SOURCE or report.origin.run_id != run_id:
                now_ns = self.store.clock.now_ns() or report.stamp_ns
                report = stamped(report, now_ns, self._profile)
                # Any name may come on the topic, and the screen remembers each that it is given.
                has_role = self._profile.role_of(report.sensor)
                reports[position] = self._screen.passed(report) if has_role else report
        self.insert(reports)

    def _store_results(self, results: list[DataContainer]) -> None:
        # The sender may not have heard yet that an adapter feeds a sensor of that name.
        own, inputs = self._own_sources, self.store.inputs
        self.insert([e for e in results if e.source not in own and e.sensor not in inputs])

    def _tell(self) -> None:
        for each in self._troubles.news():
            log.warning("%s", each)
        if self._stale > self._stale_told:
            self._stale_told = self._stale
            log.warning(
                "%s stale reports were ignored so far, as the system is armed.", f"{self._stale:,}"
            )
