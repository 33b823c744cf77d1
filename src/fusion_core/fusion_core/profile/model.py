"""Declares the sections of a profile as pydantic models, with their defaults and checks."""

from typing import Annotated, Any, Literal

from pydantic import ByteSize, ConfigDict, Field, PositiveFloat, field_validator, model_validator

from fusion_core.data.roles import ROLE_UNITS
from fusion_core.errors import choices
from fusion_core.profile.actuators import Actuator, ResultRoute, with_built_in_defaults
from fusion_core.profile.fields import Location, Metres, Name, Radians, Seconds, Settings
from fusion_core.profile.length_limit import length_limit
from fusion_core.profile.mount import Mount
from fusion_core.store.restriction import DataRestriction

Stamps = Literal["source", "arrival"]

_MAX_DELAY_S = 5.0


class Vehicle(Settings):
    """The truck's dimensions. The defaults are those of a two-axle tractor with its trailer."""

    wheelbase: Annotated[Metres, length_limit(12, 3.7)] = Field(default=3.7, gt=0)
    width: Annotated[Metres, length_limit(6, 2.55)] = Field(default=2.55, gt=0)
    length: Annotated[Metres, length_limit(60, 16.5)] = Field(default=16.5, gt=0)
    """From the front bumper to the end of any trailer."""
    bumper: Annotated[Metres, length_limit(15, 5.1)] = Field(default=5.1, gt=0)
    """From the rear axle to the front bumper."""
    height: Annotated[Metres, length_limit(7, 4.0)] = Field(default=4.0, gt=0)
    """What is higher above the road than this is no obstacle."""
    steering_ratio: float = Field(default=20.0, gt=0)


class Keep(Settings):
    """A `keep` entry: how much of a sensor's history the store holds. A bare value is an age."""

    age: Seconds | None = Field(default=None, ge=0)
    count: int | None = Field(default=None, ge=1)
    bytes: ByteSize | None = Field(default=None, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _age_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"age": value}

    def over(self, base: DataRestriction) -> DataRestriction:
        """Makes the store's Data Restriction, taking from `base` whatever is not set here."""
        return DataRestriction(
            base.max_age_s if self.age is None else self.age,
            self.count or base.max_count,
            int(self.bytes or base.max_bytes),
        )


class FieldOfView(Settings):
    """The sector in which a sensor sees."""

    range: Metres = Field(gt=0)
    angle: Radians = Field(gt=0, le=6.2832)
    """The whole opening, centred on the mounting's yaw."""


class Sensor(Settings):
    """An entry under `sensors`: what is known of a sensor before it reports."""

    # The keys beyond these belong to the sensor's adapter, which checks them.
    model_config = ConfigDict(extra="allow")

    name: Name
    role: str | None = None
    adapter: str | None = Field(default=None, alias="from")
    mount: Mount = Mount()
    field_of_view: FieldOfView | None = None
    noise: dict[str, PositiveFloat] = Field(default_factory=dict)
    """One standard deviation for each key, in the key's unit."""
    keep: Keep = Keep()
    stamps: Stamps | None = None
    delay: Seconds = 0.0
    """By how much its stamps are late."""
    velocity: Literal["relative", "ground", "opposite", "ignored"] | None = None
    """How to read its objects' velocities, if not as their type says."""
    output: Literal["objects", "clusters"] | None = None
    """What a radar gives: one object for each thing that it tracks, or its raw clusters."""

    @field_validator("delay")
    @classmethod
    def _is_seconds(cls, delay: float) -> float:
        if abs(delay) > _MAX_DELAY_S:
            raise ValueError(
                f"{delay:g} s is more than {_MAX_DELAY_S:g} s; for milliseconds write "
                f"'{delay:g} ms'"
            )
        return delay

    @field_validator("role")
    @classmethod
    def _is_known(cls, role: str | None) -> str | None:
        if role is not None and role not in ROLE_UNITS:
            raise ValueError(f"unknown role '{role}'. {choices(role, ROLE_UNITS)}")
        return role

    @model_validator(mode="after")
    def _only_a_radar_has_clusters(self) -> "Sensor":
        if self.output and self.role != "radar":
            raise ValueError("only a sensor with 'role: radar' takes 'output'")
        return self

    @model_validator(mode="before")
    @classmethod
    def _role_from_name(cls, value: Any) -> Any:
        if isinstance(value, dict) and value.get("name") in ROLE_UNITS:
            return {"role": value["name"], **value}
        return value


class AdapterEntry(Settings):
    """An entry under `adapters`: the adapter's type and its own settings."""

    # The keys beyond `type` belong to the adapter, which checks them.
    model_config = ConfigDict(extra="allow")

    type: str


class PluginEntry(Settings):
    """An entry under `plugins`: which plugin runs, with which parameters and sensor names."""

    type: str | None = None
    """An installed plugin's name or, with `file`, a class in it. By default the entry's name."""
    file: Location | None = None
    parameters: dict[str, Any] = Field(default_factory=dict)
    inputs: dict[str, Name] = Field(default_factory=dict)
    results: dict[str, Name] = Field(default_factory=dict)
    isolated: bool = False
    shadow: bool = False


class StoreEntry(Settings):
    """The `store` section: the back end's type and its own settings. A bare value is the type."""

    # The keys beyond `type` belong to the back end, which checks them.
    model_config = ConfigDict(extra="allow")

    type: str = "memory"

    @model_validator(mode="before")
    @classmethod
    def _type_alone(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value


class Sections(Settings):
    """A whole profile, after those that it extends have been merged into it."""

    vehicle: Vehicle = Vehicle()
    keep: Keep = Keep()
    stamps: Stamps = "source"
    store: StoreEntry = StoreEntry()
    adapters: dict[Name, AdapterEntry] = Field(default_factory=dict)
    sensors: dict[Name, Sensor] = Field(default_factory=dict)
    plugins: dict[Name, PluginEntry] = Field(default_factory=dict)
    actuators: dict[Name, Actuator] = Field(default_factory=dict, validate_default=True)
    results: dict[Name, ResultRoute] = Field(default_factory=dict)

    @field_validator("actuators", mode="before")
    @classmethod
    def _with_built_in(cls, actuators: Any) -> Any:
        return with_built_in_defaults(actuators)

    @field_validator("sensors", mode="before")
    @classmethod
    def _named(cls, sensors: Any) -> Any:
        if not isinstance(sensors, dict):
            return sensors
        return {
            name: {**entry, "name": name} if isinstance(entry, dict) else entry
            for name, entry in sensors.items()
        }
