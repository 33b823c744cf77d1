"""The schema of a scenario's file."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, field_validator, model_validator

from fusion_core.adapters import Metres, Name, Radians, Seconds, Settings, choices, in_unit
from fusion_sim.scenario.criteria import Criterion, Time
from fusion_sim.world.bodies import BUILDS
from fusion_sim.world.road import LANE_WIDTH_M, LEFT_BARRIER_M, RIGHT_BARRIER_M, Segment

MAX_DURATION_S = 7200.0
_MAX_TRAFFIC, _MAX_LANES, _MAX_GRADIENT = 100, 20, 0.3

Speed = Annotated[float, in_unit("m/s"), Field(ge=-70, le=70)]
TruckSpeed = Annotated[float, in_unit("m/s"), Field(ge=-5, le=40)]
ForwardSpeed = Annotated[float, in_unit("m/s"), Field(ge=0, le=40)]
Acceleration = Annotated[float, in_unit("m/s^2"), Field(ge=0, le=10)]
Lane = Annotated[int, Field(ge=0, lt=_MAX_LANES)]
Offset = Annotated[float, in_unit("m"), Field(ge=-500, le=500)]
Size = Annotated[float, in_unit("m"), Field(gt=0, le=60)]
# On its own, so that no word of a switch comes into the message about a wrong speed.
_SET_SPEED: TypeAdapter[float | None] = TypeAdapter(ForwardSpeed | None)


def _within_a_turn(angle: float | None) -> float | None:
    if abs(angle or 0) > math.tau:
        raise ValueError(f"that is more than a full turn; write '{angle:g} deg'")
    return angle


class Stretch(Settings):
    """A straight of a `length`, or a bend of a `radius` that turns left by `turn`."""

    length: Metres | None = Field(default=None, gt=0)
    radius: Metres | None = Field(default=None, ge=0.5)
    turn: Radians | None = None

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> "Stretch":
        # A turn may be zero, which a range from right to left passes through.
        if (self.radius, self.turn).count(None) != (2 if self.length else 0):
            raise ValueError("give a length, or a radius and a turn such as '40 deg'")
        _within_a_turn(self.turn)
        return self

    @property
    def segment(self) -> Segment:
        if self.radius and self.turn:
            return Segment(self.radius * abs(self.turn), math.copysign(1 / self.radius, self.turn))
        return Segment(self.length or 0.0)


class TruckStart(Settings):
    """The truck's speed, lane and mass at the start."""

    speed: TruckSpeed = 0.0
    lane: Lane = 0
    mass: Annotated[float, in_unit("kg")] = Field(default=26_000.0, ge=3000)


class Trigger(Settings):
    """What an action waits for: a gap or a time to collision `to` a road user, or a warning."""

    gap: Metres | None = None
    time_to_collision: Seconds | None = Field(default=None, gt=0)
    to: Name | None = None
    warning: int | None = Field(default=None, ge=1)
    cause: str | None = None

    @model_validator(mode="after")
    def _is_one(self) -> "Trigger":
        if (self.gap, self.time_to_collision, self.warning).count(None) != 2:
            raise ValueError("give one of gap, time_to_collision and warning")
        if (self.cause if self.warning is None else self.to) is not None:
            raise ValueError(
                "'to' goes with a gap or a time to collision, and 'cause' with a warning"
            )
        return self


class Action(Settings):
    """A step of a script. It begins `after` its time `at`, or after its trigger from then on."""

    at: Time = 0.0
    when: Trigger | None = None
    after: Time = 0.0


class DriverAction(Action):
    """One step of the driver's script. What it gives holds from then on."""

    speed: TruckSpeed | None = None
    cruise: ForwardSpeed | bool | None = None
    brake: Acceleration | None = None
    kick_down: bool | None = None
    signal: Literal["left", "right", "none"] | None = None
    lane: Lane | None = None
    drift: Annotated[float, in_unit("m/s"), Field(ge=-3, le=3)] | None = None
    steering_torque: Annotated[float, in_unit("N*m")] | None = None
    slows_for_bends: bool | None = None
    resumes_after: Time | None = None
    """This long after emergency braking has ended, the driver goes on as before it."""

    @field_validator("cruise", mode="plain")
    @classmethod
    def _may_be_a_switch(cls, value: Any) -> Any:
        return value if isinstance(value, bool) else _SET_SPEED.validate_python(value)


