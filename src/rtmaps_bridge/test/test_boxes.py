import math

import pytest
from perception import BUMPER, Replays, box, detections, driving, radar, tf, times, turned

CAMERA = "sensors: {camera: {from: ros, topic: /objects}}"


@pytest.fixture
def replay(tmp_path):
    return Replays(tmp_path)


def towards(y=0.0, z=0.0, size=(0, 0, 0), yaw=0.0):
    """At 12 m/s, until the object's middle is 36 m from the rear axle."""
    scans = [detections(t, "", box(60 - 12 * t, y, z, size, turned(yaw))) for t in times(2)]
    return [*driving(12, 2), *scans]


@pytest.mark.parametrize(
    ("y", "size", "yaw", "to_face"),
    [
        (0.0, (12, 2.5, 3), 0.0, 6.0),
        (0.0, (12, 2.5, 3), math.pi, 6.0),
        (1.8, (12, 2.5, 3), 0.0, 6.0),
        (5.5, (12, 2.5, 3), math.pi / 2, 1.25),
        # Only its far end is in the way.
        (-4.0, (14, 0.01, 3), math.pi / 4, -(4 - 2.55 / 2)),
    ],
)
def test_gap_is_to_the_first_part_of_a_box_that_is_in_the_way(replay, y, size, yaw, to_face):
    found = replay(towards(y, 1.5, size, yaw))
    assert found["lead"][-1]["gap"] == pytest.approx(36 - to_face - BUMPER, abs=0.1)
    tracks = found["tracks"][-1]
    assert (*tracks["x"], *tracks["length"]) == pytest.approx((36, size[0]), abs=0.1)


def test_box_in_the_next_lane_is_no_lead(replay):
    assert not any(each["present"] for each in replay(towards(3.0, 2, (16, 2.55, 4)))["lead"])


@pytest.mark.parametrize(
    ("z", "height", "profile", "is_obstacle"),
    [
        (5.4, 1.6, "", False),
        (5.4, 3.0, "", True),
        (5.4, 0.0, "", True),
        (5.4, 1.6, "vehicle: {height: 4.8}", True),
    ],
)
def test_only_what_is_known_to_clear_the_truck_is_no_obstacle(
    replay, z, height, profile, is_obstacle
):
    assert replay(towards(0, z, (1, 9, height)), profile)["lead"][-1]["present"] is is_obstacle


def test_pitch_of_a_sensor_that_sees_in_a_plane_lifts_nothing_over_the_truck(replay):
    profile = "sensors: {objects: {mount: {z: 2, pitch: -8 deg}}}"
    assert replay(towards(size=(4, 2, 1)), profile)["lead"][-1]["present"]


@pytest.mark.parametrize(("radar_from_s", "boxes_from_s"), [(0, 1), (1, 0)])
def test_radar_point_on_the_rear_and_the_box_are_one_track(replay, radar_from_s, boxes_from_s):
    points = [radar(t, "", (70 - 5 * t, 0, -5)) for t in times(3) if t >= radar_from_s]
    boxes = [
        detections(t, "", box(77 - 5 * t, 0, 2, (14, 2.5, 4)))
        for t in times(3)
        if t >= boxes_from_s
    ]
    found = replay([*driving(20, 3), *points, *boxes])
    assert found["tracks"][-1]["x"] == pytest.approx([62], abs=0.1)
    leads = [each for each in found["lead"] if each["present"]]
    assert {each["id"] for each in leads} == {1}
    assert [each["closing_speed"] for each in leads[20:]] == pytest.approx(
        [5] * len(leads[20:]), abs=0.3
    )
    assert leads[-1]["gap"] == pytest.approx(55 - BUMPER, abs=0.1)


def test_scan_past_the_limit_keeps_the_car_ahead_and_counts_the_rest(replay):
    def scan(t):
        posts = [
            (30 + row * 2.5 - 10 * t, y, -10)
            for row in range(27)
            for y in (-2.8, 2.8, *range(6, 82, 2))
        ]
        return radar(t, "", *posts, (120 - 10 * t, 0.3, -10))

    found = replay([*driving(30, 0.8), *map(scan, times(0.8))])
    assert found["lead"][-1]["gap"] == pytest.approx(112 - BUMPER, abs=0.2)
    assert found["tracks"][-1]["dropped"] == (1081 - 1024) * len(times(0.8))


@pytest.mark.parametrize(
    ("speed", "gap", "is_lead"), [(18, 0.9, False), (0, 0.9, True), (18, 6, True)]
)
def test_point_that_keeps_pace_at_the_bumper_unseen_by_the_camera_is_no_lead(
    replay, speed, gap, is_lead
):
    scans = [each for t in times(2) for each in (radar(t, "r", (gap, 0, 0)), detections(t, ""))]
    found = replay([tf(0, "base_link", "r", (BUMPER, 0, 0)), *driving(speed, 2), *scans], CAMERA)
    assert found["lead"][-1]["present"] is is_lead


@pytest.mark.parametrize(("x", "is_lead"), [(2.0, True), (-2.5, False)])
def test_long_box_beside_the_cab_is_a_lead_once_its_front_is_in_the_way(replay, x, is_lead):
    scans = [detections(t, "", box(x, 1.2, 2, (16, 2.5, 4))) for t in times(1)]
    assert replay([*driving(20, 1), *scans])["lead"][-1]["present"] is is_lead
