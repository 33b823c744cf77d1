import math
from random import Random

import numpy as np
import pytest

from fusion_core import Kind
from fusion_core.testing import Bench

BUMPER = 5.1
LANE = {"left": 1.75, "right": -1.75, "heading": 0.0, "curvature": 0.0}


def bench_at(speed=20.0, yaw_rate=0.0, vehicle="truck"):
    bench = Bench("object_tracker", vehicle=vehicle)
    if speed is not None:
        bench.stream("wheels", {"speed": speed})
        bench.stream("imu", {"yaw_rate": yaw_rate})
    return bench


def radar(*objects):
    """Each is x, y and vx, at time zero."""
    return lambda t: {
        "x": [x + vx * t for x, _, vx in objects],
        "y": [y for _, y, _ in objects],
        "vx": [vx for _, _, vx in objects],
    }


def last(bench, result="tracks"):
    return bench.results(result)[-1]


def likeliest(bench, first=0):
    found = bench.results("obstacles")[first:]
    return float(max(each["probability"].max(initial=0) for each in found))


def test_each_report_gives_tracks_and_an_object_needs_three_to_be_one():
    bench = bench_at()
    bench.stream("radar", radar((60, 0, -5)), period_s=0.05)
    bench.advance(0.2)
    assert [len(each["id"]) for each in bench.results("tracks")] == [0, 0, 1, 1, 1]
    assert (last(bench)["x"][0], last(bench)["vx"][0]) == pytest.approx((59, -5), abs=0.05)


def test_false_returns_make_no_track_and_a_double_return_makes_one():
    bench, random = bench_at(), Random(1)

    def scan(t):
        clutter = random.uniform(10, 150), random.uniform(-30, 30), random.uniform(-25, 5)
        return radar((40, 0, 0), (40.4, 0.2, 0.1), clutter)(0)

    bench.stream("radar", scan, period_s=0.05)
    bench.advance(10.0)
    assert {number for each in bench.results("tracks") for number in each["id"]} == {1}


def test_id_outlasts_a_dropout_and_a_track_that_has_gone_is_dropped():
    bench = bench_at()
    for objects, duration_s, ids in (
        ([(40, 0, 0)], 1, [1]),
        ([], 0.5, []),
        ([(40, 0, 0)], 0.5, [1]),
        ([], 2, []),
        ([(40, 0, 0)], 1, [2]),
    ):
        bench.stream("radar", radar(*objects), period_s=0.05)
        bench.advance(duration_s)
        assert list(last(bench)["id"]) == ids


def test_radar_gives_the_range_and_the_late_camera_the_side_and_the_kind():
    bench = bench_at()
    bench.stream("radar", radar((80, 0.8, -8)), period_s=0.05)
    camera = lambda t: {"x": [80 - 8 * (t - 0.1) + 3], "y": [0.0], "kind": [Kind.TRUCK]}  # noqa: E731
    bench.stream("camera", camera, period_s=0.1, age_s=0.1)
    bench.advance(3.0)
    tracks = last(bench)
    assert (len(tracks["id"]), tracks["kind"][0]) == (1, Kind.TRUCK)
    assert (tracks["x"][0], tracks["y"][0]) == pytest.approx((56, 0), abs=0.2)
    stamps = [each.stamp_ns for each in bench.results("tracks")]
    assert stamps == sorted(stamps)


def test_late_report_is_used_at_its_own_time():
    bench = bench_at()
    bench.stream("radar", radar(), period_s=0.05)
    bench.stream(
        "objects", lambda t: {"x": [90 - 20 * (t - 0.4)], "y": [5.0]}, period_s=0.1, age_s=0.4
    )
    bench.advance(2.0)
    assert last(bench)["x"] == pytest.approx([50], abs=0.2)


