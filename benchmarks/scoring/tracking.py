"""Scores `object_tracker` on KITTI's labelled tracks."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fusion_core import DataContainer
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.data.topics import RESULTS
from fusion_core.engine.engine import Engine
from fusion_core.engine.loading.choice import choose_plugins
from fusion_core.engine.scheduling.lockstep import Lockstep
from fusion_core.profile.profile import Profile
from scoring.figures import Array, Frame

DRIVES = ("kitti_0006", "kitti_0010")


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
