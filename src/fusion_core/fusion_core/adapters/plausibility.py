"""Finds signals that no truck can have, which are mostly given in another unit."""

import math
from typing import NamedTuple

from fusion_core.clock import SECOND_NS

# Anything shorter is a glitch, which plugins must cope with anyway.
_MIN_DURATION_NS, _MIN_REPORTS = SECOND_NS, 5
_MIN_UNSTAMPED = 20
# No tyre holds a truck in a bend that needs this, in m/s².
_MAX_LATERAL_ACCELERATION = 15.0
# A value that leaps past the limit from under this share of it is a fault, and no wrong unit.
_NEAR_SHARE = 0.5


class Limit(NamedTuple):
    """The largest plausible magnitude of a key, and the units that would explain more."""

    maximum: float
    likely_units: dict[str, float]
    """Units that it may be in, the likeliest first, each with its size in the key's unit."""


_SPEED = Limit(55.0, {"km/h": 1 / 3.6, "cm/s": 0.01, "mm/s": 0.001})
_ACCELERATION = Limit(30.0, {"cm/s^2": 0.01, "mm/s^2": 0.001})
_DEGREES = {"deg": math.pi / 180}
_MARKING = Limit(30.0, {"cm": 0.01, "mm": 0.001})
LIMITS = {
    "wheels": {"speed": _SPEED},
    "imu": {
        "yaw_rate": Limit(3.0, {"deg/s": math.pi / 180}),
        "accel_x": _ACCELERATION,
        "accel_y": _ACCELERATION,
    },
    "gnss": {"speed": _SPEED},
    "steering": {"angle": Limit(20.0, _DEGREES)},
    "engine": {"speed": Limit(750.0, {"rpm": math.tau / 60})},
    "driver": {"set_speed": _SPEED, "accelerator": Limit(1.1, {"%": 0.01})},
    "lane": {"left": _MARKING, "right": _MARKING, "heading": Limit(1.6, _DEGREES)},
}


class Debouncer:
    """Tells a lasting state from a glitch. With stamps of zero, it goes by the count alone."""

    def __init__(self) -> None:
        self._since_ns = self._count = 0

    def has_lasted(self, holds: bool, stamp_ns: int) -> bool:
        """Takes one sample of the condition, and returns whether it has held long enough."""
        if not holds:
            self._count = 0
            return False
        if not self._count:
            self._since_ns = stamp_ns
        self._count += 1
        if not stamp_ns:
            return self._count >= _MIN_UNSTAMPED
        return self._count >= _MIN_REPORTS and stamp_ns - self._since_ns >= _MIN_DURATION_NS


class SignalCheck:
    """Checks one key of one sensor against its plausible limit."""

    def __init__(self, key: str, limit: Limit) -> None:
        self.key = key
        self.is_wrong_unit = True
        """Whether it was past the limit from the start, or rose to it as a real signal would."""
        self._limit = limit
        self._excess = Debouncer()

    def is_impossible(self, stamp_ns: int, value: float, speed: float) -> bool:
        """Takes a sample, and returns whether the signal has stayed past its limit."""
        maximum = self._maximum(speed)
        is_past = abs(value) > maximum
        if not is_past:
            self.is_wrong_unit = abs(value) > maximum * _NEAR_SHARE
        return self._excess.has_lasted(is_past, stamp_ns)

    def likely_unit(self, value: float, speed: float) -> str | None:
        """Returns the unit that would make the value plausible, if a unit is to blame."""
        fitting = (
            u
            for u, size in self._limit.likely_units.items()
            if abs(value) * size <= self._maximum(speed)
        )
        return next(fitting, None) if self.is_wrong_unit else None

    def _maximum(self, speed: float) -> float:
        if self.key == "yaw_rate" and 0 < abs(speed) <= _SPEED.maximum:
            return min(self._limit.maximum, _MAX_LATERAL_ACCELERATION / abs(speed))
        return self._limit.maximum
