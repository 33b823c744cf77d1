"""What one plugin object has to itself, from its making until it stops or the clock jumps back."""

from collections.abc import Callable

from fusion_core.data.container import DataContainer
from fusion_core.engine.hosts.meter import StepMeter
from fusion_core.engine.task import Task
from fusion_core.plugin.causes import CauseTrail
from fusion_core.plugin.inbox import Inbox
from fusion_core.plugin.tuning import Tuning
from fusion_core.store.dcdb import DCDB


class Stopped(BaseException):
    """Raised in a plugin that is to end. No Exception, so that `except Exception` lets it pass."""


class Life:
    def __init__(
        self, store: DCDB, task: Task, inbox: Inbox, meter: StepMeter, tuning: Tuning
    ) -> None:
        self.store = store
        self.task = task
        self.inbox = inbox
        self.meter = meter
        self.tuning = tuning
        self.trail = CauseTrail()
        self.trigger: DataContainer | None = None
        """The report that the running `@on` method was given."""
        self.commanded: set[str] = set()
        self.ending = False
        self.draining = False
        """A new version is taking over, so it ends once it has handled the reports that wait."""
        self.closing = False
        """In `stop()` and `destroy()`, where nothing waits any more."""
        self.muted = False
        """What it still sends is dropped: it is of the old lap, or another has taken its place."""
        self.abandoned = False
        """It did not stop when asked, so every call raises."""
        self.held: list[Callable[[], None]] | None = None
        """While a new version is on trial, what it sends waits here."""
        self.answered: dict[int, DataContainer] = {}
        """By their ids, the reports that wait and that the version before it has answered."""
        self.in_loop = False
        """In a `run()` loop, which may never block, the first call after `end` raises."""

    def end(self) -> None:
        self.ending = True
        self.task.wake()

    def now_ns(self) -> int:
        now_ns = self.store.now_ns()
        assert now_ns is not None, "no plugin runs before the first tick"
        return now_ns

    def block(self, is_over: Callable[[], object], deadline_ns: Callable[[], int | None]) -> None:
        while not self.ending:
            # Looking at the clock may end this life, so `ending` is checked after it.
            if is_over() and not self.ending:
                return
            if not self.ending:
                self.task.park(deadline_ns())
        self.in_loop = False
        raise Stopped

    def wait(self, is_over: Callable[[], object], deadline_ns: Callable[[], int | None]) -> None:
        """`block`, from within the plugin's code. It ends one step, and begins the next."""
        if self.in_loop:
            self.trail.end_step()
            self.tuning.end_set_up()
        self.meter.stop()
        try:
            self.block(is_over, deadline_ns)
        finally:
            self.meter.start()
        if self.in_loop:
            self.tuning.apply()
