"""Calls a plugin's `@every` and `@on` methods until it is to end."""

from dataclasses import dataclass
from functools import partial
from time import perf_counter

from fusion_core.clock import SECOND_NS, SimulatedClock, to_ns
from fusion_core.engine.hosts.hosted_instance import HostedInstance
from fusion_core.engine.hosts.overload import Overload
from fusion_core.plugin.instance import Change, Step
from fusion_core.plugin.parameter import Parameter

_BETWEEN_TIMERS_S = 0.005
_TIMER = Step.TIMER


@dataclass
class _Timer:
    """An `@every` method's period or an `@on` method's timeout, and when it is next due."""

    method: str
    is_timeout: bool
    period_s: float | Parameter[float]
    period_ns: int = 0
    due_ns: int = 0


class Dispatcher:
    """Chooses an instance's next step: a waiting report, or a timer that is due."""

    def __init__(self, instance: HostedInstance, *, armed: bool) -> None:
        self._instance = instance
        self._waiting = instance.inbox.for_handlers
        self._timers = [
            _Timer(name, bool(each.sensor), each.period_s or 0.0) for name, each in instance.timers
        ]
        self._timeouts = [each for each in self._timers if each.is_timeout]
        self._due_ns: int | None = None
        # On a played clock nothing depends on fresh results, so there it may catch up later.
        is_played = isinstance(instance.binding.store.clock, SimulatedClock)
        shed = partial(instance.change, Change.SHED)
        self._overload = None if is_played else Overload(instance.inbox, shed, armed=armed)
        self._set_timers()

    def run(self) -> None:
        instance, waiting = self._instance, self._waiting
        # In this order: a last report may come just before the draining begins.
        while not instance.is_ending and (not instance.is_draining or waiting):
            if instance.new_parameters:
                instance.take_new_parameters()
                self._set_timers()
            if instance.task.is_real_time:
                self._deliver_live()
            else:
                # Only those that wait now, so that a flood of reports cannot starve the timers.
                for _ in range(len(waiting)):
                    if instance.is_ending or not waiting:
                        break
                    self._deliver()
            if instance.is_ending:
                return
            if self._due_ns is not None and instance.clock_ns() >= self._due_ns:
                self._run_timers()
            elif not (waiting or instance.is_ending or instance.is_draining):
                instance.task.park(self._due_ns)

    def _deliver(self) -> None:
        instance = self._instance
        instance.deliver()
        if self._timeouts:
            called = instance.handlers_of(instance.report.sensor)
            for timer in self._timeouts:
                if timer.method in called:
                    timer.due_ns = instance.now_ns + timer.period_ns
            self._due_ns = min([timer.due_ns for timer in self._timers])

    def _deliver_live(self) -> None:
        """Delivers for a short while at most, since a timer may fall due."""
        since = perf_counter()
        until = since + _BETWEEN_TIMERS_S
        while self._waiting and since < until and not self._instance.is_ending:
            self._deliver()
            if self._overload:
                self._overload.handled(since)
            since = perf_counter()

    def _run_timers(self) -> None:
        instance = self._instance
        for method, timer in enumerate(self._timers):
            now_ns = instance.clock_ns()
            if now_ns >= timer.due_ns and not instance.is_ending:
                timer.due_ns += ((now_ns - timer.due_ns) // timer.period_ns + 1) * timer.period_ns
                instance.step(_TIMER, method, timer.period_ns / SECOND_NS)
                instance.meter.calls += 1
        self._due_ns = min([timer.due_ns for timer in self._timers])

    def _set_timers(self) -> None:
        """A timer whose period is new starts from now."""
        now_ns, plugin = self._instance.clock_ns(), self._instance.plugin
        for timer in self._timers:
            period = timer.period_s
            seconds = getattr(plugin, period.name) if isinstance(period, Parameter) else period
            if to_ns(seconds) != timer.period_ns:
                timer.period_ns = to_ns(seconds)
                timer.due_ns = now_ns + timer.period_ns
        self._due_ns = min((timer.due_ns for timer in self._timers), default=None)
