import math
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fusion_core import DCDB, DataContainer, DataRestriction, SimulatedClock, Status
from fusion_core.adapters.receiver import Receiver
from fusion_core.clock import PlayedClock
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.data.numbering import Numbering
from fusion_core.engine.intake.warnings import IntakeWarnings
from fusion_core.store import history, stamp_screen
from fusion_core.store.pages import MAX_OPEN, Pages
from fusion_core.wire.codec import Codec

S = 10**9


def report(stamp_s, sensor="s", **values):
    return DataContainer(sensor, round(stamp_s * S), values)


def seconds(answer):
    return [each.stamp_ns / S for each in answer]


@pytest.fixture
def clock():
    return SimulatedClock(100 * S)


@pytest.fixture
def store(clock):
    return DCDB(clock=clock)


def counts(store):
    return store.sensors()[0].counts


def test_late_report_is_sorted_into_place_behind_its_equals(store):
    for number, stamp in enumerate([1, 2, 3, 2]):
        store.insert(report(stamp, number=number))
    assert [each["number"] for each in store.latest("s", 4)] == [0, 1, 3, 2]
    assert counts(store).late == 1


def test_range_includes_both_ends(store):
    store.insert_many(map(report, range(5)))
    assert seconds(store.between("s", 1 * S, 3 * S)) == [1, 2, 3]


def test_default_keeps_a_minute_back_from_the_newest_report(store):
    store.insert_many(map(report, range(100)))
    answer = store.between("s", 0, 100 * S)
    assert (seconds(answer), answer.status) == (list(range(39, 100)), Status.PARTLY_EVICTED)


@pytest.mark.parametrize(
    "query",
    [
        lambda store: store.latest("s", -1),
        lambda store: store.between("s", 2, 1),
        lambda store: store.wait_for("s", 1, 0, -1.0),
        lambda store: store.wait_for("s", 1, 0, math.nan),
    ],
)
def test_senseless_query_is_refused(store, query):
    with pytest.raises(ValueError, match=r"must be|is after"):
        query(store)


def test_late_reports_never_grow_a_block_that_an_insert_must_move(store):
    store.insert_many([report(1), report(2)])
    store.insert_many(report(1.5) for _ in range(10 * history.BLOCK))
    assert max(map(len, store._histories["s"]._stamps)) < 2 * history.BLOCK


def test_all_sensors_together_stay_within_the_stores_bytes_and_the_largest_pays(clock):
    store = DCDB(clock=clock, max_bytes=10**6)
    store.insert_many(report(n, "small") for n in range(10))
    for number in range(500):
        store.insert(report(50, f"big{number % 5}", data=np.zeros(1000)))
        kept = [store.latest(each.sensor, 1000) for each in store.sensors()]
        assert sum(each.nbytes for answer in kept for each in answer) <= 10**6
    assert store.latest("small", 10).status is Status.COMPLETE


def test_invented_sensors_are_refused_but_leave_room_for_the_profiles(clock):
    store = DCDB(restrictions={"wheels": DataRestriction()}, clock=clock)
    store.insert_many(report(1, f"s{n}") for n in range(MAX_SENSORS + 5))
    store.insert(report(1, "wheels"))
    assert (len(store.sensors()), store.refused) == (MAX_SENSORS + 1, 5)
    assert "5 reports of sensors past the limit" in IntakeWarnings(store, {}).news()[0]


def test_wild_stamp_neither_evicts_nor_stays_latest_and_is_counted(store, clock):
    store.insert_many([report(99), report(5000), report(100)])
    assert seconds(store.latest("s", 5)) == [99, 100]
    assert counts(store).wild == 0
    clock.set(106 * S)
    assert counts(store).wild == 1
    clock.set(5000 * S)
    assert seconds(store.latest("s", 5)) == [99, 100]


def test_store_alone_judges_stamps_by_the_wall_clock():
    store, now = DCDB(), time.time_ns()
    store.insert_many(DataContainer("s", stamp, {}) for stamp in (now, 2**62))
    assert [each.stamp_ns for each in store.latest("s", 2)] == [now]


def test_report_ahead_of_its_tick_is_stored_when_the_clock_comes(store, clock):
    store.insert_many([report(101), report(101.5), report(130)])
    assert seconds(store.latest("s", 5)) == [101]
    clock.set(130 * S)
    assert (seconds(store.latest("s", 5)), counts(store).wild) == ([101, 101.5, 130], 0)


def test_reports_and_timeouts_wait_for_the_first_tick():
    clock, answers = SimulatedClock(), []
    store = DCDB(clock=clock)
    store.insert(report(50))
    store.start_wait("s", 2, 0, 1.0, answers.append)
    assert store.latest("s").status is Status.UNKNOWN_SENSOR
    clock.set(50 * S)
    assert (seconds(store.latest("s")), answers) == ([50], [])
    clock.set(51 * S)
    assert (seconds(answers[0]), answers[0].status) == ([50], Status.TIMED_OUT)


def test_reports_held_for_a_stopped_clock_are_bounded(store, monkeypatch):
    monkeypatch.setattr(stamp_screen, "HOLD_BYTES", 10 * report(0).nbytes)
    store.insert_many(report(500) for _ in range(25))
    assert counts(store).wild == 15


def test_old_stamp_alone_never_restarts_the_run(store):
    store.insert_many([report(100), report(0)])
    assert seconds(store.latest("s")) == [100]


def test_clock_jumping_back_clears_the_store_and_ends_waits(store, clock):
    answers = []
    store.insert(report(100))
    store.start_wait("s", 5, 0, math.inf, answers.append)
    clock.set(10 * S)
    assert [answer.status for answer in answers] == [Status.RESTARTED]
    assert store.latest("s").status is Status.UNKNOWN_SENSOR


