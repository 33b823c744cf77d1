"""Converts an MF4 channel's raw samples to numbers, names and arrays."""

from typing import Any

import numpy as np

from rtmaps_bridge.mapping.scaling import NO_VALUE
from rtmaps_bridge.tables.table import Selection

# The conversions that give names to values, and to ranges of them.
_NAMING_CONVERSIONS = (7, 8)
_TEXT_ENCODINGS = {6: "latin-1", 7: "utf-8", 8: "utf-16-le", 9: "utf-16-be"}


def cells_of(raw: Any, channel: Any, selection: Selection) -> list[Any]:
    """Converts a chunk of raw samples, giving None for an invalid one.

    Raises ValueError with the end of a sentence about the channel.
    """
    conversion = channel.conversion
    if raw.dtype.names:
        if channel.name not in raw.dtype.names:
            raise ValueError("is a structure. Name one of its parts")
        raw = raw[channel.name]  # An array, beside its axes.
    if raw.dtype.kind == "S":
        return _texts(raw, _TEXT_ENCODINGS.get(channel.data_type, "utf-8"), selection)
    if conversion and conversion.conversion_type in _NAMING_CONVERSIONS and raw.ndim == 1:
        return _named(raw, conversion, selection)
    values = np.asarray(conversion.convert(raw) if conversion else raw)
    if values.dtype.kind == "S":
        return _texts(values, "utf-8", selection)
    if values.dtype.kind not in "biuf" or values.ndim > 2:
        raise ValueError("holds neither numbers, lists of numbers nor text. Map another")
    numbers = values.astype(float)
    if numbers.ndim == 2:
        return list(numbers)
    cells: list[Any] = numbers.tolist()
    for position in np.flatnonzero(~np.isfinite(numbers)).tolist():
        cells[position] = None
    return cells


def _texts(raw: Any, encoding: str, selection: Selection) -> list[Any]:
    if not selection.is_text and selection.names is None:
        raise ValueError("holds text. Give the key 'values' or `text: true`")
    # numpy drops the zeros at the end, also the half of a UTF-16 character.
    padded = (each + b"\0" * (len(each) % 2) for each in raw.tolist())
    return [each.decode(encoding, "replace").partition("\0")[0].strip() or None for each in padded]


def _named(raw: Any, conversion: Any, selection: Selection) -> list[Any]:
    distinct, indices = np.unique(raw, return_inverse=True)
    physical = conversion.convert(distinct, as_object=True).tolist()
    default = conversion.referenced_blocks.get("default_addr")
    is_scaled = default is not None and not isinstance(default, bytes)
    numbers = (default.convert(distinct) if is_scaled else distinct).tolist()
    cells = [_cell(*each, selection) for each in zip(physical, numbers, strict=True)]
    return [cells[index] for index in indices.tolist()]


def _cell(physical: Any, number: Any, selection: Selection) -> Any:
    """`physical` is a name or a number. `number` is what it would be if it had no name."""
    if not isinstance(physical, bytes):
        return float(physical) if np.isfinite(physical) else None
    name = physical.decode(errors="replace").strip()
    if name and (selection.is_text or name in (selection.names or ())):
        return name
    # A switch's or a gear's number is its value. A measurement's name, such as Init, marks none.
    is_measurement = selection.column.unit not in ("", "-")
    if NO_VALUE.fullmatch(name) or (name and is_measurement) or isinstance(number, bytes):
        return None
    return float(number)