@pytest.mark.parametrize("dead", ["radar", "camera"])
@pytest.mark.parametrize("how", [None, radar()], ids=["silent", "blind"])
def test_it_carries_on_when_one_sensor_dies(dead, how):
    bench = bench_at(vehicle="simulated")
    for sensor, period_s in (("radar", 0.05), ("camera", 0.1)):
        bench.stream(sensor, radar((50, 0, -2)), period_s=period_s)
    bench.advance(1.0)
    bench.stream(dead, how, period_s=0.05)
    bench.advance(3.0)
    assert {each.get("id") for each in bench.results("lead")[30:]} == {1}
    assert last(bench, "lead")["gap"] == pytest.approx(42 - BUMPER, abs=0.3)


def test_what_stands_is_seen_to_stand_while_the_truck_turns():
    bench = bench_at(10.0, 0.3)

    def post(t):
        place = (40 + 30j - 10 / 0.3 * 1j * (1 - np.exp(0.3j * t))) * np.exp(-0.3j * t)
        return {"x": [place.real], "y": [place.imag]}

    bench.stream("objects", post, period_s=0.1)
    bench.advance(3.0)
    assert (last(bench)["vx"][0], last(bench)["vy"][0]) == pytest.approx((-10, 0), abs=0.05)


def test_doubtful_detection_is_believed_only_if_it_keeps_coming():
    bench = bench_at()
    bench.stream(
        "objects", {"x": [30.0, 50.0], "y": [0.0, 0.0], "score": [0.999, 0.55]}, period_s=0.1
    )
    bench.advance(0.5)
    assert last(bench)["x"] == pytest.approx([30], abs=0.1)
    bench.advance(3.5)
    assert len(last(bench)["x"]) == 2


def test_doubtful_detection_may_be_missing_now_and_then():
    bench, seen = bench_at(), {"x": [50.0], "y": [0.0], "score": [0.5]}
    bench.stream("camera", lambda t: seen if round(t * 10) % 8 else radar()(0), period_s=0.1)
    bench.advance(4.0)
    assert all(each["present"] for each in bench.results("lead")[-10:])


def test_lead_is_the_nearest_in_the_path_standing_or_not_and_never_one_beside_it():
    bench = bench_at()
    bench.stream(
        "radar", radar((30, 3.5, -2), (50, -2.3, -20), (80, 0.3, -20), (120, 0, 0)), period_s=0.05
    )
    bench.advance(1.5)
    lead = last(bench, "lead")
    assert (lead["gap"], lead["closing_speed"], lead["speed"]) == pytest.approx(
        (50 - BUMPER, 20, 0), abs=0.1
    )
    assert lead["time_to_collision"] == pytest.approx((50 - BUMPER) / 20, abs=0.01)


@pytest.mark.parametrize("by", ["lane", "yaw rate"])
def test_path_follows_a_bend(by):
    bench = bench_at(20.0, 0.08 if by == "yaw rate" else 0.0)
    if by == "lane":
        bench.stream("lane", {"left": 1.75, "right": -1.75, "heading": 0.0, "curvature": 0.004})
    on_the_bend = 250 * math.sin(0.24), 250 * (1 - math.cos(0.24)), 0
    bench.stream("radar", radar(on_the_bend, (45, 0, 0)), period_s=0.05)
    bench.advance(1.5)
    assert last(bench, "lead")["gap"] == pytest.approx(60 - BUMPER, abs=0.3)


def test_what_stands_and_the_camera_does_not_see_counts_only_when_it_is_near():
    bench = bench_at(vehicle="simulated")
    bench.stream("lane", LANE)
    bench.stream("camera", radar(), period_s=0.1)
    bench.stream("radar", lambda t: radar((120, 0, -20))(t) | {"rcs": [10.0]}, period_s=0.05)
    bench.advance(4.0)
    first = next(each for each in bench.results("lead") if each["present"])
    assert first["gap"] == pytest.approx(2.6 * 20, abs=2)


