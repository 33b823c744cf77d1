import math
from itertools import count

import pytest
from standard_messages import START_NS, fix, imu, odometry, twist, write_bag, xyz

from fusion_core import DataContainer, Kind, UserError
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.profile.profile import Profile
from fusion_core.wire import schema
from fusion_core.wire.codec import Codec


@pytest.fixture
def read(tmp_path):
    numbers = count()

    def read(messages, profile="", **options):
        (tmp_path / "vehicle.yaml").write_text(f"extends: truck\n{profile}")
        bag = write_bag(tmp_path / f"bag{next(numbers)}", messages, **options)
        read.source = RecordedInput([bag], Profile(str(tmp_path / "vehicle.yaml")))
        read.reports = [report for _, report in read.source]
        return [(each.sensor, dict(each)) for each in read.reports]

    return read


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "ros1"])
def test_every_kind_of_bag_is_read_with_no_profile(read, kind):
    covariance = {"position_covariance": [4, 0, 0, 0, 4, 0, 0, 0, 9], "position_covariance_type": 2}
    messages = [
        twist(-2.0),
        imu((0, 0, 0.1), (1, 2, 9.8)),
        fix(48.0, 11.0, altitude=5, **covariance),
    ]
    assert read(messages, kind=kind, stamp_offset_ns=-5) == [
        ("wheels", {"speed": -2.0}),
        ("imu", {"yaw_rate": 0.1, "accel_x": 1, "accel_y": 2}),
        ("gnss", {"latitude": 48, "longitude": 11, "altitude": 5, "accuracy": 2}),
    ]
    assert (read.reports[0].stamp_ns, read.reports[0].units) == (START_NS - 5, {"speed": "m/s"})


def test_odometry_gives_the_yaw_rate_only_where_there_is_no_imu(read):
    assert read([odometry(3.0, 0.2)]) == [("wheels", {"speed": 3}), ("imu", {"yaw_rate": 0.2})]
    found = read([odometry(3.0, 0.2), imu((0, 0, 0.1))])
    assert [values["yaw_rate"] for sensor, values in found if sensor == "imu"] == [0.1]


def test_commanded_speed_is_no_measurement(read):
    assert read([twist(9.0, "/cmd_vel"), twist(1.0)]) == [("wheels", {"speed": 1})]


def test_two_topics_for_one_sensor_are_never_mixed_and_a_profile_chooses(read):
    messages = [twist(1.0), imu((0, 0, 1), topic="/imu/a"), imu((0, 0, 2), topic="/imu/b")]
    assert [sensor for sensor, _ in read(messages)] == ["wheels"]
    with pytest.raises(UserError, match=r"unclear which topic is 'imu': /imu/a, /imu/b") as caught:
        read.source.refuse_doubts()
    advice = str(caught.value).split("'")[-2]
    assert read(messages, advice)[1][1]["yaw_rate"] == 1
    read.source.refuse_doubts()


def test_second_sensor_of_a_role_leaves_the_other_topic_to_the_first(read):
    messages = [imu((0, 0, 1), topic="/a"), imu((0, 0, 2), topic="/b")]
    found = read(messages, "sensors: {imu: {}, trailer: {role: imu, from: ros, topic: a}}")
    assert [(sensor, values["yaw_rate"]) for sensor, values in found] == [
        ("trailer", 1),
        ("imu", 2),
    ]


def test_mistyped_topic_is_named(read, caplog):
    read([twist(1.0), imu((0, 0, 1))], "sensors: {imu: {from: ros, topic: /imo}}")
    assert "No topic /imo for 'imu'. Did you mean '/imu'?" in caplog.text


def test_mounting_turns_an_imu_into_the_trucks_axes(read):
    ((_, values),) = read(
        [imu((0, 0.3, 0), (1, 9.8, 2))], "sensors: {imu: {mount: {roll: 90 deg}}}"
    )
    assert values == pytest.approx({"yaw_rate": 0.3, "accel_x": 1, "accel_y": -2})


@pytest.mark.parametrize(("gravity", "yaw_rate"), [((0, 9.8, 1), 2), ((1, 0, -9.8), -3)])
def test_imu_that_is_not_level_still_gives_the_right_yaw_rate(read, caplog, gravity, yaw_rate):
    assert read([imu((1, 2, 3), gravity)] * 25) == [("imu", {"yaw_rate": yaw_rate})] * 25
    assert "points up" in caplog.text


