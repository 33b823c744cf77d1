"""Samples the ground truth, for the measures and as reports for the bag and the conditions."""

import cmath
import math
from collections.abc import Collection, Iterator

import numpy as np

from fusion_core import DataContainer
from fusion_core.adapters import ROLE_UNITS, TRUTH_OBJECTS, TRUTH_SENSOR
from fusion_sim.judging.measures import MIN_SPEED_FOR_TIME_GAP, Sample
from fusion_sim.world.bodies import Body
from fusion_sim.world.road import LANE_WIDTH_M, MARKING_WIDTH_M
from fusion_sim.world.world import World

TRUCK_UNITS = {
    "speed": "m/s",
    "acceleration": "m/s^2",
    "lateral_acceleration": "m/s^2",
    "offset": "m",
    "overshoot": "m",
    "gap": "m",
    "closing_speed": "m/s",
    "clearance": "m",
    "time_gap": "s",
    "time_to_collision": "s",
    "x": "m",
    "y": "m",
    "yaw": "rad",
    "articulation": "rad",
}
ROAD_USER_UNITS = {
    "speed": "m/s",
    "acceleration": "m/s^2",
    "gap": "m",
    "offset": "m",
    "clearance": "m",
    "x": "m",
    "y": "m",
}
_SQRT_HALF = math.sqrt(0.5)
_OBJECT_KEYS = ("id", "kind", "x", "y", "ground_vx", "ground_vy", "length", "width", "yaw")
_TRAILER_UNITS = {
    f"trailer_{key}": "rad" if key == "yaw" else "m" for key in ("x", "y", "length", "width", "yaw")
}
_OBJECT_UNITS = ROLE_UNITS["objects"] | _TRAILER_UNITS


def sample_of(world: World) -> Sample:
    truck, vehicle, commands = world.truck, world.vehicle, world.commands
    gap, closing, clearance, passed_by = math.inf, 0.0, math.inf, math.inf
    touching: dict[str, float] = {}
    if bodies := world.bodies():
        outlines, rear = truck.outlines(), world.station + vehicle.bumper - vehicle.length
        for body in bodies:
            passed_by = min(passed_by, rear - body.station - body.half_along)
            # No two outlines are nearer along their sides than this.
            apart = abs(body.outline.centre - truck.pose.position) - vehicle.length
            apart -= body.build.length + body.build.width
            for part, outline in enumerate(outlines):
                if apart * _SQRT_HALF >= max(clearance, 0.0):
                    break
                separation = outline.separation(body.outline)
                clearance = min(clearance, separation)
                if separation <= 0:
                    own = truck.velocity_at(outline.contact(body.outline), of_trailer=part > 0)
                    touching.setdefault(body.name, abs(own - body.velocity))
        if lead := world.lead():
            gap, closing = world.approach(lead)
    offset = world.offset - world.stage.start.offset
    tyre = abs(offset + vehicle.wheelbase * math.sin(world.heading)) + vehicle.width / 2
    return Sample(
        world.time_s, truck.speed, truck.acceleration, truck.speed * truck.yaw_rate, offset,
        tyre - (LANE_WIDTH_M + MARKING_WIDTH_M) / 2, gap, closing, clearance, touching, passed_by,
        commands.demand, commands.warning or 0.0, commands.cause,
        commands.demanded_by, commands.warned_by,
    )  # fmt: skip


def truck_values(world: World, sample: Sample) -> dict[str, float]:
    """Returns the keys of TRUCK_UNITS."""
    speed, gap, closing = abs(sample.speed), sample.gap, sample.closing_speed
    position, axis = world.truck.pose
    more = (
        gap / speed if speed > MIN_SPEED_FOR_TIME_GAP else math.inf,
        max(gap, 0.0) / closing if closing > 0 else math.inf,
        *(position.real, position.imag, cmath.phase(axis), world.truck.articulation),
    )
    return dict(zip(TRUCK_UNITS, sample[1:9] + more, strict=True))


def road_user_values(world: World, body: Body) -> dict[str, float]:
    """Returns the keys of ROAD_USER_UNITS."""
    centre = world.truck.pose.sight_of(body.outline.centre)
    values = (
        *(body.speed, body.acceleration, world.approach(body)[0]),
        body.offset - world.stage.start.offset,
        min(each.separation(body.outline) for each in world.truck.outlines()),
        *(centre.real, centre.imag),
    )
    return dict(zip(ROAD_USER_UNITS, values, strict=True))


def scalar_reports(
    world: World, sample: Sample, stamp_ns: int, names: Collection[str]
) -> Iterator[DataContainer]:
    """Yields `truth`, and `truth.NAME` for each of the named road users that is there."""
    yield DataContainer(TRUTH_SENSOR, stamp_ns, truck_values(world, sample), TRUCK_UNITS)
    for body in world.bodies() if names else ():
        if body.name in names:
            values = road_user_values(world, body)
            yield DataContainer(f"{TRUTH_SENSOR}.{body.name}", stamp_ns, values, ROAD_USER_UNITS)


def objects_report(world: World, stamp_ns: int) -> DataContainer:
    """Returns all road users, and the trailer, as boxes in base_link."""
    pose, rows = world.truck.pose, []
    for body in world.bodies():
        centre, velocity = pose.sight_of(body.outline.centre), body.velocity / pose.axis
        kind, length, width, _, _ = body.build
        motion = centre.real, centre.imag, velocity.real, velocity.imag
        yaw = cmath.phase(body.outline.axis / pose.axis)
        rows.append((body.id, kind, *motion, length, width, yaw))
    columns = np.array(rows, float).reshape(-1, len(_OBJECT_KEYS)).T
    values: dict[str, object] = dict(zip(_OBJECT_KEYS, columns, strict=True))
    for trailer in world.truck.outlines()[1:]:
        centre = pose.sight_of(trailer.centre)
        box = centre.real, centre.imag, 2 * trailer.half_length, 2 * trailer.half_width
        values.update(zip(_TRAILER_UNITS, (*box, -world.truck.articulation), strict=True))
    return DataContainer(TRUTH_OBJECTS, stamp_ns, values, _OBJECT_UNITS)
