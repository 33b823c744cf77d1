"""Scores `object_tracker` on KITTI's labelled tracks."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from fusion_core import DataContainer
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.data.topics import RESULTS
from fusion_core.engine.engine import Engine
from fusion_core.engine.loading.choice import choose_plugins
from fusion_core.engine.scheduling.lockstep import Lockstep
from fusion_core.profile.profile import Profile

Array = np.ndarray[Any, Any]

DRIVES = ("kitti_0006", "kitti_0010")
MATCH_M = 2.0


class Frame(NamedTuple):
    time_s: float
    ids: list[Any]
    places: Array
    """x + y * 1j."""


def read(folder: Path) -> tuple[list[DataContainer], Array]:
    """The scans, and the truth's rows of time, id, x and y."""
    scans = [report for _, report in RecordedInput([folder / "bag"], Profile())]
    return scans, np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1)


def tracked(scans: Sequence[DataContainer]) -> tuple[list[Frame], float]:
    """The tracks after each scan, and the seconds that one took."""
    profile, sent = Profile(), list[DataContainer]()
    engine = Engine(profile, lockstep := Lockstep())
    engine.send_to(lambda topic, report: sent.append(report), [RESULTS])
    engine.add_plugins(choose_plugins(profile, only=["object_tracker"]))
    start = time.perf_counter()
    for scan in scans:
        lockstep.advance(scan.stamp_ns)
        engine.feed(scan)
    lockstep.settle()
    seconds = (time.perf_counter() - start) / len(scans)
    engine.close()
    tracks = [each for each in sent if each.sensor == "tracks"]
    return [
        Frame(t.stamp_ns / 1e9, t["id"].tolist(), t["x"] + 1j * t["y"]) for t in tracks
    ], seconds


def mota(frames: Sequence[Frame], truth: Array) -> float:
    """CLEAR MOT: a pair stays while it is near enough, and the rest are matched by distance."""
    last: dict[float, Any] = {}
    matched = shown = switches = 0
    for time_s, ids, places in frames:
        _, objects, x, y = truth[np.abs(truth[:, 0] - time_s) < 0.02].T
        apart = np.abs((x + 1j * y)[:, None] - places[None])
        is_old = np.array([[last.get(each) == own for own in ids] for each in objects]).reshape(
            apart.shape
        )
        gains = np.where(apart <= MATCH_M, 100.0 - apart + 1e4 * is_old, 0.0)
        for row, column in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[row, column]:
                matched += 1
                switches += last.get(objects[row], ids[column]) != ids[column]
                last[objects[row]] = ids[column]
        shown += len(ids)
    return 1 - ((len(truth) - matched) + (shown - matched) + switches) / len(truth)
