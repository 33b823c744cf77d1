"""A recorded truck whose nodes note their steps, beside one whose nodes do not."""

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
# The default plugins and one more, on the mock truck's few scalar sensors.
SMALL_PROFILE = "extends: $RIG/bench_truck.yaml"


def _recorded(*, is_small: bool, is_noted: bool) -> tuple[float, float]:
    """All nodes' share of a core, and the bag's growth in a second."""
    with TemporaryDirectory() as folder:
        settings = f"record:={folder}", f"is_recorded:={str(is_noted).lower()}"
        profile = SMALL_PROFILE if is_small else PROFILE
        with running(profile, *settings, on_bench=is_small, with_recorder=True) as nodes:

            def totals() -> tuple[float, float]:
                sizes = (each.stat().st_size for each in Path(folder).glob("*.mcap"))
                return sum(nodes.cpu_s().values()), sum(sizes)

            nodes.wait_until(lambda: totals()[1] if is_small else nodes.said("seen"))
            time.sleep(SETTLING_S)
            before = totals()
            time.sleep(TIMED_S)
            cpu_s, nbytes = np.subtract(totals(), before)
    return cpu_s / TIMED_S, nbytes / TIMED_S


def _noted_and_plain(*, is_small: bool) -> np.ndarray:
    rounds = [
        [_recorded(is_small=is_small, is_noted=each) for each in (True, False)]
        for _ in range(ROUNDS)
    ]
    return np.median(rounds, axis=0)


def rows() -> Iterator[Row]:
    noted, plain = _noted_and_plain(is_small=False)
    yield Row("Noting the steps: all nodes' share of a core", noted[0], plain[0], "%", most=1.1)
    yield Row("  a minute of the bag", 60 * noted[1], 60 * plain[1], "MiB", most=1.25)
    noted, plain = _noted_and_plain(is_small=True)
    yield Row("  of a few scalar sensors' bag", 60 * noted[1], 60 * plain[1], "MiB", most=1.25)
