"""Readers for the truck's own motion: speed, yaw rate and acceleration."""

import math
from typing import Any

from fusion_core.adapters import Debouncer, Findings, Pose, Sensor, stamp_of
from rtmaps_bridge.topics.quaternions import rotation_of
from rtmaps_bridge.topics.reader import Reader, finite

# An axis that feels this much, in m/s², is vertical: no truck brakes or turns so hard at a start.
_VERTICAL_ACCELERATION = 7.0
# This many samples in a row settle it, which no pothole does. Until then each speaks for itself.
_SAMPLES_TO_JUDGE = 20
# As the first element of a covariance, this marks a field that the IMU does not measure.
_NOT_MEASURED = -1.0
# An IMU that feels this much along z from its start gives gravity in g.
_ONE_G = (0.8, 1.2)
# A point of a truck moves sideways no faster than this in m/s, a share of its speed, and its swing.
_MAX_SLIP, _SLIP_SHARE, _MAX_LEVER_M = 0.5, 0.1, 7.0
_MAX_REVERSE_SPEED = 10.0


class TwistSpeed(Reader):
    """Reads the speed from geometry_msgs/TwistStamped, and doubts a twist in another frame."""

    def __init__(self, sensor: Sensor, findings: Findings) -> None:
        super().__init__(sensor, findings)
        self._is_in_world = (sensor.model_extra or {}).get("twist") == "world"
        self._sideways = Debouncer()

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        twist = self._twist(message)
        if self._is_in_world:
            return finite(speed=self._speed_in_world(message, twist.linear))
        ahead, left, _ = _rotated(self.sensor, pose, twist.linear)
        max_slip = _MAX_SLIP + _SLIP_SHARE * abs(ahead) + _MAX_LEVER_M * abs(twist.angular.z)
        is_odd = abs(left) > max_slip or ahead < -_MAX_REVERSE_SPEED
        if self._sideways.has_lasted(is_odd, stamp_of(message.header.stamp)):
            name = self.sensor.name
            self.findings.doubt(
                f"'{name}' says that the truck moves sideways or fast backwards, so its twist is "
                "not in the truck's frame. If it is along the world's axes, say so in a profile: "
                f"'sensors: {{{name}: {{from: ros, twist: world}}}}'. Else give its 'mount'.",
                name,
            )
            return {}
        return finite(speed=ahead)

    def _twist(self, message: Any) -> Any:
        return message.twist

    def _speed_in_world(self, message: Any, linear: Any) -> float:
        """Without a heading, reversing looks like driving ahead."""
        return math.hypot(linear.x, linear.y)


class CovarianceSpeed(TwistSpeed):
    """Reads the speed from geometry_msgs/TwistWithCovarianceStamped."""

    def _twist(self, message: Any) -> Any:
        return message.twist.twist


class OdometrySpeed(CovarianceSpeed):
    """Reads the speed from nav_msgs/Odometry, whose orientation gives a world twist its sign."""

    def _speed_in_world(self, message: Any, linear: Any) -> float:
        q = message.pose.pose.orientation
        (x, _, _), (y, _, _), (z, _, _) = rotation_of(q.x, q.y, q.z, q.w)
        return float(x * linear.x + y * linear.y + z * linear.z)


class OdometryYawRate(Reader):
    """Reads the yaw rate from an Odometry or a TwistWithCovarianceStamped."""

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        return finite(yaw_rate=_rotated(self.sensor, pose, message.twist.twist.angular)[2])


class ReportedSpeed(Reader):
    """Reads the speed from Autoware's VelocityReport."""

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        return finite(speed=message.longitudinal_velocity)


class ReportedYawRate(Reader):
    """Reads the yaw rate from Autoware's VelocityReport."""

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        return finite(yaw_rate=message.heading_rate)


