"""Reports and the ticks of /clock travel apart, and each report must still reach one lap, once."""

import pytest

from fusion_core import DCDB, DataContainer, SimulatedClock
from fusion_core.clock import PlayedClock, TopicClock
from fusion_core.store import stamp_screen

MS = 10**6


class Run:
    """A store that has followed its clock for three seconds, and what it told in each lap."""

    def __init__(self, kind=TopicClock):
        self.laps, self.real_ms = [[]], 0
        self.clock = kind(0)
        self.clock.steady_ns = lambda: self.real_ms * MS
        self.store = DCDB(clock=self.clock)
        self.store.listen(self)
        self.send(0, sensor="once")
        for time_ms in range(0, 3001, 100):
            self.tick(time_ms)
            self.send(time_ms)
            self.send(time_ms - 2000, sensor="delayed")
        self.laps = [[]]

    def takers(self, sensor):
        return [lambda report: self.laps[-1].append(report.stamp_ns // MS)]

    def restarted(self):
        self.laps.append([])

    def send(self, *stamps_ms, sensor="s"):
        self.store.insert_many(DataContainer(sensor, each * MS, {}) for each in stamps_ms)

    def tick(self, *times_ms):
        for time_ms in times_ms:
            self.real_ms += 10
            self.clock.set(time_ms * MS)

    def look_after(self, real_ms):
        self.real_ms += real_ms
        self.store.now_ns()


@pytest.fixture
def run():
    return Run()


@pytest.mark.parametrize(
    ("sensor", "stamps"), [("s", [0, 20]), ("once", [0, 0]), ("delayed", [-2000, -1900])]
)
def test_report_that_overtakes_the_jump_reaches_only_the_new_lap(run, sensor, stamps):
    run.send(*stamps, sensor=sensor)
    run.tick(0)
    assert run.laps == [[], stamps]


def test_jump_back_to_the_middle_is_overtaken_likewise(run):
    run.send(1800)
    run.tick(1800)
    assert run.laps == [[], [1800]]


def test_report_that_overtakes_a_short_jump_is_not_lost_to_the_new_lap(run):
    run.send(2500)
    run.tick(2500)
    assert run.laps[1] == [2500]


def test_old_laps_last_ticks_and_a_stall_do_not_make_it_late(run):
    run.send(0)
    run.look_after(60_000)
    run.tick(3010, 3020, 0)
    assert run.laps == [[], [0]]


def test_reports_that_piled_up_across_the_jump_are_parted(run):
    run.send(4000, 5000, 6000, 0, 2950, 3500)
    run.tick(6000, 0, 3500)
    assert run.laps == [[4000, 5000, 6000], [0, 2950, 3500]]


def test_late_report_is_stored_before_its_sensors_next(run):
    run.send(500, 400, 3020)
    assert run.laps == [[500, 400, 3020]]
    run.tick(0)
    assert run.laps[1] == []


def test_late_report_of_a_silent_sensor_is_stored_as_the_clock_goes_on(run):
    run.send(500)
    run.tick(*range(3010, 3201, 10))
    assert run.laps == [[500]]
    run.send(520)
    assert run.laps == [[500, 520]], "its delay is now a steady one"


def test_clock_that_stands_holds_no_report_for_long_and_its_new_lap_lacks_none(run):
    run.send(0)
    for _ in range(5):
        run.look_after(250)
    run.send(20)
    run.tick(0)
    assert run.laps == [[0, 20], [0, 20]]


def test_late_report_just_before_the_jump_stays_in_its_lap(run):
    run.send(1800)
    run.tick(0)
    assert run.laps == [[1800], []]


def test_slightly_late_report_and_a_steady_delay_are_not_held(run):
    run.send(2100)
    run.send(1000, 990, 1100, sensor="delayed")
    assert run.laps == [[2100, 1000, 990, 1100]]


def test_results_of_a_plugin_that_lags_by_most_of_a_lap_stay_in_that_lap(run):
    run.send(1100, 1200, sensor="delayed")
    run.tick(0)
    assert run.laps == [[1100, 1200], []]


def test_sensor_that_the_old_lap_never_heard_loses_nothing(run):
    run.send(0, 20, sensor="new")
    run.tick(0)
    assert run.laps[1] == [0, 20]


def test_flood_of_old_reports_is_stored_and_not_piled_up(run, monkeypatch):
    monkeypatch.setattr(stamp_screen, "HOLD_BYTES", 10 * DataContainer("s", 0, {}).nbytes)
    run.send(*range(25))
    assert run.laps == [list(range(25))]


@pytest.mark.parametrize("kind", [SimulatedClock, PlayedClock])
def test_clock_that_is_set_in_turn_with_the_reports_holds_no_late_one(kind):
    run = Run(kind)
    run.send(0)
    assert run.laps == [[0]]
