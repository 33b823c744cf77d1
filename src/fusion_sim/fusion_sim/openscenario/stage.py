"""The stage of an OpenSCENARIO file: esmini moves the traffic, and is told where our truck is."""

import cmath
import math
from bisect import bisect_right
from functools import lru_cache

from fusion_sim.openscenario import rehearsal
from fusion_sim.openscenario.esmini import ObjectState
from fusion_sim.openscenario.opendrive import Border
from fusion_sim.openscenario.production import Production
from fusion_sim.world.bodies import BUILDS, Body, Build, against_road
from fusion_sim.world.geometry import Outline
from fusion_sim.world.road import LANE_WIDTH_M
from fusion_sim.world.stage import LANE_PREVIEW_M, Lane, Stage, Start
from fusion_sim.world.truck import STEP_S
from fusion_sim.world.world import World

_VEHICLE, _PEDESTRIAN, _MISC = 1, 2, 3
_KINDS = {
    **dict.fromkeys([(_VEHICLE, 0), (_VEHICLE, 1)], "car"),
    **dict.fromkeys([(_VEHICLE, 2), (_VEHICLE, 3), (_VEHICLE, 4), (_VEHICLE, 8)], "truck"),
    **dict.fromkeys([(_VEHICLE, 5), (_VEHICLE, 9)], "bus"),
    (_VEHICLE, 6): "motorcycle",
    (_VEHICLE, 7): "bicycle",
    **dict.fromkeys([(_PEDESTRIAN, 0), (_PEDESTRIAN, 1)], "pedestrian"),
    (_PEDESTRIAN, 2): "animal",
}
# Parking spaces, patches, crosswalks, gantries, wind and markings are in nobody's way.
_NO_OBSTACLES = {(_MISC, category) for category in (7, 8, 11, 13, 15, 16)}
_CHILD_HEIGHT_M = 1.4
_VISIBLE_TO_SENSORS = 4
# The driver acts this much before the ego did, for the truck's lag, and waits if this far back.
_ANTICIPATION_S, _BEHIND_M = 0.4, 1.0
_FOLLOWED_WITHIN_M = 10.0
# A velocity this much over the speed comes from a jump of the position.
_JUMP_SPEED = 10.0


