"""Judges stamps against the run's clock, and sorts reports into laps when it jumps back."""

from collections import deque
from collections.abc import Callable

from fusion_core.clock import SECOND_NS, Clock, TopicClock
from fusion_core.data.container import DataContainer
from fusion_core.store.held_reports import HeldReports
from fusion_core.store.lap_sorter import JITTER_NS as JITTER_NS
from fusion_core.store.lap_sorter import OVERLAP_NS, LapSorter

# A report may be stamped this far ahead of the clock; one further ahead is held aside.
AHEAD_NS = SECOND_NS
# It is held only for as long as a tick may be on its way. Any later, old data would pass for new.
HOLD_NS = SECOND_NS
# Bounds what is kept aside when the clock stands still or has not started.
HOLD_BYTES = 64 * 2**20
# An empty range of leads over the clock: no report is stored without `admit`.
NO_LEAD = 1, 0


class StampScreen:
    """Decides when a report may be stored: now, once the clock has come to it, or never.

    Those that never may are passed to `give_up`. It is not thread-safe: the DCDB holds the lock.
    """

    def __init__(self, clock: Clock, give_up: Callable[[DataContainer], None]) -> None:
        self.now_ns: int | None = None
        self.review_ns: int | None = None
        """The time by which some held report is released or given up."""
        self._steady_ns = clock.steady_ns
        self._give_up = give_up
        self._ahead = HeldReports()
        self._sorter = LapSorter() if isinstance(clock, TopicClock) else None
        self.timely_lead_ns = NO_LEAD if self._sorter else (-JITTER_NS, AHEAD_NS)
        """A report whose stamp leads the clock by an amount in this range needs no `admit`."""
        # Stored as late, with the time of that. A lap whose tick comes after all gets them too.
        self._behind: deque[tuple[int, DataContainer]] = deque()
        self._behind_bytes = 0
        self._lap_start_ns = 0
        self._previous_lap_end_ns: int | None = None

    def admit(self, report: DataContainer) -> list[DataContainer]:
        """Takes a report, and gives those of its sensor that can be stored now."""
        sorter, now_ns = self._sorter, self.now_ns
        if sorter is None or now_ns is None or self._is_of_previous_lap(report.stamp_ns):
            return self._due([report])
        was_holding = sorter.is_holding
        reports = sorter.sort(report, now_ns, self._lap_start_ns, self._steady_ns())
        if not reports and sorter.nbytes > HOLD_BYTES:
            reports = sorter.pop_as_late(report.sensor, now_ns)
        if was_holding or not reports:
            self._plan_review()
        return self._due(reports)

    def release_late(self, clock_ns: int | None) -> list[DataContainer]:
        """Gives the held reports that this reading of the clock shows to be late ones of this lap.

        It comes before `advance` or `restart`, and also when the clock has not moved.
        """
        sorter, now_ns = self._sorter, self.now_ns
        if sorter is None or not sorter.is_holding or now_ns is None or clock_ns is None:
            return []
        if clock_ns < now_ns - JITTER_NS:
            return sorter.pop_old_lap((clock_ns + now_ns) // 2)
        late = sorter.pop_overdue(clock_ns, self._steady_ns())
        self._plan_review()
        return self._due(late)

    def advance(self, now_ns: int) -> list[DataContainer]:
        """Moves the clock on, and gives the held reports that it has come to."""
        is_first_tick = self.now_ns is None
        self.now_ns = now_ns
        if is_first_tick:
            self._lap_start_ns = now_ns
        held = self._ahead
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
        if self._sorter:
            early += self._sorter.clear()
        self.give_up_held()
        self._behind, self._behind_bytes = deque(), 0
        self.now_ns = self._lap_start_ns = now_ns
        self._previous_lap_end_ns = end_ns
        return [each for report in early for each in self.admit(report)]

    def give_up_held(self) -> None:
        while self._ahead:
            self._give_up(self._ahead.pop_longest_held())
        for report in self._sorter.clear() if self._sorter else ():
            self._give_up(report)
        self.review_ns = None

    def _due(self, reports: list[DataContainer]) -> list[DataContainer]:
        """Gives those that the clock has come to. The others are held or given up."""
        now_ns, due = self.now_ns, []
        for report in reports:
            if now_ns is not None and report.stamp_ns <= now_ns + AHEAD_NS:
                if report.stamp_ns < now_ns - JITTER_NS:
                    self._remember(now_ns, report)
                due.append(report)
            elif self._is_of_previous_lap(report.stamp_ns):
                self._give_up(report)
            else:
                self._hold(report)
        return due

    def _hold(self, report: DataContainer) -> None:
        self._ahead.add(report, self._steady_ns())
        while self._ahead.nbytes > HOLD_BYTES:
            self._give_up(self._ahead.pop_longest_held())
        self._plan_review()

    def _plan_review(self) -> None:
        held, self.review_ns = self._ahead, None
        if self._sorter and self._sorter.is_holding:
            self.review_ns = self.now_ns
        elif held and self.now_ns is not None:
            left_ns = held.longest_since_ns + HOLD_NS - self._steady_ns()
            self.review_ns = min(held.earliest_stamp_ns - AHEAD_NS, self.now_ns + left_ns)

    def _remember(self, now_ns: int, report: DataContainer) -> None:
        if self._sorter and self._sorter.is_settled(report.sensor, now_ns):
            return
        behind = self._behind
        behind.append((now_ns, report))
        self._behind_bytes += report.nbytes
        while behind and (behind[0][0] < now_ns - OVERLAP_NS or self._behind_bytes > HOLD_BYTES):
            self._behind_bytes -= behind.popleft()[1].nbytes

    def _is_of_previous_lap(self, stamp_ns: int) -> bool:
        return (
            self._previous_lap_end_ns is not None
            and self.now_ns is not None
            and self.now_ns < self._lap_start_ns + OVERLAP_NS
            and stamp_ns > self.now_ns + AHEAD_NS
            and abs(stamp_ns - self._previous_lap_end_ns) <= OVERLAP_NS
        )
