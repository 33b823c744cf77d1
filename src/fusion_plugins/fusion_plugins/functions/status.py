"""Reports the state of a driver-assistance function whenever it changes."""

import math

from fusion_core import DataContainer, SystemFunctions

# Sensors start one after the other, so for this long a missing one is no news.
_START_NS = 3_000_000_000
# Noise near a threshold changes a reason back and forth. For this long after one change, the next
# is stored only once the stored reason has been wrong for `_SETTLE_NS`.
_UNSETTLED_NS, _SETTLE_NS = 1_000_000_000, 200_000_000
# A function acts on each scan, and after this long without one: a request lapses after 150 ms,
# and a dead sensor must be noticed.
TIMEOUT_S = 0.07
STANDS_DOWN = "stands down"
NO_LEAD = "nothing is in the path"


class FunctionStatus:
    """Stores `state`, `reason` and `active` under the function's name, and logs a stand-down."""

    def __init__(self, system: SystemFunctions, name: str) -> None:
        self.state = ""
        self.has_worked = False
        self._system = system
        self._name = name
        self._details = "", False
        self._started_ns = self._stored_ns = system.now_ns()
        self._wrong_since_ns: int | None = None

    def set(self, state: str, reason: str = "", *, active: bool = True) -> None:
        """Stores the state and its reason, if anything has changed.

        `active` says whether the function would act now, if there were cause.
        """
        if self.state == STANDS_DOWN and state != STANDS_DOWN:
            self._system.log.info("has its input again.")
        self.has_worked |= state != STANDS_DOWN
        if state == self.state and (reason, active) == self._details:
            self._wrong_since_ns = None
            return
        now_ns = self._system.now_ns()
        if self._wrong_since_ns is None:
            self._wrong_since_ns = now_ns
        if (
            state != self.state
            or now_ns - self._stored_ns >= _UNSETTLED_NS
            or now_ns - self._wrong_since_ns >= _SETTLE_NS
        ):
            self.state, self._details = state, (reason, active)
            self._stored_ns, self._wrong_since_ns = now_ns, None
            self._system.store(self._name, {"state": state, "reason": reason, "active": active})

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
            self.set(STANDS_DOWN, reason, active=False)
        return True


def too_slow(least_speed: float) -> str:
    """The reason of a function that starts nothing at this speed."""
    return f"below least_speed ({least_speed:g} m/s)"


def too_fast(greatest_speed: float) -> str:
    """The reason of a function that is silent at this speed."""
    return f"above greatest_speed ({greatest_speed:g} m/s)"


def _is_nan(value: object) -> bool:
    if isinstance(value, float):
        return not math.isfinite(value)
    if isinstance(value, DataContainer) and value.get("present"):
        return any(_is_nan(value.get(key, math.nan)) for key in ("gap", "closing_speed"))
    return False
