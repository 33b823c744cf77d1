"""`self.system`, alike in a replay and live."""

import pytest
from host_rig import MS

from fusion_core import Plugin, every, on
from fusion_core.data import topics
from fusion_core.data.origin import Cause
from fusion_core.plugin.spec import PluginSpec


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


def test_mistyped_names_are_told_with_the_nearest_real_one(bench, caplog):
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
    for _ in range(2):
        bench.check("P", at_end=True)
    assert caplog.messages == [
        "no sensor 'imuu'. Did you mean 'imu'?",
        "'imu' has no key 'yawrate'. Did you mean 'yaw_rate'?",
        "the profile renames, but it has no result 'routte'. Did you mean 'route'?",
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


def test_slips_that_would_leave_a_plugin_silently_useless_are_told(bench, caplog):
    class P(Plugin):
        @on("imu")
        def take(self, report):
            self.system.value("wheels", "velocity", 1.0)
            self.system.value("imu", "accel_x", 1.0)
            self.system.at("wheels", "speed", report.stamp_ns)
            self.system.command("warning", {"level": 1})

    bench.start(P)
    for time_ms in range(0, 3000, 200):
        bench.tick(time_ms)
        bench.feed("axle", time_ms - 1, speed=1.0)
        bench.feed("imu", time_ms, accel_y=0.0)
    bench.check("P", at_end=True)
    flicker, key, too_early = caplog.messages
    assert "asks for warning every 200 ms, but a request lasts 150 ms" in flicker
    assert key == "'wheels' has no key 'velocity'. There are: speed."
    assert "at('wheels', 'speed') was only asked for times after the newest" in too_early
