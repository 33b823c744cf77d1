"""Plays a scenario once with its own ego, to learn the route and the speeds for our driver."""

import cmath
import math
from itertools import pairwise
from typing import NamedTuple

from fusion_sim.openscenario.esmini import NO_JUNCTION, Esmini, ObjectState, RoadInfo
from fusion_sim.world.geometry import Pose
from fusion_sim.world.road import Road

STEP_S = 0.05
_SPACING_M = 1.0
# The route goes on along its lane for this far, in case the truck gets further than the ego did.
_BEYOND_M, _BEYOND_SPACING_M = 400.0, 2.0
_ALIGNED_WITHIN = math.radians(3)
# What moves further than this beyond its speed has been teleported.
_JUMP_M = 2.0
_MOVING_SPEED = 0.05


class Moment(NamedTuple):
    """The ego at one step of the rehearsal."""

    distance: float
    speed: float
    turn_signal: int


class Place(NamedTuple):
    """A point of the route, and where on the road network it lies."""

    position: complex
    road: str
    """Empty in a junction."""
    s: float
    lane: int
    lane_offset: float
    road_axis: complex
    road_curvature: float
    height: float
    t: float
    """To the left of the road's reference line."""


class Rehearsal:
    """What the ego does when nobody interferes. Raises ValueError for what no driver can follow."""

    def __init__(self, esmini: Esmini, ego: int, limit_s: float) -> None:
        self._esmini, self._ego = esmini, ego
        state = esmini.state(ego)
        self.front_m = state.centre_x + state.length / 2
        """From the ego's reference point, as is `rear_m`."""
        self.rear_m = state.centre_x - state.length / 2
        self._start = Pose(complex(state.x, state.y), cmath.rect(1.0, state.heading))
        self.moments: list[Moment] = []
        self.places = [self._place(self._start.position, state)]
        """In the direction in which the truck faces, and so do their `stations`."""
        self.direction = 0
        self.is_ended = self._play(limit_s)
        self.driven = self.places[:]
        """Those of the places that the ego has been at."""
        self.direction = self.direction or 1
        if self.direction > 0:
            self._go_on()
        self.places = self.places[:: self.direction]
        self.stations = [0.0]
        for one, other in pairwise(self.places):
            self.stations.append(self.stations[-1] + abs(other.position - one.position))
        first = 0.0 if self.direction > 0 else -self.stations[-1]
        self.stations = [each + first for each in self.stations]
        self.route = self._route(first)
        """The ego starts at its station 0."""

    @property
    def duration_s(self) -> float:
        return (len(self.moments) - 1) * STEP_S

    def _play(self, limit_s: float) -> bool:
        esmini, ego, distance, before = self._esmini, self._ego, 0.0, self._start.position
        is_ended, speed = False, 0.0
        for step in range(round(limit_s / STEP_S) + 1):
            state = esmini.state(ego)
            position, fastest = complex(state.x, state.y), max(abs(speed), abs(state.speed))
            if abs(position - before) > fastest * STEP_S + _JUMP_M:
                raise ValueError(f"its ego is teleported at {step * STEP_S:.1f} s")
            distance, before, speed = distance + abs(position - before), position, state.speed
            self._note_direction(speed, step * STEP_S)
            self.moments.append(Moment(distance, speed, esmini.turn_signal(ego)))
            if abs(position - self.places[-1].position) >= _SPACING_M:
                self.places.append(self._place(position, state))
            if is_ended:
                return True
            is_ended = esmini.step(STEP_S)
        return is_ended

    def _note_direction(self, speed: float, time_s: float) -> None:
        if abs(speed) > _MOVING_SPEED:
            if speed * self.direction < 0:
                raise ValueError(f"its ego changes between forward and reverse at {time_s:.1f} s")
            self.direction = 1 if speed > 0 else -1

    def _go_on(self) -> None:
        heading = self._esmini.state(self._ego).heading
        for number in range(1, round(_BEYOND_M / _BEYOND_SPACING_M)):
            info = self._esmini.road_ahead(self._ego, number * _BEYOND_SPACING_M)
            if info is None:
                return
            position = complex(info.x, info.y)
            step = position - self.places[-1].position
            if number == 1 and abs(math.sin(info.heading - heading)) > _ALIGNED_WITHIN:
                return
            if not 0 < abs(step) < 2 * _BEYOND_SPACING_M + _SPACING_M:
                return
            self.places.append(self._place(position, info, info))

    def _place(
        self, position: complex, on: ObjectState | RoadInfo, info: RoadInfo | None = None
    ) -> Place:
        info = info or self._esmini.road_ahead(self._ego, 0.0)
        if info is None:
            return Place(position, "", 0.0, 0, 0.0, 1, 0.0, on.z, on.t)
        road = self._esmini.road_name(on.road_id) if on.junction_id == NO_JUNCTION else ""
        axis = cmath.rect(1.0, info.heading)
        return Place(
            position, road, on.s, on.lane_id, on.lane_offset, axis, info.curvature, on.z, on.t
        )

    def _route(self, first: float) -> Road:
        points = [each.position for each in self.places]
        if len(points) < 2:
            return Road.of(self._start, [])
        chords = [other - one for one, other in pairwise(points)]
        # Of unequal chords, the shorter is nearer to the tangent.
        tangents = [a / abs(a) ** 2 + b / abs(b) ** 2 for a, b in pairwise(chords)]
        tangents = [chords[0], *tangents, chords[-1]]
        tangents[0 if self.direction > 0 else -1] = self._start.axis
        poses = [
            Pose(point, each / abs(each)) for point, each in zip(points, tangents, strict=True)
        ]
        # It comes from a straight.
        return Road.through([poses[0].along(-_SPACING_M), *poses], first - _SPACING_M)
