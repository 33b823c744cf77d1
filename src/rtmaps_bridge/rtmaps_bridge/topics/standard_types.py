"""Which standard ROS types can feed which role."""

from rtmaps_bridge.topics import motion, surroundings
from rtmaps_bridge.topics.reader import Reader

_ODOMETRY = "nav_msgs/msg/Odometry"
_DETECTIONS: dict[str, type[Reader]] = {"vision_msgs/msg/Detection3DArray": surroundings.Detections}

READERS: dict[str, dict[str, type[Reader]]] = {
    "wheels": {
        "geometry_msgs/msg/TwistStamped": motion.TwistSpeed,
        _ODOMETRY: motion.OdometrySpeed,
    },
    "imu": {"sensor_msgs/msg/Imu": motion.Imu, _ODOMETRY: motion.OdometryYawRate},
    "gnss": {"sensor_msgs/msg/NavSatFix": motion.Fix},
    "laser": {"sensor_msgs/msg/LaserScan": surroundings.Scan},
    "objects": _DETECTIONS,
    "radar": _DETECTIONS,
    "camera": _DETECTIONS,
}

# The roles that are fed without a word in the profile.
AUTOMATIC_ROLES = ("wheels", "imu", "gnss", "laser", "objects")

# A role and a type that serves it only where no other does.
STAND_INS = {("imu", _ODOMETRY)}
