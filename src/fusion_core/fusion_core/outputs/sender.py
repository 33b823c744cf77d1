"""Passes the gate's decisions, and results, to the adapters' outputs, on a thread of its own."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from fusion_core.clock import SECOND_NS, Clock
from fusion_core.data.container import DataContainer
from fusion_core.inputs.adapter import Adapter
from fusion_core.outputs.output import Output
from fusion_core.outputs.watchdog import Watchdog
from fusion_core.plugin.strand import ThreadStrand
from fusion_core.wire import topics

log = logging.getLogger("fusion")

_MOST_RESULTS_WAITING = 1024


class Sender:
    """Unless `armed`, it never touches an actuator's output."""

    def __init__(self, adapters: Sequence[Adapter], *, armed: bool) -> None:
        actuators = {
            topics.ACTUATOR_PREFIX + name: output
            for adapter in (adapters if armed else ())
            for name, output in adapter.actuator_outputs.items()
        }
        self.results = {n: out for adapter in adapters for n, out in adapter.result_outputs.items()}
        self._outputs = [*actuators.values(), *self.results.values()]
        self._watchdogs = {name: Watchdog(output) for name, output in actuators.items()}
        self._clock = Clock()
        # Only an actuator's newest decision counts.
        self._decisions: dict[str, DataContainer] = {}
        self._waiting: deque[DataContainer] = deque(maxlen=_MOST_RESULTS_WAITING)
        self._strand = ThreadStrand(self._clock)
        self._is_ending = False
        self._told: set[str] = set()
        self._opened: list[Output] = []
        self._is_started = False

    def start(self) -> None:
        for output in self._outputs:
            output.open()
            self._opened.append(output)
        self._strand.start("outputs", self._run)
        self._is_started = True

    def stop(self) -> None:
        """Releases every actuator, and returns once that is sent."""
        self._is_ending = True
        self._strand.wake()
        while self._is_started and not self._strand.finish(1.0):
            pass
        while self._opened:
            self._opened.pop().close()

    def offer(self, topic: str, report: DataContainer) -> None:
        """Safe from any thread. The caller has made sure that it is of this run."""
        if topic == topics.ACTUATORS and report.sensor in self._watchdogs:
            self._decisions[report.sensor] = report
        elif topic == topics.RESULTS and report.sensor in self.results:
            if len(self._waiting) == _MOST_RESULTS_WAITING:
                self._tell(
                    "Results come faster than they can be published; the oldest are dropped."
                )
            self._waiting.append(report)
        else:
            return
        self._strand.wake()

    def _run(self) -> None:
        steady_ns = self._clock.steady_ns
        while True:
            is_ending = self._is_ending
            for name, watchdog in self._watchdogs.items():
                if is_ending:
                    watchdog.release(steady_ns())
                elif decision := self._decisions.pop(name, None):
                    self._guarded(name, partial(self._take, watchdog, decision))
                self._guarded(name, partial(watchdog.step, steady_ns()))
            if self._waiting:
                result = self._waiting.popleft()
                self._guarded(result.sensor, partial(self.results[result.sensor].send, result))
                continue
            times = [due for each in self._watchdogs.values() if (due := each.due_ns) is not None]
            if is_ending and not times:
                return
            self._strand.park(None, max(min(times) - steady_ns(), 0) / SECOND_NS if times else None)

    def _take(self, watchdog: Watchdog, decision: DataContainer) -> None:
        if not watchdog.offer(decision, self._clock.now_ns() or 0, self._clock.steady_ns()):
            self._tell(
                f"A command for {decision.sensor} had expired on arrival, and was dropped. If the "
                "core runs on another machine, the two clocks must agree."
            )

    def _guarded(self, name: str, call: Callable[[], None]) -> None:
        try:
            call()
        except Exception as error:  # One output's failure must not keep another from its release.
            self._tell(f"{name} could not be sent: {error}")

    def _tell(self, text: str) -> None:
        if text not in self._told and len(self._told) < _MOST_RESULTS_WAITING:
            self._told.add(text)
            log.error("%s", text)
