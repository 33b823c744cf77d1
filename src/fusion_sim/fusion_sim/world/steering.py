"""How the driver steers: by pure pursuit of a line beside the road's, forward and in reverse."""

import math

from fusion_sim.world.geometry import Pose
from fusion_sim.world.road import LANE_WIDTH_M, Road
from fusion_sim.world.truck import STEERING_LAG_S, STEP_S, Truck

# The driver steers for a point this far ahead.
LOOK_AHEAD_M = 6.0
LOOK_AHEAD_S = 0.8
LANE_CHANGE_SPEED = 0.7
# What is tighter is a turn at a junction, where the driver cannot cut the corner.
TURN_RADIUS_M = 20.0
# At full lock the rear axle turns on this radius.
MIN_RADIUS_M = 4.0
# In reverse: the point's distance in trailer wheelbases, and the curvature for each rad of error.
_LOOK_BACK_SHARE, _ARTICULATION_GAIN = 1.5, 0.6


class Steering:
    """Keeps the truck on a line at an offset from the road's, which it moves as it is told.

    Pure pursuit rounds off the start and the end of a bend, as drivers do, unless it `is_exact`.
    """

    def __init__(self, road: Road, offset: float, lanes: range, *, is_exact: bool) -> None:
        self._road = road
        self._lanes = lanes
        self._is_exact = is_exact
        self._offset = self._wanted_offset = offset
        self._drift = 0.0

    def change_to(self, offset: float) -> None:
        self._wanted_offset, self._drift = offset, 0.0

    def drift(self, speed: float, offset: float) -> None:
        """Lets the truck drift to the left from `offset`, where it is."""
        self._drift, self._offset = speed, offset

    def follow(self, offset: float) -> None:
        """Follows along while a function steers, so as to keep that lane afterwards."""
        lane = min(max(round(offset / LANE_WIDTH_M), self._lanes[0]), self._lanes[-1])
        self._offset, self._wanted_offset = offset, lane * LANE_WIDTH_M

    def curvature(self, truck: Truck, station: float) -> float:
        """Returns the curvature that the driver steers, and takes a step."""
        if self._drift:
            self._offset += self._drift * STEP_S
        elif missing := self._wanted_offset - self._offset:
            limit = LANE_CHANGE_SPEED * STEP_S
            self._offset += min(max(missing, -limit), limit)
        wanted = (self._forward if truck.direction > 0 else self._backward)(truck, station)
        return wanted if abs(wanted) < 1 / MIN_RADIUS_M else math.copysign(1 / MIN_RADIUS_M, wanted)

    def _forward(self, truck: Truck, station: float) -> float:
        road, speed = self._road, truck.speed
        ahead_m = LOOK_AHEAD_M + LOOK_AHEAD_S * speed
        offset = self._offset + (self._drift and self._drift * ahead_m / max(speed, 1.0))
        position, axis = road.pose(station + ahead_m)
        aim = position + 1j * offset * axis
        curvature = _arc_to(truck.pose, aim)
        if self._is_exact:
            soon = station + speed * STEERING_LAG_S
            curvature += road.curvature(soon) / road.stretch(soon, offset)
            curvature -= _arc_to(road.pose(station).beside(self._offset), aim)
        return curvature

    def _backward(self, truck: Truck, station: float) -> float:
        wheelbase = truck.trailer_wheelbase
        behind_m = wheelbase + max(wheelbase * _LOOK_BACK_SHARE, LOOK_AHEAD_M)
        aim = self._road.pose(station - behind_m).beside(self._offset).position
        curvature = _arc_to(truck.trailer_axle, aim)
        if not wheelbase:
            return curvature
        # The trailer is steered by its angle, and that by the tractor.
        error = truck.articulation - math.atan(curvature * wheelbase)
        return math.sin(truck.articulation) / wheelbase + _ARTICULATION_GAIN * error


def _arc_to(pose: Pose, point: complex) -> float:
    """Returns the curvature of the arc from a pose through a point, ahead or behind."""
    sight = (point - pose.position) / pose.axis
    return 2 * sight.imag / (sight.real * sight.real + sight.imag * sight.imag or 1.0)
