"""Which standard ROS types can feed which role."""

from rtmaps_bridge.topics import boxes, gnss, motion, range_sensors
from rtmaps_bridge.topics.reader import Reader

Readers = dict[str, type[Reader]]

_ODOMETRY = "nav_msgs/msg/Odometry"
_VELOCITY_REPORTS = [f"autoware{old}_vehicle_msgs/msg/VelocityReport" for old in ("", "_auto")]
_AUTOWARE = [f"autoware{old}_perception_msgs/msg" for old in ("", "_auto")]
_OBJECT_LISTS: list[Readers] = [
    {"vision_msgs/msg/Detection3DArray": boxes.Detections},
    {f"{package}/TrackedObjects": boxes.AutowareObjects for package in _AUTOWARE},
    {f"{package}/DetectedObjects": boxes.AutowareObjects for package in _AUTOWARE},
]

# The roles that are fed without a word in the profile. A type serves only where no topic has one
# of an earlier group.
AUTOMATIC: dict[str, list[Readers]] = {
    "wheels": [
        {"geometry_msgs/msg/TwistStamped": motion.TwistSpeed, _ODOMETRY: motion.OdometrySpeed},
        dict.fromkeys(_VELOCITY_REPORTS, motion.ReportedSpeed),
        {"geometry_msgs/msg/TwistWithCovarianceStamped": motion.CovarianceSpeed},
    ],
    "imu": [
        {"sensor_msgs/msg/Imu": motion.Imu},
        {_ODOMETRY: motion.OdometryYawRate},
        dict.fromkeys(_VELOCITY_REPORTS, motion.ReportedYawRate),
    ],
    "gnss": [
        {"sensor_msgs/msg/NavSatFix": gnss.Fix},
        {f"{package}/msg/GPSFix": gnss.GpsFix for package in ("gps_msgs", "gps_common")},
    ],
    "laser": [{"sensor_msgs/msg/LaserScan": range_sensors.Scan}],
    "objects": _OBJECT_LISTS,
    "radar": [
        {"radar_msgs/msg/RadarTracks": boxes.RadarTracks},
        {"radar_msgs/msg/RadarScan": range_sensors.RadarScan},
    ],
}
# For a sensor that is `from` the adapter, but names no topic.
DECLARED = AUTOMATIC | {"radar": AUTOMATIC["radar"] + _OBJECT_LISTS, "camera": _OBJECT_LISTS}
# Only on a topic that the profile names: a cloud may be a lidar's, and a twist may hold no turn.
_NAMED: dict[str, Readers] = {
    "radar": {"sensor_msgs/msg/PointCloud2": range_sensors.RadarCloud},
    "imu": {"geometry_msgs/msg/TwistWithCovarianceStamped": motion.OdometryYawRate},
}

READERS: dict[str, Readers] = {
    role: {name: reader for group in groups for name, reader in group.items()}
    | _NAMED.get(role, {})
    for role, groups in DECLARED.items()
}
