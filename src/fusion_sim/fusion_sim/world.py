"""The ground truth: the truck, its driver and the traffic. No plugin ever sees it."""

import math
from typing import NamedTuple

from fusion_core.adapters import Vehicle
from fusion_sim.driver import Driver
from fusion_sim.measures import EMERGENCY_DEMAND, Sample
from fusion_sim.road import LANE_WIDTH_M, MARKING_WIDTH_M, Pose, Road
from fusion_sim.scenario import Scenario
from fusion_sim.traffic import RoadUser
from fusion_sim.truck import STEP_S, Truck

# Not along an axis, so that no mix-up of east and north goes unnoticed.
_START = Pose(0.0, 0.0, math.radians(15))


class Commands(NamedTuple):
    """The gate's commands in force, with None where an actuator is released."""

    demand: float | None = None
    curvature: float | None = None
    warning: float | None = None
    is_speed_asked: bool = False
    """Whether any function asks for `acceleration` and would get it but for the accelerator."""


class World:
    """Holds the road and everything on it, and advances them together."""

    def __init__(self, scenario: Scenario, vehicle: Vehicle) -> None:
        start = scenario.truck
        self.vehicle = vehicle
        self.road = Road(_START, [each.segment for each in scenario.road])
        self.station, self.offset = 0.0, start.lane * LANE_WIDTH_M
        self.truck = Truck(
            _START.beside(self.offset), start.speed, self.road.curvature(0), start.mass
        )
        self.driver = Driver(self.road, scenario.driver, start.speed, start.lane)
        self.traffic: list[RoadUser] = []
        self._first_offset = self.offset
        self._steps = 0
        self._pending_traffic = sorted(scenario.traffic.items(), key=lambda item: item[1].appears)
        self._begin_step()

    @property
    def time_s(self) -> float:
        return self._steps * STEP_S

    @property
    def heading(self) -> float:
        """The truck's heading relative to the road's, positive to the left."""
        return self.truck.pose.yaw - self.road.pose(self.station).yaw

    def step(self, commands: Commands) -> None:
        """Advances by STEP_S, with the commands taking over from the driver where they apply."""
        truck, driver, demand = self.truck, self.driver, commands.demand
        driver.has_lifted = commands.is_speed_asked
        acceleration = driver.acceleration(truck, self.station, self.time_s)
        if demand is not None:
            if demand <= EMERGENCY_DEMAND:
                driver.react_to_emergency(truck.speed)
            acceleration = min(demand, acceleration) if driver.brake else demand
        if commands.curvature is None:
            truck.step(acceleration, driver.curvature(truck, self.station))
        else:
            driver.follow_steering(self.offset)
            truck.step(acceleration, commands.curvature)
        self.station, self.offset = self.road.locate(truck.pose, self.station)
        self._steps += 1
        for each in self.traffic:
            each.step(self.time_s)
        self._begin_step()

    def sample(self, commands: Commands) -> Sample:
        """Samples the ground truth for the scenario's measures."""
        truck, vehicle = self.truck, self.vehicle
        front = self.station + vehicle.bumper
        gap, closing, clearance, passed_by = math.inf, 0.0, math.inf, math.inf
        for each in self.traffic:
            ahead, behind = (
                each.station - front,
                front - vehicle.length - each.station - each.length,
            )
            aside = abs(each.offset - self.offset) - (vehicle.width + each.width) / 2
            clearance, passed_by = min(clearance, max(ahead, behind, aside)), min(passed_by, behind)
            if aside < 0 and -each.length < ahead < gap:
                gap, closing = ahead, truck.speed - each.speed
        offset = self.offset - self._first_offset
        tyre = abs(offset + vehicle.wheelbase * math.sin(self.heading)) + vehicle.width / 2
        return Sample(
            self.time_s, truck.speed, truck.acceleration, truck.speed * truck.yaw_rate, offset,
            tyre - (LANE_WIDTH_M + MARKING_WIDTH_M) / 2, gap, closing, clearance, passed_by,
            commands.demand, commands.warning or 0.0,
        )  # fmt: skip

    def _begin_step(self) -> None:
        time_s = self.time_s
        self.driver.act(time_s, self.offset)
        while self._pending_traffic and self._pending_traffic[0][1].appears <= time_s:
            name, entry = self._pending_traffic.pop(0)
            self.traffic.append(
                RoadUser(name, entry, self.road, self.station + self.vehicle.bumper)
            )
        self.traffic = [each for each in self.traffic if each.leaves_s > time_s]
