"""The container node: plugins, on a mirror of the core's store."""

import sys
import time
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path

from fusion_msgs.msg import DataContainer as Message

from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.data.numbering import Outlet
from fusion_core.engine.health.plugins import PluginHealth
from fusion_core.engine.hosts.live_host import LiveHost
from fusion_core.engine.loading.choice import choose_entries
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.loading.journal import Journal
from fusion_core.engine.loading.loader import PluginLoader
from fusion_core.engine.loading.post_mortem import FROZEN_S, blame
from fusion_core.engine.process.exit_guard import exit_guard
from fusion_core.engine.process.freeze_alarm import freeze_alarm
from fusion_core.gate.arming import restart_notice, tell_of_absent_plugins
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.ros import qos
from fusion_core.ros.diagnostics import Diagnostics
from fusion_core.ros.history import HistoryClient
from fusion_core.ros.intake import Intake
from fusion_core.ros.plugin_nodes import PluginNodes
from fusion_core.ros.process import Process, run_node
from fusion_core.ros.run_follower import RunFollower
from fusion_core.ros.subscriptions import Subscriptions
from fusion_core.wire.codec import Codec

# It may fail to start, and must not keep the plugins from running.
_PATIENCE_WITH_RECORDER_S = 15.0


def serve(process: Process) -> None:
    follower = RunFollower(process)
    profile = Profile(process.parameter("vehicle", DEFAULT_PROFILE))
    isolated, folder_name = process.parameter("plugin", ""), process.parameter("plugin_dir", "")
    folder = Folder(Path(folder_name), must_exist=not process.restarts) if folder_name else None
    hosted: set[str] = set()
    with ExitStack() as stack:
        journal = _open_journal(process, stack, is_isolated=bool(isolated))
        if not isolated:
            stack.enter_context(exit_guard())
        outlet = _outlet(process, hosted)
        subscriptions = stack.enter_context(closing(Subscriptions(process, follower)))
        intake = _mirror(process, subscriptions, profile, hosted)
        run = subscriptions.run
        host = LiveHost(profile, intake.store, outlet, run.id, journal.announce, armed=run.is_armed)
        if run.is_armed and (not isolated or isolated in profile.actuators["acceleration"].plugins):
            outlet(topics.REQUESTS, restart_notice(process.node.get_name(), run.id))
        subscriptions.on_new_run = lambda run: host.join(run.id)
        loader = PluginLoader(host, profile, process.stop, folder, journal, isolated)
        stack.callback(host.stop)
        stack.callback(loader.stop)
        # Beside the intake, so that a plugin that is slow to load holds up no other.
        entries = choose_entries(profile, folder=folder)
        starting = process.aside(lambda: loader.start(entries, is_respawn=process.restarts > 0))
        starting.add_done_callback(lambda _: subscriptions.reader.wake())
        while not starting.done():
            subscriptions.spin_once(intake.wait_s())
        starting.result()
        if not isolated:
            tell_of_absent_plugins(profile, [*host.runners, *entries])
        PluginNodes(process, host, loader)
        if find_spec("composition_interfaces"):
            from fusion_core.ros.composition import Composition

            Composition(process, loader)
        health, diagnostics = PluginHealth(host), Diagnostics(process, subscriptions.clock)
        intake.serve(
            lambda: diagnostics.publish(
                health.look(loader.refusals(), loader.crashes(), process.restarts),
                follower.problems(),
            ),
            host.is_idle,
        )


def _open_journal(process: Process, stack: ExitStack, *, is_isolated: bool) -> Journal:
    if not process.state_folder:
        stack.enter_context(freeze_alarm(FROZEN_S, sys.stderr))
        return Journal()
    name = process.node.get_name()
    journal, stacks = Journal(process.state_folder / f"{name}.json"), process.state_folder / name
    if stacks.exists():
        dump, ended_itself = (
            stacks.read_text(errors="replace"),
            process.parameter("ended_itself", False),
        )
        blame(dump, journal, is_isolated=is_isolated, ended_itself=ended_itself)
    stack.enter_context(freeze_alarm(FROZEN_S, stack.enter_context(stacks.open("w"))))
    return journal


def _outlet(process: Process, hosted: set[str]) -> Outlet:
    codec, node = Codec(), process.node
    publishers = {
        topics.RESULTS: node.create_publisher(Message, topics.RESULTS, qos.REPORTS),
        topics.REQUESTS: node.create_publisher(Message, topics.REQUESTS, qos.COMMANDS),
    }
    # So that what a plugin sends in init() reaches the core.
    for topic in publishers:
        process.wait_until_heard_by(topics.CORE_NODE, topic)
    publishers[topics.PLUGINS] = node.create_publisher(Message, topics.PLUGINS, qos.COMMANDS)
    if process.parameter("is_recorded", False) and not process.restarts:
        give_up = time.monotonic() + _PATIENCE_WITH_RECORDER_S
        for topic in publishers:
            process.wait_until_heard_by(topics.RECORDER_NODE, topic, give_up)

    def publish(topic: str, report: DataContainer) -> None:
        hosted.add(report.source)
        publishers[topic].publish(codec.encode(report))

    return publish


def _mirror(
    process: Process, subscriptions: Subscriptions, profile: Profile, hosted: set[str]
) -> Intake:
    intake = Intake(subscriptions, profile, own_sources=hosted)
    history = HistoryClient(process, intake.store)
    history.fill()

    def catch_up(first: DataContainer) -> list[DataContainer] | None:
        return [] if first.source in hosted else history.backfill.catch_up(first)

    intake.subscribe(catch_up)
    subscriptions.take(topics.ACTUATORS, qos.COMMANDS, intake.insert)
    subscriptions.take_clock()
    return intake


def main() -> None:
    run_node("container", serve)