def test_small_step_back_holds_the_clock_and_keeps_the_store(store, clock):
    store.insert(report(100))
    clock.set(100 * S - 39_000_000)
    assert (store.now_ns(), seconds(store.latest("s"))) == (100 * S, [100])


@pytest.mark.parametrize("lap_start", [10, 97])
@pytest.mark.parametrize("reports_before_tick", [0, 1, 2, 3])
def test_each_lap_gets_its_own_reports_in_either_order(
    store, clock, lap_start, reports_before_tick
):
    reports = [report(100), report(lap_start), report(lap_start + 0.5)]
    store.insert_many(reports[:reports_before_tick])
    clock.set(lap_start * S)
    store.insert_many(reports[reports_before_tick:])
    for now in range(lap_start, 101):
        clock.set(now * S)
    assert seconds(store.latest("s", 5)) == [lap_start, lap_start + 0.5]


@pytest.mark.parametrize(("stamp", "words"), [(400, "300.0 s ahead of"), (40, "60.0 s behind")])
def test_input_all_far_from_the_clock_is_told_once_with_the_offset(store, stamp, words):
    troubles = IntakeWarnings(store, {})
    store.insert_many([report(stamp)] * 5 + [report(100, "sound")] * 5)
    (news,) = troubles.news()
    assert all(part in news for part in ("'s'", words, "stamps: arrival"))
    store.insert_many([report(stamp)] * 5)
    assert troubles.news() == []


def test_wait_on_the_wall_clock_times_out_with_what_there_is():
    store = DCDB()
    store.insert(report(1))
    answer = store.wait_for("s", 2, 0, 0.01)
    assert (seconds(answer), answer.status) == ([1], Status.TIMED_OUT)
    assert store.wait_for("other", 1, 0, 0.01).status is Status.UNKNOWN_SENSOR


def test_pending_waits_are_not_looked_at_by_reports_that_cannot_end_them(store, monkeypatch):
    store.insert(report(0))
    for _ in range(50):
        store.start_wait("s", 1, 99 * S, 60.0, print)
        store.start_wait("s", 5000, -1, 60.0, print)
    monkeypatch.setattr(history.History, "count_after", lambda *_: pytest.fail("looked"))
    store.insert_many(report(n / 1000) for n in range(1000))
    assert store.sensors()[0].stored == 1001


def test_many_threads_lose_nothing_and_always_see_order():
    store, writers, each = DCDB(), 4, 1500

    def write(writer):
        for number in range(each):
            store.insert(DataContainer("s", number * writers + writer, {}))

    def read():
        for count in range(1, writers * each, 200):
            stamps = [each.stamp_ns for each in store.wait_for("s", count, -1, math.inf)]
            assert stamps == sorted(set(stamps))
            assert len(stamps) == count

    with ThreadPoolExecutor(8) as pool:
        jobs = [pool.submit(read) for _ in range(4)] + [
            pool.submit(write, n) for n in range(writers)
        ]
    for job in jobs:
        job.result()
    assert [r.stamp_ns for r in store.between("s", 0, S)] == list(range(writers * each))


def test_pages_join_to_the_answer_as_it_was_when_asked(store):
    store.insert_many(report(n / 100) for n in range(1000))
    pages, answer = Pages(), store.latest("s", 1000)
    got = [pages.first(answer)]
    while got[-1].next_page:
        store.insert(report(5))
        got.append(pages.following(got[-1].next_page))
    assert len(got) > 5
    assert [each for page in got for each in page.reports] == answer
    assert {page.total for page in got} == {1000}


def test_abandoned_answers_are_let_go(store):
    store.insert_many(report(n / 100) for n in range(1000))
    pages = Pages()
    tokens = [pages.first(store.latest("s", 1000)).next_page for _ in range(MAX_OPEN + 1)]
    assert pages.following(tokens[1]).reports
    with pytest.raises(ValueError, match="ask again with page 0"):
        pages.following(tokens[0])


def test_clock_that_trails_a_fast_playback_loses_nothing(monkeypatch):
    monkeypatch.setattr(time, "perf_counter_ns", lambda: 0)
    clock = PlayedClock(0)
    store = DCDB(clock=clock)
    store.insert_many(map(report, range(30)))
    for now in (7, 14, 29):
        clock.set(now * S)
    assert (seconds(store.latest("s", 99)), counts(store).wild) == (list(range(30)), 0)


def test_sensor_whose_clock_runs_ahead_never_passes_for_fresh(store, clock):
    for tenth in range(1000, 1200):
        clock.set(tenth * S // 10)
        store.insert(report(tenth / 10 + 3))
    assert (store.sensors()[0].stored, counts(store).wild) == (0, 190)


def test_sensor_with_two_senders_is_told(store):
    receiver, codec = Receiver(), Codec()
    troubles, senders = IntakeWarnings(store, {"/t": receiver}), [Numbering("a"), Numbering("b")]
    told = []
    for _ in range(3):
        receiver.receive(codec.encode(report(1), each.next("s")) for each in senders)
        request = DataContainer("request.warning", 1, {})
        receiver.receive(codec.encode(request, each.next(request.sensor)) for each in senders)
        told += troubles.news()
    assert told == ["'s' comes from several senders at once, and is mixed: a, b."]


def test_wait_for_no_reports_ends_with_the_sensors_first(store):
    answers = []
    store.start_wait("s", 0, 50 * S, 60.0, answers.append)
    store.insert(report(1))
    assert [(list(each), each.status) for each in answers] == [([], Status.COMPLETE)]
