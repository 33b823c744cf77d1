import math
import struct

import numpy as np
import pytest
from perception import AUTOWARE, BUMPER, Replays, box, driving, message, tf, times, turned
from standard_messages import xyz

from fusion_core import Kind, UserError


@pytest.fixture
def replay(tmp_path):
    return Replays(tmp_path)


def first(report, *keys):
    return pytest.approx([report[key][0] for key in keys], abs=1e-4)


def test_radar_tracks_are_turned_and_win_over_the_same_radars_returns(replay):
    track = {
        "position": xyz(30, 1),
        "velocity": xyz(-4),
        "size": xyz(4, 2),
        "uuid": {"uuid": [7] + [0] * 15},
    }
    messages = [
        tf(0, "base_link", "side", (4, 1, 0.5), turned(math.pi / 2)),
        message(0.1, "/tracks", "radar_msgs/msg/RadarTracks", "side", tracks=[track]),
        message(0.1, "/returns", "radar_msgs/msg/RadarScan", "side"),
    ]
    (report,) = replay(messages)["radar"]
    assert first(report, "x", "y", "vx", "vy", "id", "length", "yaw") == [
        3,
        31,
        0,
        -4,
        7,
        4,
        math.pi / 2,
    ]


def test_radar_returns_have_their_height_only_if_it_is_measured(replay):
    returns = [
        {"range": 50, "azimuth": 0.1, "elevation": 0.2, "doppler_velocity": -10},
        {"range": 20, "doppler_velocity": 3},
    ]
    scan = message(0, "/r", "radar_msgs/msg/RadarScan", "r", returns=returns)
    (report,) = replay([scan], "sensors: {radar: {mount: {x: 5, z: 1}}}")["radar"]
    ahead = math.cos(0.1) * math.cos(0.2)
    assert first(report, "x", "z", "height", "vx") == [
        5 + 50 * ahead,
        1 + 50 * math.sin(0.2),
        0,
        -10 * ahead,
    ]
    assert np.isnan(report["z"][1])


@pytest.mark.parametrize("order", "<>")
def test_point_cloud_is_a_radars_only_where_the_profile_names_it(replay, order):
    names = [("x", 0, 7), ("y", 4, 7), ("Doppler", 8, 8), ("RCS", 16, 3)]
    row = struct.pack(f"{order}ffdh2x", 40, 0, -7, 12) + bytes(4)
    cloud = message(
        0,
        "/cloud",
        "sensor_msgs/msg/PointCloud2",
        fields=[{"name": name, "offset": at, "datatype": kind} for name, at, kind in names],
        height=2,
        width=1,
        point_step=20,
        row_step=24,
        is_bigendian=order == ">",
        data=list(row + struct.pack(f"{order}ffdh6x", math.nan, 0, 0, 0)),
    )
    assert "radar" not in replay([*driving(1, 0), cloud])
    (report,) = replay([cloud], "sensors: {radar: {from: ros, topic: /cloud}}")["radar"]
    assert {key: list(each) for key, each in report.items()} == {
        "x": [40],
        "y": [0],
        "vx": [-7],
        "vy": [0],
        "rcs": [12],
    }


def autoware(time_s, name, x, yaw, speed, shape=None, **more):
    kinematics = {
        "pose_with_covariance": {"pose": {"position": xyz(x, 0, 1), "orientation": turned(yaw)}},
        "twist_with_covariance": {"twist": {"linear": xyz(speed)}},
        **more,
    }
    classes = [{"label": 1, "probability": 0.2}, {"label": 3, "probability": 0.7}]
    shape = shape or {"dimensions": xyz(10, 2.5, 3)}
    each = {"kinematics": kinematics, "classification": classes, "shape": shape}
    return message(time_s, "/objects", AUTOWARE + name, "base_link", objects=[each])


@pytest.mark.parametrize("name", ["DetectedObjects", "TrackedObjects"])
def test_autoware_twist_is_over_the_ground_and_along_the_objects_own_axes(replay, name):
    scans = [autoware(t, name, 90 - 21 * t, math.pi, 6, has_twist=True) for t in times(2)]
    found = replay([*driving(15, 2), *scans])
    assert first(found["objects"][-1], "ground_vx", "vx", "kind") == [-6, -21, Kind.BUS]
    lead = found["lead"][-1]
    assert (lead["gap"], lead["closing_speed"]) == pytest.approx((43 - BUMPER, 21), abs=0.1)


def test_autoware_polygon_gets_its_bounds_and_a_twist_that_is_not_there_is_not_zero(replay):
    shape = {"type": 2, "footprint": {"points": [xyz(-1, -1), xyz(5, 0), xyz(0, 2)]}}
    (report,) = replay([autoware(0, "DetectedObjects", 20, 0, 0, shape)])["objects"]
    assert first(report, "x", "y", "length", "width") == [22, 0.5, 6, 3]
    assert not {"vx", "ground_vx"} & report.keys()


