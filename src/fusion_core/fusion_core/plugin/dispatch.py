"""Calls a plugin's `@every` and `@on` methods until it is to end."""

from collections.abc import Callable
from dataclasses import dataclass

from fusion_core.clock import to_ns
from fusion_core.data.container import DataContainer
from fusion_core.plugin.base import MIN_PERIOD_S, Plugin, triggers_of
from fusion_core.plugin.life import Life
from fusion_core.plugin.names import Names
from fusion_core.plugin.parameter import Parameter

_Handler = Callable[[DataContainer], object]


@dataclass
class _Timer:
    method: Callable[[], object]
    period_ns: int
    due_ns: int


class Dispatch:
    def __init__(self, plugin: Plugin, life: Life, names: Names) -> None:
        self._plugin = plugin
        self._life = life
        self._names = names
        self._triggers = triggers_of(type(plugin))
        self._handlers: dict[str, list[_Handler]] = {}
        start_ns = life.now_ns()
        self._timers = []
        for name, trigger in self._triggers:
            if trigger.period_s is not None:
                period_ns = to_ns(self._seconds(trigger.period_s))
                self._timers.append(_Timer(getattr(plugin, name), period_ns, start_ns + period_ns))
        self._due_ns = min((timer.due_ns for timer in self._timers), default=None)

    def run(self) -> None:
        life, waiting = self._life, self._life.inbox.for_handlers
        while not life.ending:
            # Only those that wait now, so that a flood of reports cannot starve the timers.
            for _ in range(len(waiting)):
                if life.ending:
                    return
                self._deliver(waiting.popleft())
            if self._due_ns is not None and life.now_ns() >= self._due_ns:
                self._run_timers()
            elif not waiting and not life.ending:
                life.strand.park(self._due_ns)

    def _deliver(self, report: DataContainer) -> None:
        life = self._life
        handlers = self._handlers.get(report._shape.sensor) or self._find_handlers(report.sensor)
        life.trigger = report
        try:
            for handler in handlers:
                life.trail.delivered(report)
                handler(report)
                life.trail.end_step()
        finally:
            life.trigger = None

    def _run_timers(self) -> None:
        life = self._life
        for timer in self._timers:
            now_ns = life.now_ns()
            if now_ns >= timer.due_ns and not life.ending:
                timer.due_ns += ((now_ns - timer.due_ns) // timer.period_ns + 1) * timer.period_ns
                timer.method()
                life.trail.end_step()
        self._due_ns = min(timer.due_ns for timer in self._timers)

    def _find_handlers(self, sensor: str) -> list[_Handler]:
        # A method marked for both a sensor and its role is still called once.
        names = dict.fromkeys(
            name
            for name, trigger in self._triggers
            if trigger.sensor is not None and self._names.matches(trigger.sensor, sensor)
        )
        handlers = self._handlers[sensor] = [getattr(self._plugin, name) for name in names]
        return handlers

    def _seconds(self, period_s: float | Parameter[float]) -> float:
        if not isinstance(period_s, Parameter):
            return period_s
        seconds: float = getattr(self._plugin, period_s.name)
        if seconds < MIN_PERIOD_S:
            raise ValueError(f"the period '{period_s.name}' must be {MIN_PERIOD_S} s or more")
        return seconds
