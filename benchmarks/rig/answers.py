"""Plugins for the `load` adapter."""

import time

from fusion_core import DataContainer, Parameter, Plugin, on


def _burn(duration_s: float) -> None:
    until = time.perf_counter() + duration_s
    while time.perf_counter() < until:
        sum(range(20))


class Echo(Plugin):
    """Answers each probe."""

    work_s = Parameter(0.0, unit="s", doc="How long it computes for each.")

    @on("probe")
    def answer(self, probe: DataContainer) -> None:
        if self.work_s:
            _burn(self.work_s)
        self.system.command("echo", probe)


class Burner(Plugin):
    """Takes all the CPU that it can get."""

    def run(self) -> None:
        while True:
            _burn(0.01)
            self.system.sleep(1e-9)
