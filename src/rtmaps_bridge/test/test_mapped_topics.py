import math

import pytest
from standard_messages import START_NS, twist, write_bag

from fusion_core import UserError

TRACKS = "my_msgs/msg/Leader"
LEADER = {
    "motion": {"accel": 1.5},
    "mode": "eco",
    "valid": True,
    "gaps": [4.0, 5.0],
    "tracks": [
        {"position": {"x": 10.0, "y": 1.0}, "kind": 2},
        {"position": {"x": 20.0}, "kind": 9},
    ],
}


@pytest.fixture
def read(play, tmp_path):
    def read(sensors, messages=(("/v2v", TRACKS, LEADER),), **options):
        bag = write_bag(tmp_path / "bag", messages, **options)
        return play({bag.name: None, "vehicle.yaml": f"extends: truck\nsensors:\n  {sensors}"})

    return read


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "ros1"])
def test_users_own_type_is_read_from_the_bags_definitions(read, kind):
    keys = (
        "{accel: {field: motion.accel, unit: g}, mode: mode, "
        "gap: 'gaps[1]', none: 'gaps[2]', all: gaps}"
    )
    (report,) = read(
        f"leader: {{from: ros, topic: /v2v, keys: {keys}}}", kind=kind, stamp_offset_ns=-7
    )
    assert (report["accel"], report["mode"], report["gap"]) == (pytest.approx(14.709975), "eco", 5)
    assert (list(report), report["all"].tolist()) == (["accel", "mode", "gap", "all"], [4, 5])
    assert (report.stamp_ns, report.units) == (START_NS - 7, {"accel": "m/s^2"})


def test_list_of_objects_is_picked_from_and_mounted(read):
    keys = (
        "{x: 'tracks[].position.x', y: 'tracks[].position.y', "
        "kind: {field: 'tracks[].kind', values: {2: 1}}}"
    )
    sensor = (
        f"camera: {{from: ros, topic: v2v, mount: {{x: 5}}, keys: {keys}, when: {{valid: true%s}}}}"
    )
    messages = [
        ("/v2v", TRACKS, each) for each in (LEADER, {**LEADER, "valid": False}, {"valid": True})
    ]
    full, empty = read(sensor % ", 'tracks[].kind': [2, 3]", messages)
    assert {key: value.tolist() for key, value in full.items()} == {
        "x": [15],
        "y": [1],
        "kind": [1],
    }
    assert len(empty["x"]) == 0


def test_type_without_a_stamp_is_stamped_on_arrival_and_nan_is_no_value(read):
    messages = [("/speed", "std_msgs/msg/Float32", {"data": value}) for value in (math.nan, 36.0)]
    sensor = "wheels: {from: ros, topic: /speed, keys: {speed: {field: data, unit: km/h}}}"
    (report,) = read(sensor, messages)
    assert (report.stamp_ns, report["speed"]) == (START_NS + 10**7, pytest.approx(10))


def test_topic_that_is_mapped_by_hand_feeds_no_role_besides(read):
    sensor = "leader: {from: ros, topic: /leader, keys: {speed: twist.linear.x}}"
    found = read(sensor, [twist(9.0, "/leader"), twist(1.0)])
    assert [(each.sensor, each["speed"]) for each in found] == [("leader", 9), ("wheels", 1)]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("motion.acel", "no field 'acel'. Did you mean 'accel'"),
        ("motion", "is a message. Go on to one of: accel"),
        ("tracks.kind", r"Add \[\] or an index"),
        ("mode[]", "'mode' is no array"),
        ("motion.__class__", "line 3: sensors.leader: .* is no path"),
    ],
)
def test_path_that_does_not_fit_is_named(read, path, message):
    with pytest.raises(UserError, match=message):
        read(f"leader: {{from: ros, topic: /v2v, keys: {{v: '{path}'}}}}")


def test_can_frames_on_a_topic_are_read_with_no_profile_and_not_mixed_with_a_speed_topic(
    read, caplog
):
    ebc2 = {"id": 0x18FEBF0B, "is_extended": True, "dlc": 8, "data": [0, 36] + [255] * 6}
    frames = [
        ("/can/rx", "can_msgs/msg/Frame", each) for each in (ebc2, {**ebc2, "is_error": True})
    ]
    found = read("{}", [*frames, twist(1.0), frames[0]])
    assert [(each.stamp_ns - START_NS, each["speed"]) for each in found] == [
        (0, 10),
        (30_000_000, 10),
    ]
    assert "Both j1939 and ros give 'wheels'" in caplog.text


@pytest.mark.parametrize("kind", ["mcap", "sqlite3"])
def test_bag_without_its_metadata_gives_the_same(play, tmp_path, caplog, kind):
    bag = write_bag(tmp_path / "bag", [twist(float(n)) for n in range(1, 9)], kind)
    whole = play({"bag": None})
    (bag / "metadata.yaml").unlink()
    assert play({"bag": None}) == whole
    assert "recorder was killed" in caplog.text


def test_bag_that_is_cut_off_gives_all_its_whole_chunks(play, tmp_path, caplog):
    bag = write_bag(tmp_path / "bag", [twist(float(n)) for n in range(12_000)])
    content = (bag / "bag.mcap").read_bytes()
    found = play({"bag": None, "bag/bag.mcap": content[: len(content) * 9 // 10]})
    assert [each["speed"] for each in found] == list(range(len(found)))
    assert 9000 < len(found) < 12_000
    assert f"bag.mcap is cut off after {len(found):,} messages" in caplog.text
