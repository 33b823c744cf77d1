"""The truck's recent motion, as the wheels, the gyro and the steering wheel measure it."""

import cmath
import math
from enum import Enum
from typing import NamedTuple

from fusion_plugins.motion.series import TimeSeries

# How long a reading holds. It suits a speed that is polled twice a second.
MAX_AGE_S = 0.8
# Within this time, a truck's path is one arc.
SEGMENT_S = 0.25


class TurnSource(Enum):
    """The sensor that a segment's turn comes from."""

    UNKNOWN = 0
    GYRO = 1
    STEERING = 2


class Segment(NamedTuple):
    """A short arc of the truck's path, as measured. It may run backwards in time."""

    duration_s: float
    length: float
    turn: float
    first_speed: float
    last_speed: float
    has_speed: bool
    turn_source: TurnSource


def chord(length: float, turn: float) -> complex:
    """Returns the vector from an arc's start to its end, as ahead + left * 1j."""
    half = turn / 2
    return cmath.rect(length * math.sin(half) / half if half else length, half)


class Odometry:
    """Buffers speed, yaw rate and steering angle, and integrates them over any recent time."""

    def __init__(self, wheelbase: float, steering_ratio: float) -> None:
        self.speed = TimeSeries(MAX_AGE_S)
        self.yaw_rate = TimeSeries(MAX_AGE_S)
        self.steering_angle = TimeSeries(MAX_AGE_S)
        self._wheelbase = wheelbase
        self._steering_ratio = steering_ratio

    def measured_until(self, now_s: float) -> float:
        """Returns the time up to which every sensor that is alive has reported."""
        turn_source = self.yaw_rate if self.yaw_rate.is_known(now_s) else self.steering_angle
        alive = [each.newest_s for each in (self.speed, turn_source) if each.is_known(now_s)]
        return min(now_s, *alive) if alive else now_s

    def segment(self, from_s: float, to_s: float) -> Segment:
        """Returns the motion between two times as one arc."""
        first_speed, first_distance = self.speed.at(from_s)
        last_speed, last_distance = self.speed.at(to_s)
        length, middle_s = last_distance - first_distance, (from_s + to_s) / 2
        if self.yaw_rate.is_known(middle_s):
            turn_source, turn = (
                TurnSource.GYRO,
                self.yaw_rate.at(to_s)[1] - self.yaw_rate.at(from_s)[1],
            )
        elif self.steering_angle.is_known(middle_s):
            wheel_angle = self.steering_angle.at(middle_s)[0] / self._steering_ratio
            turn_source, turn = (
                TurnSource.STEERING,
                length * math.tan(wheel_angle) / self._wheelbase,
            )
        else:
            turn_source, turn = TurnSource.UNKNOWN, 0.0
        has_speed = self.speed.is_known(middle_s)
        return Segment(to_s - from_s, length, turn, first_speed, last_speed, has_speed, turn_source)

    def segments(self, from_s: float, to_s: float) -> list[Segment]:
        """Returns the motion between two times as arcs of at most SEGMENT_S each."""
        if 0 < abs(to_s - from_s) <= SEGMENT_S:
            return [self.segment(from_s, to_s)]
        count = math.ceil(abs(to_s - from_s) / SEGMENT_S)
        step_s = (to_s - from_s) / (count or 1)
        return [self.segment(from_s + n * step_s, from_s + (n + 1) * step_s) for n in range(count)]

    def forget_before(self, time_s: float) -> None:
        for series in (self.speed, self.yaw_rate, self.steering_angle):
            series.forget_before(time_s)
