"""The profile's keys for a `table` adapter and its sensors."""

from io import BytesIO, TextIOWrapper
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from fusion_core.adapters import Name, Settings
from rtmaps_bridge.mapping.fields import as_list
from rtmaps_bridge.mapping.scaling import ScaleSettings

Names = Annotated[list[str], BeforeValidator(as_list)]


class TimeSettings(Settings):
    """Which column of a CSV file is its time, and how that is written."""

    column: Names = Field(default_factory=list)
    """One, or the date's and the time's. By default the only one with a name like `time`."""
    unit: str | None = None
    """Of a time that is a number."""
    format: str | None = None
    """Of a date that is not ISO 8601, for `strptime`."""

    @model_validator(mode="before")
    @classmethod
    def _column_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"column": value}


class TableSettings(Settings):
    """Which files a `table` adapter reads, and how its CSV files are written."""

    files: Names = Field(default_factory=lambda: ["*"])
    """Patterns for the names of the files that are this adapter's."""
    # The rest is for CSV.
    time: TimeSettings = TimeSettings()
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"
    missing: Names = Field(default_factory=list)
    """What the logger writes for no value, such as -999."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            TextIOWrapper(BytesIO(), encoding)
        except LookupError:
            raise ValueError("is no known encoding, as utf-8, cp1252 and utf-16 are") from None
        return encoding


class KeySettings(ScaleSettings):
    """Which column or channel a key is made from."""

    column: str | None = None
    channel: str | None = None
    """The same, in MF4's word."""
    group: str | None = None
    """The name or number of an MF4 channel group, where several have a channel of this name."""
    text: bool = False

    @model_validator(mode="before")
    @classmethod
    def _column_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"column": value}

    @model_validator(mode="after")
    def _has_one_source(self) -> "KeySettings":
        if (self.column is None) == (self.channel is None):
            raise ValueError("needs one of 'column' and 'channel'")
        return self

    @property
    def source(self) -> str:
        return self.column or self.channel or ""


class SensorSettings(Settings):
    """A table sensor's keys, and the conditions under which a row is valid."""

    keys: dict[Name, KeySettings] = Field(min_length=1)
    when: dict[str, Annotated[list[bool | float | str], BeforeValidator(as_list)]] = Field(
        default_factory=dict
    )
    """Columns, and the numbers or names that they must have."""
    group: str | None = None
    """For all its keys and conditions."""

    @property
    def sources(self) -> list[tuple[str, str | None]]:
        """Each column that it needs, with its group."""
        keys = [(key.source, key.group or self.group) for key in self.keys.values()]
        return keys + [(name, self.group) for name in self.when]
