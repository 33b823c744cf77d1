"""Chooses one source for a key that several messages or senders offer."""

from rtmaps_bridge.can.signals import Sender

# Three periods of the J1939 messages that have a rival.
PATIENCE_NS = 300_000_000
# Until a source has come twice, its period may be that of the slowest message, a position's.
_LONGEST_PERIOD_NS = 5_000_000_000
_MISSED_PERIODS = 3
# For frames whose stamps stand still, as those of a ROS driver that sets none.
_MOST_KEPT = 32

# The signal's place in the profile's list, then the sender's address and channel. The lowest wins:
# the engine, gearbox and brakes have the low addresses, and gateways that repeat them the high.
Rank = tuple[int, int, str]
Sample = tuple[int, float]


class Choice:
    """A source keeps the key until a better one speaks, or it stops giving values."""

    def __init__(self) -> None:
        self._holder: Rank | None = None
        self._heard_ns = 0
        self._period_ns: int | None = None
        # A second choice's first values, while the first choice may yet show up.
        self._kept: list[Sample] | None = []

    def offer(self, place: int, sender: Sender, stamp_ns: int, value: float | None) -> list[Sample]:
        """What to report now, if anything."""
        rank = (place, sender[1], sender[0])
        if value is None:
            if rank == self._holder:
                self._holder = None
            return []
        if rank == self._holder:
            self._period_ns = stamp_ns - self._heard_ns
        elif self._holder is None or rank < self._holder or self._is_silent(stamp_ns):
            self._holder, self._period_ns = rank, None
            self._kept = [] if self._kept is not None and place else None
        else:
            return []
        self._heard_ns = stamp_ns
        return self._passed(stamp_ns, value)

    def _passed(self, stamp_ns: int, value: float) -> list[Sample]:
        if self._kept is None:
            return [(stamp_ns, value)]
        self._kept.append((stamp_ns, value))
        has_waited = abs(stamp_ns - self._kept[0][0]) >= PATIENCE_NS
        return self.flush() if has_waited or len(self._kept) >= _MOST_KEPT else []

    def flush(self) -> list[Sample]:
        kept, self._kept = self._kept or [], None
        return kept

    def _is_silent(self, now_ns: int) -> bool:
        period_ns = _LONGEST_PERIOD_NS if self._period_ns is None else self._period_ns
        allowed_ns = min(max(_MISSED_PERIODS * period_ns, PATIENCE_NS), _LONGEST_PERIOD_NS * 2)
        return abs(now_ns - self._heard_ns) > allowed_ns


class SwitchChoice(Choice):
    """For a switch whose turning on is an act of the driver, which no change of source may fake.

    It never falls back to a worse source. A better one is believed once it agrees with the last.
    """

    def __init__(self) -> None:
        super().__init__()
        self._best: Rank | None = None
        self._reported: float | None = None
        self._is_new = False

    def offer(self, place: int, sender: Sender, stamp_ns: int, value: float | None) -> list[Sample]:
        rank = (place, sender[1], sender[0])
        if value is None or (self._best is not None and rank > self._best):
            return []
        if rank != self._best:
            self._best, self._is_new = rank, self._reported is not None
            self._kept = [] if self._kept is not None and rank[:2] != (0, 0) else None
        if self._is_new and value and not self._reported:
            return []
        self._is_new = False
        samples = self._passed(stamp_ns, value)
        self._reported = value if samples else self._reported
        return samples
