"""Converts a source's number to a key's value: unit, scale, offset and value table."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from fusion_core.adapters import Settings, conversion, si_unit

# How DBC files, and the channels that were decoded with them, name the values that are none.
NO_VALUE = re.compile(
    r"(signal[ _]?)?(sna|n/?a|not[ _]?available|unavailable|"
    r"invalid|error([ _]?indicator)?|reserved)",
    re.IGNORECASE,
)
# Keys of the roles that are not floats.
_TYPES: dict[str, type] = {
    "brake": bool,
    "parking_brake": bool,
    "kick_down": bool,
    "cruise_engaged": bool,
    "turn_signal": int,
    "gear": int,
    "refuses": int,
}


class ScaleSettings(Settings):
    """The keys that every adapter has for converting a source's number."""

    unit: str | None = None
    """The source's unit, where it gives none or a wrong one."""
    scale: float = 1.0
    offset: float = 0.0
    """Both are applied last, so the offset is in the key's unit."""
    values: dict[str, float] | None = None
    """Replaces each of the source's numbers or names. Any other is no value."""


@dataclass(frozen=True)
class Scaling:
    """The resolved conversion of one key: an optional table, then a factor and a shift."""

    unit: str
    factor: float
    shift: float
    table: dict[str, float] | None
    is_measure: bool

    def apply(self, value: Any) -> Any:
        """Converts a value. An invalid one gives None, or NaN within an array."""
        if self.table is not None:
            if isinstance(value, np.ndarray | list):
                value = np.array([self.table.get(as_name(each), math.nan) for each in value])
            elif (value := self.table.get(as_name(value))) is None:
                return None
        if isinstance(value, np.ndarray | list):
            return np.asarray(value, dtype=float) * self.factor + self.shift
        if isinstance(value, str):
            if self.is_measure:
                raise ValueError(f"the text {value[:40]!r} stands where a number should")
            return value
        if self.is_measure or self.factor != 1 or self.shift:
            value = value * self.factor + self.shift
        return value if math.isfinite(value) else None


def make_scaling(settings: ScaleSettings, given: str | None, wanted: str | None) -> Scaling:
    """Resolves the settings into a conversion. Raises ValueError.

    `given` is the source's unit, or None if it is SI by convention; `wanted` is the role's.
    """
    given = given if settings.unit is None else settings.unit
    if given is None or (settings.values is not None and settings.unit is None):
        given = wanted or ""
    unit = si_unit(given) if wanted is None else wanted
    if unit and not given:
        raise ValueError("it has no unit")
    factor, shift = conversion(given, unit)
    scale = settings.scale
    table = None if settings.values is None else {as_name(k): v for k, v in settings.values.items()}
    return Scaling(unit, factor * scale, shift * scale + settings.offset, table, wanted is not None)


def as_name(value: Any) -> str:
    """Returns one spelling for 1, 1.0, '1' and true, so that a profile may write any."""
    try:
        return f"{float({'True': 1, 'False': 0}.get(value, value)):.17g}"
    except ValueError:
        return str(value)


def typed(role: str | None, values: dict[str, Any]) -> dict[str, Any]:
    """Casts a role's switches to bools and its counts to ints, and wraps a GNSS course."""
    if role in ("driver", "gearbox", "brake_system"):
        for key in values.keys() & _TYPES.keys():
            value = values[key]
            values[key] = value > 0 if _TYPES[key] is bool else round(value)
    elif role == "gnss" and "course" in values:
        values["course"] = math.remainder(values["course"], math.tau)
    return values
