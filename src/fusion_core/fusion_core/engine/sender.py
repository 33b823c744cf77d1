"""Passes the gate's decisions, and results, to the adapters' outputs, on a thread of its own."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from fusion_core.adapters.adapter import Adapter
from fusion_core.adapters.output import Output, SharedOutput
from fusion_core.adapters.watchdog import Watchdog
from fusion_core.clock import SECOND_NS, Clock
from fusion_core.data import topics
from fusion_core.data.container import DataContainer
from fusion_core.engine.health.outputs import OutputHealth
from fusion_core.engine.scheduling.task import ThreadTask
from fusion_core.health.check import Check

_MAX_RESULTS_WAITING = 1024
# At the end, a release that cannot be sent is tried for this long.
_LAST_ATTEMPTS_NS = SECOND_NS // 2


class Sender:
    """Drives the adapters' outputs. Unless `armed`, it never touches an actuator's.

    Its thread logs nothing, since a terminal that is not read would hold up a release.
    """

    def __init__(self, adapters: Sequence[Adapter], *, armed: bool) -> None:
        self.is_armed = armed
        self.results = {n: out for adapter in adapters for n, out in adapter.result_outputs.items()}
        self.unreleased: list[str] = []
        """After `stop`, the actuators for which no release got out."""
        self._outputs: list[Output] = []
        self._watchdogs: dict[Watchdog, OutputHealth] = {}
        self._by_sensor: dict[str, Watchdog] = {}
        for names, output in _grouped(adapters if armed else ()):
            watchdog = Watchdog(output)
            self._outputs.append(output)
            self._watchdogs[watchdog] = OutputHealth(", ".join(names), output)
            self._by_sensor |= {topics.ACTUATOR_PREFIX + name: watchdog for name in names}
        self._outputs += self.results.values()
        self._result_health = {name: OutputHealth(name, out) for name, out in self.results.items()}
        self._clock = Clock()
        # Only an actuator's newest decision counts.
        self._decisions: dict[str, DataContainer] = {}
        self._waiting: deque[DataContainer] = deque(maxlen=_MAX_RESULTS_WAITING)
        self._task = ThreadTask(self._clock)
        self._give_up_ns: int | None = None
        self._opened: list[Output] = []
        self._is_started = False

    def start(self) -> None:
        for output in self._outputs:
            output.open()
            self._opened.append(output)
        self._task.start("outputs", self._run)
        self._is_started = True

    def stop(self) -> None:
        """Releases every actuator, and returns once that is sent or has been given up."""
        if self._give_up_ns is not None:
            return
        self._give_up_ns = self._clock.steady_ns() + _LAST_ATTEMPTS_NS
        self._task.wake()
        while self._is_started and not self._task.finish(1.0):
            pass
        while self._opened:
            self._opened.pop().close()
        self.look()

    def offer(self, topic: str, report: DataContainer) -> None:
        """Queues a decision or result of this run for its output, if any. Safe from any thread."""
        if topic == topics.ACTUATORS and report.sensor in self._by_sensor:
            self._decisions[report.sensor] = report
        elif topic == topics.RESULTS and report.sensor in self.results:
            if len(self._waiting) == _MAX_RESULTS_WAITING:
                self._result_health[report.sensor].note(
                    "Results come faster than they can be published; the oldest are dropped."
                )
            self._waiting.append(report)
        else:
            return
        self._task.wake()

    def look(self) -> list[Check]:
        """Each output's health. Logs what is new."""
        return [each.look() for each in (*self._watchdogs.values(), *self._result_health.values())]

    def failures(self) -> dict[str, str]:
        text = "it could not be sent. The last command stands until the truck's own timeout."
        return {f"the release of {name}": text for name in self.unreleased}

    def _run(self) -> None:
        steady_ns = self._clock.steady_ns
        while True:
            give_up_ns = self._give_up_ns
            for sensor, watchdog in self._by_sensor.items():
                if give_up_ns is not None:
                    watchdog.release(steady_ns())
                elif decision := self._decisions.pop(sensor, None):
                    _guarded(self._watchdogs[watchdog], partial(self._take, watchdog, decision))
            for watchdog, health in self._watchdogs.items():
                _guarded(health, partial(watchdog.step, steady_ns()))
            if self._waiting:
                result = self._waiting.popleft()
                send = partial(self.results[result.sensor].send, result)
                _guarded(self._result_health[result.sensor], send)
            elif give_up_ns is not None and self._has_ended(give_up_ns):
                return
            else:
                self._task.park(None, self._seconds_until_due())

    def _has_ended(self, give_up_ns: int) -> bool:
        releasing = [each for each in self._watchdogs if each.releases_left]
        if releasing and self._clock.steady_ns() < give_up_ns:
            return False
        self.unreleased = [self._watchdogs[each].name for each in releasing if each.is_unreleased]
        return True

    def _seconds_until_due(self) -> float | None:
        times_ns = [due for each in self._watchdogs if (due := each.due_ns) is not None]
        times_ns += [] if self._give_up_ns is None else [self._give_up_ns]
        return max(min(times_ns) - self._clock.steady_ns(), 0) / SECOND_NS if times_ns else None

    def _take(self, watchdog: Watchdog, decision: DataContainer) -> None:
        if not watchdog.offer(decision, self._clock.now_ns() or 0, self._clock.steady_ns()):
            self._watchdogs[watchdog].note(
                "A command had expired on arrival, and was dropped. If the core runs on another "
                "machine, the two clocks must agree."
            )


def _guarded(health: OutputHealth, call: Callable[[], None]) -> None:
    try:
        call()
    except Exception as error:  # One output's failure must not keep another from its release.
        health.note(f"It could not be sent: {error}.")


def _grouped(adapters: Sequence[Adapter]) -> list[tuple[list[str], Output]]:
    """Each output, with the actuators that it serves."""
    groups: dict[object, tuple[list[str], Output]] = {}
    for adapter in adapters:
        for name, output in adapter.actuator_outputs.items():
            key = id(output) if isinstance(output, SharedOutput) else name
            groups.setdefault(key, ([], output))[0].append(name)
    return list(groups.values())
