"""The scheduling of a replay or a test."""

from fusion_core.clock import SimulatedClock
from fusion_core.data.container import DataContainer
from fusion_core.data.topics import REQUEST_PREFIX
from fusion_core.engine.scheduling.scheduler import Scheduler
from fusion_core.engine.scheduling.task import InlineTask
from fusion_core.store.dcdb import DCDB

# Reports that arrive at one instant are stored together before any plugin runs, up to this many.
_MAX_AT_ONCE = 1000
# Far more than plugins send in answer to as many reports, unless they go round in circles.
_MAX_SENT_AT_ONCE = 100_000


class Lockstep(Scheduler):
    """Runs one task at a time, in the order made, and moves the clock only when all wait."""

    clock: SimulatedClock

    def __init__(self) -> None:
        super().__init__(SimulatedClock())
        self.settlings = 0
        self.round = 0
        """How often the tasks have had their turns at this instant."""
        self.has_split_instant = False
        """Whether tasks have ever run in the middle of one instant's reports."""
        self._tasks: list[InlineTask] = []
        self._unsettled = self._sent = 0

    def attach(self, store: DCDB) -> None:
        self._store = store

    def new_task(self) -> InlineTask:
        self._tasks.append(InlineTask())
        return self._tasks[-1]

    def advance(self, to_ns: int) -> None:
        """Moves the clock, stopping at every deadline on the way.

        What is due at `to_ns` itself waits for `settle`, and so sees the reports of that instant.
        """
        if to_ns == self.clock.now_ns():
            return
        while (due_ns := self.settle()) is not None and due_ns < to_ns:
            self.clock.set(due_ns)
        self.clock.set(to_ns)

    def settle(self) -> int | None:
        """Runs the tasks until all wait, and gives the next time at which something is due."""
        self._unsettled = self._sent = 0
        self.settlings += 1
        now_ns = self.clock.now_ns()
        if now_ns is None:
            return None
        self.round = -1
        while True:
            self.round += 1
            due_ns, ran = self._store.next_review_ns(), False
            for task in self._tasks:
                deadline_ns = task.deadline_ns
                if task.woken or (deadline_ns is not None and deadline_ns <= now_ns):
                    task.resume()
                    ran = True
                elif deadline_ns is not None and (due_ns is None or deadline_ns < due_ns):
                    due_ns = deadline_ns
            if not ran:
                return due_ns

    def rest_until(self, time_ns: int) -> None:
        """Puts off the deadlines of the tasks that may rest. A report still wakes them."""
        for task in self._tasks:
            if task.deadline_ns is not None and task.may_rest:
                task.deadline_ns = max(task.deadline_ns, time_ns)

    def count_input(self) -> None:
        """Lets the plugins run in the middle of a burst, which would overflow their inboxes."""
        self._unsettled += 1
        if self._unsettled >= _MAX_AT_ONCE:
            self.has_split_instant = True
            self.settle()

    def count_output(self, report: DataContainer) -> None:
        """Raises in a plugin that keeps the clock from moving."""
        self._sent += 1
        is_withdrawal = not len(report) and report.sensor.startswith(REQUEST_PREFIX)
        if self._sent > _MAX_SENT_AT_ONCE and not is_withdrawal:
            self._sent = 0
            raise RuntimeError(
                f"over {_MAX_SENT_AT_ONCE:,} results and requests at one instant. Is a loop "
                f"without a wait, or does '{report.sensor}' trigger what triggers it?"
            )
