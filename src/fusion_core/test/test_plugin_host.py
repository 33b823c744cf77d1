"""Each rule holds alike for a replay's host and for a live one with threads."""

import math
import threading
import time
from contextlib import suppress

import pytest

from fusion_core import Clock, DataContainer, Parameter, Plugin, SimulatedClock, Status, every, on
from fusion_core.data.origin import Cause
from fusion_core.plugin import host as host_module
from fusion_core.plugin import inbox
from fusion_core.plugin.host import LiveHost, LockstepHost
from fusion_core.plugin.spec import PluginSpec
from fusion_core.wire import topics

MS = 10**6
PROFILE = """
sensors:
  front: {role: radar, mount: {x: 5}}
  corner: {role: radar}
  axle: {role: wheels}
"""


class Bench:
    def __init__(self, profile, is_live):
        self.sent = []
        if is_live:
            self.clock = SimulatedClock()
            self.host = LiveHost(profile, profile.make_store(self.clock), self.send)
        else:
            self.host = LockstepHost(profile, self.send)
            self.clock = self.host.clock

    def send(self, topic, report):
        self.sent.append((topic, report))

    def start(self, *classes, **settings):
        for cls in classes:
            self.host.add(PluginSpec(cls.__name__, cls, **settings))
        self.tick(0)

    def settle(self):
        if isinstance(self.host, LockstepHost):
            self.host.settle()
            return
        # Twice with nothing sent between, since one plugin can wake another that was looked at.
        while True:
            sent = len(self.sent)
            if self.host.is_idle() and self.host.is_idle() and sent == len(self.sent):
                return
            time.sleep(0.0005)

    def tick(self, *times_ms):
        for time_ms in times_ms:
            self.clock.set(time_ms * MS)
            self.settle()

    def feed(self, sensor, stamp_ms, **values):
        self.host.store.insert(DataContainer(sensor, stamp_ms * MS, values))
        self.settle()

    def results(self, sensor):
        return [report for _, report in self.sent if report.sensor == sensor]


@pytest.fixture(params=["lockstep", "live"])
def bench(request, profile_of):
    bench = Bench(profile_of(PROFILE), request.param == "live")
    yield bench
    bench.host.stop()


def test_nothing_runs_before_the_first_tick_and_earlier_reports_are_kept(bench):
    calls = []

    class P(Plugin):
        def init(self):
            calls.append("init")

        @on("imu")
        def take(self, report):
            calls.append("report")

        def stop(self):
            calls.append("stop")

        def destroy(self):
            calls.append("destroy")

    bench.host.add(PluginSpec("p", P))
    bench.feed("imu", 0)
    assert calls == []
    bench.tick(0)
    bench.host.stop()
    assert calls == ["init", "report", "stop", "destroy"]


