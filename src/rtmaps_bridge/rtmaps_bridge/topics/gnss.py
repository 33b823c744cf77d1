"""Readers for satellite fixes."""

import math
from typing import Any

from fusion_core.adapters import Pose
from rtmaps_bridge.topics.reader import Reader, finite

_NO_FIX, _UNKNOWN_STATUS = -1, -2
_UNKNOWN_COVARIANCE = 0
# A circle of this many standard deviations holds 95 % of the fixes.
_SIGMAS_IN_95 = 2.45


class Fix(Reader):
    """Reads sensor_msgs/NavSatFix."""

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        latitude, longitude, status = message.latitude, message.longitude, message.status.status
        # A driver that never sets the status leaves it unknown, with a fix or without.
        is_filled = (all if status == _UNKNOWN_STATUS else any)((latitude, longitude))
        if status == _NO_FIX or not (abs(latitude) <= 90 and abs(longitude) <= 180 and is_filled):
            return {}
        values = finite(latitude=latitude, longitude=longitude, altitude=message.altitude)
        variance = float(message.position_covariance[0] + message.position_covariance[4]) / 2
        if message.position_covariance_type != _UNKNOWN_COVARIANCE and variance > 0:
            values |= finite(accuracy=math.sqrt(variance))
        if pose:
            values["mount_x"], values["mount_y"], _ = pose.position.tolist()
        return values


class GpsFix(Fix):
    """Reads gps_msgs/GPSFix, which adds speed and course."""

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        values = super().values(message, pose)
        if values and "accuracy" not in values and message.err_horz > 0:
            values |= finite(accuracy=message.err_horz / _SIGMAS_IN_95)
        if values and (message.status.motion_source or message.speed):
            values |= finite(speed=message.speed)
            if math.isfinite(message.track):
                values["course"] = math.remainder(math.radians(90 - message.track), math.tau)
        return values
