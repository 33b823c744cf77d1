"""How a profile makes a sensor's keys from CAN signals."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field, model_validator

from fusion_core.data.units import conversion, si_unit
from fusion_core.profile.fields import Settings
from fusion_core.profile.model import Name
from rtmaps_bridge.can.database import Database


class KeySettings(Settings):
    signal: str | None = None
    mean: list[str] | None = Field(None, min_length=1)
    unit: str | None = None
    """The signal's unit, where the DBC gives none or a wrong one."""
    scale: float = 1.0
    offset: float = 0.0
    """Both are applied last, so the offset is in the key's unit."""

    @model_validator(mode="before")
    @classmethod
    def _signal_alone(cls, value: Any) -> Any:
        return {"signal": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_one_source(self) -> "KeySettings":
        if (self.signal is None) == (self.mean is None):
            raise ValueError("needs either 'signal' or 'mean'")
        return self


class SensorSettings(Settings):
    keys: dict[Name, KeySettings] = Field(min_length=1)


@dataclass(frozen=True)
class Key:
    """A weighted sum of one message's signals."""

    name: str
    unit: str
    message: Any
    weights: dict[str, float]
    offset: float

    def value(self, signals: dict[str, Any]) -> float | None:
        """None if a multiplexer has left one of its signals out."""
        try:
            return float(sum(signals[name] * w for name, w in self.weights.items()) + self.offset)
        except KeyError:
            return None


def make_key(name: str, settings: KeySettings, unit: str | None, database: Database) -> Key:
    """`unit` is the one that the sensor's role prescribes. Raises ValueError."""
    found = [database.find(each) for each in dict.fromkeys(settings.mean or [str(settings.signal)])]
    message = found[0][0]
    if any(other is not message for other, _ in found):
        raise ValueError("the signals of a mean must be of one message")
    weights, offset = {}, settings.offset
    for _, signal in found:
        given = (signal.unit or "").strip() if settings.unit is None else settings.unit
        unit = si_unit(given) if unit is None else unit
        try:
            if unit and not given:
                raise ValueError("it has no unit")
            factor, shift = conversion(given, unit)
        except ValueError as error:
            raise ValueError(
                f"{signal.name}: {error}. Give its unit: "
                f"{{signal: {message.name}.{signal.name}, unit: ...}}"
            ) from None
        weights[signal.name] = factor * settings.scale / len(found)
        offset += shift * settings.scale / len(found)
    return Key(name, unit or "", message, weights, offset)
