"""Publishes the bridge's reports."""

import logging
import threading
from collections import deque

from fusion_msgs.msg import DataContainer as Message

from fusion_core import DataContainer
from fusion_core.ros import qos
from fusion_core.ros.process import Process
from fusion_core.wire import topics
from fusion_core.wire.codec import Codec
from fusion_core.wire.numbering import Numbering

log = logging.getLogger("fusion")


class DataPublisher:
    """Keeps reports back until core and containers can hear them."""

    def __init__(self, process: Process, run_id: int) -> None:
        self._process = process
        self._run_id = run_id
        self._listeners = [
            topics.CORE_NODE,
            *process.parameter("containers", [topics.CONTAINER_NODE]),
        ]
        self._publisher = process.node.create_publisher(Message, topics.DATA, qos.REPORTS)
        self._codec = Codec()
        self._lock = threading.Lock()
        self._numbering: Numbering | None = None
        self._kept: deque[DataContainer] = deque(maxlen=qos.REPORT_DEPTH // 2)
        self._offered = 0

    def open(self) -> None:
        process = self._process
        for listener in filter(None, self._listeners):
            process.wait_until_heard_by(listener, topics.DATA)
        with self._lock:
            self._numbering = Numbering(topics.BRIDGE_SOURCE, self._run_id)
            if dropped := self._offered - len(self._kept):
                log.warning("%d reports were lost while the other nodes were starting.", dropped)
            while self._kept:
                self._send(self._kept.popleft(), self._numbering)

    def publish(self, report: DataContainer) -> None:
        with self._lock:
            if self._numbering:
                self._send(report, self._numbering)
            else:
                self._offered += 1
                self._kept.append(report)

    def _send(self, report: DataContainer, numbering: Numbering) -> None:
        self._publisher.publish(self._codec.encode(report, numbering.next(report.sensor)))
