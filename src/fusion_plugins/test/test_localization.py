"""On made-up drives, whose truth is known."""

import math
from random import Random

import numpy as np
import pymap3d
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_drives import drive, honest_share, outage, worst

from fusion_core.testing import START_NS, Bench
from fusion_plugins.localization.geodesy import GeoPosition
from fusion_plugins.motion.series import TimeSeries


def test_it_learns_bias_scale_and_delay_and_bridges_an_outage_honestly():
    bench, poses = drive(150, bias=0.01, scale=1.03, delay_s=0.3, spoil=outage(120))
    learnt = bench.results("calibration")[-1]
    assert learnt["gyro_bias"] == pytest.approx(0.01, abs=3e-4)
    assert learnt["speed_scale"] == pytest.approx(1 / 1.03, abs=0.004)
    assert learnt["gnss_delay"] == pytest.approx(0.3, abs=0.05)
    assert worst(poses, 90, 120) < 1.2
    assert worst(poses, 120) < 4.0
    assert all(error < 3 * pose["accuracy"] for time_s, error, _, pose in poses if time_s > 20)
    assert 1.5 < poses[-1][3]["accuracy"] < 6


def test_bias_is_learnt_at_a_standstill_where_the_pose_stays_put():
    bench, poses = drive(10, lambda time_s: (0.0, 0.0), bias=-0.008)
    assert bench.results("calibration")[-1]["gyro_bias"] == pytest.approx(-0.008, abs=5e-4)
    assert {(pose["speed"], pose["yaw_accuracy"]) for *_, pose in poses} == {(0.0, math.pi)}
    assert max(abs(pose["yaw"]) for *_, pose in poses[2:]) < 0.001


def test_when_the_wheels_die_the_pose_follows_the_fixes_and_recovers_with_them():
    bench, poses = drive(70, has_wheels=lambda time_s: not 30 < time_s < 50)
    assert worst(poses, 33, 50) < 3.0
    assert all(error < 3 * pose["accuracy"] for time_s, error, _, pose in poses if time_s > 33)
    assert worst(poses, 55) < 1.5
    assert bench.results("calibration")[-1]["rejected_fixes"] == 0


def test_late_fix_is_used_at_its_own_time():
    assert worst(drive(40, late_s=1.5)[1], 15) < 1.2


def test_it_finds_its_heading_in_reverse_and_drives_on():
    _, poses = drive(40, lambda time_s: (-2.5 if time_s < 15 else 6.0, 0.02))
    assert max(turn for time_s, _, turn, _ in poses if time_s > 10) < 0.1
    assert worst(poses, 10) < 1.0
    assert next(pose for time_s, *_, pose in poses if time_s > 10)["speed"] < 0


@pytest.mark.parametrize(
    "bad",
    [
        lambda place: place + 30j,
        lambda place: {"latitude": 0.0, "longitude": 0.0},
        lambda place: {"latitude": math.nan, "longitude": 11.9},
        lambda place: {"latitude": 57.7, "longitude": 11.9, "accuracy": 500.0},
        lambda place: {"altitude": 3.0},
    ],
)
def test_outliers_and_invalid_fixes_move_nothing(bad):
    _, poses = drive(40, spoil=lambda t, place: bad(place) if t == 0 or 25 <= t < 28 else place)
    assert worst(poses, 15) < 1.5


@pytest.mark.parametrize(("offset", "joined_s"), [(40, 52), (500, 33)])
def test_real_jump_is_followed_and_the_accuracy_admits_it_meanwhile(caplog, offset, joined_s):
    _, poses = drive(60, spoil=lambda time_s, place: place + offset if time_s < 25 else place)
    assert worst(poses, joined_s) < 2.0
    assert honest_share(poses, 26.5) == 1
    assert "joins them" in caplog.text


def test_reflection_of_a_minute_shows_in_the_accuracy_and_does_not_pull_the_pose(caplog):
    _, poses = drive(160, spoil=lambda time_s, place: place + 20j * (80 < time_s < 140))
    assert worst(poses, 30) < 2.0
    assert all(pose["accuracy"] > 20 / 3 for time_s, *_, pose in poses if 83 < time_s < 140)
    assert poses[-1][3]["accuracy"] < 2.0
    assert "joins them" not in caplog.text


def test_reflection_that_outlasts_the_trust_stays_in_doubt_and_is_left_at_once():
    _, poses = drive(110, spoil=lambda time_s, place: place + 25 * (35 < time_s < 100))
    assert worst(poses, 80, 100) > 20
    assert worst(poses, 105) < 2.0
    assert honest_share(poses) == 1


def test_while_the_wheels_read_zero_and_the_truck_moves_the_pose_follows_the_fixes():
    _, poses = drive(95, measured=lambda time_s, speed: speed * (not 40 < time_s < 80))
    assert worst(poses, 52, 80) < 25
    assert worst(poses, 88) < 2.0


def test_error_of_a_slow_receiver_is_learnt_too():
    random, error = Random(3), [0j]

    def wandering(time_s, place):
        error[0] = 0.92 * error[0] + complex(random.gauss(0, 4), random.gauss(0, 4))
        return place + error[0]

    _, poses = drive(300, period_s=5.0, spoil=wandering)
    assert honest_share(poses, 60) > 0.95


