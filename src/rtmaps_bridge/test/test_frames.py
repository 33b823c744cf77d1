import cmath
import math
import re

import numpy as np
import pytest
from perception import (
    BUMPER,
    OPTICAL,
    Replays,
    box,
    detections,
    driving,
    message,
    radar,
    tf,
    times,
    turned,
)
from standard_messages import xyz

from fusion_core import DataContainer, UserError
from fusion_core.analysis.views.standard_messages import StandardMessages
from fusion_core.profile.profile import Profile
from rtmaps_bridge.topics.quaternions import rotation_of


@pytest.fixture
def replay(tmp_path):
    return Replays(tmp_path)


def place_of(report):
    return pytest.approx((report["x"][0], report["y"][0], report["z"][0]), abs=1e-6)


def test_chain_of_static_frames_places_objects_in_three_dimensions(replay):
    links = [
        tf(0, "base_link", "cab", (4, 0, 2)),
        tf(0, "/cab", "/eye_optical", (0.5, -0.3, 1), OPTICAL),
    ]
    seen = box(-1.0, 2.2, 30.0, size=(1.9, 1.4, 4.4))
    (report,) = replay([*links, detections(0.1, "eye_optical", seen)])["objects"]
    assert place_of(report) == (34.5, 0.7, 0.8)
    assert (report["mount_x"], report["mount_yaw"]) == pytest.approx((4.5, 0.0))
    sizes = [report[key][0] for key in ("length", "width", "height", "yaw")]
    assert sizes == pytest.approx([1.9, 4.4, 1.4, -math.pi / 2])


def test_sensor_that_tf_turns_to_the_rear_names_no_lead(replay):
    scans = [detections(t, "back", box(50 - 8 * t, z=1)) for t in times(2)]
    found = replay(
        [tf(0, "base_link", "back", (-9, 0, 0), turned(math.pi)), *driving(15, 2), *scans]
    )
    assert found["tracks"][-1]["x"] == pytest.approx([-43], abs=0.2)
    assert "lead" not in found


def test_lidar_whose_x_axis_points_aside_still_names_the_lead(replay):
    scans = [detections(t, "top", box(0, 40)) for t in times(2)]
    link = tf(0, "base_link", "top", (1, 0, 2), turned(-math.pi / 2))
    lead = replay([link, *driving(15, 2), *scans])["lead"][-1]
    assert lead["gap"] == pytest.approx(41 - BUMPER, abs=0.01)


def test_mount_wins_over_tf_for_a_frame_on_the_truck(replay):
    messages = [tf(0, "base_link", "lidar", (3, 0, 0)), detections(0.1, "lidar", box(10, z=1))]
    assert place_of(replay(messages, "sensors: {objects: {mount: {x: 7}}}")["objects"][0]) == (
        17,
        0,
        1,
    )


def test_optical_frame_takes_a_mount_only_with_its_rotation(replay):
    messages = [*driving(15, 2), *(detections(t, "a_optical", box(0, 1, 30)) for t in times(2))]
    with pytest.raises(UserError, match="frame 'a_optical', which cannot be placed") as caught:
        replay(messages, "sensors: {objects: {mount: {x: 2}}}")
    advice = str(caught.value).split("'")[-2]
    assert replay(messages, advice)["lead"][-1]["gap"] == pytest.approx(34.8 - BUMPER, abs=0.01)


@pytest.mark.parametrize("profile", ["", "sensors: {objects: {mount: {x: 2}}}"])
@pytest.mark.parametrize("world", ["map", "site"])
def test_world_frame_is_interpolated_at_the_stamp_though_tf_comes_later(replay, profile, world):
    def pose(time_s):
        return 200 - 70j + (cmath.rect(1, 0.2 * time_s) - 1) * -60j, 0.2 * time_s

    messages = [tf(0, world, "odom", (0, 0, -3))]
    for t in times(2):
        at, yaw = pose(t)
        messages.append(tf(t, "odom", "base_link", (at.real, at.imag, 3), turned(yaw), "/tf", 0.1))
    for t in (0.13, 1.51):
        at, yaw = pose(t)
        there = at + (25 + 2j) * cmath.rect(1, yaw)
        messages.append(
            detections(t, world, box(there.real, there.imag, 1, (4, 2, 2), turned(yaw)))
        )
    reports = replay(messages, profile)["objects"]
    for key, value in (("x", 25), ("y", 2), ("z", 1), ("yaw", 0)):
        assert [each[key][0] for each in reports] == pytest.approx([value] * 2, abs=0.01)


