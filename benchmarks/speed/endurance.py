"""The bundled run's length of a busy truck, live, with every plugin. It is run once."""

import re
import time
from collections.abc import Iterator

import numpy as np

from rig.nodes import Nodes, running
from speed.table import Row

PROFILE = "extends: $RIG/lap.yaml"
DURATION_S = 274
SETTLING_S, COMPARED_S = 5, 30
# Ages of half a millisecond differ by this much from one half minute to the next. A queue that
# grew by one frame in a million would add more.
SCATTER = 1.2


def loss_rows(nodes: Nodes, settling_s: int, compared_s: int) -> Iterator[Row]:
    count, missing, *_ = nodes.said("seen")[-1]
    told = [line for line in nodes.complaints() if re.search("lost|missed|stale reports", line)]
    yield Row(f"  reports missing at a plugin, of {count:,.0f}", missing, None, "", most=0)
    yield Row("  losses that any node or plugin has counted", len(told), None, "", most=0)
    print(*told[:5], sep="", end="")
    ages = np.array(nodes.said("seen"))[settling_s:, 2:]
    first, last = np.median(ages[:compared_s], axis=0), np.median(ages[-compared_s:], axis=0)
    for name, at_start, at_end in zip(("scan", "speed"), first, last, strict=True):
        yield Row(
            f"  a {name}'s age at the end, beside that at the start",
            at_end,
            at_start,
            "ms",
            most=SCATTER,
        )


def rows() -> Iterator[Row]:
    with running(PROFILE) as nodes:
        nodes.wait_for("seen")
        before = nodes.cpu_s()
        time.sleep(DURATION_S)
        share = (sum(nodes.cpu_s().values()) - sum(before.values())) / DURATION_S
        yield Row(f"A busy truck for {DURATION_S} s: all nodes' share of a core", share, None, "%")
        yield from loss_rows(nodes, SETTLING_S, COMPARED_S)
