"""Within a step the time and the store stand still, but for the plugin's own results."""

import gc
import threading

import pytest
from host_rig import MS
from hypothesis import given
from hypothesis import strategies as st

from fusion_core import DCDB, DataContainer, DataRestriction, Plugin, SimulatedClock, on
from fusion_core.engine.hosts import host
from fusion_core.plugin.spec import PluginSpec
from fusion_core.store import history

REPORTS = st.builds(
    lambda sensor, stamp_ns, key: DataContainer(sensor, stamp_ns, {key: 1.0}),
    st.sampled_from("ab"),
    st.integers(0, 40),
    st.sampled_from("xy"),
)


def all_answers(view):
    answers = [view.sensor_names(), list(map(id, view.reports_of(bool)))]
    for sensor in "ab":
        found = [view.latest(sensor, count) for count in (0, 1, 3, 99)]
        found += [view.between(sensor, 5, 30), view.after(sensor, 4, 10)]
        answers += [(each.status, list(map(id, each))) for each in found]
        for key in "xy":
            answers += [id(view.newest_with(sensor, key))]
            answers += [list(map(id, view.around(sensor, key, 20) or ()))]
    return answers


def store_of(reports, **options):
    store = DCDB(DataRestriction(max_count=12), clock=SimulatedClock(0), **options)
    store.insert_many(reports)
    return store


@given(
    st.lists(REPORTS, max_size=40),
    st.lists(st.tuples(st.sampled_from(["other", "other", "own", "lap"]), REPORTS), max_size=40),
)
def test_snapshot_answers_as_a_store_that_got_only_the_own_results(before, during):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(history, "BLOCK", 2)
        store, still, unwatched = store_of(before), store_of(before), store_of(before)
        snapshot = store.open_snapshot()
        for what, report in during:
            if what == "own":
                snapshot.add(report)
                still.insert(report)
            for each in (store, unwatched):
                each.begin_lap() if what == "lap" else each.insert(report)
            assert all_answers(snapshot) == all_answers(still)
            assert all_answers(store) == all_answers(unwatched)


@given(st.lists(REPORTS, max_size=60), st.integers(0, 30), st.sets(st.integers(0, 60), max_size=3))
def test_snapshot_that_is_first_read_after_many_reports_in_order(reports, start, own):
    reports.sort(key=lambda each: each.stamp_ns)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(history, "BLOCK", 3)
        store, still = store_of(reports[:start]), store_of(reports[:start])
        snapshot, other = store.open_snapshot(), store.open_snapshot()
        for number, report in enumerate(reports[start:]):
            if number in own:
                snapshot.add(report)
                still.insert(report)
            store.insert(report)
        assert [snapshot.newest_with(e) for e in "ab"] == [still.newest_with(e) for e in "ab"]
        assert all_answers(snapshot) == all_answers(still)
        store.close_snapshot(snapshot)
        assert all_answers(other) == all_answers(store_of(reports[:start]))
        assert all_answers(store) == all_answers(store_of(reports))


def test_snapshot_keeps_what_a_full_store_evicts_for_another_sensor():
    store = store_of([DataContainer("a", n, {}) for n in range(10)], max_bytes=4200)
    snapshot = store.open_snapshot()
    store.insert_many(DataContainer("b", n, {}) for n in range(4))
    assert (len(store.latest("a", 99)), len(snapshot.latest("a", 99))) == (6, 10)


def test_what_comes_during_a_step_shows_in_the_next_and_is_given_once(live):
    in_step, go_on, seen = threading.Event(), threading.Event(), []

    class P(Plugin):
        def look(self):
            system = self.system
            found = system.latest("wheels", 9), system.unread("wheels"), system.unread("mine")
            sensors = [each.name for each in system.sensors("gnss")]
            seen.append((system.now_ns() // MS, *map(len, found), sensors))

        @on("imu")
        def take(self, report):
            in_step.set()
            go_on.wait()
            self.look()
            self.system.store("mine", {})
            self.look()
            self.system.sleep(0.001)
            self.look()

    live.start(P, inputs={"wheels": "axle"})
    live.feed("axle", 0)
    live.host.store.insert(live.report("imu", 0))
    in_step.wait()
    live.clock.set(7 * MS)
    live.host.store.insert_many([live.report("axle", 7), live.report("gnss", 7)])
    go_on.set()
    live.settle()
    assert seen == [(0, 1, 1, 0, []), (0, 1, 0, 1, []), (7, 2, 1, 0, ["gnss"])]


def test_request_lives_from_when_it_is_made_however_long_its_step_has_taken(live):
    class P(Plugin):
        @on("imu")
        def take(self, report):
            live.clock.set(report.stamp_ns + 160 * MS)
            self.system.command("warning", {"level": 1})

    live.start(P)
    live.feed("imu", 0)
    (request,) = live.results("request.warning")
    assert (request.stamp_ns, request.origin.expires_ns) == (0, 310 * MS)


def test_step_that_is_abandoned_holds_on_to_no_reports(live, monkeypatch):
    monkeypatch.setattr(host, "STOP_TIMEOUT_S", 0.0)
    in_step, let_go = threading.Event(), threading.Event()

    class P(Plugin):
        def init(self):
            in_step.set()
            let_go.wait()

    live.host.add(PluginSpec("p", P))
    live.clock.set(0)
    in_step.wait()
    assert len(live.host.store._snapshots) == 1
    live.host.stop()
    assert live.host.store._snapshots == []
    let_go.set()


def test_live_stores_reports_are_no_work_for_the_garbage_collector(live):
    class P(Plugin):
        @on("imu")
        def take(self, report):
            self.system.store("seen", {})

    live.start(P)
    live.feed("imu", 0)
    report, result = live.host.store.all_reports()
    assert list(map(gc.is_tracked, (report, result, *result.origin.causes))) == [False] * 3
