"""Integrates speed and yaw rate into a route."""

import cmath
import math
from bisect import bisect_right
from typing import NamedTuple

from fusion_plugins.motion.odometry import chord

SPEED, YAW_RATE = 0, 1


class Pose(NamedTuple):
    """A position and heading relative to the start, and the distance driven."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    distance: float = 0.0

    def driven(self, speed: float, yaw_rate: float, duration_s: float) -> "Pose":
        """Returns the pose after driving along an exact arc."""
        length, turn = speed * duration_s, yaw_rate * duration_s
        step = chord(length, turn) * cmath.rect(1.0, self.yaw)
        return Pose(
            self.x + step.real, self.y + step.imag, self.yaw + turn, self.distance + abs(length)
        )


class _Reading(NamedTuple):
    """One sample of the speed or the yaw rate."""

    stamp_ns: int
    quantity: int
    value: float


class _State(NamedTuple):
    """The pose at a stamp, and the readings in force from then on."""

    stamp_ns: int
    pose: Pose
    speed: _Reading | None
    yaw_rate: _Reading | None


class RouteIntegrator:
    """Integrates readings that may come out of order into a pose at any recent time.

    A reading holds until the next of its kind, for `max_age_ns` at most.

    While either quantity has no reading in force, the route stands still. A reading that is up to
    `max_delay_ns` late is put in its place, and the route is integrated again from there.
    """

    def __init__(self, max_age_ns: int, max_delay_ns: int) -> None:
        self._max_age_ns = max_age_ns
        self._max_delay_ns = max_delay_ns
        self._base: _State | None = None
        self._stamps: list[int] = []
        self._readings: list[_Reading] = []
        # The state after each reading, as far as it has been worked out.
        self._states: list[_State] = []

    def add(self, stamp_ns: int, quantity: int, value: float) -> bool:
        """Inserts a reading. Returns False if it is too late to be used."""
        if self._stamps and stamp_ns < self._stamps[-1] - self._max_delay_ns:
            return False
        position = bisect_right(self._stamps, stamp_ns)
        self._stamps.insert(position, stamp_ns)
        self._readings.insert(position, _Reading(stamp_ns, quantity, value))
        del self._states[position:]
        return True

    def pose_at(self, stamp_ns: int) -> Pose | None:
        """Returns the pose at a stamp, or None unless both quantities are known then."""
        state = self._state_after(bisect_right(self._stamps, stamp_ns))
        if state is None or not state.stamp_ns <= stamp_ns <= self._known_until(state):
            return None
        return self._moved(state, stamp_ns)

    def forget_before(self, stamp_ns: int) -> None:
        """Frees the readings that neither a late one nor a `pose_at` from this stamp on needs."""
        if self._stamps:
            count = bisect_right(self._stamps, min(stamp_ns, self._stamps[-1] - self._max_delay_ns))
            self._base = self._state_after(count)
            del self._stamps[:count], self._readings[:count], self._states[:count]

    def _state_after(self, count: int) -> _State | None:
        states = self._states
        for reading in self._readings[len(states) : count]:
            before = (states[-1] if states else self._base) or _State(0, Pose(), None, None)
            is_speed = reading.quantity == SPEED
            states.append(
                _State(
                    reading.stamp_ns,
                    self._moved(before, reading.stamp_ns),
                    reading if is_speed else before.speed,
                    before.yaw_rate if is_speed else reading,
                )
            )
        return states[count - 1] if count else self._base

    def _known_until(self, state: _State) -> float:
        if state.speed is None or state.yaw_rate is None:
            return -math.inf
        return min(state.speed.stamp_ns, state.yaw_rate.stamp_ns) + self._max_age_ns

    def _moved(self, state: _State, to_ns: int) -> Pose:
        duration_ns = min(to_ns, self._known_until(state)) - state.stamp_ns
        if state.speed is None or state.yaw_rate is None or duration_ns <= 0:
            return state.pose
        return state.pose.driven(state.speed.value, state.yaw_rate.value, duration_ns / 1e9)
