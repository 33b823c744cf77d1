"""What the scenarios do not reach. They hold the functions to their criteria."""

import math
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fusion_core import Kind
from fusion_core.testing import Bench
from fusion_plugins.functions.approach import Approach
from fusion_plugins.functions.next_lane import is_free

LANE = {"left": 1.75, "right": -1.75, "heading": 0.0, "curvature": 0.0}
OPEN = {"ranges": [math.inf] * 31, "angle_min": -1.5, "angle_increment": 0.1}
BARRIER = OPEN | {"ranges": [math.inf] * 18 + [3 / math.sin(0.1 * n) for n in range(3, 16)]}
INPUTS = {
    "emergency_braking": (
        "acceleration",
        {"lead": {"present": True, "gap": 30.0, "closing_speed": 20.0}},
    ),
    "cruise_control": (
        "acceleration",
        {"lead": {"present": False}, "driver": {"cruise_engaged": True, "set_speed": 25.0}},
    ),
    "lane_departure_warning": ("warning", {"lane": LANE | {"left": 1.2, "heading": -0.02}}),
    "overtaking": (
        "steer",
        {
            "lane": LANE,
            "tracks": {"x": [70.0], "y": [0.0], "vx": [-5.0], "kind": [1.0]},
            "lead": {"present": True, "gap": 65.0, "closing_speed": 5.0},
            "driver": {"turn_signal": 1, "brake": False},
            "laser": OPEN,
            "left_radar": {"x": []},
            "right_radar": {"x": []},
        },
    ),
}


def at_work(name, **changes):
    bench, (actuator, inputs) = Bench(name, vehicle="simulated"), INPUTS[name]
    for sensor, values in {"wheels": {"speed": 20.0}, **inputs, **changes}.items():
        bench.stream(sensor, values)
    bench.advance(0.5)
    return bench, actuator


def states(bench, name):
    return [state for state, _ in groupby(each["state"] for each in bench.results(name))]


NEAR = INPUTS["emergency_braking"][1]["lead"]
SLOW = INPUTS["overtaking"][1]["lead"]
UNSIGNALLED = {"turn_signal": 0, "brake": False}
CRAWLING = {"wheels": {"speed": 1.5}}


@pytest.mark.parametrize(
    ("name", "changes", "reason", "is_active"),
    [
        ("emergency_braking", CRAWLING, "below least_speed (2 m/s)", False),
        ("emergency_braking", {"lead": {"present": False}}, "nothing is in the path", True),
        (
            "emergency_braking",
            {"lead": NEAR | {"seen_for": 0.3}},
            "the lead has been seen for under 0.5 s",
            True,
        ),
        (
            "emergency_braking",
            {"lead": NEAR | {"gap": 150.0}},
            "avoiding the lead takes under 4.7 m/s^2",
            True,
        ),
        (
            "emergency_braking",
            {"wheels": {"speed": 25.0}, "lead": NEAR | {"gap": 74.0, "closing_speed": 25.0}},
            "no braking, as the collision is further off than latest_s (2.8 s)",
            True,
        ),
        (
            "cruise_control",
            {"driver": {"cruise_engaged": False}},
            "the driver has not engaged it",
            False,
        ),
        ("lane_departure_warning", CRAWLING, "below least_speed (16 m/s)", False),
        ("lane_departure_warning", {"driver": {"turn_signal": 1}}, "the driver signals", False),
        ("lane_departure_warning", {"lane": {"heading": 0.0}}, "no marking is seen", False),
        ("lane_departure_warning", {"lane": LANE}, "no marking is being crossed", True),
        ("overtaking", CRAWLING, "below least_speed (12 m/s)", False),
        ("overtaking", {"driver": UNSIGNALLED}, "the driver does not signal left", True),
        ("overtaking", {"driver": {"turn_signal": 1, "brake": True}}, "the driver brakes", True),
        ("overtaking", {"lead": {"present": False}}, "nothing is in the path", True),
        (
            "overtaking",
            {"lead": SLOW | {"closing_speed": 1.0}},
            "the lead is not 2 m/s too slow",
            True,
        ),
        ("overtaking", {"lead": SLOW | {"gap": 130.0}}, "the lead is over 120 m ahead", True),
        (
            "overtaking",
            {"lead": SLOW | {"gap": 30.0}},
            "the lead is under 7 s from a collision",
            True,
        ),
        (
            "overtaking",
            {"tracks": {"x": [0], "y": [3.5], "vx": [0], "kind": [1]}},
            "the left lane is not free",
            True,
        ),
    ],
)
def test_function_that_does_nothing_says_why(name, changes, reason, is_active):
    bench, actuator = at_work(name, **changes)
    status = bench.results(name)[-1]
    assert (bench.requests(actuator), status["reason"]) == ([], reason)
    assert status["active"] is is_active


