"""Feeds a plugin's odometry from the store, and gives the truck's motion between two times."""

import cmath
from typing import NamedTuple

from fusion_core import SystemFunctions
from fusion_plugins.motion.odometry import Odometry, TurnSource, chord

# Longer than any report is late.
_KEPT_S = 8.0
# Faster than any truck, and than any turn: J1939's error codes and worse.
_MAX_SPEED = 100.0
_MAX_YAW_RATE = 5.0
_MAX_STEERING = 35.0
# No tyre grips better, in m/s². A speed in whole km/h steps by less than the second, in m/s.
MAX_ACCELERATION, _MAX_STEP = 12.0, 0.6
# Looking up an enum's member is slow.
_UNKNOWN, _GYRO = TurnSource.UNKNOWN, TurnSource.GYRO


def is_jump(change: float, duration_s: float) -> bool:
    """Returns whether a change of speed is too sudden for a truck, and so a sensor fault."""
    return abs(change) > MAX_ACCELERATION * abs(duration_s) + _MAX_STEP


class Motion(NamedTuple):
    """The truck's motion over an interval, in its frame at the start.

    `shift` is ahead + left * 1j.
    """

    duration_s: float
    is_known: bool = False
    shift: complex = 0j
    turn: float = 0.0
    first_speed: float = 0.0
    last_speed: float = 0.0
    yaw_rate: float = 0.0
    has_speed: bool = False
    bias_turn: float = 0.0
    """What has been taken off the turn for the gyro's bias."""


class EgoMotion:
    """Reads wheels, gyro and steering from the store, and gives the truck's own motion.

    Times are seconds since `start_ns`, or else since it was made.
    """

    def __init__(self, system: SystemFunctions, start_ns: int | None = None) -> None:
        odometry = self.odometry = Odometry(system.vehicle.wheelbase, system.vehicle.steering_ratio)
        self._system = system
        self._start_ns = system.now_ns() if start_ns is None else start_ns
        self._feeds = [
            (role, system.sensor(role).name, key, series, limit)
            for role, key, series, limit in (
                ("wheels", "speed", odometry.speed, _MAX_SPEED),
                ("imu", "yaw_rate", odometry.yaw_rate, _MAX_YAW_RATE),
                ("steering", "angle", odometry.steering_angle, _MAX_STEERING),
            )
        ]
        self.gyro_bias = self.calibrated_bias = 0.0
        """The bias that is allowed for, and `localization`'s. The first follows the second."""
        self._speed_scale = 1.0

    def seconds(self, stamp_ns: int) -> float:
        """Converts a stamp to the time that the other methods take."""
        return (stamp_ns - self._start_ns) / 1e9

    def update(self) -> None:
        """Adds the reports that have arrived to the odometry."""
        start_ns = self._start_ns
        for role, sensor, key, series, limit in self._feeds:
            for report in self._system.unread(role):
                value = report.get(key)
                if (
                    isinstance(value, float | int)
                    and abs(value) <= limit
                    and report.sensor == sensor
                ):
                    series.add((report.stamp_ns - start_ns) / 1e9, value)

    def refresh(self) -> None:
        """Drops old samples, and adopts `localization`'s calibration. Call it once a second."""
        self.update()
        self.odometry.forget_before(self.seconds(self._system.now_ns()) - _KEPT_S)
        for learnt in self._system.latest("calibration"):
            before, self.calibrated_bias = self.calibrated_bias, learnt.get("gyro_bias", 0.0)
            self.gyro_bias = self.calibrated_bias if self.gyro_bias == before else self.gyro_bias
            self._speed_scale = learnt.get("speed_scale", 1.0)

    def speed_at(self, time_s: float) -> float | None:
        """Returns the calibrated speed, or None if no sample is near that time."""
        speed = self.odometry.speed
        return speed.at(time_s)[0] * self._speed_scale if speed.is_known(time_s) else None

    def between(self, from_s: float, to_s: float) -> Motion:
        """Returns the motion between two times.

        Without a speed, the truck counts as standing; without a turn, as going straight.
        """
        odometry, scale, duration_s = self.odometry, self._speed_scale, to_s - from_s
        if not odometry.speed.is_known(to_s):
            return Motion(duration_s)
        segments = odometry.segments(from_s, to_s) or [odometry.segment(from_s, to_s)]
        shift, turn, bias_turn, is_known = 0j, 0.0, 0.0, True
        for segment_s, length, measured, _, _, has_speed, turn_source in segments:
            is_known &= has_speed and turn_source is not _UNKNOWN
            turned = measured - self.gyro_bias * segment_s if turn_source is _GYRO else measured
            bias_turn += measured - turned
            shift += chord(length * scale, turned) * cmath.rect(1.0, turn)
            turn += turned
        first, last = segments[0].first_speed * scale, segments[-1].last_speed * scale
        if is_jump(last - first, duration_s):
            first, shift = last, chord(last * duration_s, turn)
        yaw_rate = turn / duration_s if duration_s else odometry.yaw_rate.at(to_s)[0]
        return Motion(duration_s, is_known, shift, turn, first, last, yaw_rate, True, bias_turn)