def test_detections_as_noetic_defines_them(replay):
    each = box(12, 1) | {"results": [{"id": 3, "score": 0.4}, {"id": 2, "score": 0.8}]}
    scan = message(0, "/d", "vision_msgs/msg/Detection3DArray", detections=[each])
    (report,) = replay([scan], is_noetic=True)["objects"]
    assert first(report, "x", "kind", "score") == [12, Kind.UNKNOWN, 0.8]


def test_speed_types_serve_where_no_better_one_does(replay):
    motion = {"longitudinal_velocity": -2.5, "heading_rate": 0.125}
    report = message(0, "/v", "autoware_vehicle_msgs/msg/VelocityReport", **motion)
    twist = {"twist": {"linear": xyz(7.0)}}
    other = message(0, "/t", "geometry_msgs/msg/TwistWithCovarianceStamped", twist=twist)
    found = replay([report, other])
    assert [dict(*found[name]) for name in ("wheels", "imu")] == [
        {"speed": -2.5},
        {"yaw_rate": 0.125},
    ]
    assert dict(*replay([other])["wheels"]) == {"speed": 7}
    assert dict(*replay([report, *driving(3, 0)])["wheels"]) == {"speed": 3}


def test_gps_fix_has_its_track_from_north_and_its_error_at_95_percent(replay):
    fields = {"latitude": 52.0, "longitude": 9.0, "track": 300.0, "speed": 8.0, "err_horz": 4.9}
    lost = message(1, "/g", "gps_msgs/msg/GPSFix", status={"status": -1}, **fields)
    (report,) = replay([message(0, "/g", "gps_msgs/msg/GPSFix", **fields), lost])["gnss"]
    assert (report["course"], report["accuracy"]) == pytest.approx((math.radians(150), 2))


def test_fix_of_unknown_status_counts_only_with_a_whole_position(replay):
    fixes = [
        message(n, "/fix", "sensor_msgs/msg/NavSatFix", status={"status": -2}, **place)
        for n, place in enumerate([{}, {"latitude": 1.0}, {"latitude": 47.0, "longitude": 8.0}])
    ]
    assert [each["latitude"] for each in replay(fixes)["gnss"]] == [47]


def test_range_that_is_too_near_to_measure_is_an_obstacle(replay):
    beams = {"ranges": [-math.inf, 0.1, 4], "range_min": 0.25, "range_max": 9}
    (scan,) = replay([message(0, "/s", "sensor_msgs/msg/LaserScan", **beams)])["laser"]
    assert list(scan["ranges"]) == pytest.approx([0.25, math.nan, 4], nan_ok=True)


def test_twist_along_the_worlds_axes_is_refused_and_the_advice_mends_it(replay):
    messages = [
        message(
            t,
            "/odom",
            "nav_msgs/msg/Odometry",
            pose={"pose": {"orientation": turned(2.0)}},
            twist={"twist": {"linear": xyz(-6 * math.cos(2.0), -6 * math.sin(2.0))}},
        )
        for t in times(2)
    ]
    with pytest.raises(UserError, match="moves sideways") as caught:
        replay(messages)
    advice = str(caught.value).split("profile: '")[1].split("'")[0]
    assert replay(messages, advice)["wheels"][-1]["speed"] == pytest.approx(-6)


@pytest.mark.parametrize("up", [0.97, -1.02])
def test_imu_in_g_is_refused_and_the_advice_mends_it(replay, up):
    fields = {
        "angular_velocity": xyz(z=math.copysign(0.2, up)),
        "linear_acceleration": xyz(0.1, 0, up),
    }
    messages = [message(t, "/imu", "sensor_msgs/msg/Imu", **fields) for t in times(2)]
    with pytest.raises(UserError, match="gravity of 1") as caught:
        replay(messages)
    advice = str(caught.value).split("'")[-2].replace("TOPIC", "/imu")
    assert dict(replay(messages, advice)["imu"][-1]) == pytest.approx(
        {"yaw_rate": 0.2, "accel_x": 0.980665}
    )


def test_twist_that_has_the_truck_race_backwards_is_refused(replay):
    with pytest.raises(UserError, match="fast backwards"):
        replay(driving(-17, 2))


def test_what_autoware_calls_drivable_is_left_out_and_counted(replay):
    scan = autoware(0, "DetectedObjects", 20, 0, 0)
    scan[3]["objects"][0]["classification"] = [{"label": 10, "probability": 1.0}]
    assert len(replay([scan])["objects"][0]["x"]) == 0
    assert replay.findings.unused == {"objects of 'objects' labelled as drivable": 1}


def test_detection_with_an_empty_box_is_where_its_class_says_or_nowhere(replay):
    posed = {"results": [{"pose": {"pose": {"position": xyz(33, 4)}}}]}
    scan = message(0, "/d", "vision_msgs/msg/Detection3DArray", detections=[{}, posed])
    (report,) = replay([scan])["objects"]
    assert (list(report["x"]), replay.findings.skipped.total()) == ([33], 1)
