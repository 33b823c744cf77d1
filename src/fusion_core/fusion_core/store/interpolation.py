"""A key's value between two reports."""

import math
from typing import Any

_FULL_TURNS = {"rad": math.tau, "deg": 360.0}
# Taken for radians if they come without a unit.
_ANGLE_KEYS = ("yaw", "heading", "course")


def interpolated(before: Any, after: Any, share: float, key: str, unit: str) -> Any:
    """Text, bools and whole numbers without a unit are states, which hold until the next."""
    for value in (before, after):
        if not isinstance(value, str | int | float):
            raise TypeError(f"'{key}' is an array, which cannot be interpolated; use between()")
    kinds = {type(before), type(after)}
    if not kinds <= {int, float} or (kinds == {int} and not unit and key not in _ANGLE_KEYS):
        return before
    turn = _FULL_TURNS.get(unit or ("rad" if key in _ANGLE_KEYS else ""))
    step = after - before
    if turn is None or not turn / 2 < abs(step) <= turn:
        return before + share * step
    # The angle has wrapped: take the short way, and stay in the range that the sensor uses.
    lowest = -turn / 2 if min(before, after) < 0 else 0.0
    return (before + share * math.remainder(step, turn) - lowest) % turn + lowest
