"""The recorder node: a process of its own, so that the bag runs on when any other node dies."""

import logging
import time
from contextlib import closing
from pathlib import Path

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import LABEL
from fusion_core.bags.notes import profile_to_run, run_notes
from fusion_core.data import topics
from fusion_core.engine.engine import REPORT_TOPICS
from fusion_core.engine.hosts.host import STOP_TIMEOUT_S
from fusion_core.errors import UserError
from fusion_core.profile.carried import with_plugins
from fusion_core.ros import qos
from fusion_core.ros.engine_node import EngineNode
from fusion_core.ros.parameter_overrides import ParameterOverrides
from fusion_core.ros.process import Process, run_node

log = logging.getLogger("fusion")


# At the end, the other nodes get this long to stop their plugins and send their last notes.
_PATIENCE_AT_END_S = STOP_TIMEOUT_S + 0.5
_POLL_S = 0.02


def serve(process: Process) -> None:
    with closing(EngineNode(process, stores=False)) as node:
        engine, profile = node.engine, node.engine.profile
        played = [Path(each) for each in process.parameter("recordings", [""]) if each]
        plugins = ParameterOverrides().applied(profile.plugins)
        if process.parameter("is_vehicle_carried", False):
            # The nodes get only what is safe to run of the bag's profile. All of it is passed on.
            profile = with_plugins(profile_to_run(played, None), plugins)
        elif plugins != profile.plugins:
            profile = with_plugins(profile, plugins)
        folder = process.parameter("record", "")
        if not folder:
            raise UserError("Give the recorder a folder, with the parameter 'record'.")
        labels = RecordedInput(played, profile).labels if played else []
        notes = run_notes(profile, [LABEL] if process.parameter("scenario", "") else labels)
        recorder = engine.add_recorder(Path(folder), notes, resume=process.restarts > 0)
        for topic in (*REPORT_TOPICS, topics.TRUTH):
            node.subscriptions.take(topic, qos.REPORTS)
        node.subscriptions.take(topics.STEPS, qos.STEPS)
        node.subscriptions.take_clock()
        node.say_ready()
        log.info("Recording in %s.", folder)
        node.serve()
        give_up = time.monotonic() + min(_PATIENCE_AT_END_S, process.time_left_s / 2)
        while recorder.open_logs and time.monotonic() < give_up:
            node.spin_once(_POLL_S)
        node.spin_once(0.0)


def main() -> None:
    run_node("recorder", serve)
