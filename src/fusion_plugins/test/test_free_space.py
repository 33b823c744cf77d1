import math

import numpy as np
import pytest
from matplotlib.path import Path

from fusion_core.analysis.geometry import grid_cells
from fusion_core.testing import Bench

BUMPER = 5.1
ANGLES = np.linspace(-math.pi / 2, math.pi / 2, 361)


def scan(ranges, **more):
    geometry = {"angle_min": ANGLES[0], "angle_increment": ANGLES[1] - ANGLES[0], "range_max": 30.0}
    return {**geometry, "ranges": np.broadcast_to(ranges, 361), "mount_x": BUMPER, **more}


def bench_at(speed=0.0, yaw_rate=0.0):
    bench = Bench("free_space", parameters={"grid_period_s": 0.0})
    bench.stream("wheels", {"speed": speed})
    bench.stream("imu", {"yaw_rate": yaw_rate})
    return bench


def is_inside(bench, x, y):
    area = bench.results("free_space")[-1]
    return Path(np.column_stack([area["x"], area["y"]])).contains_point((x, y))


def occupied(bench):
    """Their middles, in base_link."""
    grid = bench.results("occupancy")[-1]
    rows, columns = np.nonzero(grid_cells(grid) > 0)
    offsets = (columns + 0.5 + 1j * (rows + 0.5)) * grid["resolution"]
    return complex(grid["x"], grid["y"]) + offsets * np.exp(1j * grid["yaw"])


@pytest.mark.parametrize("nothing", [math.inf, 30.0, 99.0])
def test_beam_with_no_return_is_free_space(nothing):
    bench = bench_at()
    bench.feed("laser", scan(nothing))
    assert bench.results("free_space")[-1]["ahead"] == pytest.approx(29.5, abs=0.4)
    assert (is_inside(bench, 25, 15), is_inside(bench, -5, 0), len(occupied(bench))) == (
        True,
        False,
        0,
    )


@pytest.mark.parametrize("invalid", [math.nan, 0.0, -math.inf])
def test_invalid_beam_is_nothing(invalid):
    bench = bench_at()
    bench.feed("laser", scan(np.where(np.abs(ANGLES) < 0.3, invalid, math.inf)))
    assert bench.results("free_space")[-1]["ahead"] == 0
    assert (is_inside(bench, 15, 0), is_inside(bench, 15, 10), len(occupied(bench))) == (
        False,
        True,
        0,
    )


@pytest.mark.parametrize("is_upside_down", [False, True])
def test_pole_ends_the_free_distance_at_once_and_frees_it_when_it_has_gone(is_upside_down):
    bench, pole = bench_at(), np.where(np.arange(361) == 187, 15.0, math.inf)
    turned = {"angle_min": ANGLES[-1], "angle_increment": ANGLES[0] - ANGLES[1]}
    bench.stream("laser", scan(math.inf), period_s=0.1)
    bench.advance(0.95)
    bench.stream("laser", None)
    bench.advance(0.05)
    bench.feed("laser", scan(pole[::-1], **turned) if is_upside_down else scan(pole))
    assert bench.results("free_space")[-1]["ahead"] == pytest.approx(14.8, abs=0.3)
    assert not is_inside(bench, BUMPER + 15, 0.92)
    bench.stream("laser", scan(math.inf), period_s=0.1)
    bench.advance(1.0)
    assert bench.results("free_space")[-1]["ahead"] > 29


def test_wall_stays_sharp_and_is_remembered_while_the_truck_turns_and_the_grid_rolls():
    speed, rate, wall_y = 6.0, 0.1, -8.0

    def pose(t):
        return speed / rate * 1j * (1 - np.exp(1j * rate * t)), np.exp(1j * rate * t)

    def seen(t):
        place, heading = pose(t)
        down = (np.exp(1j * ANGLES) * heading).imag
        return scan(
            np.where(
                down < -0.01,
                (wall_y - (place + BUMPER * heading).imag) / np.minimum(down, -0.01),
                math.inf,
            )
        )

    bench = bench_at(speed, rate)
    bench.stream("laser", seen, period_s=0.1)
    bench.advance(5.0)
    place, heading = pose(5.0)
    wall = place + occupied(bench) * heading
    assert np.abs(wall.imag - wall_y).max() < 0.21
    assert wall.real.min() < BUMPER + 1
    assert is_inside(bench, -10, 0)


def half_blind():
    whole = scan(math.inf)
    return whole | {"ranges": np.where(np.arange(len(whole["ranges"])) < 10, math.inf, math.nan)}


def test_blinded_laser_gives_no_fresh_free_space():
    bench = bench_at()
    bench.feed("laser", scan(math.inf))
    bench.stream("laser", scan(math.nan), period_s=0.1)
    bench.advance(1.0)
    assert len(bench.results("free_space")) == 1


def test_free_space_that_nothing_confirms_fades():
    bench = bench_at()
    bench.feed("laser", scan(math.inf))
    bench.stream("laser", half_blind(), period_s=0.1)
    bench.advance(1.0)
    assert is_inside(bench, 15, 0)
    bench.advance(10.0)
    assert not is_inside(bench, 15, 0)


def test_without_the_trucks_motion_only_the_last_scan_counts(caplog):
    bench = Bench("free_space")
    for values in (scan(math.inf), half_blind(), {"ranges": 3.0}):
        bench.feed("laser", values)
        bench.advance(0.1)
    assert [each["ahead"] > 0 for each in bench.results("free_space")] == [True, False]
    assert "'laser' is skipped" in caplog.text
