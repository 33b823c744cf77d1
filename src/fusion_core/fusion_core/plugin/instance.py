"""One plugin object, from its making until its end, and the steps in which its code runs.

What happens here depends only on what the subclass passes in. A host decides that as the run goes;
an exact replay reads it from a recording.
"""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from fusion_core.data.container import DataContainer
from fusion_core.plugin.base import Plugin, has_loop, inputs_of, triggers_of
from fusion_core.plugin.causes import CauseTrail
from fusion_core.plugin.inbox import Inbox
from fusion_core.plugin.input_checks import InputChecks
from fusion_core.plugin.names import Names
from fusion_core.plugin.parameter_values import ParameterValues
from fusion_core.plugin.spec import PluginSpec
from fusion_core.plugin.system import Output, SystemFunctions, Until
from fusion_core.plugin.typos import Typos
from fusion_core.profile.profile import Profile
from fusion_core.store.dcdb import DCDB
from fusion_core.store.view import StoreView


class Stopped(BaseException):
    """Raised in a plugin that is to end. No Exception, so that `except Exception` lets it pass."""


class Step(IntEnum):
    """What a step runs. Recordings hold these numbers."""

    REPORT = 0
    TIMER = 1
    WAKE = 2
    """The code after a wait."""
    INIT = 3
    RUN = 4
    WITHDRAW = 5
    """None of the plugin's code: the requests that it leaves behind are withdrawn."""
    STOP = 6
    DESTROY = 7


class Change(IntEnum):
    """What a host does to an instance beside running its steps. Recordings hold these numbers."""

    SET_PARAMETERS = 0
    INHERIT_REQUESTS = 1
    SHED = 2
    STOP_LISTENING = 3
    FINISH = 4


class Binding:
    """Ties one version of a plugin to this truck's sensors. All its instances share it."""

    def __init__(self, spec: PluginSpec, profile: Profile, store: DCDB) -> None:
        self.profile = profile
        self.store = store
        self.log = logging.getLogger(f"fusion.{spec.name}")
        self.names = Names(profile, spec.inputs, spec.results, spec.name if spec.shadow else "")
        self.handled = [t.sensor for _, t in triggers_of(spec.cls) if t.sensor is not None]
        for name in (*self.handled, *(each.sensor for each in inputs_of(spec.cls).values())):
            self.names.note_asked(name)
        self.typos = Typos(self.names, self.handled)
        self.inputs = InputChecks(
            inputs_of(spec.cls).values(), self.names, profile, store, self.log
        )


_REPORT, _TIMER = Step.REPORT, Step.TIMER


