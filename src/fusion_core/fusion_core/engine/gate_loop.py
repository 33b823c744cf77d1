"""Runs the gate on a task of its own: a thread when live, or in turn with a replay's plugins."""

import logging
import threading
from collections import deque

from fusion_core.data.container import DataContainer
from fusion_core.engine.task import Task
from fusion_core.gate.gate import Gate
from fusion_core.gate.timing import REPEAT_NS
from fusion_core.store.dcdb import DCDB, Taker

log = logging.getLogger("fusion")

# Only a plugin's newest request counts, so in a flood the oldest may go.
_MOST_WAITING = 4096


class GateLoop:
    def __init__(self, gate: Gate, store: DCDB, task: Task) -> None:
        self.task = task
        self.failure: str | None = None
        self.gate = gate
        self._store = store
        self._waiting: deque[DataContainer] = deque(maxlen=_MOST_WAITING)
        self._is_outdated = False
        self._is_ending = False
        self._turning = threading.Lock()
        gate.wake = task.wake
        store.listen(self)
        task.start("gate", self._body)

    def offer(self, request: DataContainer) -> None:
        """Safe from any thread."""
        self._waiting.append(request)
        self.task.wake()

    def decide_on(self, requests: list[DataContainer]) -> None:
        """As `offer`, but on the caller's thread, which saves the time for waking the gate's."""
        self._waiting.extend(requests)
        due_ns, deadline_ns = self._turn(), self.task.deadline_ns
        if due_ns is not None and (deadline_ns is None or due_ns < deadline_ns):
            self.task.wake()

    def stop(self) -> None:
        """Releases every actuator, and ends."""
        self._store.unlisten(self)
        self._is_ending = True
        self.task.wake()
        self.task.finish(1.0)

    def takers(self, sensor: str) -> list[Taker]:
        """The gate takes its reports as they arrive, before the store has judged their stamps."""
        return []

    def restarted(self) -> None:
        self.gate.note_clock_jump()
        self._waiting.clear()
        self._is_outdated = True
        self.task.wake()

    def _body(self) -> None:
        while not self._is_ending and not self.failure:
            due_ns = self._turn()
            # A played clock can stop, so while anything is asked, real time wakes the gate too.
            self.task.park(due_ns, None if due_ns is None else REPEAT_NS / 1e9)
        self._waiting.clear()
        self._is_outdated = True
        self._turn()

    def _turn(self) -> int | None:
        """Gives the time for the next."""
        with self._turning:
            try:
                if not self.failure:
                    self._decide()
            except Exception as error:
                self.failure = repr(error)
                log.exception("The gate has failed. No command leaves it any more.")
            return self.gate.due_ns

    def _decide(self) -> None:
        # Those that wait now were made before the time that is read next.
        count = len(self._waiting)
        now_ns = self._store.now_ns()
        if now_ns is None:
            return
        if self._is_outdated:
            self._is_outdated = False
            self.gate.clear()
            self.gate.step(now_ns)
        for _ in range(count):
            try:
                request = self._waiting.popleft()
            except IndexError:
                break  # The clock has jumped back meanwhile.
            self.gate.offer(request, now_ns)
        self.gate.step(now_ns)
