"""First a plugin, and then core and container, are offered three times what they can take."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np

from rig.nodes import RIG, Nodes, running
from speed.table import ROUNDS, Row

SINCE_S, LASTS_S, AFTER_S = 4, 6, 3
CALM = "extends: $RIG/load.yaml\nadapters: {load: {others: 1000}}"
# It takes 2 ms for a report, and gets 1,500 a second.
SLOW_PLUGIN = f"""
extends: $RIG/load.yaml
adapters: {{load: {{others: 1000, surge: [{SINCE_S}, {SINCE_S + LASTS_S}, 1500]}}}}
plugins: {{echo: {{parameters: {{work_s: 2 ms}}}}}}
"""
# An overload has been noticed after this.
_NOTICED_S = 1.5


def _of_a_plugin() -> list[float]:
    with running(SLOW_PLUGIN) as nodes:
        nodes.wait_for("delay")
        time.sleep(SINCE_S + LASTS_S + AFTER_S)
        delays, times = np.array(nodes.said("delay")).T
        # The probes' clock began when the bridge did, which the surge shows best.
        start = times[np.argmax((delays > 0.05) & (times > times[0] + 1))]
        return _figures(nodes, start, start + LASTS_S, r"has missed ([\d,]+)")


def _of_the_nodes() -> list[float]:
    with running(CALM) as nodes:
        nodes.wait_for("delay")
        time.sleep(SINCE_S)
        flood = [sys.executable, "-m", "rig.flood", str(LASTS_S)]
        said = subprocess.run(flood, cwd=RIG.parent, stdout=subprocess.PIPE, check=True).stdout
        start, end, sent = map(float, said.split()[1:])
        if end - start > 1.02 * LASTS_S:
            raise RuntimeError(f"the sender took {end - start:.1f} s for {sent:,.0f} reports")
        time.sleep(AFTER_S)
        return _figures(nodes, start, end, r"container.*data were lost on the way; ([\d,]+)")


def _figures(nodes: Nodes, start: float, end: float, counted: str) -> list[float]:
    delays, times = np.array(nodes.said("delay")).T
    counts, releases = re.findall(counted, "".join(nodes.lines)), nodes.said("released")
    return [
        delays[times > start].max(),
        delays[(times > start + _NOTICED_S) & (times < end)].max(),
        len(releases),
        sum(each > start + _NOTICED_S for (each,) in releases),
        int(counts[-1].replace(",", "")) if counts else 0,
        np.median(delays[times > end + 0.5]),
        np.median(delays[(times > times[0] + 2) & (times < times[0] + SINCE_S - 0.5)]),
    ]


def rows() -> Iterator[Row]:
    for whom, measure in ("a plugin", _of_a_plugin), ("the nodes", _of_the_nodes):
        rounds = [measure() for _ in range(ROUNDS)]
        first, later, _, _, shed, after, calm = np.median(rounds, axis=0)
        lapses, later_lapses = np.max(rounds, axis=0)[2:4]
        yield Row(f"Three times too much for {whom}: longest delay of a command", first, None, "ms")
        yield Row(f"  from {_NOTICED_S} s on", later, None, "ms", most=0.15)
        yield Row("  times that the command lapsed, in the worst round", lapses, None, "", most=0)
        yield Row(f"    from {_NOTICED_S} s on", later_lapses, None, "", most=0)
        yield Row("  reports that the log has counted as shed", shed, None, "", least=1)
        yield Row("  median delay afterwards, beside that before", after, calm, "ms", most=1.5)
