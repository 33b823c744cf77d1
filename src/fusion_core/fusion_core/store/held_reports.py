"""Reports that wait for the clock to come to their stamps."""

import heapq
from collections import OrderedDict

from fusion_core.data.container import DataContainer


class HeldReports:
    """Keeps reports that are stamped ahead of the clock.

    They leave in the order of their stamps or of their arrival, each in logarithmic time.
    """

    def __init__(self) -> None:
        self.nbytes = 0
        # By arrival number: when the report was set aside, and the report.
        self._entries: OrderedDict[int, tuple[int, DataContainer]] = OrderedDict()
        # Stamps and arrival numbers. Some belong to reports that have left by the other way.
        self._heap: list[tuple[int, int]] = []
        self._added = 0

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def longest_since_ns(self) -> int:
        return next(iter(self._entries.values()))[0]

    @property
    def earliest_stamp_ns(self) -> int:
        while self._heap[0][1] not in self._entries:
            heapq.heappop(self._heap)
        return self._heap[0][0]

    def add(self, report: DataContainer, since_ns: int) -> None:
        self._added += 1
        self._entries[self._added] = (since_ns, report)
        self.nbytes += report.nbytes
        if len(self._heap) > 2 * len(self._entries):
            self._heap = sorted(each for each in self._heap if each[1] in self._entries)
        heapq.heappush(self._heap, (report.stamp_ns, self._added))

    def pop_longest_held(self) -> DataContainer:
        return self._pop(next(iter(self._entries)))

    def pop_up_to(self, stamp_ns: int) -> list[DataContainer]:
        """Takes out the reports stamped up to this time, and gives them in arrival order."""
        numbers = []
        while self._heap and self._heap[0][0] <= stamp_ns:
            numbers.append(heapq.heappop(self._heap)[1])
        return [self._pop(number) for number in sorted(numbers) if number in self._entries]

    def _pop(self, number: int) -> DataContainer:
        report = self._entries.pop(number)[1]
        self.nbytes -= report.nbytes
        return report
