"""The exam's own figure for `fusion evaluate`, and the arithmetic of CLEAR MOT."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import lap
import numpy as np

from fusion_core.api import Run

Array = np.ndarray[Any, Any]

MATCH_M = 2.0


class Frame(NamedTuple):
    time_s: float
    ids: list[Any]
    places: Array
    """x + y * 1j."""


def clear_mot(run: Run) -> dict[str, float]:
    """The errors of a KITTI sequence's tracks, and its rows of truth."""
    folder = (Path(os.environ["FUSION_RECORDINGS"]) / run.name).parent
    truth = np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1)
    # Of the reports with one stamp, the last knows every sensor's scan.
    last = {each.stamp_ns: each for each in run.reports("tracks")}
    frames = [Frame(t / 1e9, e["id"].tolist(), e["x"] + 1j * e["y"]) for t, e in last.items()]
    return {"errors": round((1 - mota(frames, truth)) * len(truth)), "rows": len(truth)}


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
        columns = lap.lapjv(-gains, extend_cost=True)[1] if gains.size else ()
        for row, column in enumerate(columns):
            if column >= 0 and gains[row, column]:
                matched += 1
                switches += last.get(objects[row], ids[column]) != ids[column]
                last[objects[row]] = ids[column]
        shown += len(ids)
    return 1 - ((len(truth) - matched) + (shown - matched) + switches) / len(truth)
