"""Other road users, who follow their scripts and give way to nobody."""

import cmath
import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from fusion_sim.scenario.schema import TrafficAction, TrafficEntry
from fusion_sim.world.bodies import BUILDS, Body, against_road
from fusion_sim.world.geometry import Outline
from fusion_sim.world.road import LANE_WIDTH_M, Road
from fusion_sim.world.script import Script
from fusion_sim.world.truck import STEP_S

if TYPE_CHECKING:
    from fusion_sim.world.world import World

# A free road user is placed on the road anew if it has come this far since it was last looked at.
_FOLLOWED_WITHIN_M = 10.0


class RoadUser(ABC):
    """A scripted vehicle, person or animal. `station` is that of the middle of its rear."""

    def __init__(self, name: str, number: int, entry: TrafficEntry, road: Road, station: float):
        build = BUILDS[entry.kind]
        self.leaves_s = math.inf if entry.leaves is None else entry.leaves
        self._identity = name, number, build._replace(**entry.size)
        self._half_length, self._half_width = (each / 2 for each in self._identity[2][1:3])
        self._road = road
        self._station, self._offset = station, entry.lane * LANE_WIDTH_M + entry.offset
        self._speed = self._wanted_speed = entry.speed
        self._acceleration = self._rate = 0.0
        self._script = Script(entry.script, name)

    def act(self, world: "World") -> None:
        """Begins the script's actions that are due."""
        if world.time_s >= self._script.next_s:
            for action in self._script.due(world):
                self._begin(action, world.time_s)

    def step(self, time_s: float) -> None:
        """Advances by STEP_S, to `time_s`."""
        if (missing := self._wanted_speed - self._speed) or self._acceleration:
            self._change_speed(missing)
        self._move(time_s)

    def _change_speed(self, missing: float) -> None:
        self._acceleration = missing and min(max(missing / STEP_S, -self._rate), self._rate)
        is_reached = abs(self._acceleration) < self._rate
        self._speed = (
            self._wanted_speed if is_reached else self._speed + self._acceleration * STEP_S
        )

    @abstractmethod
    def body(self) -> Body: ...

    @abstractmethod
    def _move(self, time_s: float) -> None: ...

    def _begin(self, action: TrafficAction, time_s: float) -> None:
        if action.speed is not None:
            self._wanted_speed, self._rate = action.speed, action.acceleration


class LaneUser(RoadUser):
    """One that follows the road, and faces along it even while it moves sideways."""

    _sideways = 0.0
    # When the lane change began, how long it takes, and from and to which offset.
    _change: tuple[float, float, float, float] | None = None

    def body(self) -> Body:
        station, offset, speed = self._station + self._half_length, self._offset, self._speed
        position, axis = self._road.pose(station)
        (name, number, build), length, width = self._identity, self._half_length, self._half_width
        return Body(
            name, number, build, Outline(position + 1j * offset * axis, axis, length, width),
            complex(speed, self._sideways) * axis, speed, self._acceleration,
            station, offset, length, width, speed,
        )  # fmt: skip

    def _begin(self, action: TrafficAction, time_s: float) -> None:
        super()._begin(action, time_s)
        if action.lane is not None or action.offset is not None:
            lane = round(self._offset / LANE_WIDTH_M) if action.lane is None else action.lane
            wanted = lane * LANE_WIDTH_M + (action.offset or 0.0)
            self._change = time_s, action.within, self._offset, wanted

    def _move(self, time_s: float) -> None:
        if self._speed:
            self._station += self._speed * STEP_S / self._road.stretch(self._station, self._offset)
        if self._change:
            start_s, within_s, first, last = self._change
            share = (1 - math.cos(math.pi * min((time_s - start_s) / within_s, 1.0))) / 2
            before, self._offset = self._offset, first + (last - first) * share
            self._sideways = (self._offset - before) / STEP_S
            if share == 1 and not self._sideways:
                self._change = None


class FreeUser(RoadUser):
    """One that leaves the road's course, for a heading and a path of its own."""

    def __init__(self, name: str, number: int, entry: TrafficEntry, road: Road, station: float):
        super().__init__(name, number, entry, road, station)
        rear = road.pose(station).beside(self._offset)
        rear = rear._replace(axis=rear.axis * cmath.rect(1.0, entry.heading or 0.0))
        segments = [each.segment for each in entry.path or ()]
        self._path = Road.of(rear.along(self._half_length), segments)
        self._distance, self._placed_at = 0.0, -math.inf

    def body(self) -> Body:
        road, (centre, axis) = self._road, self._path.pose(self._distance)
        moved_m, self._placed_at = abs(self._distance - self._placed_at), self._distance
        if moved_m > _FOLLOWED_WITHIN_M:
            reach_m = abs(centre - road.pose(self._station).position)
            self._station, _ = road.search(centre, self._station, 2 * reach_m)
        self._station, offset = road.locate(centre, self._station)
        outline = Outline(centre, axis, self._half_length, self._half_width)
        motion = self._speed * axis, self._speed, self._acceleration
        extents = against_road(road, self._station, outline, motion[0])
        return Body(*self._identity, outline, *motion, self._station, offset, *extents)

    def _move(self, time_s: float) -> None:
        self._distance += self._speed * STEP_S
