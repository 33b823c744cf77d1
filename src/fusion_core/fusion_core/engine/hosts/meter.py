"""Times a plugin's steps, in real time."""

import math
from time import perf_counter

from fusion_core.clock import SECOND_NS
from fusion_core.gate.timing import LIFE_NS

# No driving function has use for a step this long.
HUNG_S = 1.0
_LIFE_S = LIFE_NS / SECOND_NS


class StepMeter:
    """Adds up one plugin's step times for the health, and tells when a step hangs."""

    __slots__ = ("_first_asked", "calls", "longest_s", "overruns", "since", "steps", "total_s")

    def __init__(self) -> None:
        self.since: float | None = None
        """When the present step began. None while the plugin waits."""
        self.steps = 0
        self.calls = 0
        """Of `@every` and `@on` methods that have returned."""
        self.total_s = 0.0
        self.longest_s = 0.0
        """Whoever reads it sets it back."""
        self.overruns = 0
        self._first_asked: dict[str, float] = {}

    def start(self) -> None:
        self.since = perf_counter()

    def stop(self, period_s: float = math.inf) -> None:
        took_s = perf_counter() - (self.since or 0.0)
        self.since = None
        self.steps += 1
        self.total_s += took_s
        if took_s > self.longest_s:
            self.longest_s = took_s
        if took_s > period_s:
            self.overruns += 1

    def busy_s(self) -> float:
        since = self.since
        return 0.0 if since is None else perf_counter() - since

    def may_request(self, actuator: str) -> bool:
        """Whether the step may ask: not if it hangs, or renews its request in an endless loop."""
        now = perf_counter()
        since = self.since or now
        if self._first_asked.get(actuator, -math.inf) < since:
            self._first_asked[actuator] = now
        return now - since < HUNG_S and now - self._first_asked[actuator] < _LIFE_S