class PluginInstance(ABC):
    """Runs a plugin's methods, each in a step with one time and one state of the store."""

    def __init__(self, spec: PluginSpec, binding: Binding, wake: Callable[[], None]) -> None:
        self.spec = spec
        self.binding = binding
        self.plugin: Plugin | None = None
        self.inbox = Inbox(binding.names, binding.handled, wake, binding.store)
        self.parameters = ParameterValues(spec.parameters)
        self.trail = CauseTrail()
        self.timers = [(name, t) for name, t in triggers_of(spec.cls) if t.period_s is not None]
        self.commanded: set[str] = set()
        self.now_ns = 0
        self.view: StoreView = binding.store
        self.trigger: DataContainer | None = None
        """The report that the running `@on` method was given."""
        self.calls = 0
        """Of `self.system`, in this step. They mark the point at which `Stopped` is raised."""
        self.interrupt_at: float = math.inf
        self.in_loop = False
        self.is_closing = False
        """In `stop()` and `destroy()`, where nothing waits any more."""
        self.report: DataContainer
        """The one that the last `@on` step took from the inbox."""
        self._handlers: dict[str, list[str]] = {}
        binding.store.listen(self.inbox)

    def handlers_of(self, sensor: str) -> list[str]:
        """The names of the `@on` methods for a sensor. One marked twice is still called once."""
        if sensor not in self._handlers:
            matches = self.binding.names.matches
            triggers = triggers_of(self.spec.cls)
            names = (name for name, on in triggers if on.sensor and matches(on.sensor, sensor))
            self._handlers[sensor] = list(dict.fromkeys(names))
        return self._handlers[sensor]

    def begin_step(self, step: Step, method: int, now_ns: int, view: StoreView) -> None:
        """Fixes what a step sees, with the store's lock held.

        `method` counts among the handlers or the timers.
        """
        self.now_ns, self.view, self.calls = now_ns, view, 0
        inbox = self.inbox
        if inbox.unread:
            inbox.begin_step()
        if step is _REPORT and not method:
            self.report = inbox.for_handlers.popleft()

    def run_step(self, step: Step, method: int) -> None:
        """Runs the step that has begun. If the code waits, later steps begin and end within."""
        plugin: Any = self.plugin
        if step is _REPORT:
            report = self.trigger = self.report
            self.trail.delivered(report)
            try:
                # A plugin in shadow may have renamed the sensor since the report was queued.
                for name in self.handlers_of(report.sensor)[method : method + 1]:
                    getattr(plugin, name)(report)
            finally:
                self.trigger = None
            self.trail.end_step()
        elif step is _TIMER:
            name, timer = self.timers[method]
            getattr(plugin, name)(*[None] if timer.sensor else [])
            self.trail.end_step()
        elif step is Step.INIT:
            self._make()
        elif step is Step.RUN:
            self.in_loop = True
            try:
                plugin.run()
            finally:
                self.in_loop = False
        elif step is Step.WITHDRAW:
            for actuator in sorted(self.commanded):
                SystemFunctions(self).release(actuator)
        elif step is not Step.WAKE:
            self.is_closing = True
            (plugin.stop if step is Step.STOP else plugin.destroy)()

    def apply(self, change: Change, argument: Any) -> None:
        """Carries out a change, with the store's lock held."""
        if change is Change.SET_PARAMETERS:
            self.parameters.update(argument)
        elif change is Change.INHERIT_REQUESTS:
            self.commanded.update(argument)
        elif change is Change.SHED:
            self.inbox.shed(argument)
        elif change is Change.STOP_LISTENING:
            self.binding.store.unlisten(self.inbox)
        else:
            # With no cycle through the framework left, the object and all it holds go at once.
            self.plugin = None
            self.parameters.detach()

    def count_call(self) -> None:
        """Counts a call of `self.system`, and raises `Stopped` if the plugin is to stop at it."""
        self.calls += 1
        if self.calls >= self.interrupt_at:
            self._interrupt(is_wait=False)

    def wait(self, until: Until) -> None:
        """Ends this step, and returns in the next."""
        if self.in_loop:
            self.trail.end_step()
            self.parameters.end_set_up()
        self._wait(until)
        self.calls += 1
        if self.calls >= self.interrupt_at:
            self._interrupt(is_wait=True)

    @abstractmethod
    def send(self, output: Output) -> None:
        """Sends it, keeps it for later or drops it. Raises `fed_by_adapter` for such a result."""

    @abstractmethod
    def read_inbox(self, read: Callable[[], list[DataContainer]]) -> list[DataContainer]:
        """Calls `read` with the store's lock held, since arriving reports change the inbox."""

    @abstractmethod
    def _wait(self, until: Until) -> None: ...

    @abstractmethod
    def _interrupt(self, *, is_wait: bool) -> None:
        """Clears `in_loop` and raises `Stopped`, if the plugin is to stop at this call."""

    def _make(self) -> None:
        cls = self.spec.cls
        plugin = cls.__new__(cls)
        self.parameters.attach(plugin)
        plugin.system = SystemFunctions(self)
        cls.__init__(plugin)
        self.plugin = plugin
        plugin.init()
        if not has_loop(cls):
            self.parameters.end_set_up()


def fed_by_adapter(sensor: str) -> ValueError:
    return ValueError(
        f"'{sensor}' is a sensor that an adapter feeds, and every plugin reads it. Store the "
        "result under another name, and give it to its readers with 'inputs' in the profile"
    )
