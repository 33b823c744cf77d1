"""The profile's keys for a CAN adapter and its sensors."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from fusion_core.adapters import File, Name, Settings
from rtmaps_bridge.mapping.fields import as_list
from rtmaps_bridge.mapping.scaling import ScaleSettings

Names = Annotated[list[str], BeforeValidator(as_list), Field(min_length=1)]
Address = Annotated[int, Field(ge=0, le=253)]
# For each signal, the numbers or names that it may have.
Conditions = dict[str, Annotated[list[bool | float | str], BeforeValidator(as_list)]]


class FieldSettings(Settings):
    """The layout of a signal that the profile defines, because no DBC file does."""

    byte: int = Field(ge=0, le=63)
    """Its first byte, counted from 0."""
    bit: int = Field(default=0, ge=0, le=7)
    """Its lowest bit within its lowest byte."""
    bits: int = Field(default=8, ge=1, le=64)
    order: Literal["little", "big"] = "little"
    signed: bool = False
    scale: float = 1.0
    offset: float = 0.0
    unit: str = ""


class MessageSettings(Settings):
    """A message that the profile defines, because no DBC file does."""

    id: int = Field(ge=0, lt=2**29)
    extended: bool | None = None
    signals: dict[str, FieldSettings] = Field(min_length=1)


class CanSettings(Settings):
    """A CAN adapter's keys: its databases, and the bus or topic that it listens to."""

    dbc: Annotated[list[File], BeforeValidator(as_list)] = Field(default_factory=list)
    messages: dict[str, MessageSettings] = Field(default_factory=dict)
    channel: str | None = None
    """Without it, a log's frames of any channel are taken."""
    log_channel: str | None = None
    """What logs call this bus, if not the same."""
    interface: str = "socketcan"
    fd: bool = False
    options: dict[str, Any] = Field(default_factory=dict)
    """More arguments for python-can, such as `bitrate`."""
    topic: str | None = None
    """Of can_msgs/Frame or ros2_socketcan_msgs/FdFrame, in place of a live channel."""


class KeySettings(ScaleSettings):
    """Which signals a key is made from, and when they are valid."""

    signal: Names | None = None
    """Of several, the first that is on the bus."""
    mean: Names | None = None
    highest: Names | None = None
    text: bool = False
    """Gives the value's name in the DBC instead of its number."""
    when: Conditions = Field(default_factory=dict)
    negative_when: Conditions = Field(default_factory=dict)
    sign: str | None = None
    sender: Address | None = None

    @model_validator(mode="before")
    @classmethod
    def _signal_alone(cls, value: Any) -> Any:
        return {"signal": value} if isinstance(value, str | list) else value

    @model_validator(mode="after")
    def _has_one_source(self) -> "KeySettings":
        if sum(each is not None for each in (self.signal, self.mean, self.highest)) != 1:
            raise ValueError("needs one of 'signal', 'mean' and 'highest'")
        return self


class ScanSettings(Settings):
    """How a radar's frames, one for each object, group into scans."""

    messages: Names
    """Each carries one object. `*` stands for any text."""
    counter: str | None = None
    """Their signal that is the same throughout a scan."""
    start: str | None = None
    """A message that comes before each scan."""
    count: str | None = None
    """Its signal that says how many frames follow."""

    @model_validator(mode="after")
    def _count_has_a_start(self) -> "ScanSettings":
        if self.count and not self.start:
            raise ValueError("'count' is a signal of the 'start' message, so it needs that")
        return self


class SensorSettings(Settings):
    """A CAN sensor's keys, and the conditions and sender that apply to all of them."""

    keys: dict[Name, KeySettings] = Field(default_factory=dict)
    when: Conditions = Field(default_factory=dict)
    sender: Address | None = None
    scan: ScanSettings | None = None
