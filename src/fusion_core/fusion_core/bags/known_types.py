"""Defines the message types that adapters read, for bags from before Iron, which define none.

The definitions have the fields, and none of the constants.
"""

from collections.abc import Iterator
from functools import cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from fusion_core.wire import schema

_HEADER = "std_msgs/Header header"
_POSE, _TWIST = "geometry_msgs/PoseWithCovariance", "geometry_msgs/TwistWithCovariance"
_VECTOR, _UUID = "geometry_msgs/Vector3", "unique_identifier_msgs/UUID"


def _all(field_type: str, names: str) -> str:
    return "; ".join(f"{field_type} {name}" for name in names.split())


_AUTOWARE_PERCEPTION = {
    "ObjectClassification": "uint8 label; float32 probability",
    "Shape": f"uint8 type; geometry_msgs/Polygon footprint; {_VECTOR} dimensions",
    "DetectedObjectKinematics": f"{_POSE} pose_with_covariance; bool has_position_covariance; "
    f"uint8 orientation_availability; {_TWIST} twist_with_covariance; bool has_twist; "
    "bool has_twist_covariance",
    "DetectedObject": "float32 existence_probability; ObjectClassification[] classification; "
    "DetectedObjectKinematics kinematics; Shape shape",
    "DetectedObjects": f"{_HEADER}; DetectedObject[] objects",
    "TrackedObjectKinematics": f"{_POSE} pose_with_covariance; {_TWIST} twist_with_covariance; "
    "geometry_msgs/AccelWithCovariance acceleration_with_covariance; "
    "uint8 orientation_availability; bool is_stationary",
    "TrackedObject": f"{_UUID} object_id; float32 existence_probability; "
    "ObjectClassification[] classification; TrackedObjectKinematics kinematics; Shape shape",
    "TrackedObjects": f"{_HEADER}; TrackedObject[] objects",
}
# The same fields in another order.
_AUTOWARE_AUTO_PERCEPTION = _AUTOWARE_PERCEPTION | {
    "TrackedObjectKinematics": f"{_POSE} pose_with_covariance; uint8 orientation_availability; "
    f"{_TWIST} twist_with_covariance; "
    "geometry_msgs/AccelWithCovariance acceleration_with_covariance; bool is_stationary",
}
_AUTOWARE_VEHICLE = {
    "VelocityReport": f"{_HEADER}; "
    + _all("float32", "longitudinal_velocity lateral_velocity heading_rate")
}
_VISION = {
    "BoundingBox3D": f"geometry_msgs/Pose center; {_VECTOR} size",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": f"ObjectHypothesis hypothesis; {_POSE} pose",
    "Detection3D": f"{_HEADER}; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; string id",
    "Detection3DArray": f"{_HEADER}; Detection3D[] detections",
}
_FOXY_VISION = _VISION | {
    "ObjectHypothesis": "string id; float64 score",
    "ObjectHypothesisWithPose": f"string id; float64 score; {_POSE} pose",
    "Detection3D": f"{_HEADER}; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; "
    "sensor_msgs/PointCloud2 source_cloud; bool is_tracking; string tracking_id",
}
_RADAR = {
    "RadarReturn": _all("float32", "range azimuth elevation doppler_velocity amplitude"),
    "RadarScan": f"{_HEADER}; RadarReturn[] returns",
    "RadarTrack": f"{_UUID} uuid; geometry_msgs/Point position; "
    f"{_all(_VECTOR, 'velocity acceleration size')}; uint16 classification; "
    + _all(
        "float32[6]",
        "position_covariance velocity_covariance acceleration_covariance size_covariance",
    ),
    "RadarTracks": f"{_HEADER}; RadarTrack[] tracks",
}
_GPS = {
    "GPSStatus": f"{_HEADER}; uint16 satellites_used; int32[] satellite_used_prn; "
    "uint16 satellites_visible; int32[] satellite_visible_prn; int32[] satellite_visible_z; "
    "int32[] satellite_visible_azimuth; int32[] satellite_visible_snr; int16 status; "
    + _all("uint16", "motion_source orientation_source position_source"),
    "GPSFix": f"{_HEADER}; GPSStatus status; "
    + _all(
        "float64",
        "latitude longitude altitude track speed climb pitch roll dip time gdop pdop hdop vdop "
        "tdop err err_horz err_vert err_track err_speed err_climb err_time err_pitch err_roll "
        "err_dip",
    )
    + "; float64[9] position_covariance; uint8 position_covariance_type",
}
_CAN = {
    "Frame": f"{_HEADER}; uint32 id; bool is_rtr; bool is_extended; bool is_error; uint8 dlc; "
    "uint8[8] data"
}
_CAN_FD = {
    "FdFrame": f"{_HEADER}; uint32 id; bool is_extended; bool is_error; uint8 len; uint8[<=64] data"
}

# Each package's releases that differ, the newest first.
_PACKAGES = {
    "autoware_auto_perception_msgs": [_AUTOWARE_AUTO_PERCEPTION],
    "autoware_auto_vehicle_msgs": [_AUTOWARE_VEHICLE],
    "autoware_perception_msgs": [_AUTOWARE_PERCEPTION],
    "autoware_vehicle_msgs": [_AUTOWARE_VEHICLE],
    "can_msgs": [_CAN],
    "gps_msgs": [_GPS],
    "radar_msgs": [_RADAR],
    "ros2_socketcan_msgs": [_CAN_FD],
    "vision_msgs": [_VISION, _FOXY_VISION],
}
# A few standard types, such as Range, had fewer fields in these.
_EARLIER_DISTRIBUTIONS = (Stores.ROS2_HUMBLE, Stores.ROS2_FOXY)


def layouts(type_name: str) -> Iterator[Typestore]:
    """Yields a type store for each layout that the type has had, the newest first."""
    package = type_name.partition("/")[0]
    if package in _PACKAGES:
        stores = [_with_package(package, n) for n in range(len(_PACKAGES[package]))]
        yield from (store for store in stores if type_name in store.types)
    elif type_name in schema.typestore().types:
        yield schema.typestore()
        yield from (s for s in map(_standard, _EARLIER_DISTRIBUTIONS) if type_name in s.types)


_standard = cache(get_typestore)


@cache
def _with_package(package: str, release: int) -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    types = {}
    for name, fields in _PACKAGES[package][release].items():
        text = fields.replace("; ", "\n")
        types.update(get_types_from_msg(text, f"{package}/msg/{name}"))
    store.register(types)
    return store
