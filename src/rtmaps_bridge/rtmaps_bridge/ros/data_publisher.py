"""Publishes the bridge's reports."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from fusion_core import DataContainer
from fusion_core.nodes import Process, qos, topics

log = logging.getLogger("fusion")


# An isolated plugin or the recorder may fail to start, and must not keep the rest from running.
_PATIENCE_WITH_EXTRAS_S = 20.0
# A plugin may hang, and must not keep the next lap from starting.
_PATIENCE_AFTER_LAP_S = 5.0


class DataPublisher:
    """Keeps reports back until the other nodes can hear them."""

    def __init__(self, process: Process, send: Callable[[str, DataContainer], None]) -> None:
        self._process = process
        self._listeners = [
            topics.CORE_NODE,
            *process.parameter("containers", [topics.CONTAINER_NODE]),
        ]
        self._extras = process.parameter("extra_listeners", [""])
        self._send = send
        self._lock = threading.Lock()
        self._is_open = False
        self._kept: deque[DataContainer] = deque(maxlen=qos.REPORT_DEPTH // 2)
        self._offered = 0

    def open(self) -> None:
        process = self._process
        for listener in filter(None, self._listeners):
            process.wait_until_heard_by(listener, topics.DATA)
        give_up = time.monotonic() + _PATIENCE_WITH_EXTRAS_S
        for listener in filter(None, self._extras):
            process.wait_until_heard_by(listener, topics.DATA, give_up)
        with self._lock:
            self._is_open = True
            if dropped := self._offered - len(self._kept):
                log.warning("%d reports were lost while the other nodes were starting.", dropped)
            while self._kept:
                self._send(topics.DATA, self._kept.popleft())

    def let_finish(self) -> None:
        give_up = time.monotonic() + _PATIENCE_AFTER_LAP_S
        # The core last, since the plugins' results go there.
        for listener in filter(None, reversed([*self._listeners, *self._extras])):
            self._process.wait_until_idle(listener, give_up)

    def publish(self, topic: str, report: DataContainer) -> None:
        with self._lock:
            if self._is_open:
                self._send(topic, report)
            else:
                self._offered += 1
                self._kept.append(report)
