"""Calls a plugin's `@every` and `@on` methods until it is to end."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

from fusion_core.clock import SECOND_NS, SimulatedClock, to_ns
from fusion_core.data.container import DataContainer
from fusion_core.engine.hosts.overload import Overload
from fusion_core.plugin.base import Plugin, triggers_of
from fusion_core.plugin.life import Life
from fusion_core.plugin.names import Names
from fusion_core.plugin.parameter import Parameter

_BETWEEN_TIMERS_S = 0.005

_Handler = Callable[[DataContainer], object]


@dataclass
class _Timer:
    method: Callable[[], object]
    period_s: float | Parameter[float]
    period_ns: int = 0
    due_ns: int = 0


class Dispatch:
    def __init__(self, plugin: Plugin, life: Life, names: Names, *, armed: bool) -> None:
        self._plugin = plugin
        self._life = life
        self._names = names
        self._triggers = triggers_of(type(plugin))
        self._handlers: dict[str, list[_Handler]] = {}
        self._timers = [
            _Timer(getattr(plugin, name), trigger.period_s)
            for name, trigger in self._triggers
            if trigger.period_s is not None
        ]
        self._due_ns: int | None = None
        # On a played clock nothing depends on fresh results, so there it may catch up later.
        is_played = isinstance(life.store.clock, SimulatedClock)
        self._overload = None if is_played else Overload(life.inbox, armed=armed)
        self._set_timers()

    def run(self) -> None:
        life, waiting = self._life, self._life.inbox.for_handlers
        # In this order: a last report may come just before the draining begins.
        while not life.ending and (not life.draining or waiting):
            if life.tuning.waiting:
                life.tuning.apply()
                self._set_timers()
            if life.task.is_real_time:
                self._deliver_live()
            else:
                # Only those that wait now, so that a flood of reports cannot starve the timers.
                for _ in range(len(waiting)):
                    if life.ending or not waiting:
                        break
                    self._deliver(waiting.popleft())
            if life.ending:
                return
            if self._due_ns is not None and life.now_ns() >= self._due_ns:
                self._run_timers()
            elif not (waiting or life.ending or life.draining):
                life.task.park(self._due_ns)

    def _deliver_live(self) -> None:
        """For a short while at most, since a timer may fall due."""
        life, waiting = self._life, self._life.inbox.for_handlers
        since = perf_counter()
        until = since + _BETWEEN_TIMERS_S
        while waiting and since < until and not life.ending:
            self._deliver(waiting.popleft())
            if self._overload:
                self._overload.handled(since)
            since = perf_counter()

    def _deliver(self, report: DataContainer) -> None:
        life, meter = self._life, self._life.meter
        handlers = self._handlers.get(report.sensor) or self._find_handlers(report.sensor)
        life.trigger = report
        try:
            for handler in handlers:
                life.trail.delivered(report)
                meter.start()
                handler(report)
                meter.stop()
                life.trail.end_step()
        finally:
            life.trigger = None
        meter.calls += 1
        if life.answered:
            life.answered.pop(id(report), None)
            if not life.inbox.for_handlers:
                life.answered = {}

    def _run_timers(self) -> None:
        life, meter = self._life, self._life.meter
        for timer in self._timers:
            now_ns = life.now_ns()
            if now_ns >= timer.due_ns and not life.ending:
                timer.due_ns += ((now_ns - timer.due_ns) // timer.period_ns + 1) * timer.period_ns
                meter.start()
                timer.method()
                meter.stop(timer.period_ns / SECOND_NS)
                meter.calls += 1
                life.trail.end_step()
        self._due_ns = min([timer.due_ns for timer in self._timers])

    def _set_timers(self) -> None:
        """A timer whose period is new starts from now."""
        now_ns = self._life.now_ns()
        for timer in self._timers:
            period = timer.period_s
            seconds = (
                getattr(self._plugin, period.name) if isinstance(period, Parameter) else period
            )
            if to_ns(seconds) != timer.period_ns:
                timer.period_ns = to_ns(seconds)
                timer.due_ns = now_ns + timer.period_ns
        self._due_ns = min((timer.due_ns for timer in self._timers), default=None)

    def _find_handlers(self, sensor: str) -> list[_Handler]:
        # A method marked for both a sensor and its role is still called once.
        names = dict.fromkeys(
            name
            for name, trigger in self._triggers
            if trigger.sensor is not None and self._names.matches(trigger.sensor, sensor)
        )
        handlers = self._handlers[sensor] = [getattr(self._plugin, name) for name in names]
        return handlers
