"""The stage: a scenario's road and traffic, which is all that its two kinds differ in."""

import cmath
import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

from fusion_sim.scenario.schema import Scenario
from fusion_sim.world.bodies import Body
from fusion_sim.world.geometry import Pose
from fusion_sim.world.road import LANE_WIDTH_M, Road
from fusion_sim.world.traffic import FreeUser, LaneUser, RoadUser

if TYPE_CHECKING:
    from fusion_sim.world.world import World

# Not along an axis, so that no mix-up of east and north goes unnoticed.
_START = Pose(0j, cmath.rect(1.0, math.radians(15)))
# A lane camera fits one curvature to the road this far ahead.
LANE_PREVIEW_M = (10.0, 25.0, 40.0)
_HARD_SHOULDER_M = 2.5


class Start(NamedTuple):
    """Where the truck's rear axle is at first, and how fast it goes."""

    station: float
    offset: float
    speed: float


class Lane(NamedTuple):
    """The truck's lane, as it truly is: the keys of the role `lane`. A missing marking is NaN."""

    left: float
    right: float
    heading: float
    curvature: float


class Stage(ABC):
    """The road that the driver follows, and the others on it."""

    road: Road
    start: Start
    barriers: tuple[float, ...] = ()
    """Their offsets, from right to left."""
    is_route = False
    """Whether `road` is a route that the driver keeps to exactly, at the speed that it is told."""
    is_over = False

    @abstractmethod
    def act(self, world: "World") -> None:
        """Begins what is due now."""

    @abstractmethod
    def step(self, world: "World") -> None:
        """Moves the traffic on to the world's time, which the truck has already reached."""

    @abstractmethod
    def bodies(self) -> list[Body]: ...

    @abstractmethod
    def lane(self, world: "World") -> Lane | None:
        """Returns the truck's lane, if there is one with a marking."""

    @abstractmethod
    def edges(self, station: float) -> tuple[float, float]:
        """Returns the offsets of the road's right and left edge."""

    def gradient(self, station: float) -> float:
        """Returns the road's own rise for each metre, which a scenario's `gradient` replaces."""
        return 0.0

    def close(self) -> None:  # noqa: B027
        """Lets go of what it holds."""


class ScriptedStage(Stage):
    """The road and the traffic that a scenario's own file describes."""

    def __init__(self, scenario: Scenario) -> None:
        self.road = Road.of(_START, [each.segment for each in scenario.road])
        self.start = Start(0.0, scenario.truck.lane * LANE_WIDTH_M, scenario.truck.speed)
        self.barriers = scenario.barrier_offsets
        self._lanes = scenario.lanes
        self._traffic: list[RoadUser] = []
        entries = enumerate(scenario.traffic.items(), 1)
        self._pending = sorted(entries, key=lambda each: each[1][1].appears)
        self._next_leaves_s = math.inf

    def act(self, world: "World") -> None:
        time_s, count = world.time_s, len(self._traffic)
        while self._pending and self._pending[0][1][1].appears <= time_s:
            number, (name, entry) = self._pending.pop(0)
            station = world.station + world.vehicle.bumper + entry.gap
            cls = FreeUser if entry.is_free else LaneUser
            self._traffic.append(cls(name, number, entry, self.road, station))
        if time_s >= self._next_leaves_s or len(self._traffic) != count:
            self._traffic = [each for each in self._traffic if each.leaves_s > time_s]
            self._next_leaves_s = min((e.leaves_s for e in self._traffic), default=math.inf)

    def step(self, world: "World") -> None:
        time_s = world.time_s
        for each in self._traffic:
            each.act(world)
        for each in self._traffic:
            each.step(time_s)

    def bodies(self) -> list[Body]:
        return [each.body() for each in self._traffic]

    def lane(self, world: "World") -> Lane:
        lane = min(max(round(world.offset / LANE_WIDTH_M), 0), self._lanes - 1)
        middle, half = lane * LANE_WIDTH_M - world.offset, LANE_WIDTH_M / 2
        bends = [self.road.curvature(world.station + ahead) for ahead in LANE_PREVIEW_M]
        return Lane(middle + half, middle - half, -world.heading, sum(bends) / len(bends))

    def edges(self, station: float) -> tuple[float, float]:
        shoulder = _HARD_SHOULDER_M if self.barriers else 0.0
        return -LANE_WIDTH_M / 2 - shoulder, (self._lanes - 0.5) * LANE_WIDTH_M
