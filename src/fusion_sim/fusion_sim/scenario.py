"""The schema of a scenario's file, and how one is found and loaded."""

import math
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from fusion_core import Kind, UserError
from fusion_core.adapters import (
    Document,
    Metres,
    Name,
    Radians,
    Seconds,
    Settings,
    choices,
    data_folder,
    existing_file,
    in_unit,
    number,
)
from fusion_sim.measures import MEASURES
from fusion_sim.road import LANES, Segment

Speed = Annotated[float, in_unit("m/s"), Field(ge=-70, le=70)]
ForwardSpeed = Annotated[float, in_unit("m/s"), Field(ge=0, le=40)]
Acceleration = Annotated[float, in_unit("m/s^2"), Field(ge=0, le=10)]
Time = Annotated[float, in_unit("s"), Field(ge=0)]
Lane = Annotated[int, Field(ge=0, lt=LANES)]

_MAX_DURATION_S = 7200.0
_MAX_TRAFFIC = 100


class Stretch(Settings):
    """A straight of a `length`, or a bend of a `radius` that turns left by `turn`."""

    length: Metres | None = Field(default=None, gt=0)
    radius: Metres | None = Field(default=None, ge=20)
    turn: Radians | None = None

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> "Stretch":
        if (self.length, self.radius, self.turn).count(None) != (2 if self.length else 1) or not (
            self.length or (self.radius and self.turn)
        ):
            raise ValueError("give a length, or a radius and a turn such as '40 deg'")
        if abs(self.turn or 0) > math.tau:
            raise ValueError(f"that is more than a full turn; write '{self.turn:g} deg'")
        return self

    @property
    def segment(self) -> Segment:
        if self.radius and self.turn:
            return Segment(self.radius * abs(self.turn), math.copysign(1 / self.radius, self.turn))
        return Segment(self.length or 0.0)


class TruckStart(Settings):
    """The truck's speed, lane and mass at the start."""

    speed: ForwardSpeed = 0.0
    lane: Lane = 0
    mass: Annotated[float, in_unit("kg")] = Field(default=26_000.0, ge=3000)


class DriverAction(Settings):
    """One step of the driver's script. What it gives holds from `at` on."""

    at: Time = 0.0
    speed: ForwardSpeed | None = None
    cruise: ForwardSpeed | Literal[False] | None = None
    brake: Acceleration | None = None
    kick_down: bool | None = None
    signal: Literal["left", "right", "none"] | None = None
    lane: Lane | None = None
    drift: Annotated[float, in_unit("m/s"), Field(ge=-3, le=3)] | None = None
    steering_torque: Annotated[float, in_unit("N*m")] | None = None

    @field_validator("cruise", mode="wrap")
    @classmethod
    def _may_be_off(cls, value: Any, check: Any) -> Any:
        return value if value is False else check(value)


class TrafficAction(Settings):
    """One step of a road user's script: a change of speed or lane."""

    at: Time
    speed: Speed | None = None
    acceleration: Acceleration = 2.0
    lane: Lane | None = None
    within: Seconds = Field(default=3.0, gt=0)


class TrafficEntry(Settings):
    """A road user: where and when it appears, and its script."""

    gap: Metres
    """From the truck's bumper to its rear, along the road, when it appears."""
    speed: Speed = 0.0
    lane: Lane = 0
    offset: Metres = Field(default=0.0, ge=-10, le=10)
    kind: str = "car"
    appears: Time = 0.0
    leaves: Time | None = None
    script: list[TrafficAction] = Field(default_factory=list)

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        kinds = [each.name.lower() for each in Kind]
        if kind not in kinds:
            raise ValueError(f"unknown kind '{kind}'. {choices(kind, kinds)}")
        return kind


class SensorEntry(Settings):
    """A sensor's timing and faults. What is left out is as usual for its role."""

    rate: Annotated[float, in_unit("Hz")] | None = Field(default=None, ge=0.1, le=100)
    delay: Seconds | None = Field(default=None, ge=0, le=1)
    noise: float = Field(default=1.0, ge=0, le=100)
    dropouts: float | None = Field(default=None, ge=0, le=1)
    false_returns: float | None = Field(default=None, ge=0, le=50)
    dies: Time | None = None
    returns: Time | None = None


class Criterion(Settings):
    """A bound that a measure must keep, over all or part of the run."""

    measure: str
    at_least: float | None = None
    at_most: float | None = None
    since: Time = Field(default=0.0, alias="from")
    until: Time = math.inf

    @model_validator(mode="before")
    @classmethod
    def _in_its_unit(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "measure" not in given:
            return given
        name = str(given["measure"])
        if name not in MEASURES:
            raise ValueError(f"unknown measure '{name}'. {choices(name, MEASURES)}")
        bounds = {key: given[key] for key in ("at_least", "at_most") if key in given}
        if all(each is None for each in bounds.values()) and given.keys() <= {
            "measure",
            "from",
            "until",
            *bounds,
        }:
            raise ValueError("give at_least, at_most or both")
        unit = MEASURES[name].unit
        return given | {k: number(v, unit) for k, v in bounds.items() if isinstance(v, str)}


class Scenario(Settings):
    """A whole scenario file: the road, the actors, and the criteria for passing."""

    description: str = ""
    needs: Name | None = None
    """The plugin without which it must fail."""
    duration: Seconds = Field(gt=0, le=_MAX_DURATION_S)
    road: list[Stretch] = Field(default_factory=list)
    truck: TruckStart = TruckStart()
    driver: list[DriverAction] = Field(default_factory=list)
    traffic: dict[Name, TrafficEntry] = Field(default_factory=dict, max_length=_MAX_TRAFFIC)
    sensors: dict[Name, SensorEntry] = Field(default_factory=dict)
    criteria: list[Criterion] = Field(min_length=1)


def bundled() -> dict[str, Path]:
    """Returns the files of the scenarios that `all` stands for, by name."""
    return {path.stem: path for path in sorted(data_folder("scenarios").glob("*.yaml"))}


def find_scenario(name: str) -> Path:
    """Returns the file of a bundled scenario's name, or of a path. Raises UserError."""
    known = {path.stem: path for path in sorted(data_folder("scenarios").rglob("*.yaml"))}
    if name in known:
        return known[name]
    try:
        return existing_file(name)
    except ValueError as error:
        folder = "That is a folder. " if os.path.isdir(name) else ""
        raise UserError(
            f"No scenario '{name}': {error}. {folder}Give a file, or the name of a bundled "
            f"scenario. {choices(name, known)}"
        ) from None


def is_scenario(path: Path) -> bool:
    """Tells a scenario's file, even a faulty one, from a profile or other YAML."""
    if path.suffix.lower() not in (".yaml", ".yml") or not path.is_file():
        return False
    try:
        return not {"criteria", "duration"}.isdisjoint(
            Document(path, "scenario", find_scenario).data
        )
    except UserError:
        return bool(re.search(rb"^(criteria|duration|traffic):", path.read_bytes(), re.MULTILINE))


def load_scenario(name: str) -> tuple[Scenario, Document]:
    """Reads and validates a scenario. The document locates later errors in its file."""
    document = Document(find_scenario(name), "scenario", find_scenario)
    return document.validate(Scenario, document.data), document