@pytest.mark.parametrize(
    ("rcs", "is_threat"),
    [(lambda x: 10.0, True), (lambda x: -2.0, False), (lambda x: 20 - 24 * (39 / x) ** 2, False)],
    ids=["car", "drain cover", "sign"],
)
def test_what_stands_must_reflect_like_a_car_and_not_fade(rcs, is_threat):
    bench = bench_at(vehicle="simulated")
    bench.stream("lane", LANE)
    bench.stream("camera", radar(), period_s=0.1)
    scan = lambda t: radar((160, 0, -20))(t) | {"rcs": [rcs(155 - 20 * t)]}  # noqa: E731
    bench.stream("radar", scan, period_s=0.05)
    bench.advance(5.8)
    assert (likeliest(bench) > 0.84) is is_threat


def test_what_nobody_has_seen_lately_is_no_threat():
    bench = bench_at(10.0)
    bench.stream("radar", radar((40, 0, -10)), period_s=0.05)
    bench.advance(2.0)
    assert likeliest(bench, -1) > 0.84
    bench.stream("radar", radar(), period_s=0.05)
    bench.advance(0.5)
    assert (likeliest(bench, -1), last(bench, "lead")["present"]) == (0, False)


def test_lead_is_carried_on_while_the_only_sensor_that_saw_it_is_silent():
    bench = bench_at(10.0, vehicle="simulated")
    bench.stream("camera", radar(), period_s=0.1)
    bench.stream("radar", radar((50, 0, -5)), period_s=0.05)
    bench.advance(2.0)
    bench.stream("radar", None)
    bench.advance(2.0)
    assert last(bench, "lead")["gap"] == pytest.approx(30 - BUMPER, abs=0.5)


@pytest.mark.parametrize(("from_y", "is_threat"), [(-4.5, True), (-8.0, False), (-0.5, False)])
def test_pedestrian_who_crosses_is_a_threat_if_both_get_there_together(from_y, is_threat):
    bench = bench_at(8.0)
    bench.stream("lane", LANE)
    walker = lambda t: {"x": [32 - 8 * t], "y": [from_y + 1.4 * t], "kind": [Kind.PEDESTRIAN]}  # noqa: E731
    bench.stream("camera", walker, period_s=0.1)
    bench.advance(2.0)
    assert (likeliest(bench, -1) > 0.84) is is_threat


def test_oncoming_car_is_no_lead():
    bench = bench_at()
    bench.stream("radar", radar((150, 0.5, -40)), period_s=0.05)
    bench.advance(2.0)
    assert not any(each["present"] for each in bench.results("lead"))


def test_car_keeps_its_speed_and_id_while_its_echo_stays_abreast_of_a_corner_radar():
    def nearest_point(t):
        front = -20 + 8 * t
        return {"x": [min(max(4.9, front - 4.5), front)], "y": [2.6], "vx": [8.0], "vy": [0.0]}

    bench = bench_at(vehicle="simulated")
    bench.stream("left_radar", nearest_point, period_s=0.05)
    bench.advance(4.2)
    tracks = bench.results("tracks")[10:]
    assert {number for each in tracks for number in each["id"]} == {1}
    assert [each["vx"][0] for each in tracks] == pytest.approx([8] * len(tracks), abs=0.5)


@pytest.mark.parametrize(("vx", "is_shown"), [(-20.0, False), (-5.0, True)])
def test_doubtful_box_is_believed_sooner_if_it_travels(vx, is_shown):
    def boxes(t):
        sure, doubtful = (30.0, 0.0, 0.9999), (70 + vx * t, 8.0, 0.85)
        return dict(zip(("x", "y", "score"), zip(sure, doubtful, strict=True), strict=True))

    bench = bench_at()
    bench.stream("objects", boxes, period_s=0.1)
    bench.advance(1.0)
    assert (8.0 in np.round(last(bench)["y"])) == is_shown


def test_without_rcs_what_the_camera_does_not_see_may_be_overhead_until_30_m():
    bench = bench_at(vehicle="simulated")
    bench.stream("radar", radar((150, 0, -20)), period_s=0.05)
    bench.stream("camera", radar(), period_s=0.1)
    bench.stream("lane", LANE)
    bench.advance(5.6)
    assert likeliest(bench) < 0.84
    bench.advance(0.6)
    assert likeliest(bench) > 0.9


