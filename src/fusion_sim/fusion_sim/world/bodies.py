"""What the sensors and the criteria know of a road user, whoever moves it."""

from typing import NamedTuple

from fusion_core import Kind
from fusion_sim.world.geometry import Outline
from fusion_sim.world.road import Road


class Build(NamedTuple):
    """The kind and size of a road user, and how well it reflects a radar, in dBsm."""

    kind: Kind
    length: float
    width: float
    height: float
    rcs: float


BUILDS = {
    "unknown": Build(Kind.UNKNOWN, 4.5, 1.8, 1.5, 10.0),
    "car": Build(Kind.CAR, 4.5, 1.8, 1.5, 10.0),
    "truck": Build(Kind.TRUCK, 16.5, 2.55, 4.0, 20.0),
    "bus": Build(Kind.BUS, 12.0, 2.55, 3.2, 20.0),
    "motorcycle": Build(Kind.MOTORCYCLE, 2.2, 0.8, 1.5, 3.0),
    "bicycle": Build(Kind.BICYCLE, 1.8, 0.6, 1.8, -2.0),
    "pedestrian": Build(Kind.PEDESTRIAN, 0.5, 0.5, 1.8, -5.0),
    "child": Build(Kind.PEDESTRIAN, 0.4, 0.3, 1.15, -10.0),
    "animal": Build(Kind.ANIMAL, 1.0, 0.5, 1.0, -5.0),
}


class Body(NamedTuple):
    """A road user at one moment: on the ground, and measured along and across the truck's road."""

    name: str
    id: int
    build: Build
    outline: Outline
    velocity: complex
    speed: float
    """Along its own axis."""
    acceleration: float
    station: float
    """Of its centre, as is the offset."""
    offset: float
    half_along: float
    half_across: float
    speed_along: float
    is_sensed: bool = True
    """False if the scenario hides it from the sensors. The truck can still hit it."""


def against_road(
    road: Road, station: float, outline: Outline, velocity: complex
) -> tuple[float, float, float]:
    """Returns a body's `half_along`, `half_across` and `speed_along`."""
    axis = road.pose(station).axis
    turn = outline.axis / axis
    cos, sin = abs(turn.real), abs(turn.imag)
    return (
        outline.half_length * cos + outline.half_width * sin,
        outline.half_length * sin + outline.half_width * cos,
        (velocity / axis).real,
    )
