"""The standard topics, in a bag and live, and the set-ups of rviz and rqt that name them."""

import cmath
import math
import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import pytest
from commands import exported, in_process, until
from ros_tools import launch, needs
from rosbags.highlevel import AnyReader
from ruamel.yaml import YAML

from fusion_core.analysis.run_reader import read_run
from fusion_core.analysis.views.frames import Frames
from fusion_core.analysis.views.standard_messages import KEY_TYPE, TYPES

LAUNCH = Path(__file__).resolve().parents[1] / "launch"
DISPLAYS = {
    "MarkerArray": "visualization_msgs/msg/MarkerArray",
    "LaserScan": "sensor_msgs/msg/LaserScan",
    "Map": "nav_msgs/msg/OccupancyGrid",
    "Path": "nav_msgs/msg/Path",
    "Odometry": "nav_msgs/msg/Odometry",
}
DRAWS = """
from fusion_core import Box, Plugin, Polygon, every

class Zone(Plugin):
    @every(1.0)
    def show(self):
        area = Polygon([(5, 0), (9, 0), (9, 2)], "#ff0000")
        self.system.draw("zone", area, Box(20, 1, 4, 2, label="here"), lifetime_s=1.5)
"""
VERDICT = "The scenario stationary_target has"
# A command lapses when a node stalls, as it must, and the simulated truck then drives on.
NEED_UNBROKEN_COMMANDS = {
    "warning_before_braking",
    "two_modes_before_braking",
    "speed_reduction",
    "clearance",
}


def wanted_by_the_set_ups():
    displays = YAML().load(LAUNCH / "truck.rviz")["Visualization Manager"]["Displays"]
    rviz = {
        d["Topic"]["Value"]: DISPLAYS[d["Class"].split("/")[1]] for d in displays if "Topic" in d
    }
    rqt = re.findall(r"(/fusion/[\w/]+)/data", (LAUNCH / "truck.perspective").read_text())
    assert (len(rviz), len(set(rqt))) == (13, 4)
    return rviz | dict.fromkeys(rqt, KEY_TYPE)


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """The folder, and each topic's type, messages and bytes."""
    out, topics = tmp_path_factory.mktemp("views"), defaultdict(list)
    plugin = tmp_path_factory.mktemp("plugin") / "zone.py"
    plugin.write_text(DRAWS)
    in_process(
        "simulate", "stationary_target", "--out", out, "--standard-topics", "--plugin", plugin
    )
    with AnyReader([out]) as reader:
        for connection, _, data in reader.messages():
            if "fusion_msgs" not in connection.msgtype:
                topics[connection.topic].append(
                    (reader.deserialize(data, connection.msgtype), data)
                )
    return out, topics


def messages(bag, topic):
    return [message for message, _ in bag[1][topic]]


def test_bag_has_every_standard_topic_and_all_that_the_set_ups_name(bag):
    types = {topic: each[0][0].__msgtype__ for topic, each in bag[1].items()}
    assert (TYPES | wanted_by_the_set_ups()).items() <= types.items()


def test_number_has_a_topic_of_its_own(bag):
    gaps = [
        each["values"]["gap"]
        for each in exported(bag[0], "--sensor", "lead")
        if "gap" in each["values"]
    ]
    assert [each.data for each in messages(bag, "/fusion/keys/lead/gap")] == gaps


def test_frames_chain_from_the_map_to_the_pose_and_the_laser(bag):
    last = {each.transforms[0].child_frame_id: each.transforms[0] for each in messages(bag, "/tf")}
    assert {child: each.header.frame_id for child, each in last.items()} == {
        "odom": "map", "base_link": "odom", "laser": "base_link",
    }  # fmt: skip
    place, yaw = 0j, 0.0
    for each in (last["odom"].transform, last["base_link"].transform):
        place += complex(each.translation.x, each.translation.y) * cmath.rect(1, yaw)
        yaw += 2 * math.atan2(each.rotation.z, each.rotation.w)
    pose = exported(bag[0], "--sensor", "pose")[-1]["values"]
    assert (place.real, place.imag, yaw) == pytest.approx(
        (pose["x"], pose["y"], pose["yaw"]), abs=0.01
    )


def test_grid_and_markers_show_the_car_where_it_is(bag):
    x = exported(bag[0], "--sensor", "lead")[-1]["values"]["gap"] + 5.1
    route = exported(bag[0], "--sensor", "dead_reckoning")[-1]["values"]
    grid = messages(bag, "/fusion/grid")[-1]
    origin, info = grid.info.origin, grid.info
    assert (grid.header.frame_id, origin.orientation.z) == ("odom", 0)
    truck = complex(route["x"] - origin.position.x, route["y"] - origin.position.y)
    cells = [
        (truck + cmath.rect(at, route["yaw"])) / info.resolution
        for at in (x - 1, x - 0.2, x, x + 0.2, x + 2)
    ]
    before, *rear, within = (grid.data[int(c.imag) * info.width + int(c.real)] for c in cells)
    assert (before, max(rear), within) == (0, 100, -1)
    boxes = [
        each for each in messages(bag, "/fusion/markers/tracks")[-1].markers if each.ns == "boxes"
    ]
    (car,) = [each for each in boxes if each.scale.x == 4.5]
    assert car.pose.position.x == pytest.approx(x + 2.25, abs=0.2)
    assert {"collision warning, level 2", "EMERGENCY BRAKING: collision"} <= {
        each.markers[0].text for each in messages(bag, "/fusion/markers/warnings")
    }
    tracks = [each for array in messages(bag, "/fusion/markers/tracks") for each in array.markers]
    assert "car 0 km/h" in {each.text for each in tracks}
    assert any(each.scale.x == 4.5 and each.color.r == 1 for each in tracks), "it is a threat"