@pytest.mark.parametrize(
    ("frame", "more", "words"),
    [
        ("velodyne", [], "no tf links it with base_link"),
        ("velodyne", [tf(0, "roof", "velodyne")], "no tf links it with base_link"),
        ("base_footprint", [], r"mount: \{\}"),
        ("odom_combined", [], "the truck moves in it"),
        ("odom", [], "the truck moves in it"),
        ("odom", [tf(-500, "odom", "base_link", topic="/tf", late_s=500)], "their clock"),
    ],
)
def test_objects_that_cannot_be_placed_are_refused(replay, frame, more, words):
    with pytest.raises(UserError, match=f"'objects' on /objects .* '{frame}'.*{words}"):
        replay([*more, *driving(5, 1), detections(0.5, frame, box(9))])


def test_gap_in_tf_loses_only_its_own_scans_and_counts_them(replay):
    links = [tf(t, "odom", "base_link", (t, 0, 0), topic="/tf") for t in times(5) if not 1 < t < 3]
    reports = replay([*links, *(detections(t, "odom", box(20)) for t in times(5))])["objects"]
    assert [each["x"][0] for each in reports] == pytest.approx([20 - each[0] for each in links])
    assert replay.findings.skipped.total() == len(times(5)) - len(links)


def test_our_own_tf_places_nothing(replay):
    route = DataContainer("dead_reckoning", 1_700_000_000 * 10**9, {"x": 0.0, "y": 0.0, "yaw": 0.0})
    own = [data for *_, data in StandardMessages(Profile(), "/tf".__eq__).messages(route)]
    messages = [(0.0, "/tf", "tf2_msgs/msg/TFMessage", own[0]), detections(0, "odom", box(9))]
    with pytest.raises(UserError, match="no tf says how"):
        replay([*driving(5, 1), *messages])


def test_tf_turns_a_laser_and_an_imu_and_places_an_antenna(replay):
    upside_down = {"x": 1.0}
    links = [tf(0.02, "base_link", name, (5, 1, 0), upside_down) for name in ("eye", "gyro", "gps")]
    beams = {"ranges": [2.0, 3.0], "angle_increment": 0.5, "range_max": 9.0}
    found = replay(
        [
            message(0, "/scan", "sensor_msgs/msg/LaserScan", "eye", **beams),
            *links,
            message(0.1, "/imu", "sensor_msgs/msg/Imu", "gyro", angular_velocity=xyz(z=0.25)),
            message(0.1, "/fix", "sensor_msgs/msg/NavSatFix", "gps", latitude=50.0, longitude=8.0),
        ]
    )
    assert (found["laser"][0]["mount_x"], found["laser"][0]["angle_increment"]) == (5, -0.5)
    assert found["imu"][0]["yaw_rate"] == -0.25
    assert found["gnss"][0]["mount_y"] == 1


@pytest.mark.parametrize(
    ("frame", "profile", "x", "is_told"),
    [
        ("eye", "", 0, True),
        ("base_link", "", 0, False),
        ("eye", "sensors: {laser: {mount: {x: 5}}}", 5, False),
    ],
)
def test_laser_that_nothing_places_is_told_of(replay, caplog, frame, profile, x, is_told):
    beams = {"ranges": [2.0, 3.0], "angle_increment": 0.5, "range_max": 9.0}
    scans = [message(t, "/scan", "sensor_msgs/msg/LaserScan", frame, **beams) for t in (0, 2, 4)]
    scan = replay(scans, profile)["laser"][-1]
    assert (scan["mount_x"], *scan["ranges"]) == (x, 2, 3)
    assert ("Nothing says where 'laser'" in caplog.text) == is_told


