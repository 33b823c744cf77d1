"""Inserts into a DCDB that is full, so that each insert evicts, beside message_filters' Cache."""

import random
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

from fusion_core import DCDB, DataContainer, DataRestriction
from speed.table import Row, interleaved
from speed.workload import SENSORS, UNITS, plain_message, samples

SMALL, LARGE = 1_000, 1_000_000
INSERTS = 20_000
# A late report lies behind up to this many of its sensor's.
MAX_LATE = 40
_BATCH = list(samples(INSERTS))
# The reports are made before they are timed, and must not be old by then.
_LEAD_NS = 500_000_000


class _Full:
    def __init__(self, size: int) -> None:
        restriction = DataRestriction(1e6, size // len(SENSORS), 2**31)
        self._store = DCDB(restriction, max_bytes=2**31)
        for _ in range(-(-size // INSERTS)):
            self.insert(0.0)

    def insert(self, late_share: float) -> tuple[float, float]:
        reports = [
            DataContainer(sensor, stamp_ns, values, UNITS)
            for (sensor, _, values), stamp_ns in zip(_BATCH, _stamps(late_share), strict=True)
        ]
        insert, start = self._store.insert, time.perf_counter()
        for report in reports:
            insert(report)
        return (time.perf_counter() - start) / INSERTS, len(reports)


def _cache() -> tuple[float, float]:
    """It does not sort, so late reports cost it no more. Its cost grows with its size."""
    from message_filters import Cache, SimpleFilter

    caches = {sensor: Cache(SimpleFilter(), SMALL // len(SENSORS)) for sensor in SENSORS}
    messages = [(caches[each[0]], plain_message(*each, 1)) for each in _BATCH]
    start = time.perf_counter()
    for cache, message in messages:
        cache.add(message)
    return (time.perf_counter() - start) / INSERTS, len(messages)


def _stamps(late_share: float) -> list[int]:
    rng, first_ns = random.Random(1), time.time_ns() + _LEAD_NS
    lateness = (
        rng.randint(2, MAX_LATE) * len(SENSORS) if rng.random() < late_share else 0
        for _ in range(INSERTS)
    )
    return [first_ns + number - late for number, late in enumerate(lateness)]


def rows() -> Iterator[Row]:
    stores = _Full(SMALL), _Full(LARGE)
    baselines = [_cache] if find_spec("message_filters") else []
    if not baselines:
        print("  This ROS 2 lacks message_filters, so the rows beside its Cache.add are left out.")
    for how, share in (("in order", 0.0), ("5 % late", 0.05)):
        small, large, *cache = interleaved(*(partial(e.insert, share) for e in stores), *baselines)
        for plain in cache:
            yield Row(f"Insert, {how}, beside Cache.add", small, plain, "µs", most=1)
        yield Row(f"The same with {LARGE:,} stored, beside {SMALL:,}", large, small, "µs", most=2)
