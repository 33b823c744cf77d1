"""A plugin instance in a run that is under way: live, in a replay, or on the bench."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from fusion_core.clock import SimulatedClock, to_ns
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.hosts.introduction import Introducer
from fusion_core.engine.hosts.meter import StepMeter
from fusion_core.engine.hosts.outbox import Outbox
from fusion_core.engine.scheduling.task import Task
from fusion_core.engine.steps.format import Entry, Unsent
from fusion_core.engine.steps.plugin_log import PluginLog, without_secrets
from fusion_core.plugin.instance import (
    Binding,
    Change,
    PluginInstance,
    Step,
    Stopped,
    fed_by_adapter,
)
from fusion_core.plugin.spec import PluginSpec
from fusion_core.plugin.system import YIELD_S, Output, Until
from fusion_core.store.snapshot import Snapshot

# The set-up and the end of a plugin do not count in its step time.
_TIMED = frozenset({Step.REPORT, Step.TIMER, Step.RUN})
_REPORT = Step.REPORT
# Beginning a step takes longer than this. Finer digits would be noise, and fill the notes.
_WALL_GRAIN_NS = 10_000


class HostedInstance(PluginInstance):
    """Takes each step's time and state from the store as it is, and notes them in `log`, if any.

    Make it with the store's lock held.
    """

    def __init__(
        self,
        spec: PluginSpec,
        binding: Binding,
        task: Task,
        meter: StepMeter,
        outbox: Outbox,
        introducer: Introducer,
        log: PluginLog | None,
    ) -> None:
        super().__init__(spec, binding, task.wake)
        self.task = task
        self.meter = meter
        self.new_parameters: deque[Mapping[str, Any]] = deque()
        """Changes, from any thread, that wait for the next step."""
        self.is_ending = False
        self.is_draining = False
        """A new version is taking over, so it ends once it has handled the reports that wait."""
        self.is_muted = False
        """What it still sends is dropped: it is of the old lap, or another has taken its place."""
        self.is_abandoned = False
        """It did not stop when asked, so every call raises."""
        self.held: list[Output] | None = None
        """While a new version is on trial, what it sends waits here."""
        self.answered: dict[int, DataContainer] = {}
        """By their ids, the reports that wait and that the version before it has answered."""
        self._store = binding.store
        self._grain_ns = 1 if isinstance(self._store.clock, SimulatedClock) else _WALL_GRAIN_NS
        self._outbox = outbox
        self._introducer = introducer
        self._is_live = task.is_real_time
        self._snapshot: Snapshot | None = None
        self._last_asked: tuple[Until, int] | None = None
        self._log = log
        self._number = log.note_instance(spec, binding) if log else 0

    def step(self, step: Step, method: int = 0, period_s: float = math.inf) -> None:
        """Runs one of the plugin's methods, and raises what that raises."""
        self._begin(step, method)
        try:
            self.run_step(step, method)
        except BaseException as error:
            if not isinstance(error, Stopped):
                self._note(Entry.RAISED)
            raise
        finally:
            if self._snapshot:
                self._end()
            if step in _TIMED:
                self.meter.stop(period_s)
            self.meter.since = None
        if not self.is_muted:
            # Between steps it delays no output, and a plugin that sends nothing is heard of too.
            self._outbox.introduce_if_due(self._introducer, self.now_ns)

    def deliver(self) -> None:
        """Gives the next report that waits to each of its `@on` methods."""
        self.step(_REPORT)
        report = self.report
        for method in range(1, len(self.handlers_of(report.sensor))):
            self.step(_REPORT, method)
        self.meter.calls += 1
        if not self.is_muted:
            self._outbox.note_answered(report)
        if self.answered:
            self.answered.pop(id(report), None)
            if not self.inbox.for_handlers:
                self.answered = {}

    def change(self, change: Change, argument: Any = None) -> None:
        with self._store.lock:
            if self._log:
                is_tuned = change is Change.SET_PARAMETERS
                noted = without_secrets(argument) if is_tuned else argument
                self._log.note_json(Entry.CHANGE, self._number, change, noted)
            self.apply(change, argument)

    def take_new_parameters(self) -> None:
        while self.new_parameters:
            self.change(Change.SET_PARAMETERS, self.new_parameters.popleft())

    def end(self) -> None:
        """Asks it to end. Safe from any thread."""
        self.interrupt_at, self.is_ending = 0, True
        self.task.wake()

    def block(self, is_over: Callable[[], object], deadline_ns: Callable[[], int | None]) -> bool:
        """Sleeps between steps until `is_over`. False if the instance is to end instead."""
        while not self.is_ending:
            # Looking at the clock may end this instance, so that is checked after it.
            if is_over() and not self.is_ending:
                return True
            if not self.is_ending:
                self.task.park(deadline_ns())
        return False

    def clock_ns(self) -> int:
        """The run's time at this moment, where `now_ns` is that of the step."""
        now_ns = self._store.now_ns()
        assert now_ns is not None, "no plugin runs before the first tick"
        return now_ns

    def abandon(self) -> None:
        """Gives up on a step that hangs: its every call raises, and it holds on to no reports."""
        with self._store.lock:
            self.is_abandoned = True
            if self._snapshot:
                self._store.close_snapshot(self._snapshot)

    def send(self, output: Output) -> None:
        if output.is_request and self._is_live:
            # A request lives from when it is made, however long its step has taken until then.
            delay_ns = max(self._rounded(self._store.clock.now_ns() or 0) - self.now_ns, 0)
            self._note(Entry.ASKED, delay_ns)
            output = output.delayed(delay_ns)
        if output.topic == topics.RESULTS and output.report.sensor in self._store.inputs:
            self._note(Entry.UNSENT, Unsent.REFUSED)
            raise fed_by_adapter(output.report.sensor)
        if (
            self.is_muted
            or (self.answered and id(self.trigger) in self.answered)
            or (output.actuator and self._is_live and not self.meter.may_request(output.actuator))
        ):
            self._note(Entry.UNSENT, Unsent.DROPPED)
        elif self.held is not None:
            self._note(Entry.UNSENT, Unsent.HELD)
            self.held.append(output)
        else:
            self._publish(output)

    def send_held(self) -> None:
        held, self.held = self.held or [], None
        for output in held:
            self._publish(output)

    def read_inbox(self, read: Callable[[], list[DataContainer]]) -> list[DataContainer]:
        with self._store.lock:
            if self._log:
                self._log.note(Entry.READ_INBOX, self._number)
            return read()

    def _publish(self, output: Output) -> None:
        report = self._outbox.numbered(output)
        if self.trigger is not None:
            self._outbox.note_answered(self.trigger)
        if self._log:
            with self._store.lock:
                reference = self._log.reference(report, is_own=True)
                self._log.note(Entry.SENT, self._number, *reference)
        # Sent before it is stored, so that it leaves before any result that it causes.
        self._outbox.outlet(output.topic, report)
        if output.topic == topics.RESULTS:
            if self._snapshot:
                self._snapshot.add(report)
            self._store.insert(report)

    def _rounded(self, time_ns: int) -> int:
        """Rounded up, so that it is before no stamp that the clock has passed."""
        return -(-time_ns // self._grain_ns) * self._grain_ns

    def _begin(self, step: Step, method: int) -> None:
        store = self._store
        if self._is_live:
            with store.lock:
                now_ns = self._rounded(self.clock_ns())
                self._snapshot = store.open_snapshot()
                self.begin_step(step, method, now_ns, self._snapshot)
                if log := self._log:
                    log.note(Entry.BEGIN, self._number, step, method, log.since_last(now_ns))
        else:
            # In lockstep nothing else runs during a step.
            self.begin_step(step, method, store.clock.now_ns() or 0, store)
        self.meter.start()

    def _end(self) -> None:
        with self._store.lock:
            if self._snapshot:
                self._store.close_snapshot(self._snapshot)
            self._snapshot, self.view = None, self._store
            if self._log:
                self._log.note(Entry.END, self._number)

    def _wait(self, until: Until) -> None:
        if not self.is_muted:
            self._outbox.introduce_if_due(self._introducer, self.now_ns)
        if self._snapshot:
            self._end()
        self.meter.stop()
        if until.sensor is None:
            self._sleep(until.duration_s)
        else:
            # A report that is stamped ahead answers "after now" at once, again and again. A loop
            # that asks so would keep a replay's clock from ever passing that stamp.
            asked = until, self.now_ns
            if self.in_loop and asked == self._last_asked and until.after_ns >= self.now_ns:
                self._sleep(YIELD_S)
            self._last_asked = asked
            self._await_reports(until.sensor, until)
        if self.in_loop:
            self.take_new_parameters()
        self._begin(Step.WAKE, 0)

    def _sleep(self, duration_s: float) -> None:
        until_ns = self.now_ns + to_ns(duration_s)
        self.block(lambda: self.clock_ns() >= until_ns, lambda: until_ns)

    def _await_reports(self, sensor: str, until: Until) -> None:
        store, answers = self._store, list[object]()

        def done(answer: object) -> None:
            answers.append(answer)
            self.task.wake()

        def is_over() -> bool:
            store.now_ns()  # On the wall clock, this is what lets the timeout pass.
            return bool(answers)

        wait = store.start_wait(sensor, until.reports, until.after_ns, until.duration_s, done)
        self.block(is_over, store.next_review_ns)
        store.cancel_wait(wait)

    def _interrupt(self, *, is_wait: bool) -> None:
        """A `run()` loop may never wait, so there the first call after `end` raises."""
        if is_wait or self.in_loop or self.is_abandoned:
            self.in_loop = False
            self._note(Entry.STOPPED, self.calls)
            raise Stopped

    def _note(self, entry: Entry, *numbers: int) -> None:
        if self._log:
            with self._store.lock:
                self._log.note(entry, self._number, *numbers)
