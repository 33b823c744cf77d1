"""A plugin instance whose steps, and all that befell it in them, come from a recording."""

from bdb import BdbQuit
from collections import deque
from collections.abc import Callable
from math import inf
from typing import Any, Protocol

from greenlet import GreenletExit, getcurrent, greenlet

from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.process.places import without_ours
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
        self._entry: tuple[Entry | None, Any] = None, None
        self._coroutine = greenlet(self._body)

    def begin(self, step: Step, method: int, now_ns: int) -> str:
        """Begins a step, without running any of it. Gives its name, for a message."""
        self.snapshot = self.binding.store.open_snapshot()
        self.interrupt_at = inf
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
        if entry is Entry.SENT and not self.snapshot:
            self._judge.compare(self, self._held.popleft() if self._held else None, argument)
            return
        if entry is Entry.STOPPED:
            self.interrupt_at = argument
        self._entry = entry, argument
        self._coroutine.parent = getcurrent()
        self._coroutine.switch()
        if entry is Entry.END and self.snapshot:
            self.binding.store.close_snapshot(self.snapshot)
            self.snapshot = None

    def close(self) -> None:
        self._entry = None, None
        self._coroutine.throw()

    def send(self, output: Output) -> None:
        entry, argument = self._entry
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
            try:
                self.run_step(*self._begun)
            except _DidNotWait:
                continue
            except Stopped:
                pass
            except (GreenletExit, KeyboardInterrupt, BdbQuit):
                raise
            except BaseException as error:
                shown = type(error), error, without_ours(error.__traceback__)
                self.binding.log.error("raised an exception in %s", self.step_name, exc_info=shown)
            self._end_step()

    def _end_step(self) -> None:
        """Returns in the next step. What else the log has of this one was not made."""
        while self._entry[0] not in (Entry.END, None):
            if self._entry[0] is Entry.SENT:
                self._judge.compare(self, None, self._entry[1])
            self._pause()
        self._pause()

    def _pause(self) -> None:
        assert self._coroutine.parent is not None
        self._coroutine.parent.switch()


class _DidNotWait(BaseException):
    """Unwinds a method that waits where the recorded one has returned."""
