"""Readers for the truck's own motion and position."""

import math
from typing import Any

from fusion_core.inputs.findings import Findings
from fusion_core.profile.model import Sensor
from rtmaps_bridge.topics.reader import Reader, finite

# An axis that feels this much, in m/s², is vertical: no truck brakes or turns so hard at a start.
_VERTICAL_ACCELERATION = 7.0
# This many samples in a row settle it, which no pothole does. Until then each speaks for itself.
_SAMPLES_TO_JUDGE = 20
# As the first element of a covariance, this marks a field that the IMU does not measure.
_NOT_MEASURED = -1.0


class TwistSpeed(Reader):
    def values(self, message: Any) -> dict[str, Any]:
        return finite(speed=_turned(self.sensor, self._twist(message).linear)[0])

    def _twist(self, message: Any) -> Any:
        return message.twist


class OdometrySpeed(TwistSpeed):
    def _twist(self, message: Any) -> Any:
        return message.twist.twist


class OdometryYawRate(Reader):
    def values(self, message: Any) -> dict[str, Any]:
        return finite(yaw_rate=_turned(self.sensor, message.twist.twist.angular)[2])


class Imu(Reader):
    """Unless the profile gives roll or pitch, gravity shows which axis the yaw rate is about."""

    def __init__(self, sensor: Sensor, findings: Findings) -> None:
        super().__init__(sensor, findings)
        self._is_judged = bool(sensor.mount.model_fields_set & {"roll", "pitch"})
        self._up: tuple[str, float] | None = None
        self._agreeing = 0

    def values(self, message: Any) -> dict[str, Any]:
        has_rates = message.angular_velocity_covariance[0] != _NOT_MEASURED
        has_accelerations = message.linear_acceleration_covariance[0] != _NOT_MEASURED
        if has_accelerations and not self._is_judged:
            self._find_up(message.linear_acceleration)
        if self._up:
            # Which way it faces is unknown, so its accelerations are of no use.
            axis, sign = self._up
            return (
                finite(yaw_rate=sign * getattr(message.angular_velocity, axis)) if has_rates else {}
            )
        values = {}
        if has_rates:
            values["yaw_rate"] = _turned(self.sensor, message.angular_velocity)[2]
        if has_accelerations:
            values["accel_x"], values["accel_y"], _ = _turned(
                self.sensor, message.linear_acceleration
            )
        return finite(**values)

    def _find_up(self, acceleration: Any) -> None:
        felt = finite(x=acceleration.x, y=acceleration.y, z=acceleration.z)
        if not any(felt.values()):
            return  # The driver is still starting.
        axis = max(felt, key=lambda name: abs(felt[name]))
        sign = math.copysign(1.0, felt[axis])
        is_tilted = abs(felt[axis]) > _VERTICAL_ACCELERATION and (axis, sign) != ("z", 1.0)
        up = (axis, sign) if is_tilted else None
        self._agreeing = self._agreeing + 1 if up == self._up else 1
        self._up, self._is_judged = up, self._agreeing >= _SAMPLES_TO_JUDGE
        if up and self._is_judged:
            self.findings.note(
                f"Gravity shows that the {'-' if sign < 0 else ''}{axis} axis of "
                f"'{self.sensor.name}' points up, so the yaw rate is taken about it. For its "
                "accelerations too, give its 'mount' in the profile."
            )


class Fix(Reader):
    def values(self, message: Any) -> dict[str, Any]:
        latitude, longitude = message.latitude, message.longitude
        is_on_earth = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)
        if message.status.status == message.status.STATUS_NO_FIX or not is_on_earth:
            return {}
        values = finite(latitude=latitude, longitude=longitude, altitude=message.altitude)
        variance = float(message.position_covariance[0] + message.position_covariance[4]) / 2
        if message.position_covariance_type != message.COVARIANCE_TYPE_UNKNOWN and variance > 0:
            values |= finite(accuracy=math.sqrt(variance))
        return values


def _turned(sensor: Sensor, vector: Any) -> list[float]:
    mount, parts = sensor.mount, [vector.x, vector.y, vector.z]
    if mount.roll or mount.pitch or mount.yaw:
        parts = (mount.rotation @ parts).tolist()
    return parts
