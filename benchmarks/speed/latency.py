"""From a report in the bridge to the command in the bridge, with 5,000 other reports a second."""

import time
from collections.abc import Iterator

import numpy as np

from rig.nodes import running
from speed.round_trip import round_trips
from speed.table import ROUNDS, Row

PROBES_HZ = 100
# Round trips in such quick turn that no core falls asleep between them.
AT_ONCE_HZ = 1e6
WARMING_UP_S, TIMED_S = 2.5, 5.0
# What each adds to the profile, and its goals for the median and the 99th percentile.
CASES = {
    "evenly paced": ("", 1, 3),
    "in bursts of 50": ("adapters: {load: {burst: 50}}", 2.5, 5),
    "beside a plugin that burns CPU": (
        "plugins: {burner: {file: $RIG/answers.py, type: Burner}}",
        2.5,
        5,
    ),
}


def _framework(more: str) -> list[float]:
    """The median, the 99th percentile, and the core's and the container's shares of a core."""
    with running(f"extends: $RIG/load.yaml\n{more}") as nodes:
        nodes.wait_for("delay")
        time.sleep(WARMING_UP_S)
        first, before = len(nodes.lines), nodes.cpu_s()
        time.sleep(TIMED_S)
        after, delays = nodes.cpu_s(), [each[0] for each in nodes.said("delay", first)]
        # The gate passes only the newest of two requests that reach it together.
        if len(delays) < 0.9 * PROBES_HZ * TIMED_S or any("lost" in e for e in nodes.lines[first:]):
            raise RuntimeError(f"{len(delays)} probes came back.\n{''.join(nodes.complaints())}")
    shares = [(after[name] - before[name]) / TIMED_S for name in ("core", "container")]
    return [*np.percentile(delays, [50, 99]), *shares]


def rows() -> Iterator[Row]:
    plain, ours, count = [], [], round(PROBES_HZ * TIMED_S)
    for _ in range(ROUNDS):
        plain.append(
            [np.percentile(round_trips(count, hz), [50, 99]) for hz in (PROBES_HZ, AT_ONCE_HZ)]
        )
        ours.append([_framework(more) for more, *_ in CASES.values()])
    (usual, slow), at_once = np.median(plain, axis=0)
    yield Row("Round trips back to back, beside the baseline: median", at_once[0], usual, "ms")
    yield Row("  99th percentile", at_once[1], slow, "ms")
    for (how, (more, *goals)), own in zip(CASES.items(), np.median(ours, axis=0), strict=True):
        yield Row(f"Report in to command out, {how}: median", own[0], usual, "ms", most=goals[0])
        yield Row("  99th percentile", own[1], slow, "ms", most=goals[1])
        for name, share in zip(("core", "container"), own[2:], strict=True):
            yield Row(f"  {name}'s share of a core", share, None, "%", most=None if more else 0.3)
