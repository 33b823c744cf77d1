"""Turns what a user hands in into one of the five kinds of value that a report holds.

The kind follows from the Python type alone, which lets a report's shape be cached by its types.
"""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from fusion_core.data.shape import ValueType, check_text

# What an array or a text costs besides its content.
BYTES_PER_OBJECT = 150
FLOAT64 = np.dtype(np.float64)
_ARRAY = ValueType.ARRAY


def normalise(key: str, value: Any) -> tuple[ValueType, Any, int]:
    """The value's type, its immutable form, and the bytes that it adds to a report."""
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
        if not -(2**63) <= int(value) < 2**63:
            raise ValueError(f"the value of '{key}' does not fit a 64-bit integer")
        return ValueType.INT, int(value), 0
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        return _array(key, np.asarray(value))
    if isinstance(value, Real):
        return ValueType.FLOAT, float(value), 0
    raise TypeError(
        f"the value of '{key}' is {type(value).__name__}; a value is a bool, an int, a float, "
        "text or an array of floats (leave the key out if there is no value)"
    )


def _array(key: str, array: np.ndarray[Any, Any]) -> tuple[ValueType, Any, int]:
    if array.dtype is not FLOAT64 and array.dtype.kind in "fiub":
        array = array.astype(FLOAT64)
    if array.ndim != 1 or array.dtype != FLOAT64:
        raise TypeError(f"the value of '{key}' must be a flat array of numbers")
    # An array over bytes can never be made writable again.
    content = array.tobytes()
    return _ARRAY, np.frombuffer(content, FLOAT64), BYTES_PER_OBJECT + len(content)
