"""What the scenarios of the blind spot, moving off and lane departure warnings do not reach."""

import math

import pytest
from functions_at_work import LANE, at_work

from fusion_core import Kind
from fusion_core.testing import Bench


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


@pytest.mark.parametrize(("range_m", "warns"), [(2.0, True), (7.0, False)])
def test_moving_off_warning_places_a_laser_where_its_scan_says(range_m, warns):
    scan = {"angle_min": -0.02, "angle_increment": 0.02, "ranges": [range_m] * 3, "mount_x": 5.1}
    with Bench("moving_off_warning") as bench:
        bench.stream("wheels", {"speed": 0.0})
        bench.stream("tracks", {key: [] for key in ("x", "y", "vy", "kind")})
        bench.stream("laser", scan)
        bench.advance(0.5)
        assert (bench.command("warning") is not None) == warns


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


def test_lane_without_a_heading_still_warns_at_the_marking():
    bench, _ = at_work("lane_departure_warning", lane=LANE | {"left": 1.0, "heading": math.nan})
    assert bench.command("warning")["cause"] == "lane_departure_left"
