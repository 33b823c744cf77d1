"""The base of the ways of scheduling, and the one for real time."""

from fusion_core.clock import Clock
from fusion_core.data.container import DataContainer
from fusion_core.data.untracking import untrack
from fusion_core.engine.scheduling.task import Task, ThreadTask
from fusion_core.store.dcdb import DCDB, Taker


class Scheduler:
    """Gives an engine its clock and its tasks. This one runs each task on a thread of its own."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock

    def attach(self, store: DCDB) -> None:
        """Is given the engine's store, before any task is made."""
        store.listen(_Untracking())

    def new_task(self) -> Task:
        return ThreadTask(self.clock)

    def count_input(self) -> None:
        """Is called after each report that is fed."""

    def count_output(self, report: DataContainer) -> None:
        """Is called before each result or request is sent, and may raise in its plugin."""


class _Untracking:
    """Listens to the store, and keeps its reports from lengthening the collector's pauses."""

    def takers(self, sensor: str) -> list[Taker]:
        return [untrack]

    def restarted(self) -> None:
        """The next lap's reports are treated alike."""