def test_every_runs_on_the_clock_and_skips_periods_that_it_missed(bench):
    class P(Plugin):
        period = Parameter(1.0, unit="s")

        @every(period)
        def beat(self):
            self.system.store("beat", {})

    bench.start(P, parameters={"period": "100 ms"})
    bench.tick(99, 100, 150, 200, 750, 799, 800)
    assert [each.stamp_ns // MS for each in bench.results("beat")] == [100, 200, 750, 800]


def test_on_gives_each_report_of_a_role_once_in_arrival_order(bench):
    seen = []

    class P(Plugin):
        @on("radar")
        @on("front")
        def take(self, report):
            seen.append((report.sensor, report.stamp_ns // MS))

    bench.start(P)
    for each in [("front", 5), ("corner", 9), ("imu", 1), ("front", 2)]:
        bench.feed(*each)
    assert seen == [("front", 5), ("corner", 9), ("front", 2)]


def test_result_is_visible_at_once_and_stamped_like_its_trigger(bench):
    class First(Plugin):
        @on("imu")
        def take(self, report):
            self.system.store("one", {"v": 1.0})
            self.system.store("echo", self.system.latest("one")[0])

    class Second(Plugin):
        @on("one")
        def take(self, report):
            self.system.store("two", {})

    bench.start(Second, First)
    bench.tick(500)
    bench.feed("imu", 120)
    assert bench.results("echo")[0]["v"] == 1.0
    assert bench.results("two")[0].stamp_ns == 120 * MS


def test_value_is_the_keys_newest_unless_too_old(bench):
    seen = []

    class P(Plugin):
        @every(0.1)
        def look(self):
            seen.append([self.system.value("wheels", key, 0.2) for key in ("speed", "none")])

    bench.start(P)
    bench.feed("axle", 0, speed=3.0)
    bench.feed("axle", 50, slip=0.1)
    bench.tick(200, 300)
    assert seen == [[3.0, None], [None, None]]


def test_query_by_a_role_of_several_sensors_is_refused(bench):
    class P(Plugin):
        def init(self):
            found = self.system.sensors("radar")
            self.system.store("mounts", {sensor.name: sensor.mount.x for sensor in found})
            self.system.latest("radar")

    bench.start(P)
    assert dict(bench.results("mounts")[0]) == {"front": 5.0, "corner": 0.0}
    assert "several sensors have the role 'radar': front, corner" in bench.host.failures()["P"]


def test_one_class_runs_twice_with_renamed_inputs_and_results(bench):
    class P(Plugin):
        @on("radar")
        def take(self, report):
            self.system.store("count", {"n": len(self.system.latest("count", 9))})

    for name in ("front", "corner"):
        bench.host.add(PluginSpec(name, P, {}, {"radar": name}, {"count": f"{name}_count"}))
    bench.tick(0)
    for sensor in ("front", "corner", "front"):
        bench.feed(sensor, 0)
    assert [each["n"] for each in bench.results("front_count")] == [0, 1]
    assert [each["n"] for each in bench.results("corner_count")] == [0]


def test_loop_blocks_on_the_runs_clock_and_misses_nothing(bench):
    seen = []

    class P(Plugin):
        def run(self):
            seen.append(self.system.wait_for("imu", 2, -1, math.inf).status)
            seen.append(self.system.wait_for("imu", 9, -1, 0.05).status)
            while True:
                seen.append([each.stamp_ns // MS for each in self.system.unread("imu")])
                self.system.sleep(0.1)

    bench.start(P)
    bench.feed("imu", 1)
    assert seen == []
    bench.feed("imu", 2)
    bench.tick(49)
    assert seen == [Status.COMPLETE]
    bench.tick(50)
    bench.feed("imu", 60)
    bench.feed("imu", 0)
    bench.tick(149, 150, 250)
    assert seen == [Status.COMPLETE, Status.TIMED_OUT, [1, 2], [60, 0], []]


def test_method_may_block_and_nothing_else_of_its_plugin_runs_meanwhile(bench):
    calls = []

    class P(Plugin):
        @on("imu")
        def slow(self, report):
            calls.append("in")
            self.system.sleep(0.25)
            calls.append("out")

        @every(0.1)
        def beat(self):
            calls.append("beat")

    bench.start(P)
    bench.feed("imu", 0)
    bench.tick(100, 200, 250)
    assert calls == ["in", "out", "beat"]


def test_stopping_raises_past_except_exception(bench):
    calls = []

    class P(Plugin):
        def run(self):
            try:
                while True:
                    with suppress(Exception):
                        self.system.command("warning", {"level": 1})
                        self.system.wait_for("never", 1, 0, math.inf)
            finally:
                self.system.store("farewell", {})

        def stop(self):
            calls.append("stop")

    bench.start(P)
    bench.host.stop()
    assert (calls, len(bench.results("farewell")), bench.host.failures()) == (["stop"], 1, {})


@pytest.mark.parametrize("where", ["init", "take", "stop"])
@pytest.mark.parametrize("error", [ZeroDivisionError, SystemExit])
def test_exception_is_logged_with_its_traceback_and_stops_no_other(bench, caplog, where, error):
    destroyed = []

    class Faulty(Plugin):
        def init(self):
            self.fail_in("init")

        @on("imu")
        def take(self, report):
            self.fail_in("take")

        def stop(self):
            self.fail_in("stop")

        def destroy(self):
            destroyed.append(True)

        def fail_in(self, here):
            if here == where:
                raise error("on purpose")

    class Healthy(Plugin):
        @on("imu")
        def take(self, report):
            self.system.store("fine", {})

    bench.start(Faulty, Healthy)
    for stamp in range(3):
        bench.feed("imu", stamp)
    bench.host.stop()
    assert (len(bench.results("fine")), destroyed) == (3, [True])
    assert bench.host.failures() == {"Faulty": f"{error.__name__}: on purpose"}
    assert caplog.text.count("Traceback") == 1
    assert "in fail_in" in caplog.text


def test_clock_jumping_back_makes_the_plugin_anew_and_mutes_the_old_one(bench):
    class P(Plugin):
        def __init__(self):
            self.count = 0

        @on("imu")
        def take(self, report):
            self.count += 1
            self.system.store("count", {"n": self.count})

        def stop(self):
            self.system.store("count", {"n": -1})

    bench.start(P)
    for _ in range(2):
        bench.tick(5000)
        bench.feed("imu", 5000)
        bench.feed("imu", 5001)
        bench.tick(0)
    assert [each["n"] for each in bench.results("count")] == [1, 2, 1, 2]
    assert [each.origin.sequence for each in bench.results("count")] == [1, 2, 3, 4]


def test_request_names_its_causes_expires_and_is_withdrawn_on_failure(bench):
    class P(Plugin):
        @on("front")
        def take(self, report):
            if report["near"]:
                self.system.value("wheels", "speed", 1.0)
                self.system.command("acceleration", {"demand": -4.0})
                self.system.command("acceleration", {"demnd": -4.0})

    bench.start(P)
    bench.tick(40)
    bench.feed("axle", 5, speed=20.0)
    bench.feed("front", 10, near=False)
    bench.feed("front", 20, near=True)
    (topic, request), (_, withdrawal) = bench.sent
    assert (topic, request.sensor) == (topics.REQUESTS, "request.acceleration")
    assert (dict(request), request.units) == ({"demand": -4.0}, {"demand": "m/s^2"})
    assert (request.origin.source, request.origin.expires_ns) == ("P", 190 * MS)
    assert request.origin.causes == (
        Cause("front", 10 * MS, 0, 20 * MS, 0),
        Cause("axle", 5 * MS, 0, 5 * MS, 0),
    )
    assert (dict(withdrawal), withdrawal.origin.expires_ns) == ({}, 40 * MS)
    assert "Did you mean 'demand'" in bench.host.failures()["P"]


def test_plugin_that_falls_behind_misses_the_oldest_and_is_named(bench, monkeypatch):
    monkeypatch.setattr(inbox, "BACKLOG", 3)
    seen = []

    class P(Plugin):
        def init(self):
            self.system.sleep(1.0)

        @on("imu")
        def take(self, report):
            seen.append(report.stamp_ns // MS)

    bench.start(P)
    for stamp in range(5):
        bench.feed("imu", stamp)
    bench.tick(1000)
    assert seen == [2, 3, 4]
    assert bench.host.news() == ["P has fallen behind, and has missed 2 reports so far."]


def test_replay_stops_at_every_deadline_and_timers_see_that_instants_reports(profile_of):
    seen = []

    class P(Plugin):
        @every(0.1)
        def look(self):
            seen.append((self.system.now_ns() // MS, len(self.system.latest("imu", 9))))

    host = LockstepHost(profile_of(), print)
    host.add(PluginSpec("p", P))
    for stamp in (0, 300, 300):
        host.advance(stamp * MS)
        host.deliver(DataContainer("imu", stamp * MS, {}))
    host.settle()
    host.stop()
    assert seen == [(100, 1), (200, 1), (300, 3)]


def test_on_the_wall_clock_timers_sleeps_and_timeouts_pass(profile_of):
    profile, done = profile_of(), threading.Event()

    class P(Plugin):
        @every(0.002)
        def beat(self):
            start_ns = self.system.now_ns()
            self.system.sleep(0.005)
            self.system.wait_for("never", 1, 0, 0.005)
            if self.system.now_ns() - start_ns >= 10 * MS:
                done.set()

    host = LiveHost(profile, profile.make_store(Clock()), print)
    host.add(PluginSpec("p", P))
    assert done.wait(60)
    host.stop()


def test_live_plugin_that_hangs_is_abandoned_and_holds_up_no_other(profile_of, monkeypatch):
    monkeypatch.setattr(host_module, "STOP_TIMEOUT_S", 0.01)
    hanging, let_go, stopped = threading.Event(), threading.Event(), threading.Event()

    class Stuck(Plugin):
        def run(self):
            hanging.set()
            let_go.wait()

    class Busy(Plugin):
        def run(self):
            hanging.wait()
            self.system.store("running", {})
            while True:
                self.system.latest("imu")

        def stop(self):
            stopped.set()

    profile = profile_of()
    host = LiveHost(profile, profile.make_store(SimulatedClock(0)), lambda *_: None)
    host.add(PluginSpec("stuck", Stuck))
    host.add(PluginSpec("busy", Busy))
    host.store.wait_for("running", 1, -1, math.inf)
    host.stop()
    assert stopped.wait(60)
    assert "did not stop" in host.failures()["stuck"]
    let_go.set()


def test_mistyped_names_are_told_with_the_nearest_real_one(bench):
    class P(Plugin):
        @on("imuu")
        @on("lane")
        def never(self, report): ...

        @on("imu")
        def take(self, report):
            self.system.value("imu", "yawrate", 1.0)
            self.system.store("route", {})

    bench.start(P, results={"routte": "other"})
    bench.feed("imu", 0, yaw_rate=0.0)
    assert bench.host.news(at_end=True) == [
        "P: no sensor 'imuu'. Did you mean 'imu'?",
        "P: 'imu' has no key 'yawrate'. Did you mean 'yaw_rate'?",
        "P: the profile renames, but it has no result 'routte'. Did you mean 'route'?",
    ]


@pytest.mark.parametrize(("sensor", "stamp", "why"), [("imu", 0, "for ever"), ("x", 2000, "ahead")])
def test_result_that_could_not_work_is_refused(bench, sensor, stamp, why):
    class P(Plugin):
        @on("imu")
        def take(self, report):
            self.system.store(sensor, {}, stamp * MS)

    bench.start(P)
    bench.feed("imu", 0)
    assert why in bench.host.failures()["P"]


def test_stop_runs_to_its_end_without_waiting_and_a_subclass_may_change_a_period(bench):
    class Base(Plugin):
        period = Parameter(1.0, unit="s")

        @every(period)
        def beat(self):
            self.system.store("beat", {})

    class P(Base):
        period = Parameter(0.1, unit="s")

        def stop(self):
            self.system.sleep(5.0)
            self.system.store("beats", {"n": len(self.system.wait_for("beat", 9, 0, 5.0))})

    bench.start(P)
    bench.tick(100, 200)
    bench.host.stop()
    assert bench.results("beats")[0]["n"] == 2
