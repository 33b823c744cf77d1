"""What the wheels, the gyro and the steering wheel say of the truck's recent motion."""

import cmath
import math
from enum import Enum
from typing import NamedTuple

from fusion_plugins.motion.series import Series

# How long a reading holds. It suits a speed that is polled twice a second.
MAX_AGE_S = 0.8
# Within this time, a truck's path is one arc.
PIECE_S = 0.25


class Turning(Enum):
    """Where a piece's turn comes from."""

    UNKNOWN = 0
    GYRO = 1
    STEERING = 2


class Piece(NamedTuple):
    """A short stretch as measured. It may run backwards in time."""

    duration_s: float
    length: float
    turn: float
    first_speed: float
    last_speed: float
    has_speed: bool
    turning: Turning


def chord(length: float, turn: float) -> complex:
    """From an arc's start to its end, as ahead + left * 1j."""
    half = turn / 2
    return cmath.rect(length * math.sin(half) / half if half else length, half)


class Odometry:
    def __init__(self, wheelbase: float, steering_ratio: float) -> None:
        self.speed = Series(MAX_AGE_S)
        self.yaw_rate = Series(MAX_AGE_S)
        self.steering_angle = Series(MAX_AGE_S)
        self._wheelbase = wheelbase
        self._steering_ratio = steering_ratio

    def measured_until(self, now_s: float) -> float:
        """The time up to which no sensor that is alive has more to say."""
        turning = self.yaw_rate if self.yaw_rate.is_known(now_s) else self.steering_angle
        alive = [each.newest_s for each in (self.speed, turning) if each.is_known(now_s)]
        return min(now_s, *alive) if alive else now_s

    def piece(self, from_s: float, to_s: float) -> Piece:
        first_speed, first_distance = self.speed.at(from_s)
        last_speed, last_distance = self.speed.at(to_s)
        length, middle_s = last_distance - first_distance, (from_s + to_s) / 2
        if self.yaw_rate.is_known(middle_s):
            turning, turn = Turning.GYRO, self.yaw_rate.at(to_s)[1] - self.yaw_rate.at(from_s)[1]
        elif self.steering_angle.is_known(middle_s):
            wheel_angle = self.steering_angle.at(middle_s)[0] / self._steering_ratio
            turning, turn = Turning.STEERING, length * math.tan(wheel_angle) / self._wheelbase
        else:
            turning, turn = Turning.UNKNOWN, 0.0
        has_speed = self.speed.is_known(middle_s)
        return Piece(to_s - from_s, length, turn, first_speed, last_speed, has_speed, turning)

    def pieces(self, from_s: float, to_s: float) -> list[Piece]:
        if 0 < abs(to_s - from_s) <= PIECE_S:
            return [self.piece(from_s, to_s)]
        count = math.ceil(abs(to_s - from_s) / PIECE_S)
        step_s = (to_s - from_s) / (count or 1)
        return [self.piece(from_s + n * step_s, from_s + (n + 1) * step_s) for n in range(count)]

    def forget_before(self, time_s: float) -> None:
        for series in (self.speed, self.yaw_rate, self.steering_angle):
            series.forget_before(time_s)