def test_emergency_braking_stays_active_below_its_least_speed_while_it_brakes():
    bench, _ = at_work("emergency_braking")
    bench.stream("wheels", {"speed": 1.5})
    bench.advance(2.0)
    assert dict(bench.results("emergency_braking")[-1]) == {
        "state": "braking",
        "reason": "",
        "active": True,
    }


def test_lane_departure_warning_is_not_active_until_a_while_after_the_signal():
    bench, _ = at_work("lane_departure_warning", lane=LANE, driver={"turn_signal": 1})
    bench.stream("driver", {"turn_signal": 0})
    bench.advance(4.0)
    assert [(each["reason"], each["active"]) for each in bench.results("lane_departure_warning")][
        -3:
    ] == [
        ("the driver signals", False),
        ("the driver has just signalled", False),
        ("no marking is being crossed", True),
    ]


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
    ("name", "stale"),
    [
        *((name, "wheels") for name in INPUTS if name != "emergency_braking"),
        ("cruise_control", "lead"),
        ("cruise_control", "driver"),
        ("lane_departure_warning", "lane"),
        ("overtaking", "driver"),
        *(("overtaking", each) for each in ("lane", "tracks", "lead", "left_radar", "right_radar")),
    ],
)
def test_with_stale_input_it_stands_down_and_says_so(name, stale, caplog):
    bench, actuator = at_work(name)
    assert bench.command(actuator)["winner"] == name
    assert bench.results(name)[-1]["active"]
    bench.stream(stale, None)
    bench.advance(1.0)
    assert bench.command(actuator) is None
    assert bench.results(name)[-1]["state"] == "stands down"
    assert not bench.results(name)[-1]["active"]
    assert caplog.text.count("stands down: no fresh") == 1


@pytest.mark.parametrize("name", INPUTS)
def test_speed_that_is_no_number_commands_nothing(name):
    bench, actuator = at_work(name, wheels={"speed": math.nan})
    assert bench.requests(actuator) == []


@pytest.mark.parametrize("name", ["cruise_control", "overtaking"])
@pytest.mark.parametrize("key", ["gap", "closing_speed"])
def test_lead_whose_figure_is_no_number_makes_it_stand_down(name, key):
    bench, actuator = at_work(name)
    bench.stream("lead", {"present": True, "gap": 30.0, "closing_speed": 5.0, key: math.nan})
    bench.advance(0.3)
    assert bench.results(name)[-1]["reason"] == "no fresh lead"
    assert bench.command(actuator) is None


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


def test_overtaking_stands_down_for_a_rear_radar_that_is_stuck():
    bench, _ = at_work("overtaking", left_radar={"x": [-40.0], "y": [3.5], "vx": [6.0]})
    assert states(bench, "overtaking")[-1] == "stands down"


@pytest.mark.parametrize(("range_m", "warns"), [(2.0, True), (7.0, False)])
def test_moving_off_warning_places_a_laser_where_its_scan_says(range_m, warns):
    scan = {"angle_min": -0.02, "angle_increment": 0.02, "ranges": [range_m] * 3, "mount_x": 5.1}
    with Bench("moving_off_warning") as bench:
        bench.stream("wheels", {"speed": 0.0})
        bench.stream("tracks", {key: [] for key in ("x", "y", "vy", "kind")})
        bench.stream("laser", scan)
        bench.advance(0.5)
        assert (bench.command("warning") is not None) == warns


