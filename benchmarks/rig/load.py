"""An adapter that times each probe's way to the `echo` actuator, amid other reports."""

import random
import time
from collections.abc import Callable
from itertools import cycle, islice

from fusion_core import DataContainer
from fusion_core.adapters import AdapterSetup, Feed, Output, Settings
from rig.threads import Threaded, say
from speed.workload import UNITS, samples


class LoadSettings(Settings):
    others: int = 5000
    """In a second."""
    burst: int = 1
    probes: int = 100
    surge: tuple[float, float, int] = (0, 0, 0)
    """From and until which second the probes come at another rate, and that rate."""


class Load(Threaded):
    def __init__(self, setup: AdapterSetup) -> None:
        super().__init__(setup)
        self._settings = setup.settings(LoadSettings)
        self.actuator_outputs = {name: _Echo() for name in setup.actuators()}

    def bodies(self) -> list[Callable[[Feed], None]]:
        return [self._others, self._probes]

    def _others(self, feed: Feed) -> None:
        burst, reports = self._settings.burst, cycle(list(samples(1000)))
        for due_ns in self.ticks(burst / self._settings.others):
            for sensor, _, values in islice(reports, burst):
                feed(DataContainer(sensor, due_ns, values, UNITS))

    def _probes(self, feed: Feed) -> None:
        """At random times, so that they keep no step with the others."""
        uniform, (since_s, until_s, surge) = random.Random(1).uniform, self._settings.surge
        start = due = time.perf_counter()
        while not self.stopping.is_set():
            rate = surge if since_s <= due - start < until_s else self._settings.probes
            due += uniform(0.5, 1.5) / rate
            time.sleep(max(due - time.perf_counter(), 0.0))
            feed(DataContainer("probe", time.time_ns(), {"sent": time.perf_counter()}))


class _Echo(Output):
    def __init__(self) -> None:
        self._last = 0.0

    def send(self, report: DataContainer) -> None:
        now, sent = time.perf_counter(), report["sent"]
        if sent != self._last:
            self._last = sent
            say("delay", now - sent, now)

    def release(self) -> None:
        say("released", time.perf_counter())
