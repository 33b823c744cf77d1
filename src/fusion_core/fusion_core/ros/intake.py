"""Fills a DCDB from /fusion/data and /fusion/results. The core and each container have one."""

import logging
import time
from collections.abc import Callable, Container
from functools import partial
from typing import Any

from fusion_msgs.msg import DataContainer as Message
from fusion_msgs.srv import Ready

from fusion_core.clock import Clock, PlayedClock
from fusion_core.inputs.stamping import stamped
from fusion_core.profile.profile import Profile
from fusion_core.ros import qos
from fusion_core.ros.matching import heard_publishers
from fusion_core.ros.process import Process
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
    """Results from `own_sources` are in the store already, and are dropped."""

    def __init__(
        self, process: Process, profile: Profile, run_id: int, own_sources: Container[str] = ()
    ) -> None:
        self._process = process
        self._profile = profile
        self._bridge = (topics.BRIDGE_SOURCE, run_id)
        self._own_sources = own_sources
        clock = PlayedClock() if process.use_sim_time else Clock()
        self.store = profile.make_store(clock)
        self.receivers = {topics.DATA: Receiver(), topics.RESULTS: Receiver(run_id)}
        self.pump = Pump(process.node)
        self.pump.subscribe(Message, topics.DATA, qos.REPORTS, self._take_data)
        self.pump.subscribe(Message, topics.RESULTS, qos.REPORTS, self._take_results)
        if isinstance(clock, PlayedClock):
            # Last, so that a tick comes after the reports that were sent before it.
            follow_clock_topic(self.pump, clock)

    def serve(self, more_news: Callable[[], list[str]] = list) -> None:
        """Says that the node is ready, and takes reports until it is to stop."""
        self._process.node.create_service(Ready, "~/ready", self._ready)
        store, troubles = self.store, Troubles(self.store, self.receivers)
        tell = partial(_tell, troubles, more_news)
        tell_at = time.monotonic()
        while not self._process.stop.is_set():
            review_ns = store.next_review_ns()
            due_s = store.clock.real_seconds_until(review_ns)
            self.pump.spin_once(_LONGEST_WAIT_S if due_s is None else min(due_s, _LONGEST_WAIT_S))
            if review_ns is not None or time.monotonic() >= tell_at:
                store.now_ns()
            if time.monotonic() >= tell_at:
                tell_at = time.monotonic() + _TELL_EVERY_S
                tell()
        tell()
        self._process.end_executor()
        self.pump.close()

    def _take_data(self, messages: list[bytes]) -> None:
        reports = self.receivers[topics.DATA].receive(messages)
        # The bridge has seen to its own stamps; other senders, and played bags, have not.
        for position, report in enumerate(reports):
            if report._origin[:2] != self._bridge:
                now_ns = self.store.clock.now_ns() or report.stamp_ns
                reports[position] = stamped(report, now_ns, self._profile)
        self.store.insert_many(reports)

    def _take_results(self, messages: list[bytes]) -> None:
        results = self.receivers[topics.RESULTS].receive(messages)
        self.store.insert_many(
            [each for each in results if each._origin[0] not in self._own_sources]
        )

    def _ready(self, request: Any, response: Any) -> Any:
        heard = heard_publishers(self._process.node, self.pump.subscriptions)
        response.ready = heard.issuperset(request.publishers)
        return response


def _tell(troubles: Troubles, more_news: Callable[[], list[str]]) -> None:
    for trouble in troubles.news() + more_news():
        log.warning("%s", trouble)
