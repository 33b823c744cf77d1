"""Holds the DCDB to a store so naive that it is plainly right."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fusion_core import DCDB, DataContainer, DataRestriction, SimulatedClock, Status
from fusion_core.store import history


class NaiveStore:
    def __init__(self, restriction):
        self.restriction = restriction
        self.kept, self.gone = {}, {}

    def insert(self, report):
        kept = self.kept.setdefault(report.sensor, [])
        gone = self.gone.setdefault(report.sensor, [])
        if gone and report.stamp_ns < max(gone):
            gone.append(report.stamp_ns)
            return
        kept.append(report)
        kept.sort(key=lambda each: each.stamp_ns)
        while len(kept) > 1 and (
            kept[-1].stamp_ns - kept[0].stamp_ns > round(self.restriction.max_age_s * 1e9)
            or len(kept) > self.restriction.max_count
            or sum(each.nbytes for each in kept) > self.restriction.max_bytes
        ):
            gone.append(kept.pop(0).stamp_ns)

    def latest(self, sensor, count):
        if sensor not in self.kept:
            return [], Status.UNKNOWN_SENSOR
        kept = self.kept[sensor]
        if len(kept) >= count:
            return kept[len(kept) - count :], Status.COMPLETE
        return kept, Status.PARTLY_EVICTED if self.gone[sensor] else Status.TOO_FEW

    def between(self, sensor, start, end):
        if sensor not in self.kept:
            return [], Status.UNKNOWN_SENSOR
        gone = self.gone[sensor]
        partly = gone and min(gone) <= end and start <= max(gone)
        reports = [each for each in self.kept[sensor] if start <= each.stamp_ns <= end]
        return reports, Status.PARTLY_EVICTED if partly else Status.COMPLETE

    def after(self, sensor, count, after):
        if sensor not in self.kept:
            return [], Status.UNKNOWN_SENSOR
        reports = [each for each in self.kept[sensor] if each.stamp_ns > after]
        if len(reports) >= count:
            return reports[len(reports) - count :], Status.COMPLETE
        partly = any(stamp > after for stamp in self.gone[sensor])
        return reports, Status.PARTLY_EVICTED if partly else Status.TIMED_OUT

    def newest_with(self, sensor, key):
        return next((each for each in self.kept.get(sensor, [])[::-1] if key in each), None)


sensors = st.sampled_from("aab")
stamps = st.integers(0, 40)
counts = st.integers(0, 12)
insert = st.tuples(st.just("insert"), sensors, stamps, st.sampled_from(["p", "q", "pq"]), counts)
steps = st.one_of(
    *(insert.map(tuple) for _ in range(4)),
    st.tuples(st.just("wait"), sensors, counts, stamps, st.integers(0, 3)),
    st.tuples(st.just("tick")),
)
restrictions = st.builds(
    DataRestriction,
    st.sampled_from([0, 5e-9, 25e-9, 60]),
    st.sampled_from([1, 7, 1000]),
    st.sampled_from([1, 6000, 10**6]),
)


@pytest.fixture(autouse=True)
def _tiny_blocks(monkeypatch):
    monkeypatch.setattr(history, "BLOCK", 2)


def pair(answer):
    return list(answer), answer.status


@settings(max_examples=150)
@given(restrictions, st.lists(steps, min_size=30, max_size=90), stamps, stamps, counts)
def test_store_answers_like_the_naive_one(restriction, steps, one, other, count):
    clock = SimulatedClock(0)
    store, naive = DCDB(restriction, clock=clock), NaiveStore(restriction)
    start, end = sorted((one, other))
    waits = []
    for number, (action, *arguments) in enumerate(steps):
        if action == "insert":
            sensor, stamp, keys, length = arguments
            report = DataContainer(sensor, stamp, dict.fromkeys(keys, [number] * (1 + length * 9)))
            store.insert(report)
            naive.insert(report)
        elif action == "wait":
            *query, timeout = arguments
            waits.append((query, clock.now_ns() + timeout, []))
            store.start_wait(*query, timeout / 1e9, waits[-1][2].append)
        else:
            clock.set(clock.now_ns() + 1)
        for wait in list(waits):
            query, deadline, answers = wait
            expected = naive.after(*query)
            is_over = expected[1] is Status.COMPLETE or clock.now_ns() >= deadline
            assert list(map(pair, answers)) == ([expected] if is_over else [])
            if is_over:
                waits.remove(wait)
        for sensor in "ab":
            assert pair(store.latest(sensor, count)) == naive.latest(sensor, count)
            assert pair(store.between(sensor, start, end)) == naive.between(sensor, start, end)
            assert store.newest_with(sensor, "p") is naive.newest_with(sensor, "p")
    for summary in store.sensors():
        assert summary.stored == len(naive.kept[summary.sensor])
        assert summary.counts.evicted == len(naive.gone[summary.sensor])
