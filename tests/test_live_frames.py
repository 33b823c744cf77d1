import json
import math
import re
import time

import pytest
from commands import FUSION, Program, exported, fusion, until
from rosbags import rosbag2

from fusion_core.wire.schema import typestore

pytestmark = pytest.mark.ros
tf2 = pytest.importorskip("tf2_msgs.msg", reason="needs ROS 2 with tf2_msgs")

from geometry_msgs.msg import Pose, PoseArray, TransformStamped  # noqa: E402
from rclpy.qos import DurabilityPolicy, QoSProfile  # noqa: E402
from rclpy.serialization import serialize_message  # noqa: E402

PROFILE = """
adapters: {ros: {type: ros_topic}}
plugins: {object_tracker: {}}
sensors:
  objects:
    from: ros
    topic: /found
    keys: {x: "poses[].position.x", y: "poses[].position.y"}
"""
STEP_NS = 50_000_000


def link(parent, child, x, yaw, stamp_ns=0):
    each = TransformStamped(child_frame_id=child)
    each.header.frame_id, each.transform.translation.x = parent, x
    each.header.stamp.sec, each.header.stamp.nanosec = divmod(stamp_ns, 10**9)
    each.transform.rotation.z, each.transform.rotation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return tf2.TFMessage(transforms=[each])


def found(frame, y, stamp_ns):
    message = PoseArray(poses=[Pose()])
    message.header.frame_id, message.poses[0].position.y = frame, y
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, 10**9)
    return message


def echoed(run):
    return [json.loads(line)["values"] for line in re.findall(r"^\{.*\}$", run.output, re.M)]


@pytest.fixture
def options(tmp_path):
    (tmp_path / "v.yaml").write_text(PROFILE)
    return "--vehicle", tmp_path / "v.yaml"


def test_tf_and_detections_give_the_same_lead_live_as_from_their_bag(probe, tmp_path, options):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publishers = {
        "/tf_static": probe.node.create_publisher(tf2.TFMessage, "/tf_static", latched),
        "/tf": probe.node.create_publisher(tf2.TFMessage, "/tf", 100),
        "/found": probe.node.create_publisher(PoseArray, "/found", 100),
    }
    # The site's y axis lies along the truck's way.
    sent = [("/tf_static", link("odom", "site", 10.0, -math.pi / 2))]
    publishers["/tf_static"].publish(sent[0][1])
    with Program([*FUSION, "run", *options, "--echo", "lead"]) as run:
        until(lambda: all(each.get_subscription_count() for each in publishers.values()))
        start_ns = time.time_ns() - 20 * STEP_NS
        for step in range(20):
            stamp_ns = start_ns + step * STEP_NS
            sent.append(("/found", found("site", 50.0, stamp_ns)))
            sent.append(("/tf", link("odom", "base_link", step * 0.5, 0.0, stamp_ns)))
            for topic, message in sent[-2:]:
                publishers[topic].publish(message)
            until(lambda step=step: len(echoed(run)) > step, run.__str__)
        run.interrupt()
    with rosbag2.Writer(tmp_path / "bag", version=8) as bag:
        types = dict.fromkeys(publishers, "tf2_msgs/msg/TFMessage")
        types["/found"] = "geometry_msgs/msg/PoseArray"
        ways = {t: bag.add_connection(t, name, typestore=typestore()) for t, name in types.items()}
        for number, (topic, message) in enumerate(sent):
            bag.write(ways[topic], start_ns + number * STEP_NS // 2, serialize_message(message))
    fusion("replay", tmp_path / "bag", *options, "--out", tmp_path / "out")
    replayed = [each["values"] for each in exported(tmp_path / "out", "--sensor", "lead")]
    assert replayed[-1]["gap"] == pytest.approx(60 - 9.5 - 5.1, abs=0.1)
    assert echoed(run) == [pytest.approx(each) for each in replayed]


def test_objects_that_cannot_be_placed_are_left_out_with_an_error(probe, options):
    publisher = probe.node.create_publisher(PoseArray, "/found", 100)

    def publishing(frame, text):
        publisher.publish(found(frame, 1.0, time.time_ns()))
        return text in run.output

    with Program([*FUSION, "run", *options, "--echo", "lead"]) as run:
        until(lambda: publishing("roof", "'roof', which cannot be placed"), run.__str__)
        assert not echoed(run)
        until(lambda: publishing("base_link", '"present"'), run.__str__)
        run.interrupt()