class EsminiStage(Stage):
    """One closed-loop run of a production."""

    is_route = True

    def __init__(self, production: Production) -> None:
        self._production, self._plan = production, production.rehearsal
        plan, vehicle = self._plan, production.vehicle
        # The end that leads takes the place of the ego's.
        self._ego_ahead_m = vehicle.bumper - plan.front_m
        if plan.direction < 0:
            self._ego_ahead_m = vehicle.bumper - vehicle.length - plan.rear_m
        self.road, self.start = plan.route, Start(-self._ego_ahead_m, 0.0, plan.moments[0].speed)
        self._esmini, self._ego = production.start()
        self._borders = lru_cache(64)(self._borders_at)
        self._plan_s = 0.0
        self._station = self.start.station
        # For each object: its name and build, if it is an obstacle; and its last place and station.
        self._known: dict[int, tuple[str, Build] | None] = {}
        self._placed: dict[int, tuple[complex, float]] = {}

    def act(self, world: World) -> None:
        """Tells the driver what the ego did here, going through its rehearsal no faster than it."""
        moments, direction = self._plan.moments, self._plan.direction
        now, soon, later = (
            moments[min(int((self._plan_s + each) / rehearsal.STEP_S), len(moments) - 1)]
            for each in (0.0, _ANTICIPATION_S, _ANTICIPATION_S + 2 * rehearsal.STEP_S)
        )
        is_behind = direction * (world.station - self.start.station) < now.distance - _BEHIND_M
        self._plan_s += 0.0 if is_behind else STEP_S
        change = direction * (later.speed - soon.speed) / (2 * rehearsal.STEP_S)
        speed = now.speed or soon.speed
        world.driver.follow(speed, max(change, 0.0) if is_behind else change, now.turn_signal)

    def step(self, world: World) -> None:
        truck = world.truck
        # Reversing, the trailer leads.
        axis = truck.pose.axis if self._plan.direction > 0 else truck.trailer_axle.axis
        position = truck.pose.position + self._ego_ahead_m * axis
        self._esmini.place(self._ego, position, cmath.phase(axis), truck.speed)
        self._station = world.station
        self.is_over = self.is_over or self._esmini.step(STEP_S)

    def bodies(self) -> list[Body]:
        bodies = map(self._body, self._esmini.objects())
        return [each for each in bodies if each]

    def lane(self, world: World) -> Lane | None:
        index = self._index(world.station)
        borders = [
            each._replace(offset=each.offset - world.offset) for each in self._borders(index)
        ]
        beyond = bisect_right(borders, 0.0, key=lambda each: each.offset)
        if not 0 < beyond < len(borders) or not self._plan.places[index].road:
            return None
        right, left = (e.offset if e.is_marked else math.nan for e in borders[beyond - 1 :][:2])
        if math.isnan(left) and math.isnan(right):
            return None
        axis, curvature = self._course(index)
        axis *= cmath.rect(1.0, curvature * (world.station - self._plan.stations[index]))
        bends = [self._course(self._index(world.station + each))[1] for each in LANE_PREVIEW_M]
        heading = cmath.phase(axis / world.truck.pose.axis)
        return Lane(left, right, heading, sum(bends) / len(bends))

    def edges(self, station: float) -> tuple[float, float]:
        offsets = [each.offset for each in self._borders(self._index(station))]
        return min(*offsets, 0.0, -LANE_WIDTH_M / 2), max(*offsets, 0.0, LANE_WIDTH_M / 2)

    def gradient(self, station: float) -> float:
        stations, places = self._plan.stations, self._plan.places
        index = min(self._index(station), len(places) - 2)
        if index < 0:
            return 0.0
        rise = places[index + 1].height - places[index].height
        return rise / (stations[index + 1] - stations[index])

    def close(self) -> None:
        self._esmini.close()

    def _index(self, station: float) -> int:
        return max(bisect_right(self._plan.stations, station) - 1, 0)

    def _side(self, index: int) -> int:
        """1 where the route goes the way of its road, and -1 where it goes against it."""
        axis = self.road.pose(self._plan.stations[index]).axis
        return 1 if (self._plan.places[index].road_axis / axis).real >= 0 else -1

    def _course(self, index: int) -> tuple[complex, float]:
        place, side = self._plan.places[index], self._side(index)
        return side * place.road_axis, side * place.road_curvature

    def _borders_at(self, index: int) -> list[Border]:
        """From right to left, as offsets from the route."""
        place, side = self._plan.places[index], self._side(index)
        borders = self._production.network.borders(place.road, place.s, place.lane)
        return [e._replace(offset=side * (e.offset - place.lane_offset)) for e in borders][::side]

    def _body(self, number: int) -> Body | None:
        esmini, road = self._esmini, self.road
        if number not in self._known:
            name, build = esmini.name_of(number), _build_of(esmini.state(number))
            is_traffic = build and not self._production.is_of_ego(name)
            self._known[number] = (name, build) if build and is_traffic else None
        if not (known := self._known[number]):
            return None
        state, (name, build) = esmini.state(number), known
        axis = cmath.rect(1.0, state.heading)
        centre = complex(state.x, state.y) + complex(state.centre_x, state.centre_y) * axis
        before, station = self._placed.get(number, (complex(math.inf), 0.0))
        if abs(centre - before) > _FOLLOWED_WITHIN_M:
            reach_m = 2 * abs(centre - road.pose(self._station).position)
            station, _ = road.search(centre, self._station, min(reach_m, 5000.0))
        station, offset = road.locate(centre, station)
        self._placed[number] = centre, station
        outline = Outline(centre, axis, build.length / 2, build.width / 2)
        velocity = esmini.velocity(number)
        if abs(velocity) > abs(state.speed) + _JUMP_SPEED:
            velocity = state.speed * axis
        motion = velocity, state.speed, esmini.acceleration(number)
        extents = against_road(road, station, outline, velocity)
        is_sensed = bool(state.visibility & _VISIBLE_TO_SENSORS)
        return Body(name, number, build, outline, *motion, station, offset, *extents, is_sensed)


def _build_of(state: ObjectState) -> Build | None:
    if (state.type, state.category) in _NO_OBSTACLES:
        return None
    kind = _KINDS.get((state.type, state.category), "unknown")
    kind = "child" if kind == "pedestrian" and state.height < _CHILD_HEIGHT_M else kind
    return BUILDS[kind]._replace(length=state.length, width=state.width, height=state.height)
