"""A plugin that takes 2 ms for a report is offered 1,500 a second for a while, and then 100."""

import re
import time
from collections.abc import Iterator

import numpy as np

from rig.nodes import running
from speed.table import ROUNDS, Row

SINCE_S, UNTIL_S, END_S = 4, 10, 13
PROFILE = f"""
extends: $RIG/load.yaml
adapters: {{load: {{others: 1000, surge: [{SINCE_S}, {UNTIL_S}, 1500]}}}}
plugins: {{echo: {{parameters: {{work_s: 2 ms}}}}}}
"""
# The plugin counts as overloaded after this.
_NOTICED_S = 1.5


def _one_round() -> list[float]:
    with running(PROFILE) as nodes:
        nodes.wait_for("delay")
        time.sleep(END_S)
        delays, times = np.array(nodes.said("delay")).T
        releases = len(nodes.said("released"))
    counts = re.findall(r"has missed ([\d,]+)", "".join(nodes.lines))
    since = times - times[0] + delays[0]
    # The probes' clock began when the bridge did, which the surge shows best.
    since += SINCE_S - since[np.argmax((delays > 0.05) & (since > 1))]
    calm, after = delays[(since > 2) & (since < SINCE_S - 0.5)], delays[since > UNTIL_S + 0.5]
    surge = delays[(since > SINCE_S + _NOTICED_S) & (since < UNTIL_S)]
    missed = int(counts[-1].replace(",", "")) if counts else 0
    return [
        delays[since > 2].max(),
        surge.max(),
        releases,
        missed,
        np.median(after),
        np.median(calm),
    ]


def rows() -> Iterator[Row]:
    first, later, releases, missed, after, calm = np.median(
        [_one_round() for _ in range(ROUNDS)], axis=0
    )
    yield Row("Three times too much: oldest report behind a command, at first", first, None, "ms")
    yield Row(f"  from {_NOTICED_S} s on", later, None, "ms", most=0.15)
    yield Row("  times that the command lapsed", releases, None, "", most=0)
    yield Row("  reports that the log's first warning counts as missed", missed, None, "", least=1)
    yield Row("  median delay afterwards, beside that before", after, calm, "ms", most=1.5)
