"""Judges stamps against the run's clock, and sorts reports into laps when it jumps back."""

from collections import deque
from collections.abc import Callable

from fusion_core.clock import SECOND_NS, Clock
from fusion_core.data.container import DataContainer
from fusion_core.store.held_reports import HeldReports

# A report may be stamped this far ahead of the clock; one further ahead is held aside.
AHEAD_NS = SECOND_NS
# It is held only for as long as a tick may be on its way. Any later, old data would pass for new.
HOLD_NS = SECOND_NS
# Bounds what is kept aside when the clock stands still or has not started.
HOLD_BYTES = 64 * 2**20
# A smaller step back is a time server's correction: the run's clock waits instead of restarting.
JITTER_NS = SECOND_NS // 10
# Data and /clock travel separately, so for this long around a jump a report may be of either lap.
OVERLAP_NS = SECOND_NS


class StampScreen:
    """Not thread-safe: the DCDB holds the lock."""

    def __init__(self, clock: Clock, give_up: Callable[[DataContainer], None]) -> None:
        self.now_ns: int | None = None
        self.review_ns: int | None = None
        """The time by which some held report is released or given up."""
        self._steady_ns = clock.steady_ns
        self._give_up = give_up
        self._held = HeldReports()
        # Old-looking reports, which may be the first of a lap whose tick is still on its way.
        self._behind: deque[tuple[int, DataContainer]] = deque()
        self._behind_bytes = 0
        self._lap_start_ns = 0
        self._previous_lap_end_ns: int | None = None

    def admits(self, report: DataContainer) -> bool:
        """Whether the report can be stored now. If not, it is held or given up."""
        now_ns, stamp_ns = self.now_ns, report.stamp_ns
        if now_ns is not None and stamp_ns <= now_ns + AHEAD_NS:
            if stamp_ns < now_ns - JITTER_NS:
                self._remember(now_ns, report)
            return True
        if self._is_of_previous_lap(stamp_ns):
            self._give_up(report)
            return False
        self._held.add(report, self._steady_ns())
        while self._held.nbytes > HOLD_BYTES:
            self._give_up(self._held.pop_longest_held())
        self._plan_review()
        return False

    def advance(self, now_ns: int) -> list[DataContainer]:
        """Moves the clock on, and gives the held reports that it has come to."""
        is_first_tick = self.now_ns is None
        self.now_ns = now_ns
        held = self._held
        if not held:
            return []
        released, steady_ns = held.pop_up_to(now_ns + AHEAD_NS), self._steady_ns()
        if is_first_tick:
            # Their time starts now.
            for _ in range(len(held)):
                held.add(held.pop_longest_held(), steady_ns)
        while held and steady_ns - held.longest_since_ns >= HOLD_NS:
            self._give_up(held.pop_longest_held())
        self._plan_review()
        return released

    def restart(self, now_ns: int) -> list[DataContainer]:
        """Jumps back, and gives the reports of the new lap that came before its first tick."""
        assert self.now_ns is not None
        end_ns = self.now_ns
        early = [
            report
            for since_ns, report in self._behind
            if since_ns >= end_ns - OVERLAP_NS and report.stamp_ns < (now_ns + end_ns) // 2
        ]
        self.give_up_held()
        self._behind, self._behind_bytes = deque(), 0
        self.now_ns = self._lap_start_ns = now_ns
        self._previous_lap_end_ns = end_ns
        return [report for report in early if self.admits(report)]

    def give_up_held(self) -> None:
        while self._held:
            self._give_up(self._held.pop_longest_held())
        self.review_ns = None

    def _plan_review(self) -> None:
        held, self.review_ns = self._held, None
        if held and self.now_ns is not None:
            left_ns = held.longest_since_ns + HOLD_NS - self._steady_ns()
            self.review_ns = min(held.earliest_stamp_ns - AHEAD_NS, self.now_ns + left_ns)

    def _remember(self, now_ns: int, report: DataContainer) -> None:
        behind = self._behind
        behind.append((now_ns, report))
        self._behind_bytes += report.nbytes
        while behind[0][0] < now_ns - OVERLAP_NS or self._behind_bytes > HOLD_BYTES:
            self._behind_bytes -= behind.popleft()[1].nbytes

    def _is_of_previous_lap(self, stamp_ns: int) -> bool:
        return (
            self._previous_lap_end_ns is not None
            and self.now_ns is not None
            and self.now_ns < self._lap_start_ns + OVERLAP_NS
            and abs(stamp_ns - self._previous_lap_end_ns) <= OVERLAP_NS
        )
