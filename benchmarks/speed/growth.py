"""Replays ten times the length and ten times the sensors, with a plugin that reads every value."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fusion_core import DataContainer
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.data import topics
from fusion_core.data.numbering import Numbering
from speed.replay import replayed
from speed.table import ROUNDS, Row
from speed.workload import UNITS, samples

RATE_HZ = 25
# Seconds and sensors. The first only shows what any replay costs. The second outlasts
# the store's minute.
SIZES = ((1, 20), (80, 20), (800, 20), (80, 200))
PLUGIN = """
from fusion_core import Plugin, every

class Reader(Plugin):
    @every(0.2)
    def read(self):
        reports = [e for n in range({sensors}) for e in self.system.unread(f"sensor_{{n}}")]
        self.system.store("total", {{"sum": float(sum(sum(e.values()) for e in reports))}})
"""


def _write(folder: Path, duration_s: int, sensors: int) -> list[object]:
    numbering, values = Numbering("bridge"), cycle([each[2] for each in samples(1009)])
    with BagWriter(folder / "bag", {}) as bag:
        for step in range(1, duration_s * RATE_HZ + 1):
            stamp_ns = step * 10**9 // RATE_HZ
            for number in range(sensors):
                report = DataContainer(f"sensor_{number}", stamp_ns, next(values), UNITS)
                bag.write(topics.DATA, stamp_ns, report, numbering.next(report.sensor))
    (folder / "reader.py").write_text(PLUGIN.format(sensors=sensors))
    return [folder / "bag", "--only", folder / "reader.py"]


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        runs = [_write(Path(folder, str(number)), *size) for number, size in enumerate(SIZES)]
        seconds, _, peaks = np.median(
            [[replayed(*e) for e in runs] for _ in range(ROUNDS)], axis=0
        ).T
    start, base, long, wide = seconds
    for what, taken in ("length", long), ("sensors", wide):
        yield Row(f"Replay of ten times the {what}", taken, base, "s", most=11)
        yield Row("  less what any replay costs", taken - start, base - start, "s", most=11)
    yield Row("Peak memory at ten times the length", peaks[2], peaks[1], "MiB", most=1.05)