def test_keys_that_turn_the_axes_by_hand_are_not_turned_again(replay):
    path = "detections[].bbox.center.position"
    profile = f"""sensors:
  imu: {{from: ros, topic: /imu, keys: {{yaw_rate: {{field: angular_velocity.z, scale: -1}}}}}}
  camera:
    from: ros
    topic: /objects
    keys: {{x: "{path}.z", y: {{field: "{path}.x", scale: -1}}}}
"""
    messages = [
        tf(0, "base_link", "gyro", rotation={"x": 1.0}),
        tf(0, "base_link", "optical", (4, 0, 2), OPTICAL),
        message(0.1, "/imu", "sensor_msgs/msg/Imu", "gyro", angular_velocity=xyz(z=0.25)),
        detections(0.1, "optical", box(1, 2, 30)),
    ]
    found = replay(messages, profile)
    assert found["imu"][0]["yaw_rate"] == -0.25
    assert (*found["camera"][0]["x"], *found["camera"][0]["y"]) == pytest.approx((34, -1))


@pytest.mark.parametrize(
    ("rotation", "keys"),
    [
        (OPTICAL, "x: @.z, y: {field: @.x, scale: -1}, z: {field: @.y, scale: -1}"),
        ({"x": 1.0}, "x: @.x, y: {field: @.y, scale: -1}"),
        (turned(math.pi), "x: {field: @.x, scale: -1}, y: {field: @.y, scale: -1}"),
    ],
)
def test_objects_turned_by_hand_take_only_their_place_from_tf(replay, rotation, keys):
    keys = re.sub(r"@(\.\w)", r'"detections[].bbox.center.position\1"', keys)
    own = np.array(rotation_of(*(rotation.get(part, 0) for part in "xyzw"))).T @ [30, 2, 0]
    messages = [tf(0, "base_link", "s", (4, 0, 1), rotation), detections(0.1, "s", box(*own))]
    profile = f"sensors: {{camera: {{from: ros, topic: /objects, keys: {{{keys}}}}}}}"
    (report,) = replay(messages, profile)["camera"]
    assert (*report["x"], *report["y"]) == pytest.approx((34, 2))


def test_mount_without_a_rotation_leaves_a_frame_that_tf_shows_to_be_optical_to_tf(replay):
    messages = [tf(0, "base_link", "CAM", (4, 0, 2), OPTICAL), detections(1, "CAM", box(0, 1, 9))]
    (report,) = replay(messages, "sensors: {objects: {mount: {x: 4}}}")["objects"]
    assert place_of(report) == (13, 0, 1)


def test_radars_that_look_aside_and_back_share_a_topic_and_the_one_ahead_is_the_lead(replay):
    links = [tf(0, "base_link", n, (3, 0, 0), turned(yaw)) for n, yaw in (("b", 3), ("f", 0.6))]
    ahead = cmath.rect(40, -0.6)
    scans = [
        each
        for t in times(2)
        for each in (radar(t, "b", (20, 0, 0)), radar(t, "f", (ahead.real, ahead.imag, 0)))
    ]
    found = replay([*links, *driving(15, 2), *scans])
    assert found["lead"][-1]["gap"] == pytest.approx(43 - BUMPER, abs=0.1)


def test_slow_correction_holds_and_the_delay_counts_for_tf_too(replay):
    links = [tf(t, "map", "odom", (0.01 * t, 0, 0), topic="/tf") for t in (0, 2, 4)]
    links += [tf(t, "odom", "a/base_link", (10 * t, 0, 0), topic="/tf") for t in times(5)]
    scans = [detections(t, "map", box(90)) for t in times(5)[10:]]
    reports = replay([*links, *scans], "sensors: {objects: {delay: 0.2}}")["objects"]
    expected = [90 - 10 * (t - 0.2) for t in times(5)[10:]]
    assert [each["x"][0] for each in reports] == pytest.approx(expected, abs=0.05)


def test_mounting_that_is_repeated_on_tf_above_base_link_is_no_world(replay):
    links = [tf(t, "chassis", n, topic="/tf") for t in times(1) for n in ("base_link", "front")]
    found = replay([*links, *driving(15, 1), radar(0.5, "front", (30, 0, -1))])
    assert list(found["radar"][0]["vx"]) == [-1]


@pytest.mark.parametrize("topic", ["", "topic: /objects, "])
def test_topic_of_a_mounted_camera_is_not_read_once_more_without_the_mount(replay, topic):
    profile = f"sensors: {{camera: {{from: ros, {topic}mount: {{x: 4}}}}}}"
    assert "objects" not in replay([detections(0, "eye", box(20))], profile)
