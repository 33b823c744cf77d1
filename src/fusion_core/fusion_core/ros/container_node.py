"""The container node: plugins, on a mirror of the core's store."""

import logging
from importlib.util import find_spec

from fusion_msgs.msg import DataContainer as Message

from fusion_core.data.container import DataContainer
from fusion_core.gate.arming import tell_of_absent_plugins
from fusion_core.plugin.host import LiveHost
from fusion_core.plugin.spec import PluginSpec, choose_plugins
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.ros import qos
from fusion_core.ros.intake import Intake
from fusion_core.ros.process import Process, run_node
from fusion_core.wire import topics
from fusion_core.wire.codec import Codec

log = logging.getLogger("fusion")


def serve(process: Process) -> None:
    node, run = process.node, process.join_run()
    profile = Profile(process.parameter("vehicle", DEFAULT_PROFILE))
    specs = choose_plugins(profile)
    tell_of_absent_plugins(profile, [spec.name for spec in specs])
    codec = Codec()
    publishers = {
        topics.RESULTS: node.create_publisher(Message, topics.RESULTS, qos.REPORTS),
        topics.REQUESTS: node.create_publisher(Message, topics.REQUESTS, qos.COMMANDS),
    }
    # So that what a plugin sends in init() reaches the core.
    for topic in publishers:
        process.wait_until_heard_by(topics.CORE_NODE, topic)

    def publish(topic: str, report: DataContainer) -> None:
        publishers[topic].publish(codec.encode(report))

    def add(spec: PluginSpec) -> None:
        hosted.add(spec.name)
        host.add(spec)
        log.info("Loaded %s.", spec.name)

    hosted: set[str] = set()
    intake = Intake(process, profile, run, own_sources=hosted)
    intake.take(topics.ACTUATORS, qos.COMMANDS, intake.insert)
    host = LiveHost(profile, intake.store, publish, run.id)
    try:
        for spec in specs:
            add(spec)
        if find_spec("composition_interfaces"):
            from fusion_core.ros.composition import Composition

            Composition(node, host, add)
        intake.serve(host.news)
    finally:
        host.stop()


def main() -> None:
    run_node("container", serve)
