"""Queues the reports that are on their way to the store file, lap by lap."""

from collections import deque
from collections.abc import Iterable

from fusion_core.backends.store_file import Span
from fusion_core.data.container import DataContainer
from fusion_core.store.dcdb import Taker

# A disk that is this far behind has stalled. What comes then is not written.
_MAX_BYTES = 128 * 2**20


class SpooledLap:
    """One lap's reports that are not written yet, and the lap's place in the file."""

    def __init__(self, follows_jump: bool) -> None:
        self.follows_jump = follows_jump
        self.waiting: deque[DataContainer] = deque()
        self.ready = 0
        """How many have waited since the last write."""
        self.gaps: dict[str, Span] = {}
        """For each sensor, the stamps of what could not be written."""
        self.number = self.timeline = 0
        """0 until the file has been asked."""
        self.earlier_ns: int | None = None
        """Where the laps before it on its timeline end."""


class Spool:
    """Listens to a DCDB, and queues its reports for the thread that writes them.

    Every method must be called under the store's lock.
    """

    def __init__(self) -> None:
        self.laps = [SpooledLap(follows_jump=False)]
        self.lost = 0
        self._nbytes = 0

    def takers(self, sensor: str) -> list[Taker]:
        return [self.arrived]

    def arrived(self, report: DataContainer) -> None:
        if self._nbytes < _MAX_BYTES:
            self._nbytes += report.nbytes
            self.laps[-1].waiting.append(report)
        else:
            self.lose(self.laps[-1], (report,))

    def restarted(self) -> None:
        self.laps = [*self.laps, SpooledLap(follows_jump=True)]

    def take(self, *, everything: bool) -> list[tuple[SpooledLap, list[DataContainer]]]:
        """Removes and returns the reports that are ready to be written, with their laps.

        Unless `everything` is asked for, a report waits for one more write, since it may yet turn
        out to belong to the next lap.
        """
        taken = []
        for lap, following in zip(self.laps, [*self.laps[1:], None], strict=True):
            count = len(lap.waiting) if everything or following else lap.ready
            reports = [lap.waiting.popleft() for _ in range(count)]
            lap.ready = len(lap.waiting)
            self._nbytes -= sum([report.nbytes for report in reports])
            if following:
                moved_on = set(map(id, following.waiting))
                reports = [report for report in reports if id(report) not in moved_on]
            taken.append((lap, reports))
        self.laps = self.laps[-1:]
        return taken

    def lose(self, lap: SpooledLap, reports: Iterable[DataContainer]) -> None:
        """Counts reports that will never be written, and notes their stamps as a gap."""
        for report in reports:
            self.lost += 1
            stamp_ns, sensor = report.stamp_ns, report.sensor
            first_ns, last_ns = lap.gaps.get(sensor, (stamp_ns, stamp_ns))
            lap.gaps[sensor] = min(first_ns, stamp_ns), max(last_ns, stamp_ns)
