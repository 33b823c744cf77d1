"""Converts between units. A conversion is worked out once, when a profile is loaded."""

import math
import re
from contextlib import suppress
from functools import cache
from typing import Any

from fusion_core.data.unit_spellings import pint_spelling

# What a value without a prescribed unit is converted to. As in REP 103, temperature is Celsius.
_SI_UNITS = (
    *("", "m", "s", "kg", "rad", "m/s", "m/s^2", "m/s^3", "rad/s", "rad/s^2", "1/m", "Hz"),
    *("N", "N*m", "W", "Pa", "V", "A", "degC", "m^3", "m^3/s", "kg/s"),
)

# Other quantities of the same dimension, and the words that show them: an energy is no torque.
_LOOKALIKES = {
    "N*m": ("joule|watt", "J"),
    "N": ("joule|watt", "J/m"),
    "W": ("newton", "N*m/s"),
    "Hz": ("percent", "1/s"),
}

# Nearly every profile or scenario has these, and loading pint takes a quarter of a second.
_EVERYDAY_SCALES = {("deg", "rad"): math.radians(1.0), ("km/h", "m/s"): 1000 / 3600}

# A radar cross-section in decibels, which pint has no name for.
_DBSM = re.compile(r"db ?(sm|m\^?[2²])", re.IGNORECASE)
_QUANTITY = re.compile(
    r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*((?:1/|[^\d\s.,]).*?)?\s*"
)

# pint remembers every unit that it has parsed, and a sender can invent them without end.
MAX_UNITS = 1024
_parsed: dict[str, Any] = {}


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _parse(unit: str) -> Any:
    if unit not in _parsed:
        spelled = pint_spelling(unit)
        if len(_parsed) >= MAX_UNITS:
            raise ValueError(f"'{unit}' is past the limit of {MAX_UNITS:,} different units")
        _parsed[unit] = None
        # pint raises whatever Python's tokenizer or arithmetic does.
        with suppress(Exception):
            parsed = _registry().Unit(spelled)
            _parsed[unit] = None if _is_either_or(spelled, parsed) else parsed
    if _parsed[unit] is None:
        raise ValueError(f"'{unit}' is not a known unit")
    return _parsed[unit]


def _is_either_or(spelled: str, parsed: Any) -> bool:
    """Tells a choice such as `kph/mph`, which another signal settles, from a true ratio."""
    factor, root = _registry().get_root_units(parsed)
    return "/" in spelled and root == _registry().dimensionless and not math.isclose(factor, 1)


def _root(unit: str) -> Any:
    # Unlike a dimension, this tells an angle from a plain number, and rad/s from Hz.
    return _registry().get_root_units(_parse(unit))[1]


def conversion(source: str, target: str) -> tuple[float, float]:
    """Gives the scale and offset that turn a value in `source` into one in `target`.

    Raises ValueError if a unit is unknown, or the two measure different quantities.
    """
    if source == target or (_DBSM.fullmatch(source) and _DBSM.fullmatch(target)):
        return 1.0, 0.0
    if scale := _EVERYDAY_SCALES.get((source, target)):
        return scale, 0.0
    if source == "1/min" and _root(target) == _root("Hz"):
        source = "1/minute"
    if _root(source) != _root(target):
        raise ValueError(f"'{source}' cannot be converted to '{target or 'a plain number'}'")
    zero, one = (_registry().convert(x, _parse(source), _parse(target)) for x in (0.0, 1.0))
    return float(one - zero), float(zero)


def is_same_unit(one: str, other: str) -> bool:
    """Tells whether two spellings mean one unit, such as 'kph' and 'km/h'."""
    try:
        scale, offset = conversion(one, other)
    except ValueError:
        return False
    return math.isclose(scale, 1.0) and not offset


def si_unit(unit: str) -> str:
    """Gives the SI unit of the same quantity, or `unit` itself if none is known here."""
    if unit in _SI_UNITS:
        return unit
    try:
        root = _root(unit)
    except ValueError:
        return unit
    si = next((si for si in _SI_UNITS if _root(si) == root), unit)
    words, other = _LOOKALIKES.get(si, (None, si))
    return other if words and re.search(words, pint_spelling(unit)) else si


def quantity(text: str, unit: str) -> float:
    """Reads '-45 deg' or '80 km/h' as a number in `unit`. A bare number is in `unit` already."""
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise ValueError(f"'{text}' is not a number with a unit, like '2.5 {unit}'")
    scale, offset = conversion(match[2] or unit, unit)
    return float(match[1]) * scale + offset
