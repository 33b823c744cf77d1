"""Made-up drives with tf, radars and object lists, and the fields of those types that are read."""

import math
from functools import cache

from rosbags import rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from standard_messages import START_NS, VISION, build, xyz

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.engine.loading.choice import choose_plugins
from fusion_core.engine.replay import Options, Replay
from fusion_core.profile.profile import Profile

HEADER = "std_msgs/Header header\n"
AUTOWARE = "autoware_perception_msgs/msg/"
KINEMATICS = (
    "geometry_msgs/PoseWithCovariance pose_with_covariance\n"
    "geometry_msgs/TwistWithCovariance twist_with_covariance\n"
)
OBJECT = "float32 existence_probability\nObjectClassification[] classification\nShape shape\n"
TYPES = {f"vision_msgs/msg/{name}": each for name, each in VISION.items()} | {
    "radar_msgs/msg/RadarReturn": "float32 range\nfloat32 azimuth\nfloat32 elevation\n"
    "float32 doppler_velocity",
    "radar_msgs/msg/RadarScan": HEADER + "RadarReturn[] returns",
    "radar_msgs/msg/RadarTrack": "unique_identifier_msgs/UUID uuid\ngeometry_msgs/Point position\n"
    + "".join(f"geometry_msgs/Vector3 {name}\n" for name in ("velocity", "acceleration", "size")),
    "radar_msgs/msg/RadarTracks": HEADER + "RadarTrack[] tracks",
    AUTOWARE + "ObjectClassification": "uint8 label\nfloat32 probability",
    AUTOWARE + "Shape": "uint8 type\ngeometry_msgs/Polygon footprint\n"
    "geometry_msgs/Vector3 dimensions",
    AUTOWARE + "DetectedObjectKinematics": KINEMATICS + "bool has_twist",
    AUTOWARE + "DetectedObject": OBJECT + "DetectedObjectKinematics kinematics",
    AUTOWARE + "DetectedObjects": HEADER + "DetectedObject[] objects",
    AUTOWARE + "TrackedObjectKinematics": KINEMATICS,
    AUTOWARE + "TrackedObject": OBJECT
    + "unique_identifier_msgs/UUID object_id\nTrackedObjectKinematics kinematics",
    AUTOWARE + "TrackedObjects": HEADER + "TrackedObject[] objects",
    "autoware_vehicle_msgs/msg/VelocityReport": HEADER
    + "float32 longitudinal_velocity\nfloat32 heading_rate",
    "gps_msgs/msg/GPSStatus": "int16 status\nuint16 motion_source",
    "gps_msgs/msg/GPSFix": HEADER
    + "GPSStatus status\nfloat64[9] position_covariance\nuint8 position_covariance_type\n"
    + "".join(
        f"float64 {n}\n"
        for n in ["latitude", "longitude", "altitude", "track", "speed", "err_horz"]
    ),
}
NOETIC = {
    "vision_msgs/msg/ObjectHypothesisWithPose": "int64 id\nfloat64 score",
    "vision_msgs/msg/Detection3D": HEADER
    + "ObjectHypothesisWithPose[] results\nBoundingBox3D bbox",
}
OPTICAL = {"x": -0.5, "y": 0.5, "z": -0.5, "w": 0.5}
BUMPER = 5.1


@cache
def typestore(is_noetic=False):
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, definition in (TYPES | NOETIC if is_noetic else TYPES).items():
        store.register(get_types_from_msg(definition, name))
    return store


def header(time_s, frame):
    sec, nanosec = divmod(START_NS + round(time_s * 1e9), 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame}


def turned(yaw):
    return {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}


def message(time_s, topic, type_name, frame="", late_s=0.0, **fields):
    return time_s + late_s, topic, type_name, {"header": header(time_s, frame), **fields}


def tf(time_s, parent, child, place=(0, 0, 0), rotation=None, topic="/tf_static", late_s=0.0):
    link = {
        "header": header(time_s, parent),
        "child_frame_id": child,
        "transform": {"translation": xyz(*place), "rotation": rotation or turned(0)},
    }
    return time_s + late_s, topic, "tf2_msgs/msg/TFMessage", {"transforms": [link]}


def box(x, y=0.0, z=0.0, size=(0, 0, 0), rotation=None):
    centre = {"position": xyz(x, y, z), "orientation": rotation or turned(0)}
    return {"bbox": {"center": centre, "size": xyz(*size)}}


def detections(time_s, frame, *boxes, topic="/objects"):
    return message(time_s, topic, "vision_msgs/msg/Detection3DArray", frame, detections=boxes)


def radar(time_s, frame, *tracks):
    rows = [{"position": xyz(x, y), "velocity": xyz(vx)} for x, y, vx in tracks]
    return message(time_s, "/radar", "radar_msgs/msg/RadarTracks", frame, tracks=rows)


def times(duration_s):
    return [step / 20 for step in range(round(duration_s * 20) + 1)]


def driving(speed, duration_s, yaw_rate=0.0):
    twist = {"twist": {"linear": xyz(speed), "angular": xyz(z=yaw_rate)}}
    return [
        message(t, "/odom", "nav_msgs/msg/Odometry", "odom", twist=twist) for t in times(duration_s)
    ]


def write(path, messages, is_noetic=False):
    store, connections = typestore(is_noetic), {}
    with rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer:
        for time_s, topic, type_name, fields in sorted(messages, key=lambda each: each[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, type_name, typestore=store)
            data = fields
            if isinstance(fields, dict):
                data = store.serialize_cdr(build(store, type_name, fields), type_name)
            writer.write(connections[topic], START_NS + round(time_s * 1e9), data)
    return path


class Replays:
    """Calling it replays messages through the tracker, and gives each sensor's reports."""

    def __init__(self, folder):
        self._folder = folder
        self._count = 0

    def __call__(self, messages, profile="", **options):
        self._count += 1
        file = self._folder / "vehicle.yaml"
        file.write_text(f"extends: truck\n{profile}")
        vehicle, reports = Profile(str(file)), {}
        bag = write(self._folder / f"bag{self._count}", messages, **options)
        source = RecordedInput([bag], vehicle)
        self.findings = source.findings

        def keep(topic, now_ns, report):
            reports.setdefault(report.sensor, []).append(report)

        plugins = choose_plugins(vehicle, only=["object_tracker"])
        assert Replay(source, vehicle, plugins, [keep], Options()).play() == {}
        return reports
