"""What the emergency braking scenarios do not reach."""

import math

import pytest
from functions_at_work import INPUTS, NEAR, at_work, states
from hypothesis import given, settings
from hypothesis import strategies as st

from fusion_core.testing import Bench
from fusion_plugins.functions.approach import Approach


def test_emergency_braking_stays_active_below_its_least_speed_while_it_brakes():
    bench, _ = at_work("emergency_braking")
    bench.stream("wheels", {"speed": 1.5})
    bench.advance(2.0)
    assert dict(bench.results("emergency_braking")[-1]) == {
        "state": "braking",
        "reason": "",
        "active": True,
    }


def test_reason_does_not_flicker_with_a_speed_at_the_threshold():
    bench, _ = at_work("emergency_braking", lead={"present": False})
    for step in range(100):
        bench.stream("wheels", {"speed": 1.99 if step % 2 else 2.01})
        bench.advance(0.05)
    bench.advance(0.3)
    results = bench.results("emergency_braking")
    assert len(results) <= 7
    assert not results[-1]["active"]


@pytest.mark.parametrize(
    ("sensor", "values"),
    [
        ("lead", None),
        ("lead", NEAR | {"gap": math.nan}),
        ("wheels", None),
        ("wheels", {"speed": math.nan}),
    ],
)
def test_emergency_stop_goes_on_by_prediction_and_then_the_driver_is_told(sensor, values):
    bench, _ = at_work("emergency_braking")
    bench.stream(sensor, values)
    bench.advance(2.0)
    assert states(bench, "emergency_braking") == ["braking"]
    if sensor == "lead":
        since_s = bench.elapsed_s
        bench.stream("wheels", lambda t: {"speed": max(20 - 6 * (t - since_s), 0.0)})
    bench.advance(8.0)
    assert states(bench, "emergency_braking") == ["braking", "stands down"]
    assert bench.command("acceleration") is None
    assert bench.command("warning")["cause"] == "emergency_braking_off"


@pytest.mark.parametrize(("mount", "is_told"), [("{}", True), ("{yaw: 150 deg}", False)])
def test_driver_is_told_of_a_forward_radar_that_is_dead_from_the_start(tmp_path, mount, is_told):
    (tmp_path / "v.yaml").write_text(f"sensors: {{radar: {{mount: {mount}}}}}")
    bench = Bench("emergency_braking", vehicle=tmp_path / "v.yaml")
    bench.stream("wheels", {"speed": 20.0})
    bench.advance(5.0)
    assert bool(bench.command("warning")) == is_told


def test_emergency_stop_outlasts_wheels_that_leap_to_zero():
    bench, _ = at_work("emergency_braking")
    bench.stream("wheels", {"speed": 0.0})
    bench.advance(5.0)
    assert states(bench, "emergency_braking") == ["braking"]


def obstacle(**changes):
    row = {"id": 1, "gap": 30, "closing_speed": 20, "acceleration": 0, "seen_for": 2}
    row |= {"missed_for": 0, "overlap": 1, "probability": 1, "is_confirmed": 1, "is_in_path": 1}
    return {key: [float(value)] for key, value in (row | changes).items()}


@pytest.mark.parametrize(
    ("changes", "goes_on"),
    [
        ({"overlap": -0.3, "probability": 0.1}, False),
        ({"missed_for": 0.45, "probability": 0.5}, False),
        ({"overlap": -0.3, "probability": 0.6}, True),
        ({"probability": 0.0}, True),
    ],
)
def test_emergency_stop_ends_within_half_a_second_of_a_clear_path(changes, goes_on):
    bench, _ = at_work("emergency_braking", obstacles=obstacle())
    bench.stream("obstacles", obstacle(**changes))
    bench.advance(0.5)
    assert (bench.command("acceleration") is not None) == goes_on


@pytest.mark.parametrize(("vehicle", "is_told"), [("simulated", True), ("truck", False)])
def test_driver_is_told_if_forward_sensors_that_are_fitted_never_start(vehicle, is_told):
    bench = Bench("emergency_braking", vehicle=vehicle)
    bench.stream("wheels", {"speed": 20.0})
    bench.advance(2.5)
    assert bench.command("warning") is None
    bench.advance(1.0)
    assert (bench.command("warning") is not None) == is_told


@pytest.mark.parametrize("lead", [{"present": False}, NEAR | {"id": 2, "gap": 120.0}])
def test_emergency_stop_outlasts_a_dropout_and_ends_soon_after_the_path_is_clear(lead):
    bench, _ = at_work("emergency_braking")
    bench.stream("lead", lead)
    bench.advance(0.35)
    assert bench.command("acceleration")["emergency"]
    bench.advance(0.15)
    assert bench.command("acceleration") is None


@pytest.mark.parametrize(("acceleration", "goes_on"), [(-3.0, True), (0.0, False)])
def test_emergency_stop_goes_on_while_the_lead_still_brakes(acceleration, goes_on):
    bench, _ = at_work("emergency_braking")
    bench.stream("lead", NEAR | {"closing_speed": -0.5, "acceleration": acceleration})
    bench.advance(0.3)
    assert bool(bench.command("acceleration")) is goes_on


def test_emergency_braking_acts_on_the_scan_and_not_on_a_timer():
    bench, _ = at_work("emergency_braking", lead={"present": False})
    bench.stream("lead", None)
    bench.advance(0.013)
    bench.feed("lead", NEAR)
    assert bench.command("acceleration")["demand"] == -6


def test_emergency_braking_waits_until_a_ghost_would_have_gone():
    ghost = INPUTS["emergency_braking"][1]["lead"] | {"seen_for": 0.3}
    assert at_work("emergency_braking", lead=ghost)[0].requests("acceleration") == []


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.floats(3, 80), st.floats(1, 25), st.floats(0, 25), st.sampled_from([0, 1, 3, 6]))
def test_needed_deceleration_just_keeps_the_margin(gap, speed, lead_speed, braking):
    approach = Approach(gap, speed, lead_speed, 0.0, braking)
    needed = approach.needed_deceleration(2.0)
    if needed > 0.1:
        slowing, until_s = approach._replace(deceleration=needed), speed / needed
        least = min(slowing.after(until_s * n / 500).gap for n in range(501))
        assert least == pytest.approx(2.0, abs=0.02)
