"""Publishes a node's health on /diagnostics."""

import time
from collections.abc import Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from fusion_core.clock import SECOND_NS, Clock
from fusion_core.data import topics
from fusion_core.engine.hosts.back_off import FORGIVEN_S
from fusion_core.health.check import Check, Level, Problem, check
from fusion_core.ros.log import ros_text
from fusion_core.ros.names import truck_namespace
from fusion_core.ros.process import Process

_DEPTH = 10


class Diagnostics:
    """Turns checks into diagnostic messages, while anybody listens."""

    def __init__(self, process: Process, clock: Clock) -> None:
        self._process = process
        self._clock = clock
        self._started = time.monotonic()
        self._publisher = process.node.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, _DEPTH)

    def publish(self, checks: Sequence[Check], problems: Sequence[Problem] = ()) -> None:
        """Publishes the checks, after one of the node itself with its `problems`."""
        if not self._publisher.get_subscription_count():
            return
        process = self._process
        if process.restarts and time.monotonic() - self._started < FORGIVEN_S:
            problems = [*problems, Problem(Level.WARN, f"was restarted: {process.last_end}.")]
        name = process.node.get_name()
        own = check("node", name, problems, "running", restarts=process.restarts)
        truck = truck_namespace(process.node)
        message = DiagnosticArray(status=[_status(each, truck, name) for each in (own, *checks)])
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(self._clock.now_ns() or 0, SECOND_NS)
        self._publisher.publish(message)


def _status(each: Check, truck: str, node: str) -> DiagnosticStatus:
    return DiagnosticStatus(
        level=bytes([each.level]),
        name=ros_text(f"{truck}/fusion: {each.title}".lstrip("/")),
        message=ros_text(each.message),
        hardware_id=node,
        values=[KeyValue(key=key, value=ros_text(value)) for key, value in each.values.items()],
    )
