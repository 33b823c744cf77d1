"""A driver who keeps the lane, slows for bends, follows a script, and ignores the traffic."""

import math

from fusion_sim.road import LANE_WIDTH_M, Road, lane_at
from fusion_sim.scenario import DriverAction
from fusion_sim.truck import MAX_ACCELERATION, STEP_S, Truck

# What a driver with a high load finds comfortable, in m/s².
LATERAL_ACCELERATION = 1.6
DECELERATION = 0.9
# The driver steers for a point this far ahead.
LOOK_AHEAD_M = 6.0
LOOK_AHEAD_S = 0.8
LANE_CHANGE_SPEED = 0.7
# The speed error is made good in about this time.
SPEED_TIME_S = 1.0
# Bends are looked for at these distances, which reach past the stopping distance from 90 km/h.
_PREVIEW_M = range(0, 400, 20)
_LOOKS_EVERY_S = 0.1
_SIGNALS = {"left": 1, "right": -1, "none": 0}


class Driver:
    """Works the pedals, the steering wheel and the switches, as the scenario's script says."""

    def __init__(self, road: Road, script: list[DriverAction], speed: float, lane: int) -> None:
        self.speed = speed
        self.set_speed = 0.0
        self.is_cruising = self.kicks_down = False
        self.has_lifted = False
        """Off the accelerator, to let a function set the speed."""
        self.brake = self.steering_torque = 0.0
        self.turn_signal = 0
        self._road = road
        self._script = sorted(script, key=lambda action: action.at)
        self._offset = self._wanted_offset = lane * LANE_WIDTH_M
        self._drift = 0.0
        self._bend_speed, self._looked_s = math.inf, -math.inf

    def act(self, time_s: float, offset: float) -> None:
        """Starts the script's actions that are due."""
        while self._script and self._script[0].at <= time_s:
            self._begin(self._script.pop(0), offset)

    def react_to_emergency(self, speed: float) -> None:
        """Reacts to emergency braking: the driver keeps to the speed at which it ends."""
        if not self.kicks_down:
            self.speed, self.is_cruising = min(self.speed, speed), False

    def follow_steering(self, offset: float) -> None:
        """Follows along while a function steers, so as to keep that lane afterwards."""
        self._offset, self._wanted_offset = offset, lane_at(offset) * LANE_WIDTH_M

    def acceleration(self, truck: Truck, station: float, time_s: float) -> float:
        """Returns the acceleration that the driver asks for with the pedals."""
        if self.brake or self.kicks_down:
            return -self.brake if self.brake else MAX_ACCELERATION
        if self.is_cruising:
            return -truck.resistance
        if time_s >= self._looked_s + _LOOKS_EVERY_S:
            self._looked_s, self._bend_speed = time_s, self._speed_for_bends(station, truck.speed)
        wanted = min(self.speed, self._bend_speed)
        return (
            max((wanted - truck.speed) / SPEED_TIME_S, -2 * DECELERATION)
            if wanted
            else -DECELERATION
        )

    def curvature(self, truck: Truck, station: float) -> float:
        """Returns the curvature that the driver steers, by pure pursuit."""
        limit = LANE_CHANGE_SPEED * STEP_S
        step = self._drift * STEP_S or min(max(self._wanted_offset - self._offset, -limit), limit)
        self._offset += step
        ahead_m = LOOK_AHEAD_M + LOOK_AHEAD_S * truck.speed
        then = self._offset + self._drift * ahead_m / max(truck.speed, 1.0)
        ahead, left = self._road.pose(station + ahead_m).beside(then).seen_from(truck.pose)
        return 2 * left / (ahead**2 + left**2)

    def _begin(self, action: DriverAction, offset: float) -> None:
        if action.speed is not None:
            self.speed, self.is_cruising = action.speed, False
        if action.cruise is not None:
            self.is_cruising = action.cruise is not False
            self.speed = self.set_speed = action.cruise if self.is_cruising else self.speed
        if action.brake is not None:
            self.brake = action.brake
            self.is_cruising &= not action.brake
        if action.kick_down is not None:
            self.kicks_down = action.kick_down
        if action.signal is not None:
            self.turn_signal = _SIGNALS[action.signal]
        if action.lane is not None:
            self._wanted_offset, self._drift = action.lane * LANE_WIDTH_M, 0.0
        if action.drift is not None:
            self._drift, self._offset = action.drift, offset
        if action.steering_torque is not None:
            self.steering_torque = action.steering_torque

    def _speed_for_bends(self, station: float, speed: float) -> float:
        squares = [
            LATERAL_ACCELERATION / abs(curvature) + 2 * DECELERATION * distance
            for distance in _PREVIEW_M
            if (curvature := self._road.curvature(station + speed * SPEED_TIME_S + distance))
        ]
        return math.sqrt(min(squares, default=math.inf))
