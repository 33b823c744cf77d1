"""The recorder node: a process of its own, so that the bag runs on when any other node dies."""

import logging
from contextlib import closing
from functools import partial
from pathlib import Path

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import LABEL
from fusion_core.bags.notes import profile_to_run, run_notes
from fusion_core.bags.recorder import Recorder
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.intake.warnings import TopicWarnings
from fusion_core.errors import UserError
from fusion_core.profile.carried import with_plugins
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.ros import qos
from fusion_core.ros.diagnostics import Diagnostics
from fusion_core.ros.process import Process, run_node
from fusion_core.ros.run_follower import RunFollower
from fusion_core.ros.subscriptions import Subscriptions

log = logging.getLogger("fusion")


def serve(process: Process) -> None:
    follower = RunFollower(process)
    played = [Path(each) for each in process.parameter("recordings", [""]) if each]
    profile = Profile(process.parameter("vehicle", DEFAULT_PROFILE))
    if process.parameter("is_vehicle_carried", False):
        # The other nodes get only what is safe to run of the bag's profile. All of it is passed on.
        profile = with_plugins(profile_to_run(played, None), profile.plugins)
    folder = process.parameter("record", "")
    if not folder:
        raise UserError("Give the recorder a folder, with the parameter 'record'.")
    labels = RecordedInput(played, profile).labels if played else []
    notes = run_notes(profile, [LABEL] if process.parameter("scenario", "") else labels)

    def add(topic: str, reports: list[DataContainer]) -> None:
        for report in reports:
            recorder.add(topic, report)

    def look() -> None:
        for each in troubles.news():
            log.warning("%s", each)
        diagnostics.publish([recorder.check()], follower.problems())

    with (
        closing(Subscriptions(process, follower)) as subscriptions,
        closing(
            Recorder(Path(folder), subscriptions.clock, notes, resume=process.restarts > 0)
        ) as recorder,
    ):
        for topic in (topics.DATA, *topics.OUTPUTS):
            subscriptions.take(topic, qos.REPORTS, partial(add, topic))
        subscriptions.take_clock()
        troubles, diagnostics = (
            TopicWarnings(subscriptions.receivers),
            Diagnostics(process, subscriptions.clock),
        )
        subscriptions.say_ready()
        log.info("Recording in %s.", folder)
        subscriptions.serve(look)
        subscriptions.spin_once(0.0)
    missed = sum(each.lost for each in subscriptions.receivers.values())
    process.note_loss(recorder.loss(missed))


def main() -> None:
    run_node("recorder", serve)
