"""Refuses lengths that no vehicle has, which are mostly given in another unit."""

import math

from pydantic import AfterValidator

_METRES_IN = {"mm": 0.001, "cm": 0.01, "inch": 0.0254, "ft": 0.3048}


def length_limit(max_m: float, usual_m: float) -> AfterValidator:
    """Makes a validator that refuses a length above `max_m`.

    Its message suggests the unit in which the number would come nearest to `usual_m`.
    """

    def check(size: float) -> float:
        if abs(size) <= max_m:
            return size
        unit = min(_METRES_IN, key=lambda u: abs(math.log(abs(size) * _METRES_IN[u] / usual_m)))
        raise ValueError(
            f"{size:g} m is more than any truck's {max_m:g} m; for {unit} write '{size:g} {unit}'"
        )

    return AfterValidator(check)
