"""Declares a profile's `actuators` and `results`: what is sent, within which limits, and where."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field, PlainValidator, ValidationInfo, model_validator

from fusion_core.data.roles import ACTUATOR_UNITS
from fusion_core.data.units import quantity
from fusion_core.profile.fields import Name, Settings

# The gate's own keys in a decision.
DECISION_KEYS = ("winner", "value", "limit", "override", "truck_speed")
# Those that it adds for `acceleration`, where they apply.
ACCELERATION_KEYS = ("emergency", "accelerator")


class Bounds:
    """A lowest and a highest value, which may depend on the truck's speed."""

    def __init__(self, by_speed: dict[float, tuple[float, float]]) -> None:
        self._speeds = sorted(by_speed)
        self._lows, self._highs = zip(*(by_speed[speed] for speed in self._speeds), strict=True)
        self.tightest = (max(self._lows), min(self._highs))

    def at(self, speed: float | None) -> tuple[float, float]:
        """Gives the bounds at this speed or, if it is unknown, those that hold at every speed."""
        if speed is None or len(self._speeds) == 1:
            return self.tightest
        low, high = (
            np.interp(abs(speed), self._speeds, each) for each in (self._lows, self._highs)
        )
        return float(low), float(high)


def number(value: Any, unit: str) -> float:
    """Reads a number, or text such as '90 km/h', as a float in `unit`. Raises ValueError."""
    if isinstance(value, str):
        return quantity(value, unit)
    if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
        raise ValueError(f"{value!r} should be a number")
    return float(value)


def _pair(value: Any, unit: str) -> tuple[float, float]:
    if not isinstance(value, list):
        return -number(value, unit), number(value, unit)
    if len(value) != 2:
        raise ValueError("should be [lowest, highest], or one number for both signs")
    return number(value[0], unit), number(value[1], unit)


def _bounds(value: Any, info: ValidationInfo) -> Bounds:
    unit = info.data["unit"]
    unit = f"{unit or 1}/s" if info.field_name == "rate" else unit
    table = value if isinstance(value, dict) else {0: value}
    by_speed = {number(speed, "m/s"): _pair(each, unit) for speed, each in table.items()}
    # A limit must never turn a small request into a large one, or keep a value from returning.
    if not by_speed or not all(low <= 0 <= high for low, high in by_speed.values()):
        raise ValueError("should be [lowest, highest], with zero between them")
    if info.field_name == "rate" and not all(low and high for low, high in by_speed.values()):
        raise ValueError("a rate of zero would hold a command for ever")
    if len(by_speed) > 1 and not np.isfinite(list(by_speed.values())).all():
        raise ValueError("limits that depend on speed must be finite")
    return Bounds(by_speed)


class Limit(Settings):
    """The bounds on one key of an actuator: on its value, and on how fast that may change."""

    unit: str = Field(default="", exclude=True)
    value: Annotated[Bounds, PlainValidator(_bounds)] | None = None
    rate: Annotated[Bounds, PlainValidator(_bounds)] | None = None
    """For each second."""


class Actuator(Settings):
    """An entry under `actuators`: its keys, which plugins it obeys, and within which limits."""

    # The keys beyond these belong to the adapter that it goes `to`, which checks them.
    model_config = ConfigDict(extra="allow")

    keys: dict[Name, str] = Field(min_length=1)
    """Each key's unit. The first is the one that requests are compared by."""
    plugins: list[str] = Field(default_factory=list)
    """Those that are obeyed when armed, the highest priority first."""
    choose: Literal["priority", "lowest", "highest"] = "priority"
    emergency: list[str] = Field(default_factory=list)
    """Plugins whose braking, however gentle, is emergency braking."""
    needs_driver: bool = True
    limits: dict[str, Limit] = Field(default_factory=dict)
    adapter: str | None = Field(default=None, alias="to")

    @property
    def main_key(self) -> str:
        """The first key, by which requests are compared."""
        return next(iter(self.keys))

    @model_validator(mode="before")
    @classmethod
    def _limits_in_full(cls, entry: Any) -> Any:
        if isinstance(entry, dict) and "keys" not in entry:
            raise ValueError(
                f"needs its 'keys', or the name of a built-in one: {', '.join(_BUILT_IN)}"
            )
        if not all(isinstance(each, dict) for each in (entry, entry and entry.get("keys"))):
            return entry
        if taken := [key for key in list(entry["keys"])[1:] if key in DECISION_KEYS] or [
            key for key in list(entry["keys"])[:1] if key in DECISION_KEYS and key != "value"
        ]:
            raise ValueError(f"'{taken[0]}' is a key of the gate's decisions; choose another")
        limits = entry.get("limits", {})
        if not isinstance(limits, dict):
            return entry
        if unknown := limits.keys() - entry["keys"].keys():
            raise ValueError(
                f"limits '{min(unknown)}', but its keys are {', '.join(entry['keys'])}"
            )
        full = {
            key: _in_full(limit) | {"unit": entry["keys"][key]} for key, limit in limits.items()
        }
        return {**entry, "limits": full}


def _in_full(limit: Any) -> dict[str, Any]:
    is_full = isinstance(limit, dict) and not any(str(key)[:1].isdigit() for key in limit)
    return limit if is_full else {"value": limit}


class ResultRoute(Settings):
    """An entry under `results`: the adapter that sends a result out, and its settings for that."""

    model_config = ConfigDict(extra="allow")

    adapter: str = Field(alias="to")


_BUILT_IN: dict[str, dict[str, Any]] = {
    "acceleration": {
        "choose": "lowest",
        "emergency": ["emergency_braking"],
        # What dry tyres allow a loaded truck, and a little more than its engine gives.
        "limits": {"demand": {"value": [-6.5, 1.5]}},
    },
    "steer": {
        # About 2.5 m/s² sideways, well below where a high load tips, reached in half a second.
        "limits": {
            "curvature": {
                "value": {4: 0.15, 7: 0.05, 10: 0.025, 15: 0.011, 20: 0.006, 30: 0.003},
                "rate": {4: 0.15, 10: 0.05, 15: 0.022, 20: 0.012, 30: 0.006},
            }
        },
    },
    "warning": {"choose": "highest"},
}


def with_built_in_defaults(entries: Any) -> Any:
    """Completes a profile's `actuators` with the built-in ones and their defaults."""
    if not isinstance(entries, dict):
        return entries
    merged = dict(entries)
    for name, defaults in _BUILT_IN.items():
        entry = entries.get(name, {})
        if not isinstance(entry, dict) or not isinstance(entry.get("limits", {}), dict):
            continue
        if "keys" in entry:
            raise ValueError(f"'{name}' is built in, and has its keys already")
        limits = dict(defaults.get("limits", {}))
        for key, limit in entry.get("limits", {}).items():
            limits[key] = limits.get(key, {}) | _in_full(limit)
        merged[name] = {**defaults, **entry, "keys": ACTUATOR_UNITS[name], "limits": limits}
    return merged