def test_overtaking_does_not_start_once_the_laser_has_fallen_silent():
    bench, _ = at_work("overtaking", driver=UNSIGNALLED)
    bench.stream("laser", None)
    bench.advance(1.0)
    bench.stream("driver", {"turn_signal": 1, "brake": False})
    bench.advance(1.5)
    assert bench.results("overtaking")[-1]["reason"] == "the laser has fallen silent"


@pytest.mark.parametrize(
    "scan",
    [
        None,
        OPEN | {"ranges": [math.nan] * 31},
        OPEN | {"ranges": [0.2] * 31},
        OPEN | {"range_max": 2.0},
        OPEN | {"mount_x": -11.0, "mount_yaw": math.pi},
        OPEN | dict.fromkeys(("mount_x", "mount_y", "mount_yaw"), math.nan),
    ],
    ids=["none", "invalid", "covered", "short", "looks back", "not placed"],
)
def test_overtaking_does_not_start_unless_a_laser_sees_the_left_lane(scan):
    bench, _ = at_work("overtaking", laser=scan)
    bench.advance(0.5)
    assert bench.requests("steer") == []
    assert bench.results("overtaking")[-1]["reason"] == "no laser sees the left lane"


def test_overtaking_hands_the_wheel_back_when_the_brake_pedal_is_no_longer_seen():
    bench, _ = at_work("overtaking")
    bench.stream("driver", {"turn_signal": 1})
    bench.advance(0.7)
    assert bench.command("steer") is None
    assert bench.command("warning")["cause"] == "take_the_wheel"
    assert bench.results("overtaking")[-1]["reason"] == "no fresh brake"


@pytest.mark.parametrize(("sensor", "values"), [("laser", None), ("driver", {"brake": False})])
def test_overtaking_turns_back_when_the_laser_or_the_turn_signal_falls_silent(sensor, values):
    bench, _ = at_work("overtaking")
    bench.stream(sensor, values)
    bench.advance(2.5)
    assert states(bench, "overtaking") == ["pulling out", "pulling in", "idle"]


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


def one_track(x, y, vx, kind, **more):
    values = {"id": 1, "x": x, "y": y, "vx": vx, "vy": 0, "kind": kind, **more}
    return {key: [float(value)] for key, value in values.items()}


@pytest.mark.parametrize(
    ("speed", "track", "signal", "level"),
    [
        (3, one_track(-5, -3, 2, Kind.BICYCLE), 0, 1),
        (3, one_track(-5, -3, 2, Kind.UNKNOWN, rcs=-2), -1, 2),
        (3, one_track(-5, -3, 2, Kind.UNKNOWN, rcs=10), -1, 0),
        (3, one_track(3, -3, -3, Kind.UNKNOWN), -1, 0),
        (3, one_track(-5, 3, 2, Kind.BICYCLE), 1, 0),
        (3, one_track(-25, -3, 2, Kind.BICYCLE), -1, 0),
        (12, one_track(3, -3, -6, Kind.BICYCLE), -1, 0),
    ],
    ids=["cyclist", "turning", "car", "parked", "off side", "far behind", "fast"],
)
def test_blind_spot_warning(speed, track, signal, level):
    bench = Bench("blind_spot_warning")
    bench.stream("wheels", {"speed": float(speed)})
    bench.stream("driver", {"turn_signal": signal})
    bench.stream("tracks", track)
    bench.advance(1.0)
    assert (bench.command("warning") or {"level": 0})["level"] == level


@pytest.mark.parametrize(
    ("speed", "track", "level"),
    [
        (0, one_track(7, 1.6, 0, Kind.PEDESTRIAN), 1),
        (1, one_track(8.5, 0, -1, Kind.BICYCLE), 2),
        (0, one_track(7, -2.8, 0, Kind.PEDESTRIAN, vy=1.4), 1),
        (0, one_track(7, -2.8, 0, Kind.PEDESTRIAN), 0),
        (0, one_track(11, 0, 0, Kind.PEDESTRIAN), 0),
        (0, one_track(7, 0, 0, Kind.CAR), 0),
    ],
    ids=["standing", "moving", "about to cross", "beside", "far", "car"],
)
def test_moving_off_warning(speed, track, level):
    bench = Bench("moving_off_warning")
    bench.stream("wheels", {"speed": float(speed)})
    bench.stream("tracks", track)
    bench.advance(0.5)
    assert (bench.command("warning") or {"level": 0})["level"] == level


