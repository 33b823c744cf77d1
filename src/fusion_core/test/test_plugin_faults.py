"""A plugin that raises, hangs or overruns."""

import threading

import pytest
from host_rig import MS, PROFILE, Rig, eventually

from fusion_core import Plugin, every, on
from fusion_core.engine.health import plugins as health
from fusion_core.engine.hosts import live_host, meter
from fusion_core.engine.scheduling import lockstep
from fusion_core.health.check import Level
from fusion_core.plugin.spec import PluginSpec


class Choking(Plugin):
    def init(self):
        self.system.store("made", {})

    @on("imu")
    def take(self, report):
        self.system.store("took", {"inverse": 1 / report["n"]})


@pytest.fixture
def real_time(monkeypatch):
    """The seconds that steps take, in the test's hands."""
    now = [1.0]
    monkeypatch.setattr(meter, "perf_counter", lambda: now[0])
    return now


def made_at(rig):
    return [each.stamp_ns // MS for each in rig.results("made")]


def test_plugin_that_raises_is_restarted_after_longer_pauses_and_then_given_up(live, caplog):
    live.start(Choking)
    for time_ms in range(0, 20_000, 100):
        live.tick(time_ms)
        live.feed("imu", time_ms, n=0)
    assert made_at(live) == [0, 100, 600, 1600, 3600, 7600]
    check = live.check("Choking")
    assert (check.level, check.values["state"], check.values["restarts"]) == (
        Level.ERROR,
        "given up",
        "5",
    )
    assert "ZeroDivisionError" in check.message
    assert "GIVEN UP after 6 failures" in caplog.text
    assert caplog.text.count("Traceback") == 1


def test_restarted_plugin_starts_with_the_present_and_what_it_missed_is_counted(live):
    live.start(Choking)
    for n in (0, 1, 2):
        live.feed("imu", n, n=n)
    assert live.check("Choking").values["state"] == "restarting"
    live.tick(100)
    live.feed("imu", 100, n=4)
    assert [each["inverse"] for each in live.results("took")] == [0.25]
    check = live.check("Choking")
    assert (check.level, check.values["missed"]) == (Level.WARN, "2")
    assert "was restarted: ZeroDivisionError" in check.message


def test_rare_failures_are_never_given_up(live):
    live.start(Choking)
    for minute in range(1, 10):
        live.tick(minute * 61_000)
        live.feed("imu", minute * 61_000, n=0)
        live.tick(minute * 61_000 + 100)
    assert len(made_at(live)) == 10


def test_in_a_replay_a_failed_plugin_stays_failed(profile_of):
    rig = Rig(profile_of(PROFILE), is_live=False)
    rig.start(Choking)
    rig.feed("imu", 0, n=0)
    rig.tick(60_000)
    assert (made_at(rig), list(rig.host.failures())) == ([0], ["Choking"])


def test_plugin_that_hangs_is_named_with_its_line_and_its_late_request_is_dropped(live, real_time):
    hanging, let_go = threading.Event(), threading.Event()

    class P(Plugin):
        @on("imu")
        def take(self, report):
            hanging.set()
            let_go.wait()
            self.system.command("warning", {"level": report["level"]})

    live.start(P)
    live.host.store.insert(live.report("imu", 0, level=1))
    hanging.wait()
    assert live.check("P").level is Level.OK
    real_time[0] += health.HUNG_S + 1
    check = eventually(lambda: (c := live.check("P")) and "line" in c.message and c)
    assert (check.level, check.values["state"]) == (Level.ERROR, "hung")
    assert f"hangs for 2 s ({__file__}, line" in check.message
    let_go.set()
    live.feed("imu", 1, level=2)
    assert [each["level"] for each in live.results("request.warning")] == [2]
    assert live.check("P").values["state"] == "running"


def test_step_that_goes_round_in_circles_cannot_keep_its_request_alive(live, real_time):
    class P(Plugin):
        @on("imu")
        def take(self, report):
            for level in range(20):
                self.system.command("warning", {"level": level})
                real_time[0] += 0.04

    live.start(P)
    live.feed("imu", 0)
    assert [each["level"] for each in live.results("request.warning")] == [0, 1, 2, 3]


def test_step_longer_than_its_period_is_named_and_timed(live, real_time, caplog):
    class P(Plugin):
        @every(0.1)
        def work(self):
            real_time[0] += 0.25 if self.system.now_ns() == 200 * MS else 0.05

    live.start(P)
    live.tick(100)
    assert live.check("P").level is Level.OK
    live.tick(200)
    check = live.check("P")
    assert (check.level, check.values["overruns"]) == (Level.WARN, "1")
    assert (check.values["step_ms"], check.values["longest_step_ms"]) == ("150.00", "250.00")
    assert [live.check("P").level for _ in range(6)][-1] is Level.OK
    assert caplog.text.count("overran its period") == 1


def test_step_that_polls_for_ever_is_ended_when_its_plugin_is_removed(live, monkeypatch):
    monkeypatch.setattr(live_host, "STOP_TIMEOUT_S", 0.0)
    monkeypatch.setattr(live_host, "_HANDOVER_S", 0.0)
    spinning, destroyed = threading.Event(), threading.Event()

    class P(Plugin):
        @on("imu")
        def take(self, report):
            spinning.set()
            while not self.system.latest("never"):
                pass

        def destroy(self):
            destroyed.set()

    live.clock.set(0)
    live.host.add(PluginSpec("p", P))
    live.host.store.insert(live.report("imu", 0))
    spinning.wait()
    live.host.remove("p")
    eventually(destroyed.is_set)


def test_plugins_that_trigger_each_other_for_ever_fail_a_replay(profile_of, monkeypatch):
    monkeypatch.setattr(lockstep, "_MAX_SENT_AT_ONCE", 50)

    class Ping(Plugin):
        @on("pong")
        def take(self, report):
            self.system.store("ping", {})

    class Pong(Plugin):
        @on("ping")
        def take(self, report):
            self.system.store("pong", {})

    rig = Rig(profile_of(PROFILE), is_live=False)
    rig.start(Ping, Pong)
    rig.feed("pong", 0)
    assert "trigger what triggers it" in rig.host.failures()["Ping"]


def test_two_plugins_that_store_one_result_are_named(bench):
    class A(Plugin):
        @on("imu")
        def take(self, report):
            self.system.store("shared", {})

    class B(A): ...

    bench.start(A, B)
    for stamp in range(3):
        bench.feed("imu", stamp)
    messages = bench.check("A").message + bench.check("B").message
    assert "stores 'shared', which A sends too" in messages or "which B sends too" in messages


def test_result_left_by_a_plugin_that_has_gone_is_no_clash(live):
    class A(Plugin):
        def init(self):
            self.system.store("shared", {})

    class B(A): ...

    live.start(A)
    live.host.remove("A")
    live.start(B)
    assert (len(live.results("shared")), live.check("B").level) == (2, Level.OK)


def test_live_plugin_that_raises_keyboard_interrupt_has_failed_like_any_other(live):
    class P(Plugin):
        def init(self):
            raise KeyboardInterrupt

    live.start(P)
    assert live.check("P").values["state"] == "restarting"
