"""What the overtaking scenarios do not reach."""

import math

import numpy as np
import pytest
from functions_at_work import OPEN, UNSIGNALLED, at_work, states

from fusion_plugins.functions.next_lane import is_free

BARRIER = OPEN | {"ranges": [math.inf] * 18 + [3 / math.sin(0.1 * n) for n in range(3, 16)]}


def test_overtaking_stands_down_for_a_rear_radar_that_is_stuck():
    bench, _ = at_work("overtaking", left_radar={"x": [-40.0], "y": [3.5], "vx": [6.0]})
    assert states(bench, "overtaking")[-1] == "stands down"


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


def test_overtaking_that_was_called_off_stays_off_under_a_turn_signal_of_once_a_second():
    bench, _ = at_work("overtaking", driver={"brake": False})
    for step in range(80):
        if step % 10 == 0:
            bench.feed("driver", {"turn_signal": 1})
        if step in (3, 5):
            bench.stream("driver", {"brake": step == 3})
        bench.advance(0.1)
    assert states(bench, "overtaking") == ["idle", "pulling out", "pulling in", "idle"]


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
