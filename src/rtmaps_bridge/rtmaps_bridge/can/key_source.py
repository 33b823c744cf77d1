"""Chooses one source for a key that several messages or senders offer."""

from rtmaps_bridge.can.signals import Sender

# Three periods of the J1939 messages that have a rival.
SOURCE_TIMEOUT_NS = 300_000_000
# Until a source has come twice, its period may be that of the slowest message, a position's.
_MAX_PERIOD_NS = 5_000_000_000
_MISSED_PERIODS = 3
# For frames whose stamps stand still, as those of a ROS driver that sets none.
_MAX_HELD = 32

# The signal's index in the profile's list, then the sender's address and channel. The lowest wins:
# the engine, gearbox and brakes have the low addresses, and gateways that repeat them the high.
Rank = tuple[int, int, str]
Sample = tuple[int, float]


class KeySource:
    """Selects the best-ranked source of a key, and falls back when that stops giving values."""

    def __init__(self) -> None:
        self._selected: Rank | None = None
        self._heard_ns = 0
        self._period_ns: int | None = None
        # A second choice's first values, while the first choice may yet show up.
        self._held: list[Sample] | None = []

    def offer(
        self, preference: int, sender: Sender, stamp_ns: int, value: float | None
    ) -> list[Sample]:
        """Takes one source's value, and returns the samples to report now, if any."""
        rank = (preference, sender[1], sender[0])
        if value is None:
            if rank == self._selected:
                self._selected = None
            return []
        if rank == self._selected:
            self._period_ns = stamp_ns - self._heard_ns
        elif self._selected is None or rank < self._selected or self._is_silent(stamp_ns):
            self._selected, self._period_ns = rank, None
            self._held = [] if self._held is not None and preference else None
        else:
            return []
        self._heard_ns = stamp_ns
        return self._release_or_hold(stamp_ns, value)

    def _release_or_hold(self, stamp_ns: int, value: float) -> list[Sample]:
        if self._held is None:
            return [(stamp_ns, value)]
        self._held.append((stamp_ns, value))
        has_waited = abs(stamp_ns - self._held[0][0]) >= SOURCE_TIMEOUT_NS
        return self.flush() if has_waited or len(self._held) >= _MAX_HELD else []

    def flush(self) -> list[Sample]:
        """Returns the samples that were held back for a better source to show up."""
        held, self._held = self._held or [], None
        return held

    def _is_silent(self, now_ns: int) -> bool:
        period_ns = _MAX_PERIOD_NS if self._period_ns is None else self._period_ns
        allowed_ns = min(max(_MISSED_PERIODS * period_ns, SOURCE_TIMEOUT_NS), _MAX_PERIOD_NS * 2)
        return abs(now_ns - self._heard_ns) > allowed_ns


class SwitchSource(KeySource):
    """Selects the source of a driver's switch, so that no change of source fakes a press.

    It never falls back to a worse source. A better one is believed once it agrees with the last.
    """

    def __init__(self) -> None:
        super().__init__()
        self._best: Rank | None = None
        self._reported: float | None = None
        self._is_new = False

    def offer(
        self, preference: int, sender: Sender, stamp_ns: int, value: float | None
    ) -> list[Sample]:
        rank = (preference, sender[1], sender[0])
        if value is None or (self._best is not None and rank > self._best):
            return []
        if rank != self._best:
            self._best, self._is_new = rank, self._reported is not None
            self._held = [] if self._held is not None and rank[:2] != (0, 0) else None
        if self._is_new and value and not self._reported:
            return []
        self._is_new = False
        samples = self._release_or_hold(stamp_ns, value)
        self._reported = value if samples else self._reported
        return samples
