"""A plugin's declared inputs."""

import math
from typing import Any

from fusion_core.clock import to_ns


class Input:
    """A value that a plugin needs: declared once as a class attribute, and read as `self.name`.

    It reads as the key's newest value or, without a key, as the newest report. It is None if there
    is none, if it is older than `max_age_s`, or if its unit is not `unit`. With `by_period`, a
    signal that comes seldom is trusted for three of its own periods, if that is longer.
    """

    def __init__(
        self,
        sensor: str,
        key: str = "",
        *,
        max_age_s: float,
        unit: str | None = None,
        required: bool = True,
        by_period: bool = False,
    ) -> None:
        if not isinstance(sensor, str) or not isinstance(key, str):
            raise TypeError('an input names a sensor and a key, like Input("wheels", "speed", ...)')
        if not 0 < max_age_s <= math.inf:
            raise ValueError(f"max_age_s must be above zero, not {max_age_s}")
        if unit is not None and not key:
            raise ValueError(f"a unit needs a key, like Input('{sensor}', 'speed', unit=...)")
        self.sensor = sensor
        self.key = key
        self.max_age_s = max_age_s
        self.max_age_ns = to_ns(max_age_s)
        self.unit = unit
        self.required = required
        self.by_period = by_period

    def __get__(self, plugin: Any, owner: type) -> Any:
        return self if plugin is None else plugin.system._read(self)

    def __set__(self, plugin: Any, value: Any) -> None:
        raise AttributeError("that name is a declared input, which cannot be set")
