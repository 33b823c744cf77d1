"""From a radar scan entering the bridge to the first brake frame, on the busy truck."""

from collections.abc import Iterator

import numpy as np

from rig.nodes import Nodes, running
from speed.round_trip import round_trips
from speed.table import Row

BRAKINGS = 100
_ROUND_TRIPS, _RADAR_HZ = 400, 20


def _triggers(nodes: Nodes) -> list[float]:
    """A braking that a camera's image has set off names no scan."""
    return [stamp for each in nodes.said("trigger") for stamp in each]


def _delays() -> list[float]:
    with running("extends: $RIG/approaches.yaml") as nodes:
        while (count := len(_triggers(nodes))) <= BRAKINGS:
            nodes.wait_until(lambda: len(_triggers(nodes)) > count)
    entered = {each[0]: each[1] for each in nodes.said("scan")}
    frames = np.ravel(nodes.said("frame"))
    scans = np.array([entered[stamp] for stamp in _triggers(nodes)[:BRAKINGS]])
    return list(frames[np.searchsorted(frames, scans)] - scans)


def rows() -> Iterator[Row]:
    bare = float(np.median(round_trips(_ROUND_TRIPS, _RADAR_HZ)))
    usual, slow = np.percentile(_delays(), [50, 99])
    yield Row(f"Radar scan in to brake frame out, {BRAKINGS} times: median", usual, bare, "ms", 5)
    yield Row("  99th percentile", slow, None, "ms", most=0.010)
