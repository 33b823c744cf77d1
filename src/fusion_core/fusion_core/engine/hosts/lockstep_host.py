"""The host of a replay or a test."""

from fusion_core.clock import SimulatedClock
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.data.numbering import Outlet
from fusion_core.engine.hosts.host import Host
from fusion_core.engine.task import InlineTask, Task
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile

# Reports that arrive at one instant are stored together before any plugin runs, up to this many.
_MOST_AT_ONCE = 1000
# Far more than plugins send in answer to as many reports, unless they go round in circles.
_MOST_SENT_AT_ONCE = 100_000


class LockstepHost(Host):
    """One plugin runs at a time, in the order added, and the clock moves only when all wait.

    A plugin that fails is not restarted.
    """

    def __init__(self, profile: Profile, outlet: Outlet) -> None:
        self.clock = SimulatedClock()
        super().__init__(profile, profile.make_store(self.clock), outlet)
        self.settlings = 0
        self._inline: list[InlineTask] = []
        self._unsettled = 0
        self._sent = 0

    def deliver(self, report: DataContainer) -> None:
        self.store.insert(report)
        self._unsettled += 1
        if self._unsettled >= _MOST_AT_ONCE:
            self.settle()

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
        """Runs plugins until all wait, and gives the next time at which something is due."""
        self._unsettled = self._sent = 0
        self.settlings += 1
        now_ns = self.clock.now_ns()
        if now_ns is None:
            return None
        while True:
            due_ns, ran = self.store.next_review_ns(), False
            for task in self._inline:
                deadline_ns = task.deadline_ns
                if task.woken or (deadline_ns is not None and deadline_ns <= now_ns):
                    task.resume()
                    ran = True
                elif deadline_ns is not None and (due_ns is None or deadline_ns < due_ns):
                    due_ns = deadline_ns
            if not ran:
                return due_ns

    def _send(self, topic: str, report: DataContainer) -> None:
        # A withdrawal must always pass.
        if topic != topics.REQUESTS or len(report):
            self._sent += 1
            if self._sent > _MOST_SENT_AT_ONCE:
                self._sent = 0
                raise RuntimeError(
                    f"over {_MOST_SENT_AT_ONCE:,} results and requests at one instant. Is a loop "
                    f"without a wait, or does '{report.sensor}' trigger what triggers it?"
                )
        super()._send(topic, report)

    def _new_task(self, spec: PluginSpec | None) -> Task:
        self._inline.append(InlineTask())
        return self._inline[-1]
