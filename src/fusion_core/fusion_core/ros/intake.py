"""Fills a DCDB from /fusion/data and /fusion/results. The core and each container have one."""

import logging
import time
from collections.abc import Callable, Container
from typing import Any

from fusion_msgs.msg import DataContainer as Message
from fusion_msgs.srv import Ready
from rclpy.qos import QoSProfile

from fusion_core.clock import Clock, PlayedClock
from fusion_core.data.container import DataContainer
from fusion_core.gate.arming import is_stale
from fusion_core.inputs.stamping import stamped
from fusion_core.profile.profile import Profile
from fusion_core.ros import qos
from fusion_core.ros.matching import heard_publishers
from fusion_core.ros.process import Process, Run
from fusion_core.ros.pump import Pump
from fusion_core.ros.ros_clock import follow_clock_topic
from fusion_core.store.troubles import Troubles
from fusion_core.wire import topics
from fusion_core.wire.receiver import Receiver

log = logging.getLogger("fusion")

_TELL_EVERY_S = 1.0
# Python handles Ctrl-C only when the wait set returns.
_LONGEST_WAIT_S = 0.25


class Intake:
    """Results from `own_sources` are in the store already, and are dropped.

    When armed, so are stale reports, and sensor reports of any other run.
    """

    def __init__(
        self, process: Process, profile: Profile, run: Run, own_sources: Container[str] = ()
    ) -> None:
        self._process = process
        self._profile = profile
        self._run = run
        self._bridge = (topics.BRIDGE_SOURCE, run.id)
        self._own_sources = own_sources
        self._stale = self._stale_told = 0
        clock = PlayedClock() if process.use_sim_time else Clock()
        self.store = profile.make_store(clock)
        self.receivers: dict[str, Receiver] = {}
        self.pump = Pump(process.node)
        self.take(topics.DATA, qos.REPORTS, self._store_data, any_run=not run.is_armed)
        self.take(topics.RESULTS, qos.REPORTS, self._store_results)

    def take(
        self,
        topic: str,
        quality: QoSProfile,
        consume: Callable[[list[DataContainer]], object],
        *,
        any_run: bool = False,
    ) -> None:
        receiver = self.receivers[topic] = Receiver(None if any_run else self._run.id)
        self.pump.subscribe(Message, topic, quality, lambda raw: consume(receiver.receive(raw)))

    def insert(self, reports: list[DataContainer]) -> None:
        if self._run.is_armed:
            now_ns, count = time.time_ns(), len(reports)
            reports = [report for report in reports if not is_stale(report, now_ns)]
            self._stale += count - len(reports)
        self.store.insert_many(reports)

    def serve(self, more_news: Callable[[], list[str]] = list) -> None:
        """Says that the node is ready, and takes reports until it is to stop."""
        if isinstance(self.store.clock, PlayedClock):
            # Last, so that a tick comes after the reports that were sent before it.
            follow_clock_topic(self.pump, self.store.clock)
        self._process.node.create_service(Ready, "~/ready", self._ready)
        store, troubles = self.store, Troubles(self.store, self.receivers)
        tell_at = time.monotonic()
        while not self._process.stop.is_set():
            review_ns = store.next_review_ns()
            due_s = store.clock.real_seconds_until(review_ns)
            self.pump.spin_once(_LONGEST_WAIT_S if due_s is None else min(due_s, _LONGEST_WAIT_S))
            if review_ns is not None or time.monotonic() >= tell_at:
                store.now_ns()
            if time.monotonic() >= tell_at:
                tell_at = time.monotonic() + _TELL_EVERY_S
                self._tell(troubles.news() + more_news())
        self._tell(troubles.news() + more_news())
        self._process.end_executor()
        self.pump.close()

    def _store_data(self, reports: list[DataContainer]) -> None:
        # The bridge has seen to its own stamps; other senders, and played bags, have not.
        for position, report in enumerate(reports):
            if report._origin[:2] != self._bridge:
                now_ns = self.store.clock.now_ns() or report.stamp_ns
                reports[position] = stamped(report, now_ns, self._profile)
        self.insert(reports)

    def _store_results(self, results: list[DataContainer]) -> None:
        self.insert([each for each in results if each._origin[0] not in self._own_sources])

    def _tell(self, news: list[str]) -> None:
        if self._stale > self._stale_told:
            news.append(
                f"{self._stale:,} stale reports were ignored so far, as the system is armed."
            )
            self._stale_told = self._stale
        for each in news:
            log.warning("%s", each)

    def _ready(self, request: Any, response: Any) -> Any:
        heard = heard_publishers(self._process.node, self.pump.subscriptions)
        response.ready = heard.issuperset(request.publishers)
        return response
