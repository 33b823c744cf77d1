"""Puts each function on a bench, with the input that makes it act."""

import math
from itertools import groupby

from fusion_core.testing import Bench

LANE = {"left": 1.75, "right": -1.75, "heading": 0.0, "curvature": 0.0}
OPEN = {"ranges": [math.inf] * 31, "angle_min": -1.5, "angle_increment": 0.1}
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
UNSIGNALLED = {"turn_signal": 0, "brake": False}
