"""Estimates a signal's period, to tell for how long its last value can be trusted."""

from collections import deque
from itertools import pairwise

# A truck's slowest switches come once a second. A longer gap is an outage, not a period.
MAX_PERIOD_NS = 1_200_000_000
# Two reports in a row may go missing.
TRUSTED_PERIODS = 3
_STAMPS_KEPT = 9


class Period:
    """Learns a signal's period from its stamps, also if it comes on change in between."""

    def __init__(self) -> None:
        self._stamps_ns: deque[int] = deque(maxlen=_STAMPS_KEPT)

    def note(self, stamp_ns: int) -> None:
        if not self._stamps_ns or stamp_ns != self._stamps_ns[-1]:
            self._stamps_ns.append(stamp_ns)

    def trusts(self, age_ns: int, at_least_ns: int) -> bool:
        """Tells whether a value of this age still holds. Any does for `at_least_ns`."""
        return age_ns <= at_least_ns or age_ns <= TRUSTED_PERIODS * self._period_ns()

    def _period_ns(self) -> int:
        """The second longest of the recent gaps, since the longest may be a dropout."""
        gaps_ns = (later - earlier for earlier, later in pairwise(self._stamps_ns))
        return min(sorted(gap for gap in gaps_ns if gap <= MAX_PERIOD_NS)[-2:], default=0)
