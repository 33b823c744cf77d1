"""Keeps asking the core for its run, so that a restarted core is found again."""

import logging
import time
from collections.abc import Callable
from typing import Any

from fusion_msgs.srv import GetRun

from fusion_core.data import topics
from fusion_core.engine.run import Run
from fusion_core.health.check import Level, Problem
from fusion_core.ros.names import relative
from fusion_core.ros.process import Process

log = logging.getLogger("fusion")

# A call costs as much as a hundred looks at the graph, in which a new core shows as a publisher.
_LOOK_EVERY_S, _ASK_EVERY_S = 0.25, 4.0
_ANSWER_WITHIN_S = 0.5
# Longer than the longest query keeps the core's services busy.
_SILENT_S = 3.0


class RunFollower:
    """Learns the core's run, and notices a new one. Making it waits, and may raise Interrupted."""

    def __init__(self, process: Process) -> None:
        self.on_change: Callable[[], object] = lambda: None
        self._process = process
        self._client = process.node.create_client(GetRun, relative(topics.GET_RUN))
        first = process.call_until(self._client, GetRun.Request(), self._objection)
        self.run = Run(first.run_id, first.armed)
        self._is_silent = False
        process.start_thread("run follower", self._follow)

    def problems(self) -> list[Problem]:
        return [Problem(Level.ERROR, "The core does not answer.")] if self._is_silent else []

    def _objection(self, response: Any) -> str:
        ours = self._process.launch
        return "another launch's core answers" if ours and response.launch != ours else ""

    def _follow(self) -> None:
        process, publishers, ask_at = self._process, 1, 0.0
        commands = process.resolve(topics.ACTUATORS)
        unanswered_since: float | None = None
        while not process.stop.wait(_LOOK_EVERY_S):
            before, publishers = publishers, process.node.count_publishers(commands)
            now = time.monotonic()
            if publishers == before and now < ask_at and unanswered_since is None:
                continue
            response = process.call(self._client, GetRun.Request(), _ANSWER_WITHIN_S)
            if response is None or self._objection(response):
                unanswered_since = unanswered_since or now
                if not self._is_silent and now - unanswered_since > _SILENT_S:
                    self._is_silent = True
                    log.error("The core does not answer. No command can pass without it.")
                continue
            ask_at, unanswered_since, self._is_silent = now + _ASK_EVERY_S, None, False
            if response.run_id != self.run.id:
                self.run = Run(response.run_id, response.armed)
                log.warning("The core has restarted. Joining its new run.")
                self.on_change()
