"""Unit conversions, worked out once when a profile is loaded."""

import math
import re
from contextlib import suppress
from functools import cache
from typing import Any

# How DBC files and people spell units that pint spells otherwise. On a vehicle, g is gravity.
_SPELLINGS = {
    "g": "standard_gravity",
    "kmh": "km/h",
    "kph": "km/h",
    "km/hr": "km/h",
    "Km/h": "km/h",
    "KPH": "km/h",
    "MPH": "mph",
    "RPM": "rpm",
    "mps": "m/s",
    "Nm": "N*m",
    "C": "degC",
    "°C": "degC",
    "deg C": "degC",
    "-": "",
}

# What a value without a prescribed unit is converted to. As in REP 103, temperature is Celsius.
_SI_UNITS = (
    *("", "m", "s", "kg", "rad", "m/s", "m/s^2", "m/s^3", "rad/s", "rad/s^2", "1/m", "Hz"),
    *("N", "N*m", "W", "Pa", "V", "A", "degC", "m^3", "m^3/s", "kg/s"),
)

# pint would evaluate any arithmetic, however long that takes; a unit has only small powers.
_UNIT = re.compile(r"(?:1?[^\d^]|\^-?\d(?![\s)]*[\d^])){0,64}")
_QUANTITY = re.compile(
    r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*((?:1/|[^\d\s.,]).*?)?\s*"
)

# pint remembers every unit that it has parsed, and a sender can invent them without end.
MOST_UNITS = 1024
_parsed: dict[str, Any] = {}


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _parse(unit: str) -> Any:
    spelled = _SPELLINGS.get(unit.strip(), unit)
    spelled = re.sub(r"(?<=[a-z])([23])\b", r"^\1", spelled).replace("°/", "deg/")
    if spelled not in _parsed and _UNIT.fullmatch(spelled.replace("**", "^")):
        if len(_parsed) >= MOST_UNITS:
            raise ValueError(f"'{unit}' is past the limit of {MOST_UNITS:,} different units")
        # pint raises whatever Python's tokenizer or arithmetic does.
        with suppress(Exception):
            parsed = _registry().Unit(spelled)
            _parsed[spelled] = parsed if _is_linear(parsed) else None
    if _parsed.get(spelled) is None:
        raise ValueError(f"'{unit}' is not a known unit")
    return _parsed[spelled]


def _is_linear(parsed: Any) -> bool:
    """A scale and an offset cannot convert the others, such as dB."""
    try:
        root = _registry().get_root_units(parsed)[1]
        zero, one, two = (_registry().convert(x, parsed, root) for x in (0.0, 1.0, 2.0))
    except Exception:
        return False
    return math.isclose(two - one, one - zero, rel_tol=1e-6)


def _root(unit: str) -> Any:
    # Unlike a dimension, this tells an angle from a plain number, and rad/s from Hz.
    return _registry().get_root_units(_parse(unit))[1]


def conversion(source: str, target: str) -> tuple[float, float]:
    """The scale and offset that turn a value in `source` into one in `target`."""
    if source == target:
        return 1.0, 0.0
    if _root(source) != _root(target):
        raise ValueError(f"'{source}' cannot be converted to '{target or 'a plain number'}'")
    zero, one = (_registry().convert(x, _parse(source), _parse(target)) for x in (0.0, 1.0))
    return float(one - zero), float(zero)


def is_same_unit(one: str, other: str) -> bool:
    """However they are spelled."""
    try:
        scale, offset = conversion(one, other)
    except ValueError:
        return False
    return math.isclose(scale, 1.0) and not offset


def si_unit(unit: str) -> str:
    """The SI unit of the same quantity; `unit` itself if it is unknown or has none here."""
    if unit in _SI_UNITS:
        return unit
    try:
        root = _root(unit)
    except ValueError:
        return unit
    return next((si for si in _SI_UNITS if _root(si) == root), unit)


def quantity(text: str, unit: str) -> float:
    """Reads '-45 deg' or '80 km/h' as a number in `unit`. A bare number is in `unit` already."""
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise ValueError(f"'{text}' is not a number with a unit, like '2.5 {unit}'")
    scale, offset = conversion(match[2] or unit, unit)
    return float(match[1]) * scale + offset
