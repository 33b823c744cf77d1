"""The bridge node: adapters or a recording onto /fusion/data, and commands to the truck."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from fusion_msgs.msg import DataContainer as Message
from rosgraph_msgs.msg import Clock as ClockMessage

from fusion_core import Clock, UserError
from fusion_core.clock import PlayedClock
from fusion_core.gate.arming import check_arming
from fusion_core.inputs.live import LiveInput
from fusion_core.outputs.sender import Sender
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.ros import qos
from fusion_core.ros.process import Process, run_node
from fusion_core.ros.pump import Pump
from fusion_core.ros.ros_clock import clock_message, follow_clock_topic
from fusion_core.wire import topics
from fusion_core.wire.receiver import Receiver
from rtmaps_bridge.ros.data_publisher import DataPublisher

log = logging.getLogger("fusion")

# Python handles Ctrl-C only when the wait set returns; when armed, the release waits for that.
_LONGEST_WAIT_S = 0.25
_LONGEST_ARMED_WAIT_S = 0.02


def serve(process: Process) -> None:
    run = process.join_run()
    profile = Profile(process.parameter("vehicle", DEFAULT_PROFILE))
    recordings = [Path(each) for each in process.parameter("recordings", [""]) if each]
    armed = process.parameter("armed", False)
    if armed:
        check_arming(profile, is_recorded=bool(recordings) or process.use_sim_time)
        if not run.is_armed:
            raise UserError("The bridge is armed but the core is not, so it would obey any plugin.")
    data, pump = DataPublisher(process, run.id), Pump(process.node)
    clock = PlayedClock() if process.use_sim_time else Clock()
    source = LiveInput(profile, clock, armed=armed)
    sender = Sender(source.adapters, armed=armed)
    if armed:
        pump.subscribe(
            Message, topics.ACTUATORS, qos.COMMANDS, _Out(topics.ACTUATORS, run.id, sender)
        )
    if sender.results:
        pump.subscribe(Message, topics.RESULTS, qos.REPORTS, _Out(topics.RESULTS, run.id, sender))
    with ExitStack() as stack:
        stack.callback(pump.close)
        if recordings:
            playing = stack.enter_context(ThreadPoolExecutor(1)).submit(
                _play, process, profile, data, recordings
            )
            playing.add_done_callback(lambda _: process.stop.set())
            stack.callback(playing.result)
            stack.callback(process.stop.set)
        else:
            if isinstance(clock, PlayedClock):
                follow_clock_topic(pump, clock)
            stack.callback(source.stop)
            source.start(data.publish)
        # Stopped before anything else, so that the actuators are released at once.
        stack.callback(sender.stop)
        sender.start()
        if not recordings:
            data.open()
            log.info("%s", source.summary())
        while not process.stop.is_set():
            pump.spin_once(_LONGEST_ARMED_WAIT_S if armed else _LONGEST_WAIT_S)


class _Out:
    """Hands the sender one topic's reports, if they are of this run."""

    def __init__(self, topic: str, run_id: int, sender: Sender) -> None:
        self._topic = topic
        self._receiver = Receiver(run_id)
        self._offer = partial(sender.offer, topic)

    def __call__(self, messages: list[bytes]) -> None:
        had_foreign = self._receiver.foreign
        for report in self._receiver.receive(messages):
            self._offer(report)
        if self._receiver.foreign and not had_foreign:
            log.warning("Messages of another run are on %s. They are dropped.", self._topic)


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


def main() -> None:
    run_node("bridge", serve)
