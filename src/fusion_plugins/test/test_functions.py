"""What all functions have in common: they say why they do nothing, and distrust bad input."""

import math

import pytest
from functions_at_work import INPUTS, LANE, NEAR, UNSIGNALLED, at_work

from fusion_core.testing import Bench

SLOW = INPUTS["overtaking"][1]["lead"]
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
