"""Keeps asking the core for its run, so that a restarted core is found again."""

import logging
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from fusion_msgs.srv import GetRun

from fusion_core.health.check import Level, Problem
from fusion_core.ros.process import Process
from fusion_core.wire import topics

log = logging.getLogger("fusion")

_ASK_EVERY_S = 0.5
_ASK_AGAIN_S = 0.2
# Longer than the longest query keeps the core's services busy.
_SILENT_S = 3.0


class Run(NamedTuple):
    id: int
    is_armed: bool


class RunFollower:
    """Made first, so that only the core tells of a wrong profile. Raises Interrupted."""

    def __init__(self, process: Process) -> None:
        self.on_change: Callable[[], object] = lambda: None
        self._process = process
        self._client = process.node.create_client(GetRun, topics.GET_RUN)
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
        answered, pause_s = time.monotonic(), _ASK_EVERY_S
        while not self._process.stop.wait(pause_s):
            response = self._process.call(self._client, GetRun.Request(), _ASK_EVERY_S)
            if response is None or self._objection(response):
                pause_s = _ASK_AGAIN_S
                if not self._is_silent and time.monotonic() - answered > _SILENT_S:
                    self._is_silent = True
                    log.error("The core does not answer. No command can pass without it.")
                continue
            answered, pause_s, self._is_silent = time.monotonic(), _ASK_EVERY_S, False
            if response.run_id != self.run.id:
                self.run = Run(response.run_id, response.armed)
                log.warning("The core has restarted. Joining its new run.")
                self.on_change()
