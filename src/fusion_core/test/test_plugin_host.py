"""Each rule holds alike for a replay's host and for a live one with threads."""

import math
import threading
from contextlib import suppress

import pytest
from host_rig import MS

from fusion_core import Clock, DataContainer, Parameter, Plugin, SimulatedClock, Status, every, on
from fusion_core.engine.engine import Engine
from fusion_core.engine.hosts import host as host_module
from fusion_core.engine.scheduling.lockstep import Lockstep
from fusion_core.engine.scheduling.scheduler import Scheduler
from fusion_core.plugin import inbox
from fusion_core.plugin.spec import PluginSpec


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


def test_on_with_a_timeout_gives_none_whenever_the_method_has_not_run_for_that_long(bench):
    seen = []

    class P(Plugin):
        @on("imu", timeout_s=0.07)
        def take(self, report):
            seen.append((self.system.now_ns() // MS, report is not None))

        @on("front")
        def other(self, report):
            pass

    bench.start(P)
    bench.tick(50)
    bench.feed("imu", 50)
    bench.tick(70, 100)
    bench.feed("front", 100)
    bench.tick(119, 120, 189, 190)
    assert seen == [(50, True), (120, False), (190, False)]


@pytest.mark.parametrize("timeout_s", [0, -1, math.nan, math.inf, "70 ms"])
def test_a_timeout_that_is_no_period_is_refused(timeout_s):
    with pytest.raises(ValueError, match="timeout_s"):
        on("imu", timeout_s=timeout_s)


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
    assert list(bench.host.failures()) == ["Faulty"]
    assert f"{error.__name__}: on purpose ({__file__}, line" in bench.host.failures()["Faulty"]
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
    check = bench.check("P")
    assert (check.message, check.values["missed"]) == ("has missed 2 reports so far.", "2")


def test_replay_stops_at_every_deadline_and_timers_see_that_instants_reports(profile_of):
    seen = []

    class P(Plugin):
        @every(0.1)
        def look(self):
            seen.append((self.system.now_ns() // MS, len(self.system.latest("imu", 9))))

    engine = Engine(profile_of(), lockstep := Lockstep())
    host = engine.add_plugins()
    host.add(PluginSpec("p", P))
    for stamp in (0, 300, 300):
        lockstep.advance(stamp * MS)
        engine.feed(DataContainer("imu", stamp * MS, {}))
    lockstep.settle()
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

    host = Engine(profile, Scheduler(Clock())).add_plugins()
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
    host = Engine(profile, Scheduler(SimulatedClock(0))).add_plugins()
    host.add(PluginSpec("stuck", Stuck))
    host.add(PluginSpec("busy", Busy))
    host.store.wait_for("running", 1, -1, math.inf)
    # The other one gets all the time that it needs.
    finish = host.runners["busy"].task.finish
    monkeypatch.setattr(host.runners["busy"].task, "finish", lambda _: finish(60))
    host.stop()
    assert stopped.is_set()
    assert "did not stop" in host.failures()["stuck"]
    let_go.set()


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
