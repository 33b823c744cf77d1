"""On a made-up real time, with a plugin that takes 1 ms for a report."""

import pytest

from fusion_core import DCDB, DataContainer
from fusion_core.engine.hosts import overload
from fusion_core.plugin import inbox as inbox_module
from fusion_core.plugin.inbox import Inbox
from fusion_core.plugin.names import Names
from fusion_core.profile.profile import Profile


class Rig:
    def __init__(self, monkeypatch):
        self.now_ms, self.waits_ms = 0, []
        monkeypatch.setattr(overload, "perf_counter", lambda: self.now_ms / 1000)
        self.inbox = Inbox(Names(Profile("truck"), {}, {}), ["a"], lambda: None, DCDB())
        (self.take,) = self.inbox.takers("a")
        self.overload = overload.Overload(self.inbox, self.inbox.shed)

    def run(self, duration_ms, each_second, *, hangs=False):
        for _ in range(duration_ms):
            since_ms, self.now_ms = self.now_ms, self.now_ms + 1
            for _ in range(self.now_ms * each_second // 1000 - since_ms * each_second // 1000):
                self.take(DataContainer("a", self.now_ms, {}))
            if self.inbox.for_handlers and not hangs:
                self.waits_ms.append(self.now_ms - self.inbox.for_handlers.popleft().stamp_ns)
                self.overload.handled(since_ms / 1000)

    def stall_in_a_step(self, duration_ms, each_second):
        since_ms = self.now_ms
        self.run(duration_ms, each_second, hangs=True)
        self.overload.handled(since_ms / 1000)


@pytest.fixture
def rig(monkeypatch):
    return Rig(monkeypatch)


def test_offered_three_times_too_much_it_sheds_the_oldest_counts_them_and_recovers(rig):
    rig.run(5000, 3000)
    assert max(rig.waits_ms[1100:]) <= 50
    rig.run(1000, 500)
    assert len(rig.waits_ms) + rig.inbox.missed == 15_500
    assert rig.waits_ms[-1] == 0
    missed = rig.inbox.missed
    rig.run(400, 500, hangs=True)
    rig.run(1000, 500)
    assert rig.inbox.missed == missed


def test_plugin_that_catches_up_after_a_hang_misses_nothing(rig):
    rig.run(5000, 800, hangs=True)
    rig.run(21_000, 800)
    assert (rig.inbox.missed, rig.waits_ms[-1]) == (0, 0)


def test_backlog_is_bounded_by_bytes_whatever_the_mix_of_sizes(rig, monkeypatch):
    monkeypatch.setattr(inbox_module, "BACKLOG_BYTES", 2**20)
    for number in range(200):
        rig.take(DataContainer("a", number, {"x": [0.0] * (2**14 if number % 2 else 1)}))
        assert sum(each.nbytes for each in rig.inbox.for_handlers) <= 2**20
    assert [each.stamp_ns for each in rig.inbox.for_handlers] == [*range(rig.inbox.missed, 200)]
    assert len(rig.inbox.for_handlers) >= 12


def test_plugin_that_keeps_up_with_large_reports_misses_none(rig, monkeypatch):
    monkeypatch.setattr(inbox_module, "BACKLOG_BYTES", 2**20)
    for number in range(200):
        rig.take(DataContainer("a", number, {"x": [0.0] * 2**14}))
        assert rig.inbox.for_handlers.popleft().stamp_ns == number


@pytest.mark.parametrize("kept", [1, 2, 30])
def test_under_a_flood_every_sensor_gets_its_turn_with_its_newest(rig, kept):
    handled = []
    for step in range(300):
        for sensor in ["flood"] * 40 + ["radar"] + ["driver"] * (step % 50 == 0):
            rig.take(DataContainer(sensor, step, {}))
        rig.inbox.shed(kept)
        report = rig.inbox.for_handlers.popleft()
        handled.append(report.sensor)
        assert step - report.stamp_ns <= kept + 2
    assert handled.count("driver") == 6
    assert min(handled.count("radar"), handled.count("flood")) > 100


def test_shedding_keeps_each_keys_newest_report_in_its_order(rig):
    for number, key in enumerate(["brake", "brake", "horn", *["accelerator"] * 50]):
        rig.take(DataContainer("a", number, {key: 1.0}))
    rig.inbox.shed(2)
    assert [each.stamp_ns for each in rig.inbox.for_handlers] == [1, 2, 51, 52]


def test_armed_it_sheds_before_its_results_are_too_old_to_brake_by(rig):
    rig.overload = overload.Overload(rig.inbox, rig.inbox.shed, armed=True)
    rig.run(2000, 3000)
    assert max(rig.waits_ms) < 150


def test_armed_it_misses_nothing_if_it_catches_up_between_stalls(rig):
    rig.overload = overload.Overload(rig.inbox, rig.inbox.shed, armed=True)
    for stall_ms in (100, 300):
        rig.stall_in_a_step(stall_ms, 200)
        rig.run(90, 200)
    assert (rig.inbox.missed, rig.waits_ms[-1]) == (0, 0)
