"""Holds the truck, its driver and the stage, and advances them together."""

import cmath
import math
from typing import NamedTuple

from fusion_core.adapters import Vehicle
from fusion_sim.judging.measures import EMERGENCY_DEMAND
from fusion_sim.scenario.schema import Scenario, Trigger
from fusion_sim.world.bodies import Body
from fusion_sim.world.driver import Driver
from fusion_sim.world.roadside import Roadside
from fusion_sim.world.stage import Stage
from fusion_sim.world.steering import TURN_RADIUS_M, Steering
from fusion_sim.world.truck import STEP_S, Conditions, Truck, pull_of


class Commands(NamedTuple):
    """The gate's commands in force, with None where an actuator is released."""

    demand: float | None = None
    curvature: float | None = None
    warning: float | None = None
    cause: str = ""
    """The warning's."""
    is_speed_asked: bool = False
    """Whether any function asks for `acceleration` and would get it but for the accelerator."""
    demanded_by: str = ""
    """The plugin whose demand it is, as `warned_by` is the one whose warning it is."""
    warned_by: str = ""


class World:
    """The ground truth of one run. `station` and `offset` are those of the truck's rear axle."""

    def __init__(self, scenario: Scenario, stage: Stage, vehicle: Vehicle, seed: int) -> None:
        self.time_s = 0.0
        self.commands = Commands()
        self.triggered: list[Trigger] = []
        """Those of all scripts that have come true."""
        self.vehicle = vehicle
        self.stage, self.road = stage, stage.road
        self.roadside = Roadside(stage, scenario.signs, seed)
        self.station, self.offset, speed = stage.start
        self._has_own_gradient = "gradient" in scenario.model_fields_set
        gradient = scenario.gradient if self._has_own_gradient else stage.gradient(self.station)
        conditions = Conditions(scenario.truck.mass, scenario.grip or math.inf, gradient)
        pose = self.road.pose(self.station).beside(self.offset)
        self.truck = Truck(vehicle, conditions, pose, speed, self.road.curvature(self.station))
        has_turn = any(each.radius and each.radius < TURN_RADIUS_M for each in scenario.road)
        # A route is only one of its road's lanes.
        lanes = range(-scenario.lanes, scenario.lanes) if stage.is_route else range(scenario.lanes)
        steering = Steering(self.road, self.offset, lanes, is_exact=stage.is_route or has_turn)
        self.driver = Driver(scenario.driver, steering, speed)
        self.driver.slows_for_bends = not stage.is_route
        self._steps = 0
        self._bodies: list[Body] | None = None
        self._begin_step()

    @property
    def heading(self) -> float:
        """The truck's heading relative to the road's, positive to the left."""
        return cmath.phase(self.truck.pose.axis / self.road.pose(self.station).axis)

    def bodies(self) -> list[Body]:
        """Returns the road users as they are now."""
        if self._bodies is None:
            self._bodies = self.stage.bodies()
        return self._bodies

    def sensed_bodies(self) -> list[Body]:
        return [each for each in self.bodies() if each.is_sensed]

    def approach(self, body: Body) -> tuple[float, float]:
        """Returns the gap along the road from the truck's leading end, and the closing speed."""
        truck, front = self.truck, self.station + self.vehicle.bumper
        if truck.direction > 0:
            return body.station - body.half_along - front, truck.speed - body.speed_along
        rear = front - self.vehicle.length
        return rear - body.station - body.half_along, body.speed_along - truck.speed

    def lead(self) -> Body | None:
        """Returns the nearest road user that is in the truck's way along the road."""
        lead, nearest, half_width = None, math.inf, self.vehicle.width / 2
        for each in self.bodies():
            if abs(each.offset - self.offset) < half_width + each.half_across:
                gap, _ = self.approach(each)
                if -2 * each.half_along < gap < nearest:
                    lead, nearest = each, gap
        return lead

    def step(self) -> None:
        """Advances by STEP_S, with `commands` taking over from the driver where they apply."""
        truck, driver = self.truck, self.driver
        demand, curvature = self.commands.demand, self.commands.curvature
        driver.has_lifted = self.commands.is_speed_asked
        acceleration = driver.acceleration(self)
        if demand is not None:
            if demand <= EMERGENCY_DEMAND:
                driver.react_to_emergency(truck.speed, self.time_s)
            acceleration = min(demand, acceleration) if driver.brake else demand
        if curvature is None:
            curvature = driver.steering.curvature(truck, self.station)
        else:
            driver.steering.follow(self.offset)
        truck.step(acceleration, curvature)
        self.station, self.offset = self.road.locate(truck.pose.position, self.station)
        if not self._has_own_gradient:
            truck.slope = pull_of(self.stage.gradient(self.station))
        self._steps += 1
        self.time_s = self._steps * STEP_S
        self.stage.step(self)
        self._begin_step()

    def _begin_step(self) -> None:
        self.stage.act(self)
        self._bodies = None
        self.driver.act(self)
