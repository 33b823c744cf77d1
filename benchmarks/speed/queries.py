"""Queries the DCDB, beside the least that a store with a lock could do."""

import random
import threading
import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from fusion_core import DCDB, DataContainer, DataRestriction
from fusion_core.clock import SimulatedClock
from speed.table import Row, interleaved
from speed.workload import SENSORS, STEP_NS, UNITS, samples

SIZES = (1_000, 10_000, 100_000, 1_000_000)
QUERIES = 50_000
ROOMY = DataRestriction(max_age_s=1e6, max_bytes=2**31)

# A sensor, and the stamps of the first and the last of ten of its reports.
Query = tuple[str, int, int]


class Bare:
    def __init__(self, reports: Sequence[DataContainer]) -> None:
        self._lock = threading.Lock()
        self._stamps: dict[str, list[int]] = defaultdict(list)
        self._reports: dict[str, list[DataContainer]] = defaultdict(list)
        for report in reports:
            self._stamps[report.sensor].append(report.stamp_ns)
            self._reports[report.sensor].append(report)

    def latest(self, sensor: str, count: int) -> list[DataContainer]:
        with self._lock:
            return self._reports[sensor][-count:]

    def between(self, sensor: str, start_ns: int, end_ns: int) -> list[DataContainer]:
        with self._lock:
            stamps = self._stamps[sensor]
            return self._reports[sensor][
                bisect_left(stamps, start_ns) : bisect_right(stamps, end_ns)
            ]


def _latest(store: DCDB | Bare, queries: list[Query]) -> tuple[float, float]:
    total, start = 0.0, time.perf_counter()
    for sensor, _, _ in queries:
        for report in store.latest(sensor, 1):
            total += sum(report.values())
    return (time.perf_counter() - start) / len(queries), total


def _ten(store: DCDB | Bare, queries: list[Query]) -> tuple[float, float]:
    total, start = 0.0, time.perf_counter()
    for sensor, start_ns, end_ns in queries:
        for report in store.between(sensor, start_ns, end_ns):
            total += sum(report.values())
    return (time.perf_counter() - start) / len(queries), total


def rows() -> Iterator[Row]:
    choose = random.Random(1).randrange
    for size, count in (*((size, len(SENSORS)) for size in SIZES), (SIZES[-1], 1)):
        reports = [
            DataContainer(SENSORS[number % count], stamp_ns, values, UNITS)
            for number, (_, stamp_ns, values) in enumerate(samples(size))
        ]
        store, bare = (
            DCDB(ROOMY, clock=SimulatedClock(size * STEP_NS), max_bytes=2**31),
            Bare(reports),
        )
        store.insert_many(reports)
        firsts = (reports[choose(size - 9 * count)] for _ in range(QUERIES))
        queries = [(e.sensor, e.stamp_ns, e.stamp_ns + 9 * count * STEP_NS) for e in firsts]
        where = f"of {size:,} stored{'' if count > 1 else ' for one sensor'}"
        for what, ask in (("latest(1)", _latest), ("Ten reports by time", _ten)):
            ours, plain = interleaved(partial(ask, store, queries), partial(ask, bare, queries))
            yield Row(f"{what}, {where}", ours, plain, "µs", most=4)
