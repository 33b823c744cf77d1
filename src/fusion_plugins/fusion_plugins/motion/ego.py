"""Feeds a plugin's odometry from the store, and gives the truck's motion between two times."""

import cmath
import math
from typing import NamedTuple

from fusion_core import SystemFunctions
from fusion_plugins.motion.odometry import Odometry, Turning, chord

# Longer than any report is late.
_KEPT_S = 8.0
# Faster than any truck, and than any turn: J1939's error codes and worse.
_MOST_SPEED = 100.0
_MOST_YAW_RATE = 5.0
_MOST_STEERING = 35.0
# No tyre grips better, in m/s². A speed in whole km/h steps by less than the second, in m/s.
MOST_ACCELERATION, _MOST_STEP = 12.0, 0.6
# Looking up an enum's member is slow.
_UNKNOWN, _GYRO = Turning.UNKNOWN, Turning.GYRO


def is_jump(change: float, duration_s: float) -> bool:
    """Whether a change of the speed is the sensor's doing, and not the truck's."""
    return abs(change) > MOST_ACCELERATION * abs(duration_s) + _MOST_STEP


class Motion(NamedTuple):
    """The truck's over some time, in its frame at the start. `shift` is ahead + left * 1j."""

    duration_s: float
    is_known: bool = False
    shift: complex = 0j
    turn: float = 0.0
    first_speed: float = 0.0
    last_speed: float = 0.0
    yaw_rate: float = 0.0


class Ego:
    """Times are seconds since `start_ns`, or else since it was made."""

    def __init__(self, system: SystemFunctions, start_ns: int | None = None) -> None:
        odometry = self.odometry = Odometry(system.vehicle.wheelbase, system.vehicle.steering_ratio)
        self._system = system
        self._start_ns = system.now_ns() if start_ns is None else start_ns
        self._feeds = [
            (role, system.sensor(role).name, key, series, most)
            for role, key, series, most in (
                ("wheels", "speed", odometry.speed, _MOST_SPEED),
                ("imu", "yaw_rate", odometry.yaw_rate, _MOST_YAW_RATE),
                ("steering", "angle", odometry.steering_angle, _MOST_STEERING),
            )
        ]
        self._gyro_bias, self._speed_scale = 0.0, 1.0

    def seconds(self, stamp_ns: int) -> float:
        return (stamp_ns - self._start_ns) / 1e9

    def update(self) -> None:
        """Takes in what has arrived."""
        start_ns = self._start_ns
        for role, sensor, key, series, most in self._feeds:
            for report in self._system.unread(role):
                value = report.get(key)
                if (
                    isinstance(value, float | int)
                    and abs(value) <= most
                    and report.sensor == sensor
                ):
                    series.add((report.stamp_ns - start_ns) / 1e9, value)

    def tidy(self) -> None:
        """About once a second: forgets the past, and takes over what `localization` has learnt."""
        self.update()
        self.odometry.forget_before(self.seconds(self._system.now_ns()) - _KEPT_S)
        for learnt in self._system.latest("calibration"):
            self._gyro_bias = learnt.get("gyro_bias", 0.0)
            self._speed_scale = learnt.get("speed_scale", 1.0)

    def speed_at(self, time_s: float) -> float | None:
        speed = self.odometry.speed
        return speed.at(time_s)[0] * self._speed_scale if speed.is_known(time_s) else None

    def between(self, from_s: float, to_s: float) -> Motion:
        """Without a speed, the truck counts as standing; without a turn, as going straight."""
        odometry, scale, duration_s = self.odometry, self._speed_scale, to_s - from_s
        if not odometry.speed.is_known(to_s):
            return Motion(duration_s)
        pieces = odometry.pieces(from_s, to_s) or [odometry.piece(from_s, to_s)]
        shift, turn, is_known = 0j, 0.0, True
        for piece_s, length, measured, _, _, has_speed, turning in pieces:
            is_known &= has_speed and turning is not _UNKNOWN
            turned = measured - self._gyro_bias * piece_s if turning is _GYRO else measured
            shift += chord(length * scale, turned) * cmath.rect(1.0, turn)
            turn += turned
        first, last = pieces[0].first_speed * scale, pieces[-1].last_speed * scale
        if is_jump(last - first, duration_s):
            first, shift = last, chord(last * duration_s, turn)
        return Motion(
            duration_s, is_known, shift, turn, first, last, turn / (duration_s or math.inf)
        )
