"""Reads a replay's or a live run's bag, with each report's topic."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path

from fusion_core.adapters.findings import Findings
from fusion_core.adapters.indexed_recording import EVERYTHING, Selection
from fusion_core.adapters.recording import RecordingSetup
from fusion_core.adapters.stretch import WHOLE, RunSpan, Stretch
from fusion_core.bags.bag_recording import BagRecording
from fusion_core.data.container import DataContainer
from fusion_core.data.topics import OUTPUTS
from fusion_core.errors import UserError
from fusion_core.profile.profile import Profile

# A report's topic, its arrival time, and the report.
Recorded = tuple[str, int, DataContainer]


class RunReader:
    """Opens a run's bag, to read any parts of it. Raises UserError if the path is no run."""

    def __init__(self, path: Path) -> None:
        if not path.exists() or not BagRecording.recognises(path):
            raise UserError(
                f"{path} is no run. Give the folder of a replay or a recorded live run."
            )
        self.path = path
        self._bag = BagRecording(path, RecordingSetup(Profile(), (), Findings(), outputs=True))
        if not self._bag.own_topics.intersection(OUTPUTS):
            raise UserError(
                f"{path} holds no results or commands. Run `fusion replay {path} --out DIR` first, "
                "and give DIR."
            )
        self.undecoded = self._bag.undecoded
        self.first_ns = self._bag.first_ns
        """When its first message arrived, which may be before its first input."""

    @cached_property
    def span(self) -> RunSpan:
        """Its seconds count as those of a `RecordedInput` do."""
        bag = self._bag
        if bag.cut_from:
            return RunSpan(*bag.cut_from, bag.end_ns)
        with bag.findings.uncounted():
            first_ns = next((ns for ns, _ in chain(bag.inputs(), bag.arrivals())), bag.end_ns)
        return RunSpan(first_ns, first_ns, bag.end_ns)

    def read(self, selection: Selection = EVERYTHING) -> Iterator[Recorded]:
        """Yields the selected reports, in the order in which they were recorded."""
        first_ns, last_ns = selection.first_ns, selection.last_ns
        return (each for each in self._bag.by_topic(selection) if first_ns <= each[1] <= last_ns)


def read_run(
    path: Path, *, stretch: Stretch = WHOLE, topics: Collection[str] | None = None
) -> Iterator[Recorded]:
    """Yields the topic, the arrival time and the report of each message in a run's bag.

    It seeks to the stretch, and decodes only `topics`. Raises UserError if the path is no run, or
    the stretch lies outside it.
    """
    run = RunReader(path)
    if not stretch:
        yield from run.read(Selection(topics=topics))
        return
    run.span.refuse_outside(path, stretch)
    yield from run.read(Selection(*stretch.bounds_ns(run.span.origin_ns), topics=topics))
