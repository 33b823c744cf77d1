"""`fusion_core.testing`."""

import threading

import pytest

from fusion_core import Parameter, Plugin, every, on
from fusion_core.testing import START_NS, Bench


class HardBraking(Plugin):
    demand = Parameter(-9.0, unit="m/s^2")

    @on("wheels")
    def take(self, wheels):
        self.system.store("inverse", {"value": 1 / wheels["speed"]})
        self.system.command("acceleration", {"demand": self.demand})


def test_command_is_the_gates_decision_and_lapses():
    bench = Bench(HardBraking)
    bench.stream("wheels", {"speed": 2.0})
    bench.advance(2.0)
    assert bench.requests("acceleration")[-1]["demand"] == -9.0
    command = bench.command("acceleration")
    assert (command["winner"], command["demand"]) == ("hard_braking", -6.5)
    bench.stream("wheels", None)
    bench.advance(0.149)
    assert bench.command("acceleration")
    bench.advance(0.001)
    assert bench.command("acceleration") is None


def test_stream_follows_a_function_of_time_with_its_period_and_delay():
    bench = Bench(HardBraking, parameters={"demand": "-0.1 g"})
    bench.stream("wheels", lambda t: {"speed": 1 + t}, period_s=0.5, age_s=0.25)
    bench.advance(1.2)
    assert [(each.stamp_ns - START_NS, 1 / each["value"]) for each in bench.results("inverse")] == [
        (-250_000_000, 1.0),
        (250_000_000, 1.5),
        (750_000_000, 2.0),
    ]
    assert bench.elapsed_s == 1.2


def test_plugins_exception_fails_the_test_where_it_happens():
    with pytest.raises(ZeroDivisionError):
        Bench(HardBraking).feed("wheels", {"speed": 0.0})


def test_installed_plugin_and_a_class_work_together_without_a_thread():
    class Distance(Plugin):
        @every(1.0)
        def look(self):
            self.system.store("far", self.system.latest("dead_reckoning")[0])

        def stop(self):
            self.system.store("threads", {"count": threading.active_count()})

    before = threading.active_count()
    with Bench("dead_reckoning", Distance) as bench:
        bench.stream("wheels", {"speed": 10.0})
        bench.stream("imu", {"yaw_rate": 0.0})
        bench.advance(3.0)
    assert bench.results("far")[-1]["distance"] == pytest.approx(30.0)
    assert bench.results("threads")[0]["count"] <= before


def test_mistyped_actuator_cannot_pass_for_a_released_one():
    with pytest.raises(ValueError, match="Did you mean 'warning'"):
        Bench(HardBraking).command("warnig")


def test_timer_that_falls_just_after_a_report_has_its_own_time():
    class Ticker(Plugin):
        @every(1.0)
        def tick(self):
            self.system.store("tick", {})

    bench = Bench(Ticker)
    start_ns = bench.now_ns
    bench.advance(0.9999)
    bench.feed("wheels", {"speed": 1.0})
    bench.advance(0.5)
    assert bench.results("tick")[0].stamp_ns == start_ns + 10**9