def test_what_a_driver_marks_as_unknown_never_becomes_a_number(read):
    messages = [
        twist(math.nan),
        fix(48.0, 11.0, status={"status": -1}),
        fix(math.nan, math.nan),
        fix(0.0, 0.0),
        fix(48.0, 11.0, altitude=math.nan),
        imu((0, 0, 1), linear_acceleration_covariance=[-1] + [0] * 8),
    ]
    assert read(messages) == [("gnss", {"latitude": 48, "longitude": 11}), ("imu", {"yaw_rate": 1})]
    assert read.source.findings.skipped.total() == 4


def test_malformed_message_is_counted_and_skipped(read):
    assert len(read([twist(1.0), (*twist(0.0)[:2], b"\0\1\0\0short"), twist(2.0)])) == 2
    assert read.source.findings.skipped == {"malformed messages on /speed": 1}


def test_stamp_left_at_zero_or_on_request_is_the_arrival(read):
    read([(*twist(1.0)[:2], {"header": {}})])
    assert read.reports[0].stamp_ns == START_NS
    read(
        [twist(1.0), fix(1.0, 1.0)], "sensors: {gnss: {stamps: arrival}}", stamp_offset_ns=-(10**12)
    )
    assert [each.stamp_ns - START_NS for each in read.reports] == [-(10**12), 10**7]


def test_detections_are_placed_by_the_mounting_and_an_empty_scan_is_a_report(read):
    results = [
        {"hypothesis": {"class_id": name, "score": s}} for name, s in (("x", 0.1), ("Car", 0.9))
    ]
    detection = {"bbox": {"center": {"position": xyz(10, 0)}}, "results": results, "id": "7"}
    messages = [
        ("/d", "vision_msgs/msg/Detection3DArray", {"detections": d}) for d in ([detection], [])
    ]
    (_, full), (_, empty) = read(messages, "sensors: {objects: {mount: {x: 5, yaw: 90 deg}}}")
    expected = {"x": 5, "y": 10, "kind": Kind.CAR, "score": 0.9, "id": 7}
    assert {key: array[0] for key, array in full.items()} == pytest.approx(expected)
    assert len(empty["x"]) == 0


def test_scan_tells_no_return_from_invalid_and_carries_its_mounting(read):
    scan = {"angle_min": -1, "angle_increment": 0.5, "range_min": 0.1, "range_max": 30}
    message = (
        "/scan",
        "sensor_msgs/msg/LaserScan",
        {**scan, "ranges": [5, math.inf, 31, 0, math.nan]},
    )
    ((_, values),) = read([message], "sensors: {laser: {mount: {x: 2, roll: 180 deg}}}")
    assert str(values.pop("ranges").tolist()) == "[5.0, inf, inf, nan, nan]"
    assert values == {
        "angle_min": 1,
        "angle_increment": -0.5,
        "range_max": 30,
        "mount_x": 2,
        "mount_y": 0,
        "mount_yaw": 0,
    }


def test_one_bump_does_not_decide_which_way_is_up(read, caplog):
    level, bump = imu((1, 2, 3)), imu((1, 2, 3), (0.3, 8, 6))
    found = read([bump] + [level] * 25 + [bump])
    assert ({values["yaw_rate"] for _, values in found[1:]}, caplog.text) == ({3}, "")


def test_topic_that_a_renamed_role_leaves_out_is_named(read, caplog):
    messages = [imu((0, 0, 1), topic="/a"), imu((0, 0, 2), topic="/b")]
    read(messages, "sensors: {trailer: {role: imu, from: ros, topic: a}}")
    assert "/b is not read" in caplog.text


def test_bag_of_a_whole_live_run_gives_each_report_once(read):
    converted = Codec().encode(DataContainer("wheels", START_NS, {"speed": 1.0}))
    found = read([twist(1.0), ("/fusion/data", schema.MESSAGE_TYPE, converted), fix(1.0, 2.0)])
    assert [sensor for sensor, _ in found] == ["wheels", "gnss"]