class Imu(Reader):
    """Reads sensor_msgs/Imu.

    Without tf, or roll or pitch in the profile, gravity shows the axis of the yaw rate.
    """

    def __init__(self, sensor: Sensor, findings: Findings) -> None:
        super().__init__(sensor, findings)
        self._is_judged = bool(sensor.mount.model_fields_set & {"roll", "pitch"})
        self._up: tuple[str, float] | None = None
        self._agreeing = 0
        self._is_in_g = False
        self._in_g: Debouncer | None = Debouncer()
        self.is_learning = True

    def values(self, message: Any, pose: Pose | None) -> dict[str, Any]:
        has_rates = message.angular_velocity_covariance[0] != _NOT_MEASURED
        has_accelerations = message.linear_acceleration_covariance[0] != _NOT_MEASURED
        if has_accelerations and self._in_g:
            self._look_for_g(self._in_g, message, pose)
        if has_accelerations and not (self._is_judged or pose):
            self._find_up(message.linear_acceleration)
        self.is_learning = has_accelerations and bool(self._in_g or not (self._is_judged or pose))
        if self._up and not pose:
            # Which way it faces is unknown, so its accelerations are of no use.
            axis, sign = self._up
            return (
                finite(yaw_rate=sign * getattr(message.angular_velocity, axis)) if has_rates else {}
            )
        values = {}
        if has_rates:
            values["yaw_rate"] = _rotated(self.sensor, pose, message.angular_velocity)[2]
        if has_accelerations and not self._is_in_g:
            values["accel_x"], values["accel_y"], _ = _rotated(
                self.sensor, pose, message.linear_acceleration
            )
        return finite(**values)

    def _look_for_g(self, debouncer: Debouncer, message: Any, pose: Pose | None) -> None:
        up = _rotated(self.sensor, pose, message.linear_acceleration)[2]
        if abs(up) > _VERTICAL_ACCELERATION:
            self._in_g = None
        elif debouncer.has_lasted(_ONE_G[0] < abs(up) < _ONE_G[1], stamp_of(message.header.stamp)):
            self._in_g, self._is_in_g, self._is_judged = None, True, True
            self._up = ("z", -1.0) if message.linear_acceleration.z < 0 and up < 0 else None
            name, rotated = self.sensor.name, ", mount: {roll: 180 deg}" if up < 0 else ""
            self.findings.doubt(
                f"'{name}' feels a gravity of 1, so its accelerations are in g, and its rates may "
                "be in deg/s. Map it in a profile, each key with its 'unit': "
                f"'sensors: {{{name}: {{from: ros, topic: TOPIC{rotated}, keys: {{yaw_rate: "
                "angular_velocity.z, accel_x: {field: linear_acceleration.x, unit: g}}}}'.",
                name,
            )

    def _find_up(self, acceleration: Any) -> None:
        measured = finite(x=acceleration.x, y=acceleration.y, z=acceleration.z)
        if not any(measured.values()):
            return  # The driver is still starting.
        axis = max(measured, key=lambda name: abs(measured[name]))
        sign = math.copysign(1.0, measured[axis])
        is_tilted = abs(measured[axis]) > _VERTICAL_ACCELERATION and (axis, sign) != ("z", 1.0)
        up = (axis, sign) if is_tilted else None
        self._agreeing = self._agreeing + 1 if up == self._up else 1
        self._up, self._is_judged = up, self._agreeing >= _SAMPLES_TO_JUDGE
        if up and self._is_judged:
            self.findings.note(
                f"Gravity shows that the {'-' if sign < 0 else ''}{axis} axis of "
                f"'{self.sensor.name}' points up, so the yaw rate is taken about it. For its "
                "accelerations too, give its 'mount' in the profile."
            )


def _rotated(sensor: Sensor, pose: Pose | None, vector: Any) -> list[float]:
    mount, parts = sensor.mount, [vector.x, vector.y, vector.z]
    if pose or mount.roll or mount.pitch or mount.yaw:
        parts = ((pose or mount.pose).rotation @ parts).tolist()
    return parts
