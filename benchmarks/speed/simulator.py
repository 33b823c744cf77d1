"""Times the simulator alone: its world, its sensors and its truth, with no plugin."""

import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from fusion_core.profile.profile import Profile
from fusion_sim.drive import SimulatedDrive
from speed.table import ROUNDS, Row

_BUSY = str(Path(__file__).with_name("busy_road.yaml"))


def _row(work: str, scenario: str, vehicle: str, goal: float) -> Row:
    drive, rounds = SimulatedDrive(scenario, Profile(vehicle), 1), []
    drive.on_truth = id
    for _ in range(ROUNDS):
        start = time.perf_counter()
        deque(drive, maxlen=0)
        rounds.append(time.perf_counter() - start)
    return Row(work, median(rounds), drive.scenario.duration, "s", least=goal)


def rows() -> Iterator[Row]:
    yield _row("The simulator alone, on test_track", "test_track", "simulated", 100)
    yield _row("The same in bends, among ten road users", _BUSY, "simulated", 1)
    yield _row("test_track with three cluster radars", "test_track", "simulated_clusters", 1)
