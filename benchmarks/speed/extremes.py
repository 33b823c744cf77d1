"""Replays recordings that are very dense, and that have long stops, with the default plugins."""

from collections.abc import Iterable, Iterator
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from fusion_core import DataContainer
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.clock import SECOND_NS
from fusion_core.data import topics
from fusion_core.data.numbering import Numbering
from fusion_core.installation import data_folder
from fusion_core.profile.profile import Profile
from fusion_core.store.restriction import DataRestriction
from speed.replay import replayed
from speed.table import ROUNDS, Row
from speed.workload import UNITS, samples

SENSORS, RATE_HZ = 10, 1000
# Longer than the store keeps.
DENSE_S = 80
STOPS, STOP_NS = 9, 900 * SECOND_NS


def write_bag(folder: Path, arrivals: Iterable[tuple[int, DataContainer]]) -> Path:
    numbering = Numbering("bridge")
    with BagWriter(folder, {}) as bag:
        for arrival_ns, report in arrivals:
            bag.write(topics.DATA, arrival_ns, report, numbering.next(report.sensor))
    return folder


def _dense(duration_s: int) -> Iterator[tuple[int, DataContainer]]:
    values = cycle([each[2] for each in samples(1009)])
    for stamp_ns in range(SECOND_NS, (duration_s + 1) * SECOND_NS, SECOND_NS // RATE_HZ):
        for number in range(SENSORS):
            yield stamp_ns, DataContainer(f"sensor_{number}", stamp_ns, next(values), UNITS)


def _with_stops(stop_ns: int) -> Iterator[tuple[int, DataContainer]]:
    """The bundled run's first seconds, with a stop after each."""
    source = RecordedInput([data_folder("bags") / "test_track"], Profile("simulated"))
    for arrival_ns, report in source:
        if (second := (arrival_ns - source.origin_ns) // SECOND_NS) > STOPS:
            return
        stamp_ns = report.stamp_ns + second * stop_ns
        moved = DataContainer(report.sensor, stamp_ns, report, report.units)
        yield arrival_ns + second * stop_ns, moved


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        short, long = (replayed(write_bag(Path(folder, f"{s}"), _dense(s))) for s in (1, DENSE_S))
        work = f"{SENSORS} sensors of eight keys at {RATE_HZ} Hz for {DENSE_S} s"
        yield Row(f"{work}: replay", long.seconds, DENSE_S, "s", least=1)
        growth, limit = long.peak_bytes - short.peak_bytes, SENSORS * DataRestriction().max_bytes
        yield Row("  memory beyond that of 1 s, beside the store's limits", growth, limit, "MiB", 1)
        bags = [write_bag(Path(folder, f"stops_{ns}"), _with_stops(ns)) for ns in (STOP_NS, 0)]
        rounds = [
            [replayed(bag, "--vehicle", "simulated").seconds for bag in bags] for _ in range(ROUNDS)
        ]
    stopping, driving = map(median, zip(*rounds, strict=True))
    yield Row(f"10 s with {STOPS} stops of 15 minutes, beside none", stopping, driving, "s", 1.25)
    yield Row("  each stop, beside its length", (stopping - driving) / STOPS, STOP_NS / 1e9, "s")
