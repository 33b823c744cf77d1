"""Runs a busy truck for half an hour, and reloads a plugin every few seconds.

python benchmarks/soak.py [MINUTES]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from rig.nodes import enter_own_domain, running, withheld_s
from speed.endurance import PROFILE, loss_rows
from speed.table import HEADING, Row

RELOAD_EVERY_S = 3.0
# By then the store's minute of history is full.
FULL_S = 120
# The allocator's heaps settle within this share.
MEMORY_SLACK = 1.03
PLUGIN = """
from fusion_core import Parameter, Plugin, on

# So that a version that is not freed shows.
BALLAST = b"{version}".ljust(2**20)

class Guest(Plugin):
    gain = Parameter({version}.0)

    @on("wheels")
    def take(self, wheels):
        self.system.store("guest", {{"speed": self.gain * wheels["speed"]}})
"""


def _show_steal(missing: np.ndarray[Any, Any], stolen_s: np.ndarray[Any, Any]) -> None:
    """A virtual machine that is not given its cores is overloaded, whatever runs on it."""
    shares = stolen_s / (RELOAD_EVERY_S * psutil.cpu_count())
    print(f"The host withheld {shares.mean():.1%} of the cores, and {shares.max():.0%} at worst.")
    for number in np.flatnonzero(missing):
        # The plugin tells of a loss up to a second later.
        share = shares[max(number - 1, 0) : number + 1].max()
        at_s = (number + 1) * RELOAD_EVERY_S
        print(f"  By {at_s:.0f} s, {missing[number]:,.0f} were missing, with {share:.0%} withheld.")


def main() -> None:
    enter_own_domain()
    duration_s, samples = 60 * float(sys.argv[1] if sys.argv[1:] else 30), []
    # So far: the reports that are missing, and the time for which a host has withheld our cores.
    history = [(0.0, withheld_s())]
    with TemporaryDirectory() as folder, running(PROFILE, f"plugin_dir:={folder}") as nodes:
        nodes.wait_for("seen")
        for version in range(round(duration_s / RELOAD_EVERY_S)):
            Path(folder, "guest.py").write_text(PLUGIN.format(version=version))
            time.sleep(RELOAD_EVERY_S)
            processes = nodes.processes.values()
            samples.append([(p.memory_info().rss, p.num_threads(), p.num_fds()) for p in processes])
            history.append((nodes.said("seen")[-1][1], withheld_s()))
        reloads = sum("is reloaded" in line for line in nodes.lines)
        rows = list(loss_rows(nodes, FULL_S, round((duration_s - FULL_S) / 6)))
    full = np.array(samples[round(FULL_S / RELOAD_EVERY_S) :])
    first, *_, last = (np.median(part, axis=0) for part in np.array_split(full, 6))
    for name, early, late in zip(nodes.processes, first, last, strict=True):
        rows += [
            Row(f"  {name}: memory", late[0], early[0], "MiB", most=MEMORY_SLACK),
            Row(f"  {name}: threads", late[1], early[1], "", most=1),
            Row(f"  {name}: file descriptors", late[2], early[2], "", most=1),
        ]
    print(HEADING, f"{reloads} reloads; the last sixth beside the first:", *rows, sep="\n")
    _show_steal(*np.diff(history, axis=0).T)
    sys.exit(0 if all(row.is_met for row in rows) else 1)


if __name__ == "__main__":
    main()
