"""Reads a bag on its run's clock, where the recorder has kept to the wall clock."""

from collections.abc import Collection, Iterator, Sequence

from fusion_core.adapters.findings import Findings
from fusion_core.adapters.indexed_recording import EARLIEST_NS, LATEST_NS
from fusion_core.bags.bag import Bag
from fusion_core.bags.laps import Lap
from fusion_core.bags.storage import Channel, Message, unpacked
from fusion_core.clock import SECOND_NS
from fusion_core.store.stamp_screen import AHEAD_NS
from fusion_core.wire import schema
from fusion_core.wire.envelope import envelope
from fusion_core.wire.parser import MalformedError

# Topics travel separately, so for this long around a jump a report may be of either lap.
_BORDER_NS = SECOND_NS // 2


class RetimedBag:
    """Offers one lap of a bag as `Bag` does, with each message at the run's time of its arrival."""

    def __init__(self, bag: Bag, laps: Sequence[Lap], number: int) -> None:
        self.channels = bag.channels
        self._bag = bag
        self._lap = lap = laps[number]
        self._before = laps[number - 1] if number else None
        self._after = laps[number + 1] if number + 1 < len(laps) else None
        self._from_ns = lap.received_ns[0] - _BORDER_NS if self._before else bag.first_ns
        self._to_ns = self._after.received_ns[0] + _BORDER_NS if self._after else bag.last_ns
        self.first_ns, self.last_ns = lap.time_at(self._from_ns), lap.time_at(self._to_ns)
        self.disorder_ns = bag.disorder_ns

    @property
    def failed_reads(self) -> int:
        return self._bag.failed_reads

    def messages(
        self,
        wanted: Collection[Channel],
        first_ns: int = EARLIEST_NS,
        last_ns: int = LATEST_NS,
        containing: Collection[bytes] = (),
    ) -> Iterator[Message]:
        from_ns, to_ns = self._lap.received_around(first_ns, last_ns)
        span_ns = from_ns or self._from_ns, to_ns or self._to_ns
        for channel, received_ns, data in self._bag.messages(wanted, *span_ns, containing):
            time_ns = self.time_of(channel, received_ns, data)
            if time_ns is not None and first_ns <= time_ns <= last_ns:
                yield channel, time_ns, data

    def time_of(self, channel: Channel, received_ns: int, data: bytes) -> int | None:
        """Gives the run's time at which a message arrived, or None if it is of another lap."""
        if not self._from_ns <= received_ns <= self._to_ns:
            return None
        time_ns, start_ns = self._lap.time_at(received_ns), self._lap.received_ns[0]
        if self._after and received_ns >= self._after.received_ns[0] - _BORDER_NS:
            other_ns = self._after.time_at(received_ns)
            is_ours = received_ns <= self._lap.received_ns[-1]
        elif self._before and received_ns < start_ns + _BORDER_NS:
            other_ns = self._before.times_ns[-1]
            is_ours = received_ns > self._before.received_ns[-1]
        elif received_ns < start_ns:
            # Such a lap had no input, and so has left no stamps to tell its clock by.
            is_of_earlier_lap = _stamp_of(channel, data) > self._lap.times_ns[0] + AHEAD_NS
            return None if is_of_earlier_lap else time_ns
        else:
            return time_ns
        if stamp_ns := _stamp_of(channel, data):
            is_ours = abs(stamp_ns - time_ns) <= abs(stamp_ns - other_ns)
        return time_ns if is_ours else None


def first_drive(
    bag: Bag, laps: Sequence[Lap], inputs: Collection[Channel], findings: Findings
) -> RetimedBag:
    """Gives the first lap that has a message on one of `inputs`, and tells of any other."""
    every = [RetimedBag(bag, laps, number) for number in range(len(laps))]
    driven = [number for number, each in enumerate(every) if next(each.messages(inputs), None)]
    if driven[1:]:
        findings.note(
            f"{bag.path} has {len(driven)} laps, as its clock goes back, and only the first is "
            "read. For the next, cut the bag with `ros2 bag convert` and "
            f"`start_time_ns: {laps[driven[1]].received_ns[0]}`."
        )
    return every[driven[0] if driven else 0]


def _stamp_of(channel: Channel, data: bytes) -> int:
    """Zero, unless it is a report."""
    try:
        is_report = channel.type == schema.MESSAGE_TYPE
        return envelope(unpacked(channel, data)).stamp_ns if is_report else 0
    except MalformedError:
        return 0
