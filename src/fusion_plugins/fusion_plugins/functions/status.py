"""Reports the state of a driver-assistance function whenever it changes."""

import math
from collections.abc import Mapping

from fusion_core import SystemFunctions

# Sensors start one after the other, so for this long a missing one is no news.
_START_NS = 3_000_000_000
STANDS_DOWN = "stands down"


class FunctionStatus:
    """Stores `state` and `reason` under the function's name, and logs when it stands down."""

    def __init__(self, system: SystemFunctions, name: str) -> None:
        self.state = ""
        self.has_worked = False
        self._system = system
        self._name = name
        self._reason = ""
        self._started_ns = system.now_ns()

    def set(self, state: str, reason: str = "") -> None:
        """Stores the state and its reason, if either has changed."""
        if self.state == STANDS_DOWN and state != STANDS_DOWN:
            self._system.log.info("has its input again.")
        self.has_worked |= state != STANDS_DOWN
        if (state, reason) != (self.state, self._reason):
            self.state, self._reason = state, reason
            self._system.store(self._name, {"state": state, "reason": reason})

    def stand_down(self, **inputs: object) -> bool:
        """Stands down, and returns True, if any input is missing, stale (None) or NaN."""
        missing = [name for name, value in inputs.items() if value is None or _is_nan(value)]
        if not missing:
            return False
        if self.has_worked or self._system.now_ns() - self._started_ns >= _START_NS:
            reason = f"no fresh {' or '.join(missing)}"
            if self.state != STANDS_DOWN:
                # On a truck without the sensor, that is as it should be.
                log = self._system.log.warning if self.has_worked else self._system.log.info
                log("stands down: %s.", reason)
            self.set(STANDS_DOWN, reason)
        return True


def _is_nan(value: object) -> bool:
    if isinstance(value, Mapping) and value.get("present"):
        return any(_is_nan(value.get(key, math.nan)) for key in ("gap", "closing_speed"))
    return isinstance(value, float) and not math.isfinite(value)
