"""Builds the standard ROS messages with rosbags, and bags of them."""

from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from fusion_core.wire import schema

START_NS = 1_700_000_000 * 10**9

VISION = {
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis\n"
    "geometry_msgs/PoseWithCovariance pose",
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "Detection3D": "std_msgs/Header header\nObjectHypothesisWithPose[] results\n"
    "BoundingBox3D bbox\nstring id",
    "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
}

OTHERS = {
    "my_msgs/msg/Motion": "float32 accel",
    "my_msgs/msg/Track": "geometry_msgs/Point position\nuint8 kind",
    "my_msgs/msg/Leader": "std_msgs/Header header\nMotion motion\nstring mode\nbool valid\n"
    "float64[] gaps\nTrack[] tracks",
    "can_msgs/msg/Frame": "std_msgs/Header header\nuint32 id\nbool is_rtr\nbool is_extended\n"
    "bool is_error\nuint8 dlc\nuint8[8] data",
}


@cache
def typestore(is_ros1):
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
    for name, definition in VISION.items():
        store.register(get_types_from_msg(definition, f"vision_msgs/msg/{name}"))
    for name, definition in OTHERS.items():
        store.register(get_types_from_msg(definition, name))
    return store


def build(store, type_name, given):
    """A message from nested dicts; what they leave out is zero."""
    fields = {}
    for name, (node, detail) in store.fielddefs[type_name][1]:
        value = given.get(name)
        if node == Nodetype.BASE:
            fields[name] = value or ("" if detail[0] == "string" else 0)
        elif node == Nodetype.NAME:
            fields[name] = build(store, detail, value or {})
        elif detail[0][0] == Nodetype.NAME:
            fields[name] = [build(store, detail[0][1], each) for each in value or []]
        else:
            fields[name] = np.array(value or [0] * detail[1], dtype=detail[0][1][0])
    return store.types[type_name](**fields)


def write_bag(path, messages, kind="mcap", stamp_offset_ns=0):
    """Each message is a topic, a type and its fields or bytes. They come 10 ms apart."""
    is_ros1 = kind == "ros1"
    store, connections = typestore(is_ros1), {}
    if is_ros1:
        path = path.with_suffix(".bag")
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
    with writer:
        for number, (topic, type_name, fields) in enumerate(messages):
            time_ns = START_NS + number * 10**7
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic,
                    type_name,
                    typestore=store if type_name in store.types else schema.typestore(),
                )
            data = fields
            if isinstance(fields, dict):
                sec, nanosec = divmod(time_ns + stamp_offset_ns, 10**9)
                header = {"stamp": {"sec": sec, "nanosec": nanosec}}
                message = build(store, type_name, {"header": header, **fields})
                data = (store.serialize_ros1 if is_ros1 else store.serialize_cdr)(
                    message, type_name
                )
            writer.write(connections[topic], time_ns, data)
    return path


def xyz(x=0.0, y=0.0, z=0.0):
    return {"x": x, "y": y, "z": z}


def twist(speed, topic="/speed"):
    return topic, "geometry_msgs/msg/TwistStamped", {"twist": {"linear": xyz(speed)}}


def odometry(speed, yaw_rate, topic="/odom"):
    motion = {"linear": xyz(speed), "angular": xyz(z=yaw_rate)}
    return topic, "nav_msgs/msg/Odometry", {"twist": {"twist": motion}}


def imu(rates, accelerations=(0.0, 0.0, 9.8), topic="/imu", **more):
    fields = {"angular_velocity": xyz(*rates), "linear_acceleration": xyz(*accelerations), **more}
    return topic, "sensor_msgs/msg/Imu", fields


def fix(latitude, longitude, **more):
    return (
        "/fix",
        "sensor_msgs/msg/NavSatFix",
        {"latitude": latitude, "longitude": longitude, **more},
    )
