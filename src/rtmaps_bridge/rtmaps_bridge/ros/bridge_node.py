"""The bridge node: adapters or a recording, onto /fusion/data."""

import logging
import threading
from collections import deque
from pathlib import Path

from fusion_msgs.msg import DataContainer as Message
from rosgraph_msgs.msg import Clock as ClockMessage

from fusion_core import Clock, DataContainer, UserError
from fusion_core.clock import PlayedClock
from fusion_core.inputs.live import LiveInput
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.ros import qos
from fusion_core.ros.process import Process, run_node
from fusion_core.ros.pump import Pump
from fusion_core.ros.ros_clock import clock_message, follow_clock_topic
from fusion_core.wire import topics
from fusion_core.wire.codec import Codec
from fusion_core.wire.numbering import Numbering

log = logging.getLogger("fusion")

# Python handles Ctrl-C only when the wait set returns.
_LONGEST_WAIT_S = 0.25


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


def serve(process: Process) -> None:
    data = DataPublisher(process, process.join_run())
    profile = Profile(process.parameter("vehicle", DEFAULT_PROFILE))
    recordings = [Path(each) for each in process.parameter("recordings", [""]) if each]
    if recordings:
        _play(process, profile, data, recordings)
    else:
        _listen(process, profile, data)


def _play(process: Process, profile: Profile, data: DataPublisher, recordings: list[Path]) -> None:
    from fusion_core.inputs.player import Player
    from fusion_core.inputs.recorded import RecordedInput

    if not process.use_sim_time:
        raise UserError("A recording plays on its own clock. Set use_sim_time to true.")
    source = RecordedInput(recordings, profile)
    rate = process.parameter("rate", 1.0)
    player = Player(source, rate, process.parameter("loop", False))
    clock = process.node.create_publisher(ClockMessage, topics.CLOCK, qos.CLOCK_OUT)
    data.open()
    if process.node.count_publishers(topics.CLOCK) > 1:
        raise UserError(
            "Another node publishes /clock. Stop it, or launch with bag:=none use_sim_time:=true."
        )

    def tick(time_ns: int) -> None:
        clock.publish(clock_message(time_ns))

    names = ", ".join(map(str, recordings))
    log.info("%s", " ".join([f"Playing {names} at {rate:g} times real time.", *source.labels]))
    player.play(tick, data.publish, process.stop)
    if not process.stop.is_set():
        log.info("The recording has ended. The store can still be queried; Ctrl-C stops.")
        player.keep_ticking(tick, process.stop)


def _listen(process: Process, profile: Profile, data: DataPublisher) -> None:
    clock, pump = Clock(), Pump(process.node)
    if process.use_sim_time:
        clock = PlayedClock()
        follow_clock_topic(pump, clock)
    source = LiveInput(profile, clock)
    try:
        source.start(data.publish)
        for reason in source.unavailable:
            log.warning("%s", reason)
        data.open()
        log.info(
            "Listening with: %s.", ", ".join(each.name for each in source.started) or "nothing"
        )
        while not process.stop.is_set():
            pump.spin_once(_LONGEST_WAIT_S)
    finally:
        source.stop()
        pump.close()


def main() -> None:
    run_node("bridge", serve)
