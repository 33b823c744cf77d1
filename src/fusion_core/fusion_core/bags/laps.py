"""Works out a run's clock from what a recorder has heard of it, on a clock of its own."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from fusion_core.clock import SECOND_NS
from fusion_core.store.lap_sorter import JITTER_NS, OVERLAP_NS

# Stamps that have gone back and stay so for this much of the recorder's time are of a new lap.
_CONFIRM_NS = SECOND_NS // 5


class Lap:
    """Maps the recorder's time to the run's, over a stretch in which that does not go back."""

    def __init__(self, ticks: Iterable[tuple[int, int]]) -> None:
        self.received_ns, self.times_ns = array("q"), array("q")
        for tick in ticks:
            self.add(*tick)

    def add(self, received_ns: int, time_ns: int) -> None:
        """Notes that the clock had come to a time. One that it had passed already is no news."""
        if not self.times_ns or time_ns >= self.times_ns[-1]:
            self.received_ns.append(max([received_ns, *self.received_ns[-1:]]))
            self.times_ns.append(time_ns)

    def time_at(self, received_ns: int) -> int:
        """Between ticks the clock runs evenly, and after the last it stands.

        Before the first, it has the pace of the first second: a recorder finds topics one by one.
        """
        received, times = self.received_ns, self.times_ns
        after = bisect_right(received, received_ns)
        if after == len(received):
            return times[-1]
        before = max(after - 1, 0)
        if not after:
            after = min(bisect_left(received, received[0] + SECOND_NS), len(received) - 1)
        passed_ns, span_ns = times[after] - times[before], received[after] - received[before]
        ahead_ns = (received_ns - received[before]) * passed_ns // span_ns if span_ns else 0
        return max(times[before] + ahead_ns, 0)

    def received_around(self, first_ns: int, last_ns: int) -> tuple[int | None, int | None]:
        """Gives the recorder's times of the ticks just outside a stretch, where there are any."""
        before, after = bisect_left(self.times_ns, first_ns), bisect_right(self.times_ns, last_ns)
        return (
            self.received_ns[before - 1] if before else None,
            self.received_ns[after] if after < len(self.times_ns) else None,
        )


def laps_by_ticks(ticks: Iterable[tuple[int, int]]) -> list[Lap]:
    """Makes laps of a clock's messages, each given as when it was received and what it said."""
    laps: list[Lap] = []
    for received_ns, time_ns in ticks:
        if laps and time_ns >= laps[-1].times_ns[-1] - JITTER_NS:
            laps[-1].add(received_ns, time_ns)
        elif time_ns:  # Zero means that there is no time yet.
            laps.append(Lap([(received_ns, time_ns)]))
    return laps


def laps_by_stamps(reports: Iterable[tuple[int, int, str]]) -> list[Lap]:
    """Makes laps of when reports were received, their stamps and their sensors.

    The clock is at the newest stamp. It has jumped if a sensor goes far back, and none goes on.
    """
    laps: list[Lap] = []
    last_ns: dict[str, int] = {}
    gone_back: list[tuple[int, int]] = []
    for received_ns, stamp_ns, sensor in reports:
        if not laps:
            laps.append(Lap([(received_ns, stamp_ns)]))
        elif stamp_ns >= laps[-1].times_ns[-1] - OVERLAP_NS:
            gone_back = []
            if stamp_ns > laps[-1].times_ns[-1]:
                laps[-1].add(received_ns, stamp_ns)
        elif gone_back or stamp_ns < last_ns.get(sensor, 0) - OVERLAP_NS:
            gone_back.append((received_ns, stamp_ns))
            if received_ns - gone_back[0][0] >= _CONFIRM_NS:
                laps.append(Lap(gone_back))
                gone_back, last_ns = [], {}
        last_ns[sensor] = stamp_ns
    return laps