class TrafficAction(Action):
    """One step of a road user's script: a change of speed or lane."""

    speed: Speed | None = None
    acceleration: Acceleration = 2.0
    lane: Lane | None = None
    offset: Offset | None = None
    within: Seconds = Field(default=3.0, gt=0)


class TrafficEntry(Settings):
    """A road user: where and when it appears, and its script."""

    gap: Annotated[float, in_unit("m"), Field(ge=-1e6, le=1e6)]
    """From the truck's bumper to its rear, along the road, when it appears."""
    speed: Speed = 0.0
    lane: Lane = 0
    offset: Offset = 0.0
    heading: Radians | None = None
    path: list[Stretch] | None = None
    kind: str = "car"
    length: Size | None = None
    width: Size | None = None
    height: Size | None = None
    appears: Time = 0.0
    leaves: Time | None = None
    script: list[TrafficAction] = Field(default_factory=list)

    _heading_is_in_rad = field_validator("heading")(_within_a_turn)

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind not in BUILDS:
            raise ValueError(f"unknown kind '{kind}'. {choices(kind, BUILDS)}")
        return kind

    @property
    def is_free(self) -> bool:
        """Whether it leaves the road's course."""
        return self.heading is not None or self.path is not None

    @property
    def size(self) -> dict[str, Any]:
        return self.model_dump(include={"length", "width", "height"}, exclude_none=True)


class ScriptedReport(Action):
    """Values that a sensor reports from then on, or `until` a time."""

    values: dict[Name, Any] = Field(min_length=1)
    until: Time = math.inf


class SensorEntry(Settings):
    """A sensor's timing, faults and script. What is left out is as usual for its role."""

    rate: Annotated[float, in_unit("Hz")] | None = Field(default=None, ge=0.1, le=100)
    delay: Seconds | None = Field(default=None, ge=0, le=1)
    noise: float = Field(default=1.0, ge=0, le=100)
    dropouts: Annotated[float, in_unit("")] | None = Field(default=None, ge=0, le=1)
    false_returns: float | None = Field(default=None, ge=0, le=50)
    range: Metres | None = Field(default=None, gt=0)
    misalignment: Radians = Field(default=0.0)
    bias: Any = None
    """In the unit of the sensor's main value, which only the profile tells."""
    stuck: Time | None = None
    dies: Time | None = None
    returns: Time | None = None
    reports: list[ScriptedReport] = Field(default_factory=list)

    @field_validator("misalignment")
    @classmethod
    def _is_not_degrees(cls, angle: float) -> float:
        if abs(angle) > math.pi / 4:
            raise ValueError(f"{angle:g} rad is over 45°; for degrees write '{angle:g} deg'")
        return angle


class Scenario(Settings):
    """A whole scenario file: the road, the actors, and the criteria for passing."""

    description: str = ""
    needs: Name | None = None
    """The plugin without which it must fail."""
    duration: Seconds | None = Field(default=None, gt=0, le=MAX_DURATION_S)
    first_seed: int = 1
    """The seed that seed 1 stands for."""
    openscenario: str | None = None
    parameters: dict[str, bool | int | float | str] = Field(default_factory=dict)
    ego: str | None = None
    road: list[Stretch] = Field(default_factory=list)
    lanes: int = Field(default=2, ge=1, le=_MAX_LANES)
    barriers: bool = True
    signs: list[Metres] = Field(default_factory=list)
    grip: Annotated[float, in_unit("m/s^2")] | None = Field(default=None, ge=0.5, le=15)
    gradient: Annotated[float, in_unit("")] = 0.0
    visibility: Metres | None = Field(default=None, gt=0)
    truck: TruckStart = TruckStart()
    driver: list[DriverAction] = Field(default_factory=list)
    traffic: dict[Name, TrafficEntry] = Field(default_factory=dict, max_length=_MAX_TRAFFIC)
    sensors: dict[Name, SensorEntry] = Field(default_factory=dict)
    criteria: list[Criterion] = Field(min_length=1)

    @field_validator("gradient")
    @classmethod
    def _is_a_share(cls, gradient: float) -> float:
        if abs(gradient) > _MAX_GRADIENT:
            raise ValueError(f"that is steeper than {_MAX_GRADIENT:.0%}; write it like '-7 %'")
        return gradient

    @property
    def barrier_offsets(self) -> tuple[float, ...]:
        left = (self.lanes - 1) * LANE_WIDTH_M + LEFT_BARRIER_M
        return (-RIGHT_BARRIER_M, left) if self.barriers else ()
