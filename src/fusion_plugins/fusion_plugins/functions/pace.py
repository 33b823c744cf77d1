"""Lets a function that acts on each scan also act when none comes."""

from fusion_core import SystemFunctions


class Pace:
    """A request lapses after 150 ms, and a dead sensor must be noticed, so a timer helps out."""

    PERIOD_S = 0.05

    def __init__(self, system: SystemFunctions) -> None:
        self._system = system
        self._last_ns = system.now_ns()
        self.elapsed_s = 0.0
        """Between the last two steps."""

    def step(self) -> int:
        """Notes that the function acts, and returns the time."""
        now_ns = self._system.now_ns()
        self.elapsed_s, self._last_ns = (now_ns - self._last_ns) / 1e9, now_ns
        return now_ns

    def is_due(self) -> bool:
        """Whether the timer must act, since no scan has just come."""
        return self._system.now_ns() - self._last_ns > 0.6e9 * self.PERIOD_S
