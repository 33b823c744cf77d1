"""One sensor's reports in stamp order."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

from fusion_core.clock import to_ns
from fusion_core.data.container import DataContainer
from fusion_core.data.untracking import Stored, untracked_block
from fusion_core.store.restriction import DataRestriction

# Reports are kept in blocks of about this many, so that a late insert or an eviction moves one
# block's pointers however long the history is.
BLOCK = 512


class Mark(NamedTuple):
    """A history's state at one moment, but for its reports, and those that it has evicted since."""

    newest: DataContainer
    length: int
    nbytes: int
    evicted_span: tuple[int, int] | None
    holders: dict[str, DataContainer]
    evicted: list[DataContainer]


class History:
    """Keeps one sensor's reports sorted, within its Data Restriction. It is never empty.

    All but `newest_with` and a slice of `last_block` need the DCDB's lock. Only the first and the
    last block are changed in place, so that copies can share the others.
    """

    def __init__(self, first: DataContainer, restriction: DataRestriction) -> None:
        self._max_age_ns = to_ns(restriction.max_age_s)
        self._max_count = restriction.max_count
        self._max_bytes = restriction.max_bytes
        self.last_block = [first]
        self._reports = [self.last_block]
        self._stamps = [[first.stamp_ns]]
        # The first stamp of every block but the first.
        self._borders: list[int] = []
        # The newest holder of each key that the newest report may lack.
        self._holders: dict[str, DataContainer] = {}
        self.newest = first
        self.count = 1
        self.nbytes = first.nbytes
        self.evicted_span: tuple[int, int] | None = None
        self._marks: list[Mark] = []

    @property
    def oldest_ns(self) -> int:
        return self._stamps[0][0]

    def mark(self) -> Mark:
        """Notes this moment for `as_at`, which holds until a report comes late."""
        mark = Mark(
            self.newest, self.count, self.nbytes, self.evicted_span, self._holders.copy(), []
        )
        self._marks.append(mark)
        return mark

    def unmark(self, mark: Mark) -> None:
        self._marks = [each for each in self._marks if each is not mark]

    def as_at(self, mark: Mark) -> "History":
        """A copy of the history as it was then."""
        twin = copy(self)
        twin.newest, twin.count, twin.nbytes, twin.evicted_span, twin._holders, evicted = mark
        stamps, reports = twin._stamps, twin._reports = self._stamps.copy(), self._reports.copy()
        twin._marks = []
        twin._unshare(0)
        if evicted:
            stamps.insert(0, [each.stamp_ns for each in evicted])
            reports.insert(0, evicted.copy())
        added = self.count + len(evicted) - mark.length
        while added >= len(stamps[-1]):
            added -= len(stamps.pop())
            reports.pop()
        end = len(stamps[-1]) - added
        stamps[-1], reports[-1] = stamps[-1][:end], reports[-1][:end]
        twin.last_block, twin._borders = reports[-1], [each[0] for each in stamps[1:]]
        return twin

    def add(self, report: DataContainer) -> bool:
        """Inserts the report and applies the restriction. False if it came late."""
        stamp_ns = report.stamp_ns
        newest = self.newest
        in_order = stamp_ns >= newest.stamp_ns
        if in_order:
            if report.shape is not newest.shape:
                self._note_keys(newest)
            self.newest = newest = report
            stamps = self._stamps[-1]
            if len(stamps) < BLOCK:
                stamps.append(stamp_ns)
                self.last_block.append(report)
            else:
                self._borders.append(stamp_ns)
                self._stamps.append(untracked_block([stamp_ns]))
                self.last_block = untracked_block([report])
                self._reports.append(self.last_block)
        elif self.evicted_span and stamp_ns < self.evicted_span[1]:
            # Keeping it would leave a hole behind it that no status could describe.
            self.evicted_span = (min(stamp_ns, self.evicted_span[0]), self.evicted_span[1])
            return False
        else:
            self._insert_late(report)
        self.count += 1
        self.nbytes += report.nbytes
        too_old_ns = newest.stamp_ns - self._max_age_ns
        while (
            self._stamps[0][0] < too_old_ns
            or self.count > self._max_count
            or (self.nbytes > self._max_bytes and self.count > 1)
        ):
            self.evict_oldest()
        return in_order

    def evict_oldest(self) -> None:
        stamps = self._stamps[0]
        stamp_ns = stamps.pop(0)
        report = self._reports[0].pop(0)
        if not stamps:
            del self._stamps[0], self._reports[0], self._borders[0]
            self._unshare(0)
        if self._marks:
            for mark in self._marks:
                mark.evicted.append(report)
        self.count -= 1
        self.nbytes -= report.nbytes
        span = self.evicted_span
        self.evicted_span = (span[0] if span else stamp_ns, stamp_ns)
        if self._holders:
            for key in report.shape.keys:
                if self._holders.get(key) is report:
                    del self._holders[key]

    def latest(self, count: int) -> list[DataContainer]:
        tail = self.last_block
        if count <= len(tail):
            return tail[len(tail) - count :]
        parts = []
        for block in reversed(self._reports):
            parts.append(block[-count:])
            count -= len(block)
            if count <= 0:
                break
        return _joined(parts[::-1])

    def between(self, start_ns: int, end_ns: int) -> list[DataContainer]:
        first = bisect_left(self._borders, start_ns)
        last = bisect_right(self._borders, end_ns, first)
        start = bisect_left(self._stamps[first], start_ns)
        end = bisect_right(self._stamps[last], end_ns)
        reports = self._reports
        if first == last:
            return reports[first][start:end]
        return _joined([reports[first][start:], *reports[first + 1 : last], reports[last][:end]])

    def count_after(self, after_ns: int, at_most: int) -> int:
        count = 0
        for stamps in reversed(self._stamps):
            older = bisect_right(stamps, after_ns)
            count += len(stamps) - older
            if older or count >= at_most:
                break
        return min(count, at_most)

    def newest_with(self, key: str) -> DataContainer | None:
        newest = self.newest
        return newest if not key or key in newest.shape.index else self._holders.get(key)

    def around(self, key: str, stamp_ns: int) -> tuple[DataContainer, DataContainer] | None:
        last = self.newest_with(key)
        if last is None or last.stamp_ns < stamp_ns:
            return None
        block = bisect_right(self._borders, stamp_ns)
        position = bisect_right(self._stamps[block], stamp_ns)
        before = next((each for each in self._walk(block, position - 1, -1) if key in each), None)
        if before is None or before.stamp_ns == stamp_ns:
            return (before, before) if before else None
        return before, next(each for each in self._walk(block, position, 1) if key in each)

    def _walk(self, block: int, position: int, step: int) -> Iterator[DataContainer]:
        blocks = self._reports
        while True:
            while 0 <= position < len(blocks[block]):
                yield blocks[block][position]
                position += step
            block += step
            if not 0 <= block < len(blocks):
                return
            position = 0 if step > 0 else len(blocks[block]) - 1

    def _insert_late(self, report: DataContainer) -> None:
        stamp_ns = report.stamp_ns
        block = bisect_right(self._borders, stamp_ns)
        if 0 < block < len(self._borders):
            self._unshare(block)
        stamps, reports = self._stamps[block], self._reports[block]
        position = bisect_right(stamps, stamp_ns)
        stamps.insert(position, stamp_ns)
        reports.insert(position, report)
        if len(stamps) >= 2 * BLOCK:
            self._borders.insert(block, stamps[BLOCK])
            self._stamps[block : block + 1] = _halves(stamps)
            self._reports[block : block + 1] = _halves(reports)
            self.last_block = self._reports[-1]
        if report.shape is not self.newest.shape:
            self._note_keys(report)

    def _unshare(self, block: int) -> None:
        self._stamps[block] = untracked_block(self._stamps[block].copy())
        self._reports[block] = untracked_block(self._reports[block].copy())
        self.last_block = self._reports[-1]

    def _note_keys(self, report: DataContainer) -> None:
        holders = self._holders
        for key in report.shape.keys:
            holder = holders.get(key)
            if holder is None or holder.stamp_ns <= report.stamp_ns:
                holders[key] = report


def _halves(block: list[Stored]) -> tuple[list[Stored], list[Stored]]:
    return untracked_block(block[:BLOCK]), untracked_block(block[BLOCK:])


def _joined(parts: list[list[DataContainer]]) -> list[DataContainer]:
    whole: list[DataContainer] = []
    for part in parts:
        whole += part
    return whole
