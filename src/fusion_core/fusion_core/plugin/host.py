"""Runs a set of plugins on one store."""

import logging
import time
from abc import ABC, abstractmethod

from fusion_core.clock import SimulatedClock
from fusion_core.data.container import DataContainer
from fusion_core.errors import UserError
from fusion_core.gate.gate import Gate
from fusion_core.gate.gate_loop import GateLoop
from fusion_core.plugin.outbox import Outbox
from fusion_core.plugin.runner import Runner
from fusion_core.plugin.spec import PluginSpec
from fusion_core.plugin.strand import InlineStrand, Strand, ThreadStrand
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB
from fusion_core.wire import topics
from fusion_core.wire.numbering import Outlet

log = logging.getLogger("fusion")

# Shorter than the five seconds after which launch stops asking nicely.
STOP_TIMEOUT_S = 3.0
# A live run looks for news once a second, and its sensors need a few to start.
_LOOKS_BEFORE_TYPOS = 5
# Reports that arrive at one instant are stored together before any plugin runs, up to this many.
_MOST_AT_ONCE = 1000


class Host(ABC):
    def __init__(self, profile: Profile, store: DCDB, outlet: Outlet, run_id: int = 0) -> None:
        self.store = store
        # Replaced, never changed, so that other threads can go through it.
        self.runners: dict[str, Runner] = {}
        self._profile = profile
        self._outlet = outlet
        self._run_id = run_id
        self._missed_told: dict[str, int] = {}
        self._looks = 0
        self._gate: GateLoop | None = None

    def add_gate(self, *, armed: bool = False) -> None:
        """For a run in one process. Under ROS 2 the gate is in the core instead."""
        gate = Gate(self._profile, self.store, self._outlet, self._run_id, armed=armed)
        self._gate = GateLoop(gate, self.store, self._new_strand())

    def add(self, spec: PluginSpec) -> None:
        if spec.name in self.runners:
            raise UserError(f"A plugin named '{spec.name}' is running already. Give another name.")
        outbox = Outbox(spec.name, self._run_id, self.store, self._send)
        runner = Runner(spec, self._profile, self.store, self._new_strand(), outbox)
        self.runners = {**self.runners, spec.name: runner}

    def remove(self, name: str) -> None:
        self._stop([self.runners[name]])
        self.runners = {other: runner for other, runner in self.runners.items() if other != name}

    def stop(self) -> None:
        # The gate first, so that no slow plugin delays the release.
        if self._gate:
            self._gate.stop()
        self._stop(list(self.runners.values()))

    def failures(self) -> dict[str, str]:
        failures = {name: runner.failure for name, runner in self.runners.items()}
        failures["the gate"] = self._gate.failure if self._gate else None
        return {name: failure for name, failure in failures.items() if failure}

    def news(self, *, at_end: bool = False) -> list[str]:
        """What has gone wrong with the plugins' input since the last call."""
        self._looks += 1
        news = []
        for name, runner in self.runners.items():
            missed = runner.missed + (runner.backlog if at_end else 0)
            if missed > self._missed_told.get(name, 0):
                news.append(f"{name} has fallen behind, and has missed {missed:,} reports so far.")
                self._missed_told[name] = missed
            if at_end or self._looks > _LOOKS_BEFORE_TYPOS:
                news += [f"{name}: {typo}" for typo in runner.typos.news(self.store)]
        return news

    def _send(self, topic: str, report: DataContainer) -> None:
        self._outlet(topic, report)
        if self._gate and topic == topics.REQUESTS:
            self._gate.offer(report)

    def _stop(self, runners: list[Runner]) -> None:
        for runner in runners:
            runner.ask_to_stop()
        deadline = time.monotonic() + STOP_TIMEOUT_S
        for runner in runners:
            if not runner.strand.finish(max(deadline - time.monotonic(), 0.0)):
                runner.failure = runner.failure or "it did not stop when asked"
                log.error("%s did not stop when asked, and is abandoned", runner.spec.name)

    @abstractmethod
    def _new_strand(self) -> Strand: ...


class LiveHost(Host):
    """Each plugin has a thread."""

    def is_idle(self) -> bool:
        """Whether every plugin has dealt with all that it was given."""
        return all(not strand.woken and strand.parked for strand in self._strands())

    def _new_strand(self) -> Strand:
        return ThreadStrand(self.store.clock)

    def _strands(self) -> list[ThreadStrand]:
        return [r.strand for r in self.runners.values() if isinstance(r.strand, ThreadStrand)]


class LockstepHost(Host):
    """One plugin runs at a time, in the order added, and the clock moves only when all wait."""

    def __init__(self, profile: Profile, outlet: Outlet) -> None:
        self.clock = SimulatedClock()
        super().__init__(profile, profile.make_store(self.clock), outlet)
        self._inline: list[InlineStrand] = []
        self._unsettled = 0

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
        self._unsettled = 0
        now_ns = self.clock.now_ns()
        if now_ns is None:
            return None
        while True:
            due_ns, ran = self.store.next_review_ns(), False
            for strand in self._inline:
                deadline_ns = strand.deadline_ns
                if strand.woken or (deadline_ns is not None and deadline_ns <= now_ns):
                    strand.resume()
                    ran = True
                elif deadline_ns is not None and (due_ns is None or deadline_ns < due_ns):
                    due_ns = deadline_ns
            if not ran:
                return due_ns

    def _new_strand(self) -> Strand:
        self._inline.append(InlineStrand())
        return self._inline[-1]
