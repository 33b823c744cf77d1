"""Measures how long an armed system takes to let go of the brakes.

The three nodes run as processes, and the bridge is on a virtual CAN bus with a mock truck.
"""

import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from rig.nodes import enter_own_domain

RIG = Path(__file__).resolve().parent / "rig"
ROUNDS = 10
LIMIT_S = 0.2
LAPSE_S = 0.15
BRAKING, RELEASED = "#7F6DE8", "#7F7DCC"


class System:
    def __init__(self) -> None:
        settings = [
            "--ros-args",
            "-p",
            f"vehicle:={RIG / 'bench_truck.yaml'}",
            "-p",
            "armed:=true",
        ]
        self.core, self.container = (
            self._start("-c", f"from fusion_core.ros.{name}_node import main; main()", *settings)
            for name in ("core", "container")
        )
        bench = str(RIG / "bench_truck.py")
        self.bridge = self._start(bench, "rtmaps_bridge.ros.bridge_node", *settings)

    def set_speed(self, kmh: float) -> float:
        """Gives the time of the last frame with the old speed."""
        print(kmh, file=self.bridge.stdin, flush=True)
        return self.time_of("speed")

    def time_of(self, text: str) -> float:
        assert self.bridge.stdout
        return float(next(line for line in self.bridge.stdout if text in line).split()[-1])

    def brake(self) -> None:
        """Returns a second into steady braking, with all that was printed read."""
        self.set_speed(72)
        for _ in range(50):
            self.time_of(BRAKING)

    def _start(self, *arguments: str) -> "subprocess.Popen[str]":
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        command = [sys.executable, *arguments]
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, text=True)


@contextmanager
def braking() -> Iterator[System]:
    system = System()
    try:
        system.brake()
        yield system
    finally:
        for process in (system.bridge, system.container, system.core):
            process.terminate()
            process.communicate()


def one_round() -> dict[str, float]:
    delays = {}
    with braking() as system:
        start = system.set_speed(0)
        delays["The plugin's last request"] = system.time_of(RELEASED) - start
        system.brake()
        start = time.monotonic()
        system.core.kill()
        delays["The core is killed"] = system.time_of(RELEASED) - start
    with braking() as system:
        start = time.monotonic()
        system.bridge.send_signal(signal.SIGINT)
        delays["Ctrl-C"] = system.time_of(RELEASED) - start
    return delays


def bare_timer() -> float:
    start = time.monotonic()
    threading.Event().wait(LAPSE_S)
    return time.monotonic() - start


def main() -> None:
    enter_own_domain()
    rounds, timers = zip(*((one_round(), bare_timer()) for _ in range(ROUNDS)), strict=True)
    baseline_s = median(timers)
    print(f"{'Until the releasing frame, from':<34}{'median':>10}{'worst':>10}  to the timer")
    for event in rounds[0]:
        delays = [each[event] for each in rounds]
        middle, worst = median(delays) * 1e3, max(delays) * 1e3
        print(f"{event:<34}{middle:>7.1f} ms{worst:>7.1f} ms  {middle / 1e3 / baseline_s:.2f}")
    print(f"A bare timer of {LAPSE_S * 1e3:g} ms took {baseline_s * 1e3:.1f} ms.")
    sys.exit(0 if all(delay <= LIMIT_S for each in rounds for delay in each.values()) else 1)


if __name__ == "__main__":
    main()
