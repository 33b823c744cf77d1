"""Converts the quaternions of ROS messages."""

import math


def rotation_of(x: float, y: float, z: float, w: float) -> list[list[float]]:
    """Returns the rotation matrix of a quaternion of any length.

    All zeros, as in an unfilled message, are no rotation.
    """
    s = 2 / (x * x + y * y + z * z + w * w or math.inf)
    return [
        [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)],
        [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)],
        [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)],
    ]