def test_pose_has_its_own_covariance_and_dead_reckoning_one_that_grows(bag):
    pose, fused = exported(bag[0], "--sensor", "pose")[-1], messages(bag, "/fusion/pose")[-1]
    values, variances = pose["values"], fused.pose.covariance[::7]
    assert (fused.header.frame_id, fused.pose.pose.position.x) == ("map", values["x"])
    assert variances[[0, 1, 5]] == pytest.approx(
        [values["accuracy"] ** 2, values["accuracy"] ** 2, values["yaw_accuracy"] ** 2]
    )
    first, *_, last = messages(bag, "/fusion/odometry")
    assert 0 < first.pose.covariance[0] < last.pose.covariance[0]
    assert all(last.twist.covariance[::7] > 0)


def test_tracks_are_detections_with_their_centre_size_and_class(bag):
    rear = exported(bag[0], "--sensor", "lead")[-1]["values"]
    found = {each.id: each for each in messages(bag, "/fusion/tracks")[-1].detections}
    car = found[str(rear["id"])]
    assert (car.results[0].hypothesis.class_id, car.bbox.size.x) == ("car", 4.5)
    assert car.bbox.center.position.x == pytest.approx(rear["gap"] + 5.1 + 2.25, abs=0.1)


@pytest.mark.parametrize(
    ("given", "links"),
    [
        ("other/base_link", [("t/map", "t/odom"), ("t/odom", "t/base_link")]),
        ("t/odom", [("t/odom", "t/fusion_map"), ("t/odom", "t/base_link")]),
        ("t/base_link", [("t/fusion_odom", "t/fusion_map"), ("t/base_link", "t/fusion_odom")]),
    ],
)
def test_frames_hang_below_one_that_another_node_gives(given, links):
    frames = Frames("/t")
    frames.note_given(given)
    made = [
        frames.transform(0, *each, 3 + 0j, math.pi / 2)["transforms"][0]
        for each in (("map", "odom"), ("odom", "base_link"))
    ]
    assert [(each["header"]["frame_id"], each["child_frame_id"]) for each in made] == links
    shift = made[0]["transform"]["translation"]
    is_turned_round = links[0][1].endswith("map")
    assert (shift["x"], shift["y"]) == pytest.approx((0, 3) if is_turned_round else (3, 0))


def test_drawing_replaces_only_its_own_markers_and_lasts_as_long_as_it_says(bag):
    clear, area, box, label = messages(bag, "/fusion/markers/drawings")[-1].markers
    assert (clear.action, clear.ns, area.ns) == (3, "drawing.zone.zone", "drawing.zone.zone")
    assert [(each.x, each.y) for each in area.points] == [(5, 0), (9, 0), (9, 2), (5, 0)]
    assert (area.color.r, area.color.g, box.scale.x, label.text) == (1, 0, 4, "here")
    assert (box.lifetime.sec, box.lifetime.nanosec) == (1, 500_000_000)


def test_replay_of_such_a_bag_takes_none_of_them_for_a_sensor(bag, tmp_path):
    (tmp_path / "zone.py").write_text(DRAWS)
    in_process("replay", bag[0], "--out", tmp_path, "--plugin", tmp_path / "zone.py")
    in_process("diff", bag[0], tmp_path)


def was_held_up(run, said):
    """Whether the simulator, the plugins or the gate paused for long enough to lose a command."""
    arrivals = defaultdict(list)
    for _, arrival_ns, report in read_run(run):
        arrivals[report.sensor].append(arrival_ns)
    # Each of these comes at least every 50 ms, and a command lapses after 150 ms.
    return "The simulator was held up" in said or any(
        after - before > 100_000_000
        for sensor in ("tracks", "request.warning", "actuator.warning")
        for before, after in pairwise(arrivals[sensor])
    )


@pytest.mark.ros
@needs("ros2launch", "tf2_msgs", "vision_msgs")
def test_live_the_scenario_passes_the_topics_are_there_and_the_braking_is_explained(
    probe, tmp_path
):
    from rosidl_runtime_py.utilities import get_message

    wanted, heard = TYPES | wanted_by_the_set_ups(), {}
    del wanted["/fusion/markers/drawings"]  # No bundled plugin draws.
    with launch("scenario:=stationary_target", "loop:=true", f"record:={tmp_path}/run") as system:
        system.expect(VERDICT)
        until(lambda: all(map(probe.node.count_publishers, wanted)), system.__str__)
        assert probe.node.count_subscribers("/fusion/data") == 3, "core, container and recorder"
        for topic, name in wanted.items():
            probe.node.create_subscription(
                get_message(name), topic, lambda m, t=topic: heard.update({t: m}), 5
            )
        probe.executor.wake()
        until(lambda: heard.keys() == wanted.keys(), lambda: str(wanted.keys() - heard.keys()))
        system.interrupt()
    assert len(heard["/fusion/scan"].ranges) == 181
    run = tmp_path / "run"
    said, _, after = system.output.partition(VERDICT)
    failed = set(re.findall(r"FAIL: (\w+) is", said))
    assert failed <= (NEED_UNBROKEN_COMMANDS if was_held_up(run, said) else set()), said
    assert after.startswith(" FAILED" if failed else " passed")
    braking = re.search(r"([\d.]+) to ([\d.]+) s: acceleration", in_process("explain", run))
    why = in_process("explain", run, "--at", (float(braking[1]) + float(braking[2])) / 2)
    assert re.search(
        r"emergency_braking is EmergencyBraking, version.*\n(.*\n)* +(earlier, )?radar .*: x \[",
        why,
    )