def test_among_buildings_the_accuracy_follows_what_the_fixes_are_worth():
    random = Random(2)

    def reflected(time_s, place):
        error = 20 + 15j * math.sin(time_s / 5) + complex(random.gauss(0, 4), random.gauss(0, 4))
        return place + error * (80 < time_s < 130)

    _, poses = drive(260, spoil=reflected)
    assert honest_share(poses) > 0.95
    assert worst(poses, 30) < 15
    assert poses[-1][3]["accuracy"] < 2.5


def test_receiver_that_is_a_second_late_shows_until_its_delay_is_learnt():
    bench, poses = drive(90, delay_s=1.0)
    assert honest_share(poses) > 0.95
    assert worst(poses, 60) < 2.0
    assert bench.results("calibration")[-1]["gnss_delay"] == pytest.approx(1.0, abs=0.1)


def shunting(time_s):
    """Out of a dock in reverse, across the yard, and so on."""
    speeds = [0, 0, -2, -2, 0, 0, 8, 8, 0]
    return np.interp(time_s % 50, [0, 2, 4, 18, 20, 23, 29, 44, 50], speeds), 0.03 * math.sin(
        time_s / 7
    )


@pytest.mark.parametrize("gyro", [True, False])
def test_speed_without_a_sign_is_told_from_the_fixes_and_doubted_without_them(gyro):
    _, poses = drive(
        122, shunting, measured=lambda _, speed: abs(speed), gyro=gyro, spoil=outage(100)
    )
    assert worst(poses, 30, 100) < 3.0
    assert next(pose for time_s, *_, pose in poses if time_s > 60)["speed"] < -1.8
    assert honest_share(poses) > 0.99


def test_with_no_sensor_of_the_turn_an_outage_is_admitted_and_ends_with_the_first_fixes():
    _, poses = drive(80, gyro=None, spoil=lambda t, place: None if 40 < t < 65 else place)
    assert honest_share(poses) > 0.95
    assert worst(poses, 70) < 4.0


def test_bias_that_wanders_is_followed():
    bench, poses = drive(300, drift=2e-5)
    assert bench.results("calibration")[-1]["gyro_bias"] == pytest.approx(0.006, abs=6e-4)
    assert honest_share(poses) > 0.95


def test_without_a_gyro_it_steers():
    assert worst(drive(130, gyro=False, spoil=outage(120))[1], 60) < 4.0


def test_with_a_receiver_that_scatters_the_worst_pose_beats_the_usual_fix(caplog):
    _, poses = drive(60, scatter=4.0, period_s=0.2)
    assert worst(poses, 25) < math.hypot(4.0, 4.0)
    assert "joins them" not in caplog.text


def test_pose_is_the_rear_axles_if_the_profile_has_the_antenna(tmp_path):
    (tmp_path / "v.yaml").write_text("sensors: {gnss: {mount: {x: 4, y: 1}}}")
    assert worst(drive(40, antenna=4 + 1j, vehicle=tmp_path / "v.yaml")[1], 15) < 1.0


def test_it_stays_accurate_300_km_from_its_start():
    bench, speed = Bench("localization", parameters={"period_s": 1.0}), 90.0
    radius = (
        GeoPosition(math.radians(60), 0).offset_to(GeoPosition(math.radians(60), 1e-6)).real / 1e-6
    )

    def fix(time_s):
        """Along a parallel, and over the date line."""
        longitude = 177 + math.degrees(speed * time_s / radius)
        return {"latitude": 60.0, "longitude": math.remainder(longitude, 360)}

    bench.stream("wheels", {"speed": speed}, period_s=0.5)
    bench.stream("imu", {"yaw_rate": speed * math.sin(math.radians(60)) / radius}, period_s=0.5)
    bench.stream("gnss", fix, period_s=10.0)
    bench.advance(3339.0)
    pose, true = bench.results("pose")[-1], fix(3339.0).values()
    assert math.hypot(*pymap3d.geodetic2enu(pose["latitude"], pose["longitude"], 0, *true, 0)) < 0.5
    assert (pose["x"], pose["y"]) == pytest.approx(
        pymap3d.geodetic2enu(*true, 0, 60, 177, 0)[:2], abs=0.5
    )
    assert (pose["x"] > 300_000, abs(pose["yaw"]) < 0.001) == (True, True)


def test_with_no_fresh_input_there_is_no_fresh_pose():
    bench, _ = drive(10)
    bench.advance(5.0)
    assert bench.results("pose")[-1].stamp_ns < START_NS + 11e9


@settings(derandomize=True, database=None, deadline=None)
@given(st.permutations(range(8)), st.floats(-1, 8))
def test_series_is_the_same_in_any_order_of_arrival(order, time_s):
    one, other = TimeSeries(1.0), TimeSeries(1.0)
    for series, times in ((one, order), (other, range(8))):
        for each in times:
            series.add(each, each**2)
    assert one.at(time_s) == pytest.approx(other.at(time_s))
    assert other.at(2.5) == (6.5, 0.5 + 2.5 + 2.625)
