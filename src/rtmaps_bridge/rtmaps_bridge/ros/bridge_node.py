"""The bridge node: adapters or a recording onto /fusion/data, and commands to the truck."""

import logging
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

from rosgraph_msgs.msg import Clock as ClockMessage

from fusion_core import UserError
from fusion_core.adapters import Drive
from fusion_core.nodes import (
    LONGEST_WAIT_S,
    UNRELEASED_STATUS,
    EngineNode,
    Player,
    Process,
    RecordedInput,
    clock_message,
    make_simulator,
    playing,
    qos,
    run_node,
    topics,
)
from rtmaps_bridge.ros.data_publisher import DataPublisher

log = logging.getLogger("fusion")

# When armed, the release on Ctrl-C waits for the wait set to return.
_LONGEST_ARMED_WAIT_S = 0.02


def serve(process: Process) -> None:
    with closing(EngineNode(process, stores=False)) as node:
        engine, subscriptions = node.engine, node.subscriptions
        recordings = [Path(each) for each in process.parameter("recordings", [""]) if each]
        scenario, armed = process.parameter("scenario", ""), process.parameter("armed", False)
        seed = process.parameter("seed", 1)
        drive = make_simulator(engine.profile).drive(scenario, seed) if scenario else None
        played = drive or recordings
        source, sender = engine.add_adapters(
            armed=armed, is_played=bool(played) or process.use_sim_time
        )
        data = DataPublisher(process, node.publisher(topics.DATA, qos.REPORTS))
        engine.send_to(data.publish, [topics.DATA])
        if drive:
            engine.add_consumer(lambda _, decision: drive.obey(decision), [topics.ACTUATORS])
            node.publish(topics.TRUTH, qos.REPORTS)
            drive.on_truth = engine.send_truth
        if armed or drive:
            subscriptions.take(topics.ACTUATORS, qos.COMMANDS)
        if drive:
            subscriptions.take(topics.PLUGINS, qos.COMMANDS)
        if drive and drive.is_observing:
            engine.add_consumer(drive.observe)
            subscriptions.take(topics.REQUESTS, qos.COMMANDS)
        if sender.results or (drive and drive.is_observing):
            subscriptions.take(topics.RESULTS, qos.REPORTS)
        if not played:
            subscriptions.take_clock()
            source.start(engine.feed)
        sender.start()
        if not played:
            data.open()
            log.info("%s", source.summary())
        with playing(partial(_play, node, data, played), process.stop) if played else nullcontext():
            node.serve(wait_s=_LONGEST_ARMED_WAIT_S if armed else LONGEST_WAIT_S)
    for name, failure in sender.failures().items():
        log.error("%s failed: %s", name.capitalize(), failure)
        process.status = UNRELEASED_STATUS


def _play(node: EngineNode, data: DataPublisher, what: Drive | list[Path]) -> None:
    process, profile = node.process, node.engine.profile
    if not process.use_sim_time:
        raise UserError("A recording plays on its own clock. Set use_sim_time to true.")
    source = what if isinstance(what, Drive) else RecordedInput(what, profile)
    rate = process.parameter("rate", 1.0)
    player = Player(source, profile, rate, process.parameter("loop", False))
    node.engine.add_consumer(player.note_introduction, [topics.PLUGINS])
    clock = process.node.create_publisher(ClockMessage, topics.CLOCK, qos.CLOCK_OUT)
    data.open()
    if process.node.count_publishers(clock.topic_name) > 1:
        raise UserError(
            f"Another node publishes {clock.topic_name}. Stop it, give this truck a namespace:=, "
            "or launch with bag:=none use_sim_time:=true."
        )

    def tick(time_ns: int) -> None:
        clock.publish(clock_message(time_ns))

    names = ", ".join(map(str, source.paths))
    log.info("%s", " ".join([f"Playing {names} at {rate:g} times real time.", *source.labels]))
    player.play(tick, node.engine.feed, process.stop, data.let_finish)
    if not process.stop.is_set():
        log.info("The recording has ended. The store can still be queried; Ctrl-C stops.")
        player.keep_ticking(tick, process.stop)


def main() -> None:
    run_node("bridge", serve)
