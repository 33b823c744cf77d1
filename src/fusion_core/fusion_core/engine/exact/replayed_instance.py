"""A plugin instance whose steps, and all that befell it in them, come from a recording."""

from bdb import BdbQuit
from collections import deque
from collections.abc import Callable
from math import inf
from typing import Any, Protocol

from greenlet import GreenletExit, getcurrent, greenlet

from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.process.places import failure_of, without_ours
from fusion_core.engine.steps.format import Entry, Identity, Unsent
from fusion_core.plugin.instance import Binding, PluginInstance, Step, Stopped, fed_by_adapter
from fusion_core.plugin.spec import PluginSpec
from fusion_core.plugin.system import Output, Until
from fusion_core.store.snapshot import Snapshot

_METHODS = {Step.INIT: "init", Step.RUN: "run", Step.STOP: "stop", Step.DESTROY: "destroy"}


class Judge(Protocol):
    """Compares an instance's outputs with the recorded ones."""

    def compare(
        self, instance: "ReplayedInstance", made: Output | None, sent: Identity | None
    ) -> DataContainer | None:
        """Either may be missing. Gives the numbered report that the instance has made."""

    def note_difference(self, instance: "ReplayedInstance", how: str) -> None: ...


class ReplayedInstance(PluginInstance):
    """Runs its code on a coroutine, and only as far as the log shows that it came.

    Each `resume` lets it run to the point of one entry: an output, a look at its inbox, a stop or
    the step's end. So a step that hung, or ended the process, is not run past its last output.
    """

    def __init__(self, spec: PluginSpec, binding: Binding, judge: Judge) -> None:
        super().__init__(spec, binding, lambda: None)
        self.step_name = ""
        """The step that has begun last, for a message."""
        self.snapshot: Snapshot | None = None
        """While a step is under way."""
        self._judge = judge
        self._held: deque[Output] = deque()
        self._begun = Step.INIT, 0
        self._method_name = ""
        self._delay_ns = 0
        self._has_raised_live = False
        self._last_failure = ""
        self._entry: tuple[Entry | None, Any] = None, None
        self._coroutine = greenlet(self._body)

    def begin(self, step: Step, method: int, now_ns: int) -> str:
        """Begins a step, without running any of it. Gives its name, for a message."""
        self.snapshot = self.binding.store.open_snapshot()
        self.interrupt_at, self._has_raised_live = inf, False
        try:
            self.begin_step(step, method, now_ns, self.snapshot)
            if step is Step.REPORT:
                self._method_name = self.handlers_of(self.report.sensor)[method]
                self._method_name += f"() on '{self.report.sensor}'"
            elif step is Step.TIMER:
                self._method_name = f"{self.timers[method][0]}()"
            elif step is not Step.WAKE:
                self._method_name = f"{_METHODS.get(step, 'release')}()"
        except IndexError:  # Other code than was recorded has no such method, or no such report.
            step = Step.WAKE
        self._begun = step, method
        return self._method_name

    def resume(self, entry: Entry | None, argument: Any = None) -> None:
        """Runs to the point that the entry has noted. With None, runs to the step's end."""
        if entry is Entry.ASKED:
            self._delay_ns = argument
        elif entry is Entry.RAISED:
            self._has_raised_live = True
        elif entry is Entry.SENT and not self.snapshot:
            self._judge.compare(self, self._held.popleft() if self._held else None, argument)
        else:
            self._run_to(entry, argument)

    def close(self) -> None:
        self._entry = None, None
        self._coroutine.throw()

    def send(self, output: Output) -> None:
        entry, argument = self._entry
        output = output.delayed(self._delay_ns) if output.is_request else output
        if entry is Entry.UNSENT:
            if argument == Unsent.HELD:
                self._held.append(output)
            self._pause()
            if argument == Unsent.REFUSED:
                raise fed_by_adapter(output.report.sensor)
        elif entry is not None:
            report = self._judge.compare(self, output, argument if entry is Entry.SENT else None)
            if report and self.snapshot and output.topic == topics.RESULTS:
                self.snapshot.add(report)
            if entry is Entry.SENT:
                self._pause()

    def read_inbox(self, read: Callable[[], list[DataContainer]]) -> list[DataContainer]:
        reports = read()
        if self._entry[0] is Entry.READ_INBOX:
            self._pause()
        return reports

    def _run_to(self, entry: Entry | None, argument: Any) -> None:
        if entry is Entry.STOPPED:
            self.interrupt_at = argument
        self._entry = entry, argument
        self._coroutine.parent = getcurrent()
        self._coroutine.switch()
        if entry is Entry.END and self.snapshot:
            self.binding.store.close_snapshot(self.snapshot)
            self.snapshot = None

    def _wait(self, until: Until) -> None:
        self._end_step()
        if self._begun[0] is not Step.WAKE:
            raise _DidNotWait

    def _interrupt(self, *, is_wait: bool) -> None:
        self.in_loop, self.interrupt_at = False, inf
        self._pause()
        raise Stopped

    def _body(self) -> None:
        while True:
            raised = None
            try:
                self.run_step(*self._begun)
            except _DidNotWait:
                continue
            except Stopped:
                pass
            except (GreenletExit, KeyboardInterrupt, BdbQuit):
                raise
            except BaseException as error:
                raised = error
            self._end_step(raised)

    def _end_step(self, raised: BaseException | None = None) -> None:
        """Returns in the next step. What else the log has of this one was not made."""
        if raised:
            self._tell_of(raised)
        while self._entry[0] not in (Entry.END, None):
            if self._entry[0] is Entry.SENT:
                self._judge.compare(self, None, self._entry[1])
            self._pause()
        if self._has_raised_live and not raised:
            self._judge.note_difference(self, "it does not raise, and live it did")
        self._pause()

    def _tell_of(self, error: BaseException) -> None:
        failure, log = failure_of(error), self.binding.log
        if not self._has_raised_live and self._entry[0] is not None:
            self._judge.note_difference(self, f"it raises {failure}, and live it did not")
        if failure != self._last_failure:
            shown = type(error), error, without_ours(error.__traceback__)
            again = ", as it did live" if self._has_raised_live else ""
            log.warning("raised an exception in %s%s", self.step_name, again, exc_info=shown)
        self._last_failure = failure

    def _pause(self) -> None:
        assert self._coroutine.parent is not None
        self._coroutine.parent.switch()


class _DidNotWait(BaseException):
    """Unwinds a method that waits where the recorded one has returned."""