def among_clutter(*returns):
    """A radar's raw scan at 15 m/s: a wall far to the right, and each x, y and rcs of these."""

    def scan(t):
        wall = [(20 + 3 * n - 15 * t % 3, -12.0, 0.0) for n in range(40)]
        x, y, rcs = zip(*wall, *((x - 15 * t, y, rcs) for x, y, rcs in returns), strict=True)
        return {"x": x, "y": y, "vx": [-15.0] * len(x), "rcs": rcs}

    return scan


@pytest.mark.parametrize(
    ("scan", "is_threat"),
    [
        (among_clutter((70, -0.3, 9.0), (70.1, 0.3, 9.0)), True),
        (among_clutter((70, 0, 9.0)), False),
        (lambda t: radar((70, 0, -15))(t) | {"rcs": [9.0]}, True),
        (lambda t: radar((70, 0, -15))(t) | {"rcs": [0.0]}, True),
    ],
    ids=["body among clutter", "glint among clutter", "filtered list", "zero for no rcs"],
)
def test_camera_that_sees_nothing_overrules_only_what_may_be_a_glint(scan, is_threat):
    bench = bench_at(15.0, vehicle="simulated")
    bench.stream("lane", LANE)
    bench.stream("camera", radar(), period_s=0.1)
    bench.stream("radar", scan, period_s=0.05)
    bench.advance(2.8)
    assert (likeliest(bench) > 0.84) is is_threat


def test_scan_without_any_position_does_not_say_that_the_path_is_clear():
    bench = bench_at()
    bench.stream("radar", radar((60, 0, -5)), period_s=0.05)
    bench.advance(1.0)
    count = len(bench.results("lead"))
    bench.stream("radar", {"x": [math.nan], "y": [0.0], "vx": [-5.0]}, period_s=0.05)
    bench.advance(1.0)
    assert len(bench.results("lead")) == count


def test_a_score_for_the_whole_scan_is_left_aside():
    bench = bench_at()
    bench.stream("radar", lambda t: radar((60, 0, -5))(t) | {"score": 0.9}, period_s=0.05)
    bench.advance(1.0)
    assert last(bench, "lead")["present"]


def test_people_side_by_side_stay_apart():
    bench, size = bench_at(0.0), {"length": [0.6] * 3, "width": [0.6] * 3}
    group = lambda t: {"x": [15 + t] * 3, "y": [0.0, 0.7, 1.4], **size}  # noqa: E731
    bench.stream("objects", group, period_s=0.1)
    bench.advance(2.0)
    assert last(bench)["y"] == pytest.approx([0, 0.7, 1.4], abs=0.05)


def test_radars_yaw_is_learnt_from_what_stands_and_stored_and_reported(caplog):
    bench, turned = Bench("object_tracker", "localization"), np.exp(-1j * math.radians(3))
    bench.stream("wheels", {"speed": 15.0})
    bench.stream("imu", {"yaw_rate": 0.0})

    def posts(t):
        places = np.arange(0, 90, 30) + 10 + (-15 * t) % 30 + np.array([[6j], [-5j]])
        seen = places.ravel() * turned
        speeds = -15 * places.ravel().real / abs(seen) ** 2 * seen
        return {"x": seen.real, "y": seen.imag, "vx": speeds.real, "vy": speeds.imag}

    bench.stream("radar", posts, period_s=0.05)
    bench.advance(15.0)
    assert math.degrees(last(bench, "calibration")["radar_yaw"]) == pytest.approx(3, abs=0.2)
    assert caplog.text.count("further left than its mount says") == 1