def test_emergency_braking_waits_until_a_ghost_would_have_gone():
    ghost = INPUTS["emergency_braking"][1]["lead"] | {"seen_for": 0.3}
    assert at_work("emergency_braking", lead=ghost)[0].requests("acceleration") == []


def test_lane_without_a_heading_still_warns_at_the_marking():
    bench, _ = at_work("lane_departure_warning", lane=LANE | {"left": 1.0, "heading": math.nan})
    assert bench.command("warning")["cause"] == "lane_departure_left"


@pytest.mark.parametrize(
    ("sensor", "values"),
    [
        ("tracks", {"x": [70.0, -40.0], "y": [0.0, 3.5], "vx": [-5.0, 9.0], "kind": [1.0, 1.0]}),
        ("driver", {"turn_signal": -1, "brake": False}),
        ("laser", BARRIER),
        ("driver", {"turn_signal": 1, "brake": True}),
    ],
)
def test_overtaking_turns_back_before_it_has_left_its_lane(sensor, values):
    bench, _ = at_work("overtaking")
    bench.stream(sensor, values)
    bench.advance(1.0)
    assert states(bench, "overtaking") == ["pulling out", "pulling in", "idle"]


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.floats(3, 80), st.floats(1, 25), st.floats(0, 25), st.sampled_from([0, 1, 3, 6]))
def test_needed_deceleration_just_keeps_the_margin(gap, speed, lead_speed, braking):
    approach = Approach(gap, speed, lead_speed, 0.0, braking)
    needed = approach.needed_deceleration(2.0)
    if needed > 0.1:
        slowing, until_s = approach._replace(deceleration=needed), speed / needed
        least = min(slowing.after(until_s * n / 500).gap for n in range(501))
        assert least == pytest.approx(2.0, abs=0.02)


def test_overtaking_that_was_called_off_stays_off_under_a_turn_signal_of_once_a_second():
    bench, _ = at_work("overtaking", driver={"brake": False})
    for step in range(80):
        if step % 10 == 0:
            bench.feed("driver", {"turn_signal": 1})
        if step in (3, 5):
            bench.stream("driver", {"brake": step == 3})
        bench.advance(0.1)
    assert states(bench, "overtaking") == ["idle", "pulling out", "pulling in", "idle"]


def test_cruise_control_does_not_drive_into_the_obstacle_after_an_emergency_stop():
    bench = Bench("cruise_control", "emergency_braking", vehicle="simulated")
    bench.stream("driver", {"brake": False, "cruise_engaged": True, "set_speed": 20.0})
    bench.stream("wheels", {"speed": 20.0})
    bench.stream("lead", INPUTS["emergency_braking"][1]["lead"])
    bench.advance(0.5)
    assert bench.command("acceleration")["winner"] == "emergency_braking"
    bench.stream("wheels", {"speed": 0.0})
    bench.stream("lead", {"present": False})
    bench.advance(10.0)
    assert bench.requests("acceleration")[-1]["demand"] > 0
    assert bench.command("acceleration") is None


@pytest.mark.parametrize(
    ("x", "speed", "length", "is_clear"),
    [
        (160, 0, math.nan, True),
        (100, 0, math.nan, False),
        (160, -20, math.nan, False),
        (-35, 22, 16.0, True),
        (-28, 22, 16.0, False),
    ],
)
def test_next_lane_is_free_of_far_posts_and_of_boxes_that_are_wholly_behind(
    x, speed, length, is_clear
):
    values = {"x": x, "y": 3.5, "vx": speed - 22, "kind": 0, "length": length, "width": 2.5}
    tracks = {key: np.array([value], float) for key, value in values.items()}
    lane = {"left": 1.75, "right": -1.75, "heading": 0.0, "curvature": 0.0}
    assert is_free(tracks, lane, 1, -11.4, 5.1, 22.0, 20.0) is is_clear
