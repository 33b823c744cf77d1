import math
import random

import pytest

from fusion_core import DataContainer
from fusion_core.data.topics import RESULTS
from fusion_core.engine.engine import Engine
from fusion_core.engine.scheduling.lockstep import Lockstep
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile
from fusion_plugins.dead_reckoning import DeadReckoning

MS = 10**6


def drive(duration_ms, speed, yaw_rate, speed_period_ms=20):
    """Arrival times and reports. `speed` and `yaw_rate` map a time to a value, or to None."""
    return [
        (ms, DataContainer(sensor, ms * MS, {key: value}))
        for ms in range(duration_ms + 1)
        for sensor, key, period, at in (
            ("wheels", "speed", speed_period_ms, speed),
            ("imu", "yaw_rate", 10, yaw_rate),
        )
        if ms % period == 0 and (value := at(ms)) is not None
    ]


def route(arrivals, profile="truck"):
    results = []
    engine = Engine(Profile(str(profile)), lockstep := Lockstep())
    engine.send_to(lambda topic, report: results.append(report), [RESULTS])
    engine.add_plugins([PluginSpec("dead_reckoning", DeadReckoning)])
    for ms, report in sorted(arrivals, key=lambda each: each[0]):
        lockstep.advance(ms * MS)
        engine.feed(report)
    lockstep.settle()
    engine.close()
    assert engine.failures() == {}
    return {each.stamp_ns // MS: dict(each) for each in results if "x" in each}


def test_circle_is_stored_every_100_ms_with_yaw_unwrapped(caplog):
    poses = route(drive(20_000, lambda ms: 10.0, lambda ms: 0.5))
    assert list(poses) == list(range(0, 20_001, 100))
    for ms, pose in poses.items():
        yaw = ms / 2000
        expected = {"x": 20 * math.sin(yaw), "y": 20 - 20 * math.cos(yaw), "yaw": yaw}
        assert pose == pytest.approx({**expected, "distance": ms / 100}, abs=1e-6)
    assert caplog.text == ""


def test_reversing_goes_back_and_adds_to_the_distance():
    end = route(drive(2000, lambda ms: 3.0 if ms < 1000 else -3.0, lambda ms: 0.0))[2000]
    assert (end["x"], end["distance"]) == pytest.approx((0, 6))


def test_every_report_counts_even_between_two_results():
    assert route(drive(200, lambda ms: 0.0, lambda ms: 7.0 * (ms == 30)))[200][
        "yaw"
    ] == pytest.approx(0.07)


def test_late_and_shuffled_reports_give_the_same_route():
    arrivals = drive(5000, lambda ms: 5 + math.sin(ms / 300), lambda ms: math.cos(ms / 500))
    rng = random.Random(1)
    late = [(ms + rng.choice([0, 0, 30, 400]) * (0 < ms < 4000), report) for ms, report in arrivals]
    assert route(late)[5000] == pytest.approx(route(arrivals)[5000], abs=1e-9)


def test_speed_at_2_hz_is_enough(caplog):
    poses = route(drive(3000, lambda ms: 10.0, lambda ms: 0.0, speed_period_ms=500))
    assert (len(poses), poses[3000]["x"], caplog.text) == (31, pytest.approx(30), "")


def test_missing_input_is_named_and_nothing_is_stored(caplog):
    assert route(drive(3000, lambda ms: 10.0, lambda ms: None)) == {}
    assert caplog.messages == ["imu.yaw_rate is missing, so the route is not up to date."]


@pytest.mark.parametrize("in_outage", [None, math.nan])
def test_stale_input_is_named_and_the_outage_is_not_guessed(caplog, in_outage):
    poses = route(drive(9000, lambda ms: in_outage if 2000 < ms < 7000 else 10.0, lambda ms: 0.0))
    assert list(poses) == [*range(0, 2601, 100), *range(7000, 9001, 100)]
    assert poses[9000]["x"] == pytest.approx(26 + 20)
    stale, back = caplog.messages
    assert "wheels.speed is stale" in stale
    assert "not in the route" in back


def test_report_too_late_to_integrate_is_told(caplog):
    arrivals = drive(5000, lambda ms: 1.0, lambda ms: 0.0)
    poses = route([*arrivals, (4000, DataContainer("wheels", 5 * MS, {"speed": 50.0}))])
    assert poses[5000]["x"] == pytest.approx(5)
    assert "too late" in caplog.text


def test_second_imu_is_not_mixed_in(tmp_path):
    (tmp_path / "two.yaml").write_text("sensors: {imu: {}, trailer: {role: imu}}")
    arrivals = drive(1000, lambda ms: 1.0, lambda ms: 0.1)
    arrivals += [(ms, DataContainer("trailer", ms * MS, {"yaw_rate": -0.1})) for ms in range(1000)]
    assert route(arrivals, tmp_path / "two.yaml")[1000]["yaw"] == pytest.approx(0.1)
