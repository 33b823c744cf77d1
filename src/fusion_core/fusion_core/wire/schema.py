"""Defines fusion_msgs/DataContainer, so that bags can be written where ROS 2 is not installed.

A test holds it equal to the .msg files.
"""

from functools import cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

MESSAGE_TYPE = "fusion_msgs/msg/DataContainer"

_DEFINITIONS = {
    "fusion_msgs/msg/KeyValue": """
        uint8 FLOAT=0
        uint8 INT=1
        uint8 BOOL=2
        uint8 TEXT=3
        uint8 ARRAY=4
        string key
        string unit
        uint8 type
        float64 number
        int64 integer
        string text
        float64[] array
    """,
    "fusion_msgs/msg/Cause": """
        string sensor
        int64 first_ns
        uint64 first_sequence
        int64 last_ns
        uint64 last_sequence
    """,
    MESSAGE_TYPE: """
        std_msgs/Header header
        string sensor
        string source
        uint64 run_id
        uint64 sequence
        uint64 sensor_sequence
        int64 expires_ns
        KeyValue[] values
        Cause[] causes
    """,
    # rosbags lacks these, in which the viewer gives the tracks.
    "vision_msgs/msg/ObjectHypothesis": "string class_id\nfloat64 score",
    "vision_msgs/msg/ObjectHypothesisWithPose": """
        ObjectHypothesis hypothesis
        geometry_msgs/PoseWithCovariance pose
    """,
    "vision_msgs/msg/BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "vision_msgs/msg/Detection3D": """
        std_msgs/Header header
        ObjectHypothesisWithPose[] results
        BoundingBox3D bbox
        string id
    """,
    "vision_msgs/msg/Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
}


@cache
def typestore() -> Typestore:
    """Gives the rosbags type store that has Jazzy's standard types and ours."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, definition in _DEFINITIONS.items():
        store.register(get_types_from_msg(definition, name))
    return store
