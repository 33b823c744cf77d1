"""A driver who keeps the lane, slows for bends, follows a script, and ignores the traffic."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from fusion_sim.scenario.schema import DriverAction
from fusion_sim.world.road import LANE_WIDTH_M
from fusion_sim.world.script import Script
from fusion_sim.world.steering import TURN_RADIUS_M, Steering
from fusion_sim.world.truck import MAX_ACCELERATION

if TYPE_CHECKING:
    from fusion_sim.world.world import World

# What a driver with a high load finds comfortable, in m/s².
LATERAL_ACCELERATION = 1.6
DECELERATION = 0.9
# The speed error is made good in about this time.
SPEED_TIME_S = 1.0
# This reaches past the stopping distance from 90 km/h.
_PREVIEW_M = 380.0
# The distance to a bend is judged only this finely. A turn at a junction has its kerb to go by.
_JUDGED_TO_M = 20.0
_LOOKS_EVERY_S = 0.1
# To engage cruise control anew, its switch is off for this long.
_SWITCH_S = 0.3
_SIGNALS = {"left": 1, "right": -1, "none": 0}


class Driver:
    """Works the pedals and the switches as the scenario's script says, and has a hand to steer."""

    def __init__(self, script: Sequence[DriverAction], steering: Steering, speed: float) -> None:
        self.steering = steering
        self.set_speed = 0.0
        self.kicks_down = False
        self.has_lifted = False
        """Off the accelerator, to let a function set the speed."""
        self.brake = self.steering_torque = 0.0
        self.turn_signal = 0
        self.is_engaged = False
        """The cruise switch, which stays on after emergency braking."""
        self.slows_for_bends = True
        self._script = Script(script)
        self._speed, self._feed_forward = speed, 0.0
        self._is_told_speed = self._is_told_signal = self._wants_cruise = False
        # The speed at which emergency braking has ended, until the driver resumes.
        self._kept_speed = self._resumes_after_s = self._resumes_s = math.inf
        self._switched_off_until_s = 0.0
        self._bend_speed, self._looked_s = math.inf, -math.inf

    @property
    def is_on_accelerator(self) -> bool:
        is_off = self.brake or self._leaves_it_to_cruise or self.has_lifted
        return bool(self._speed and self._kept_speed and not is_off)

    def act(self, world: "World") -> None:
        """Begins the script's actions that are due."""
        time_s = world.time_s
        if time_s >= self._resumes_s:
            self._resume(time_s)
        if time_s >= self._script.next_s:
            for action in self._script.due(world):
                self._begin(action, world)
        self.is_engaged = self._wants_cruise and time_s >= self._switched_off_until_s

    def follow(self, speed: float, acceleration: float, turn_signal: int) -> None:
        """Takes a route's speed and turn signal, unless the script has given its own."""
        if not self._is_told_speed:
            self._speed, self._feed_forward = speed, acceleration
        if not self._is_told_signal:
            self.turn_signal = turn_signal

    def react_to_emergency(self, speed: float, time_s: float) -> None:
        """Reacts to emergency braking: the driver keeps to the speed at which it ends."""
        if not self.kicks_down:
            self._kept_speed = min(self._kept_speed, abs(speed))
            self._resumes_s = time_s + self._resumes_after_s

    def acceleration(self, world: "World") -> float:
        """Returns the acceleration that the driver asks for with the pedals, and changes gear."""
        truck = world.truck
        if self._speed * truck.direction < 0 and not truck.speed:
            truck.direction = -truck.direction
        if self.brake or self.kicks_down:
            return -self.brake if self.brake else MAX_ACCELERATION
        if self._leaves_it_to_cruise:
            return -truck.resistance
        if world.time_s >= self._looked_s + _LOOKS_EVERY_S:
            self._looked_s, self._bend_speed = world.time_s, self._speed_for_bends(world)
        planned = self._speed * truck.direction
        wanted = min(planned, self._kept_speed, self._bend_speed)
        ahead = self._feed_forward if wanted == planned else 0.0
        if wanted <= 0:
            return min(ahead, -DECELERATION)
        return ahead + max((wanted - abs(truck.speed)) / SPEED_TIME_S, -2 * DECELERATION)

    @property
    def _leaves_it_to_cruise(self) -> bool:
        return self.is_engaged and self._kept_speed == math.inf

    def _begin(self, action: DriverAction, world: "World") -> None:
        if action.speed is not None:
            self._tell_speed(action.speed)
            self._wants_cruise = False
            self._resume(world.time_s)
        if action.cruise is False:
            self._wants_cruise = False
        elif action.cruise is not None:
            self.set_speed = abs(self._speed) if action.cruise is True else action.cruise
            self._tell_speed(self.set_speed)
            self._resume(world.time_s)
            self._wants_cruise = True
        if action.brake is not None:
            self.brake = action.brake
            self._wants_cruise &= not action.brake
        if action.kick_down is not None:
            self.kicks_down = action.kick_down
        if action.signal is not None:
            self.turn_signal, self._is_told_signal = _SIGNALS[action.signal], True
        if action.lane is not None:
            self.steering.change_to(action.lane * LANE_WIDTH_M)
        if action.drift is not None:
            self.steering.drift(action.drift, world.offset)
        if action.steering_torque is not None:
            self.steering_torque = action.steering_torque
        if action.slows_for_bends is not None:
            self.slows_for_bends = action.slows_for_bends
        if action.resumes_after is not None:
            self._resumes_after_s = action.resumes_after

    def _tell_speed(self, speed: float) -> None:
        self._speed, self._feed_forward, self._is_told_speed = speed, 0.0, True

    def _resume(self, time_s: float) -> None:
        if self._wants_cruise and self._kept_speed < math.inf:
            self._switched_off_until_s = time_s + _SWITCH_S
        self._kept_speed = self._resumes_s = math.inf

    def _speed_for_bends(self, world: "World") -> float:
        if not self.slows_for_bends or world.truck.direction < 0:
            return math.inf
        start = world.station + world.truck.speed * SPEED_TIME_S
        square = math.inf
        for distance, curvature in world.road.bends(start, start + _PREVIEW_M):
            if abs(curvature) <= 1 / TURN_RADIUS_M:
                distance = math.ceil(distance / _JUDGED_TO_M) * _JUDGED_TO_M
            square = min(
                square, LATERAL_ACCELERATION / abs(curvature) + 2 * DECELERATION * distance
            )
        return math.sqrt(square)
