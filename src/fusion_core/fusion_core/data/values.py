"""Turns what a user hands in into one of the five kinds of value that a report holds.

The kind follows from the Python type alone, which lets a report's shape be cached by its types.
An array is held as its bytes, which is how it is sent, and cannot be changed.
"""

from array import array
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from fusion_core.data.shape import ValueType, check_text

# What an array or a text costs besides its content.
BYTES_PER_OBJECT = 150
FLOAT64 = np.dtype(np.float64)
_INT, _ARRAY = ValueType.INT, ValueType.ARRAY

Normaliser = Callable[[str, Any], tuple[ValueType, Any, int]]


def normaliser_of(kind: type) -> Normaliser:
    """Gives a function that does what `normalise` does for values of this type, in less time."""
    quick: dict[type, Normaliser] = {np.ndarray: _array, list: _floats, tuple: _floats, int: _int}
    return quick.get(kind, normalise)


def normalise(key: str, value: Any) -> tuple[ValueType, Any, int]:
    """Checks a value, and gives its type, its immutable form and the bytes it adds to a report."""
    if isinstance(value, np.ndarray):
        return _array(key, value)
    if isinstance(value, float):
        return ValueType.FLOAT, float(value), 0
    if isinstance(value, bool | np.bool_):
        return ValueType.BOOL, bool(value), 0
    if isinstance(value, str):
        size = check_text(value, f"the value of '{key}'")
        return ValueType.TEXT, str.__str__(value), BYTES_PER_OBJECT + size
    if isinstance(value, int | Integral):
        return _int(key, int(value))
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return _floats(key, value)
    if isinstance(value, Real):
        return ValueType.FLOAT, float(value), 0
    raise TypeError(
        f"the value of '{key}' is {type(value).__name__}; a value is a bool, an int, a float, "
        "text or an array of floats (leave the key out if there is no value)"
    )


def _int(key: str, value: int) -> tuple[ValueType, Any, int]:
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"the value of '{key}' does not fit a 64-bit integer")
    return _INT, value, 0


def _floats(key: str, numbers: Sequence[Any]) -> tuple[ValueType, Any, int]:
    try:
        content = array("d", numbers).tobytes()
    except (TypeError, OverflowError):
        raise TypeError(f"the value of '{key}' must be a flat array of numbers") from None
    return _ARRAY, content, BYTES_PER_OBJECT + len(content)


def _array(key: str, given: np.ndarray[Any, Any]) -> tuple[ValueType, Any, int]:
    if given.ndim != 1 or given.dtype.kind not in "fiub":
        raise TypeError(f"the value of '{key}' must be a flat array of numbers")
    content = given.astype(FLOAT64, copy=False).tobytes()
    return _ARRAY, content, BYTES_PER_OBJECT + len(content)
