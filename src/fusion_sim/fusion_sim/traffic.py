"""Other road users, who follow their scripts whatever the truck does."""

import cmath
import math

from fusion_core import Kind
from fusion_sim.road import LANE_WIDTH_M, Pose, Road
from fusion_sim.scenario import TrafficEntry
from fusion_sim.truck import STEP_S

# Length and width.
_SIZES = {
    Kind.TRUCK: (16.5, 2.55),
    Kind.BUS: (12.0, 2.55),
    Kind.MOTORCYCLE: (2.2, 0.8),
    Kind.BICYCLE: (1.8, 0.6),
    Kind.PEDESTRIAN: (0.5, 0.5),
    Kind.ANIMAL: (1.0, 0.5),
}
_CAR = (4.5, 1.8)


class RoadUser:
    """A scripted vehicle, person or animal on the road.

    `station` and `offset` are those of the middle of its rear, which is what sensors report.
    """

    def __init__(self, name: str, entry: TrafficEntry, road: Road, bumper_station: float) -> None:
        self.name = name
        self.kind = Kind[entry.kind.upper()]
        self.length, self.width = _SIZES.get(self.kind, _CAR)
        self.station = bumper_station + entry.gap
        self.offset = entry.lane * LANE_WIDTH_M + entry.offset
        self.speed = self._wanted_speed = entry.speed
        self.leaves_s = math.inf if entry.leaves is None else entry.leaves
        self._road = road
        self._script = sorted(entry.script, key=lambda action: action.at)
        self._acceleration = self._sideways = 0.0
        # When the lane change began, how long it takes, and from and to which offset.
        self._change = 0.0, 1.0, self.offset, self.offset

    @property
    def pose(self) -> Pose:
        return self._road.pose(self.station).beside(self.offset)

    @property
    def velocity(self) -> complex:
        """Its velocity over the ground, as east + north * 1j."""
        return complex(self.speed, self._sideways) * cmath.rect(
            1.0, self._road.pose(self.station).yaw
        )

    def step(self, time_s: float) -> None:
        while self._script and self._script[0].at <= time_s:
            action = self._script.pop(0)
            if action.speed is not None:
                self._wanted_speed, self._acceleration = action.speed, action.acceleration
            if action.lane is not None:
                self._change = time_s, action.within, self.offset, action.lane * LANE_WIDTH_M
        limit = self._acceleration * STEP_S
        self.speed += min(max(self._wanted_speed - self.speed, -limit), limit)
        self.station += self.speed * STEP_S / (1 - self.offset * self._road.curvature(self.station))
        start_s, within_s, first, last = self._change
        share = (1 - math.cos(math.pi * min((time_s - start_s) / within_s, 1.0))) / 2
        before, self.offset = self.offset, first + (last - first) * share
        self._sideways = (self.offset - before) / STEP_S
