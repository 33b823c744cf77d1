"""Judges stamps against the run's clock, and notices when the clock jumps back."""

from collections import deque
from collections.abc import Callable

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer

# A report may be stamped this far ahead of the clock; one further ahead is held aside.
AHEAD_NS = SECOND_NS
# A held report is given up when the clock has run this long without coming to it.
HOLD_NS = 5 * SECOND_NS
# Bounds the held reports when the clock stands still or has not started.
HOLD_BYTES = 64 * 2**20
# A smaller step back is a time server's correction: the run's clock waits instead of restarting.
JITTER_NS = SECOND_NS // 10
# Data and /clock travel separately, so for this long around a jump a report may be of either lap.
OVERLAP_NS = SECOND_NS


class _Aside:
    """Reports, each with the clock's time at its arrival, up to HOLD_BYTES of them."""

    def __init__(self) -> None:
        self.entries: deque[tuple[int | None, DataContainer]] = deque()
        self._nbytes = 0

    def add(self, now_ns: int | None, report: DataContainer) -> None:
        self.entries.append((now_ns, report))
        self._nbytes += report._nbytes

    def pop_oldest(self) -> DataContainer:
        report = self.entries.popleft()[1]
        self._nbytes -= report._nbytes
        return report

    def overfull(self) -> bool:
        return self._nbytes > HOLD_BYTES


class StampScreen:
    """Not thread-safe: the DCDB holds the lock."""

    def __init__(self, give_up: Callable[[DataContainer], None]) -> None:
        self.now_ns: int | None = None
        self._give_up = give_up
        self._held = _Aside()
        # The clock's time at which some held report is next released or given up.
        self.review_ns: int | None = None
        # Old-looking reports, which may be the first of a lap whose tick is still on its way.
        self._behind = _Aside()
        self._lap_start_ns = 0
        self._previous_lap_end_ns: int | None = None

    def admits(self, report: DataContainer) -> bool:
        """Whether the report can be stored now. If not, it is held or given up."""
        now_ns, stamp_ns = self.now_ns, report._stamp_ns
        if now_ns is not None and stamp_ns <= now_ns + AHEAD_NS:
            if stamp_ns < now_ns - JITTER_NS:
                self._remember(now_ns, report)
            return True
        if self._is_of_previous_lap(stamp_ns):
            self._give_up(report)
            return False
        self._hold(now_ns, report)
        while self._held.overfull():
            self._give_up(self._held.pop_oldest())
        return False

    def advance(self, now_ns: int) -> list[DataContainer]:
        """Moves the clock on, and gives the held reports that it has come to."""
        first_tick = self.now_ns is None
        self.now_ns = now_ns
        if not first_tick and (self.review_ns is None or now_ns < self.review_ns):
            return []
        held, self._held, self.review_ns = self._held, _Aside(), None
        released = []
        for since_ns, report in held.entries:
            if report._stamp_ns <= now_ns + AHEAD_NS:
                released.append(report)
            elif since_ns is not None and now_ns >= since_ns + HOLD_NS:
                self._give_up(report)
            else:
                self._hold(now_ns if since_ns is None else since_ns, report)
        return released

    def restart(self, now_ns: int) -> list[DataContainer]:
        """Jumps back, and gives the reports of the new lap that came before its first tick."""
        assert self.now_ns is not None
        end_ns = self.now_ns
        early = [
            report
            for since_ns, report in self._behind.entries
            if since_ns is not None
            and since_ns >= end_ns - OVERLAP_NS
            and report._stamp_ns < (now_ns + end_ns) // 2
        ]
        self.give_up_held()
        self._behind = _Aside()
        self.now_ns = self._lap_start_ns = now_ns
        self._previous_lap_end_ns = end_ns
        return [report for report in early if self.admits(report)]

    def give_up_held(self) -> None:
        while self._held.entries:
            self._give_up(self._held.pop_oldest())
        self.review_ns = None

    def _hold(self, since_ns: int | None, report: DataContainer) -> None:
        self._held.add(since_ns, report)
        if since_ns is not None:
            due_ns = min(report._stamp_ns - AHEAD_NS, since_ns + HOLD_NS)
            self.review_ns = due_ns if self.review_ns is None else min(self.review_ns, due_ns)

    def _remember(self, now_ns: int, report: DataContainer) -> None:
        behind = self._behind
        behind.add(now_ns, report)
        while (behind.entries[0][0] or 0) < now_ns - OVERLAP_NS or behind.overfull():
            behind.pop_oldest()

    def _is_of_previous_lap(self, stamp_ns: int) -> bool:
        return (
            self._previous_lap_end_ns is not None
            and self.now_ns is not None
            and self.now_ns < self._lap_start_ns + OVERLAP_NS
            and abs(stamp_ns - self._previous_lap_end_ns) <= OVERLAP_NS
        )
