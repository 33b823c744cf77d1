"""A driver who keeps to the centre line, slows for bends and stops at the road's end."""

import math

from rtmaps_bridge.simulation.road import Road
from rtmaps_bridge.simulation.truck import Truck

# What a driver with a high load finds comfortable, in m/s².
LATERAL_ACCELERATION = 1.6
DECELERATION = 0.9
# The driver steers for a point this far ahead.
LOOK_AHEAD_M = 6.0
LOOK_AHEAD_S = 0.8
# The speed error is made good in about this time.
SPEED_TIME_S = 1.0
# Bends are looked for at these distances, which reach past the stopping distance from 90 km/h.
_PREVIEW_M = range(0, 400, 10)
_STOPPED_WITHIN_M = 0.5


class Driver:
    def __init__(self, road: Road, cruise_speed: float, start_s: float) -> None:
        self._road = road
        self._cruise_speed = cruise_speed
        self._start_s = start_s
        self.station = 0.0

    def demands(self, truck: Truck, time_s: float) -> tuple[float, float]:
        """Acceleration and curvature."""
        self.station = self._road.station_of(truck.place, self.station)
        aim = self._road.place(self.station + LOOK_AHEAD_M + LOOK_AHEAD_S * truck.speed)
        ahead, left = aim.seen_from(truck.place)
        curvature = 2 * left / (ahead**2 + left**2)
        if time_s < self._start_s or self._road.length - self.station < _STOPPED_WITHIN_M:
            return -DECELERATION, curvature
        return (self._wanted_speed(truck.speed) - truck.speed) / SPEED_TIME_S, curvature

    def _wanted_speed(self, speed: float) -> float:
        station = self.station + speed * SPEED_TIME_S
        # The square of the speed that is allowed at each distance ahead.
        limits = [(self._road.length - station, 0.0)] + [
            (distance, LATERAL_ACCELERATION / abs(curvature))
            for distance in _PREVIEW_M
            if (curvature := self._road.curvature(station + distance))
        ]
        squared = min(limit + 2 * DECELERATION * distance for distance, limit in limits)
        return min(self._cruise_speed, math.sqrt(max(squared, 0.0)))
