"""Runs the gate on a task of its own: a thread when live, or in turn with a replay's plugins."""

import logging
import threading
from collections import deque

from fusion_core.data.container import DataContainer
from fusion_core.engine.run import Run
from fusion_core.engine.scheduling.task import Task
from fusion_core.engine.steps.format import Entry
from fusion_core.engine.steps.log import NOTES, LogSetup, StepLog
from fusion_core.gate.gate import Gate, Turn
from fusion_core.gate.monitor import monitored_sensors
from fusion_core.gate.timing import REPEAT_NS
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB, Taker

log = logging.getLogger("fusion")

# Only a plugin's newest request counts, so in a flood the oldest may go.
_MAX_REQUESTS_WAITING = 4096
# While nothing is asked, reports wait until there are this many: each has its time of arrival.
_MAX_ARRIVALS_WAITING = 256


class GateLoop:
    """Gathers reports and requests from any thread, and gives them to the gate in turns."""

    def __init__(
        self,
        gate: Gate,
        profile: Profile,
        store: DCDB,
        task: Task,
        run: Run,
        notes: LogSetup | None,
    ) -> None:
        self.gate = gate
        self.failure: str | None = None
        self._task = task
        self._store = store
        self._wheels = profile.main_sensor("wheels")
        self._requests: deque[DataContainer] = deque(maxlen=_MAX_REQUESTS_WAITING)
        self._arrivals: list[tuple[DataContainer, int] | None] = []
        self._releases_all = self._is_ending = False
        self._turning = threading.Lock()
        self._steady_lead_ns = 0
        self.steps = notes and StepLog(notes, "gate", self._turning, run=run)
        store.watch_arrivals(monitored_sensors(profile), self._arrive)
        store.listen(self)
        task.start("gate", self._body)

    def offer(self, request: DataContainer) -> None:
        """Queues a request. Safe from any thread."""
        self._requests.append(request)
        self._task.wake()

    def decide_on(self, requests: list[DataContainer]) -> None:
        """As `offer`, but on the caller's thread, which saves the time for waking the gate's."""
        self._requests.extend(requests)
        due_ns, deadline_ns = self._turn(), self._task.deadline_ns
        if due_ns is not None and (deadline_ns is None or due_ns < deadline_ns):
            self._task.wake()

    def stop(self) -> None:
        """Releases every actuator, and ends."""
        self._store.unlisten(self)
        self._is_ending = True
        self._task.wake()
        if self._task.finish(1.0) and self.steps:
            self.steps.close()

    def state(self) -> tuple[Gate, list[tuple[DataContainer, int] | None]] | None:
        """In lockstep, as an instant begins: all that the gate's later decisions rest on.

        None if a loop that started from it now would take a turn that this one does not.
        """
        is_due = self.gate.due_ns in (None, self._store.clock.now_ns())
        return (self.gate, self._arrivals) if is_due and not self._task.woken else None

    def start_from(self, state: tuple[Gate, list[tuple[DataContainer, int] | None]]) -> None:
        """Takes over another loop's `state`, before the clock's first tick."""
        self.gate, self._arrivals = state

    def takers(self, sensor: str) -> list[Taker]:
        """The gate takes its reports as they arrive, before the store has judged their stamps."""
        return []

    def restarted(self) -> None:
        self._arrivals.append(None)
        self._release_all()
        self._task.wake()

    def _release_all(self) -> None:
        with self._store.lock:
            self._requests.clear()
            self._releases_all = True

    def _arrive(self, report: DataContainer, now_ns: int) -> None:
        self._arrivals.append((report, now_ns))
        # The speed comes often and changes slowly, so the next repeat is soon enough for it.
        is_urgent = report.sensor != self._wheels and self.gate.is_overridable
        if is_urgent or len(self._arrivals) >= _MAX_ARRIVALS_WAITING:
            self._task.wake()

    def _body(self) -> None:
        while not self._is_ending and not self.failure:
            due_ns = self._turn()
            # A played clock can stop, so while anything is asked, real time wakes the gate too.
            self._task.park(due_ns, None if due_ns is None else REPEAT_NS / 1e9)
        self._release_all()
        self._turn()

    def _turn(self) -> int | None:
        """Lets the gate take a turn, and gives the time for the next."""
        with self._turning:
            try:
                if not self.failure and (turn := self._gather()):
                    if self.steps:
                        self._store.observers.call(NOTES, self._note, self.steps, turn)
                    self.gate.take_turn(turn)
                    # These could not know yet that this turn would take a request.
                    if self._arrivals and self.gate.is_overridable:
                        self._task.wake()
            except Exception as error:
                self.failure = repr(error)
                log.exception("The gate has failed. No command leaves it any more.")
            return self.gate.due_ns

    def _gather(self) -> Turn | None:
        store, waiting = self._store, self._requests
        with store.lock:
            # Those that wait now were made before the time that is read next.
            count, now_ns = len(waiting), store.now_ns()
            if now_ns is None:
                return None
            # If the clock has just jumped back, there are fewer.
            requests = [waiting.popleft() for _ in range(min(count, len(waiting)))]
            arrivals, self._arrivals = self._arrivals, []
            releases_all, self._releases_all = self._releases_all, False
            return Turn(now_ns, store.clock.steady_ns(), arrivals, requests, releases_all)

    def _note(self, steps: StepLog, turn: Turn) -> None:
        for arrival in turn.arrivals:
            if arrival:
                report, arrival_ns = arrival
                steps.note(Entry.ARRIVAL, *steps.reference(report), steps.since_last(arrival_ns))
            else:
                steps.note(Entry.CLOCK_JUMP)
        for request in turn.requests:
            steps.note(Entry.REQUEST, *steps.reference(request))
        lead_ns = turn.steady_ns - turn.now_ns
        drift_ns, self._steady_lead_ns = lead_ns - self._steady_lead_ns, lead_ns
        steps.note(Entry.TURN, steps.since_last(turn.now_ns), drift_ns, turn.releases_all)
