"""Reads a replay's or a live run's bag, with each report's topic."""

from collections.abc import Iterator
from pathlib import Path

from fusion_core.adapters.findings import Findings
from fusion_core.adapters.recording import RecordingSetup
from fusion_core.bags.bag_recording import BagRecording
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError
from fusion_core.profile.profile import Profile


def read_run(path: Path) -> Iterator[tuple[str, int, DataContainer]]:
    """Yields the topic, the arrival time and the report of each message in a run's bag.

    Raises UserError if the path is no run.
    """
    if not path.exists() or not BagRecording.recognises(path):
        raise UserError(f"{path} is no run. Give the folder of a replay or a recorded live run.")
    bag = BagRecording(path, RecordingSetup(Profile(), (), Findings(), outputs=True))
    if not bag.own_topics.intersection(topics.OUTPUTS):
        raise UserError(
            f"{path} holds no results or commands. Run `fusion replay {path} --out DIR` first, "
            "and give DIR."
        )
    yield from bag.by_topic()
