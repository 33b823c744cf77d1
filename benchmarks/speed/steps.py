"""A recorded busy truck whose nodes note their steps, beside one whose nodes do not."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rig.nodes import running
from speed.endurance import PROFILE
from speed.table import Row

ROUNDS = 3
SETTLING_S, TIMED_S = 3.0, 20.0


def _recorded(is_noted: bool) -> tuple[float, float]:
    """All nodes' share of a core, and the bag's growth in a second."""
    with TemporaryDirectory() as folder:
        settings = f"record:={folder}", f"is_recorded:={str(is_noted).lower()}"
        with running(PROFILE, *settings, with_recorder=True) as nodes:

            def totals() -> tuple[float, float]:
                sizes = (each.stat().st_size for each in Path(folder).glob("*.mcap"))
                return sum(nodes.cpu_s().values()), sum(sizes)

            nodes.wait_for("seen")
            time.sleep(SETTLING_S)
            before = totals()
            time.sleep(TIMED_S)
            cpu_s, nbytes = np.subtract(totals(), before)
    return cpu_s / TIMED_S, nbytes / TIMED_S


def rows() -> Iterator[Row]:
    noted, plain = np.median([[_recorded(True), _recorded(False)] for _ in range(ROUNDS)], axis=0)
    yield Row("Noting the steps: all nodes' share of a core", noted[0], plain[0], "%", most=1.1)
    yield Row("  a minute of the bag", 60 * noted[1], 60 * plain[1], "MiB", most=1.25)
