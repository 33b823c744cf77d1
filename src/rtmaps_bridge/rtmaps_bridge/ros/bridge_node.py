"""The bridge node: adapters or a recording onto /fusion/data, and commands to the truck."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from rosgraph_msgs.msg import Clock as ClockMessage

from fusion_core import DataContainer, UserError
from fusion_core.adapters.live import LiveInput
from fusion_core.adapters.simulator import Drive, make_simulator
from fusion_core.data import topics
from fusion_core.engine.intake.warnings import TopicWarnings
from fusion_core.engine.sender import Sender
from fusion_core.errors import UNRELEASED_STATUS
from fusion_core.gate.arming import check_arming
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.ros import qos
from fusion_core.ros.diagnostics import Diagnostics
from fusion_core.ros.process import Process, run_node
from fusion_core.ros.ros_clock import clock_message
from fusion_core.ros.run_follower import Run, RunFollower
from fusion_core.ros.subscriptions import LONGEST_WAIT_S, Subscriptions
from rtmaps_bridge.ros.data_publisher import DataPublisher

log = logging.getLogger("fusion")

# When armed, the release on Ctrl-C waits for the wait set to return.
_LONGEST_ARMED_WAIT_S = 0.02


def serve(process: Process) -> None:
    follower = RunFollower(process)
    profile = Profile(process.parameter("vehicle", DEFAULT_PROFILE))
    recordings = [Path(each) for each in process.parameter("recordings", [""]) if each]
    scenario, armed = process.parameter("scenario", ""), process.parameter("armed", False)
    drive = (
        make_simulator(profile).drive(scenario, process.parameter("seed", 1)) if scenario else None
    )
    is_played = bool(recordings or drive)
    if armed:
        check_arming(profile, is_recorded=is_played or process.use_sim_time)
    subscriptions = Subscriptions(process, follower)
    data = DataPublisher(process)
    source = LiveInput(profile, subscriptions.clock, armed=armed)
    source.on_stale = data.skip
    sender = Sender(source.adapters, armed=armed)

    def join(run: Run) -> None:
        if armed and not run.is_armed:
            raise UserError("The bridge is armed but the core is not, so it would obey any plugin.")
        data.join(run.id)

    def send(topic: str, reports: list[DataContainer]) -> None:
        for report in reports:
            sender.offer(topic, report)

    def look() -> None:
        for each in troubles.news():
            log.warning("%s", each)
        diagnostics.publish(sender.look(), follower.problems())

    join(subscriptions.run)
    subscriptions.on_new_run = join
    if armed:
        subscriptions.take(topics.ACTUATORS, qos.COMMANDS, partial(send, topics.ACTUATORS))
    elif drive:
        subscriptions.take(topics.ACTUATORS, qos.COMMANDS, lambda each: list(map(drive.obey, each)))
    if sender.results:
        subscriptions.take(topics.RESULTS, qos.REPORTS, partial(send, topics.RESULTS))
    troubles, diagnostics = (
        TopicWarnings(subscriptions.receivers),
        Diagnostics(process, subscriptions.clock),
    )
    with ExitStack() as stack:
        stack.callback(subscriptions.close)
        if is_played:
            playing = stack.enter_context(ThreadPoolExecutor(1)).submit(
                _play, process, profile, data, drive or recordings
            )
            playing.add_done_callback(lambda _: process.stop.set())
            stack.callback(playing.result)
            stack.callback(process.stop.set)
        else:
            subscriptions.take_clock()
            stack.callback(source.stop)
            source.start(data.publish)
        # Stopped before anything else, so that the actuators are released at once.
        stack.callback(sender.stop)
        sender.start()
        if not is_played:
            data.open()
            log.info("%s", source.summary())
        subscriptions.serve(look, lambda: _LONGEST_ARMED_WAIT_S if armed else LONGEST_WAIT_S)
    for name, failure in sender.failures().items():
        log.error("%s failed: %s", name.capitalize(), failure)
        process.status = UNRELEASED_STATUS


def _play(
    process: Process, profile: Profile, data: DataPublisher, what: Drive | list[Path]
) -> None:
    from fusion_core.adapters.player import Player
    from fusion_core.adapters.recorded import RecordedInput

    if not process.use_sim_time:
        raise UserError("A recording plays on its own clock. Set use_sim_time to true.")
    source = what if isinstance(what, Drive) else RecordedInput(what, profile)
    rate = process.parameter("rate", 1.0)
    player = Player(source, profile, rate, process.parameter("loop", False))
    clock = process.node.create_publisher(ClockMessage, topics.CLOCK, qos.CLOCK_OUT)
    data.open()
    if process.node.count_publishers(topics.CLOCK) > 1:
        raise UserError(
            "Another node publishes /clock. Stop it, or launch with bag:=none use_sim_time:=true."
        )

    def tick(time_ns: int) -> None:
        clock.publish(clock_message(time_ns))

    names = ", ".join(map(str, source.paths))
    log.info("%s", " ".join([f"Playing {names} at {rate:g} times real time.", *source.labels]))
    player.play(tick, data.publish, process.stop, data.let_finish)
    if not process.stop.is_set():
        log.info("The recording has ended. The store can still be queried; Ctrl-C stops.")
        player.keep_ticking(tick, process.stop)


def main() -> None:
    run_node("bridge", serve)
