"""The container node: plugins, on a mirror of the core's store."""

import sys
import time
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

from fusion_core.data import topics
from fusion_core.engine.loading.choice import choose_entries
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.loading.journal import Journal
from fusion_core.engine.loading.post_mortem import FROZEN_S, blame
from fusion_core.engine.process.exit_guard import exit_guard
from fusion_core.engine.process.freeze_alarm import freeze_alarm
from fusion_core.gate.arming import tell_of_absent_plugins
from fusion_core.ros import qos
from fusion_core.ros.engine_node import EngineNode
from fusion_core.ros.history import HistoryClient
from fusion_core.ros.parameter_overrides import ParameterOverrides
from fusion_core.ros.plugin_nodes import PluginNodes
from fusion_core.ros.process import Process, run_node

# It may fail to start, and must not keep the plugins from running.
_PATIENCE_WITH_RECORDER_S = 15.0


def serve(process: Process) -> None:
    with ExitStack() as stack:
        node = EngineNode(process)
        engine, subscriptions, profile = node.engine, node.subscriptions, node.engine.profile
        isolated, path = process.parameter("plugin", ""), process.parameter("plugin_dir", "")
        folder = Folder(Path(path), must_exist=not process.restarts) if path else None
        journal = _open_journal(process, stack, is_isolated=bool(isolated))
        if not isolated:
            stack.enter_context(exit_guard())
        stack.callback(node.close)
        _publish_outputs(node)
        loader = engine.add_loader(process.stop, folder, journal, isolated)
        loader.overrides = ParameterOverrides().of
        history = HistoryClient(process, engine.clock)
        engine.restore(history.fetch_all(), history.fetch)
        subscriptions.take(topics.DATA, qos.REPORTS)
        subscriptions.take(topics.RESULTS, qos.REPORTS)
        subscriptions.take(topics.ACTUATORS, qos.COMMANDS)
        subscriptions.take_clock()
        engine.announce_restart(process.node.get_name(), isolated)

        # Beside the intake, so that a plugin that is slow to load holds up no other.
        entries = choose_entries(profile, folder=folder)
        starting = process.aside(lambda: loader.start(entries, is_respawn=process.restarts > 0))
        starting.add_done_callback(lambda _: subscriptions.reader.wake())
        while not starting.done():
            node.spin_once()
        starting.result()
        if not isolated:
            tell_of_absent_plugins(profile, [*loader.host.runners, *entries])

        PluginNodes(process, loader.host, loader)
        if find_spec("composition_interfaces"):
            from fusion_core.ros.composition import Composition

            Composition(process, loader)
        node.say_ready()
        node.serve()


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


def _publish_outputs(node: EngineNode) -> None:
    """Waits until they are heard, so that nothing is lost that a plugin sends in `init()`."""
    process, is_recorded = node.process, node.publish_steps()
    node.publish(topics.RESULTS, qos.REPORTS)
    node.publish(topics.REQUESTS, qos.COMMANDS)
    node.publish(topics.PLUGINS, qos.COMMANDS)
    for topic in (topics.RESULTS, topics.REQUESTS):
        process.wait_until_heard_by(topics.CORE_NODE, topic)
    # In mid-drive the plugins matter more. An exact replay makes again what the recorder misses.
    if is_recorded and not process.restarts:
        give_up = time.monotonic() + _PATIENCE_WITH_RECORDER_S
        for topic in (topics.RESULTS, topics.REQUESTS, topics.PLUGINS):
            process.wait_until_heard_by(topics.RECORDER_NODE, topic, give_up)


def main() -> None:
    run_node("container", serve)