@pytest.mark.parametrize(
    ("kind", "y", "is_lead"),
    [(Kind.CAR, 1.8, True), (Kind.TRUCK, -2.2, True), (Kind.CAR, 2.3, False), (0, 1.8, False)],
)
def test_standing_vehicle_counts_by_its_width(kind, y, is_lead):
    bench = bench_at()
    bench.stream("lane", LANE)
    bench.stream("camera", lambda t: radar((90, y, -20))(t) | {"kind": [kind]}, period_s=0.1)
    bench.advance(1.5)
    assert last(bench, "lead")["present"] == is_lead


@pytest.mark.parametrize(
    ("signal", "x", "is_lead"), [(1, 70, False), (1, 25, True), (0, 70, False)]
)
def test_path_follows_a_lane_change_no_faster_than_the_truck(signal, x, is_lead):
    bench = bench_at()
    bench.stream("driver", {"turn_signal": signal})
    bench.stream("lane", LANE | {"left": 1.25, "right": -2.25, "heading": -0.03})
    bench.stream("radar", radar((x, -0.5 - 0.03 * x, 0)), period_s=0.05)
    bench.advance(1.0)
    assert last(bench, "lead")["present"] == is_lead


def test_radars_that_look_aside_do_not_say_that_the_road_ahead_is_free():
    bench = bench_at(vehicle="simulated")
    bench.stream("left_radar", radar())
    bench.advance(1.0)
    assert (len(bench.results("tracks")) > 5, bench.results("lead")) == (True, [])


@pytest.mark.parametrize("fault_s", [0.02, 0.3, 1.0])
@pytest.mark.parametrize("fault", [None, {"speed": 0.0}], ids=["silent", "zero"])
@pytest.mark.parametrize("phase_s", [0.0, 0.01, 0.02, 0.03, 0.04])
def test_wheels_that_fail_do_not_make_the_lead_seem_to_brake(fault, fault_s, phase_s):
    bench = bench_at()
    bench.stream("radar", radar((30, 0, 0)), period_s=0.05)
    for wheels, duration_s in (
        ({"speed": 20.0}, 1 + phase_s),
        (fault, fault_s),
        ({"speed": 20.0}, 1),
    ):
        bench.stream("wheels", wheels, period_s=0.02)
        bench.advance(duration_s)
    leads = bench.results("lead")[15:]
    assert {each.get("id") for each in leads} == {1}
    assert max(abs(each[key]) for each in leads for key in ("closing_speed", "acceleration")) < 0.5


def test_after_all_sensors_were_out_the_lead_counts_as_newly_seen():
    bench = bench_at()
    for scan, duration_s in ((radar((50, 0, 0)), 2.0), (None, 3.0), (radar((50, 0, 0)), 0.2)):
        bench.stream("radar", scan, period_s=0.05)
        bench.advance(duration_s)
    assert (last(bench, "lead")["id"], last(bench, "lead")["seen_for"]) == (1, pytest.approx(0.2))


def test_lead_that_brakes_shows_its_deceleration():
    bench = bench_at()
    bench.stream(
        "radar", lambda t: {"x": [60 - 2 * t**2], "y": [0.0], "vx": [-4 * t]}, period_s=0.05
    )
    bench.advance(2.0)
    assert last(bench, "lead")["acceleration"] == pytest.approx(-4, abs=0.5)


def test_without_the_trucks_motion_there_is_still_a_lead():
    bench = bench_at(None)
    bench.stream("radar", radar((50, 0, 1)), period_s=0.05)
    bench.advance(1.0)
    assert last(bench, "lead")["time_to_collision"] == math.inf


def test_damaged_scans_stop_nothing(caplog):
    bench = bench_at()
    bench.stream("radar", radar((40, 0, 0), (math.nan, 0, 0), (1e30, 1, 0)), period_s=0.05)
    bench.stream("camera", {"x": [1.0, 2.0], "y": [1.0]})
    bench.stream(
        "objects", {"x": [70.0], "y": [9.0], "vx": [math.nan], "score": [math.nan]}, period_s=0.1
    )
    bench.advance(1.0)
    assert last(bench)["x"] == pytest.approx([40, 70], abs=0.1)
    assert caplog.text.count("'camera' is skipped") == 1
