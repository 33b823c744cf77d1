"""Decodes one topic's messages, and counts all that does not become a report."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable

from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.container import DataContainer, origin_fields
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.wire.codec import Codec
from fusion_core.wire.parser import MalformedError

# Far more senders than a truck has; every restart of the system makes new ones.
_MAX_SENDERS = 256
# After the core's restart, the other nodes learn of the new run at different times within this.
_CHANGEOVER_S = 5.0
_MAX_BYTES_ASIDE = 4 * 2**20

# Given the first report heard of a sender: those missed before it, or None if it is no news.
CatchUp = Callable[[DataContainer], list[DataContainer] | None]


class _Sender:
    """The last numbers heard of one source in one run."""

    __slots__ = ("by_sensor", "is_from_start", "sequence", "start")

    def __init__(self, sequence: int) -> None:
        self.start = self.sequence = sequence
        self.is_from_start = not sequence
        self.by_sensor: dict[str, int] = {}


class Receiver:
    """Turns a topic's messages into reports. Given a `run_id`, it drops those of other runs.

    What a sender sent before it was first heard counts as lost, if `is_missed` says so of its run
    and there is no `catch_up`. `decode` takes the codec's place.
    """

    def __init__(
        self,
        run_id: int | None = None,
        *,
        is_missed: Callable[[int], bool] = lambda run_id: True,
        catch_up: CatchUp | None = None,
        decode: Callable[[bytes], DataContainer] | None = None,
    ) -> None:
        self.lost = 0
        self.lost_by_sensor: Counter[str] = Counter()
        self.malformed = 0
        self.last_fault = ""
        self.foreign = 0
        self.restarts = 0
        """How often a sender's numbers have gone back."""
        self.codec = Codec()
        self._run_id = run_id
        self._is_missed = is_missed
        self._catch_up = catch_up
        self._decode = decode or self.codec.decode
        self._senders: BoundedCache[tuple[str, int], _Sender] = BoundedCache(_MAX_SENDERS)
        self._previous_run: tuple[int | None, float] = None, 0.0
        # The newest of other runs, one of which may turn out to be the next.
        self._aside: deque[tuple[int, bytes]] = deque()
        self._bytes_aside = 0

    def follow(self, run_id: int | None) -> list[DataContainer]:
        """Changes over to a new run, and gives the reports of it that have come already."""
        self._previous_run = self._run_id, time.monotonic() + _CHANGEOVER_S
        self._run_id = run_id
        early = [data for of_run, data in self._aside if of_run == run_id]
        self.foreign -= len(early)
        self._aside, self._bytes_aside = deque(), 0
        return self.receive(early)

    def receive(self, messages: Iterable[bytes], *, in_order: bool = True) -> list[DataContainer]:
        """Decodes messages into reports.

        Unless `in_order`, a message may be one that was overtaken, and counted as lost then.
        """
        reports: list[DataContainer] = []
        for data in messages:
            try:
                report = self._decode(data)
            except MalformedError as error:
                self.malformed += 1
                self.last_fault = str(error)
                continue
            source, run_id, sequence, sensor_sequence, _, _ = origin_fields(report)
            if self._run_id is not None and run_id != self._run_id and self._drops(run_id, data):
                continue
            if not sequence:
                reports.append(report)
                continue
            sender = self._senders.get((source, run_id))
            if sender is None:
                sender = self._meet(report, reports)
                if sender is None:
                    continue
            elif sequence <= sender.sequence and not in_order:
                self._take_overtaken(report, sender, reports)
                continue
            elif sequence <= sender.sequence:
                # It has started again: a respawned node, or a bag's next lap.
                self.restarts += 1
                start = 0 if self._is_missed(run_id) else sequence - 1
                sender = self._senders[source, run_id] = _Sender(start)
            reports.append(report)
            self.lost += sequence - sender.sequence - 1
            sender.sequence = sequence
            if sender.by_sensor.get(report.sensor) == sensor_sequence - 1:
                sender.by_sensor[report.sensor] = sensor_sequence
            else:
                self._number_in_sensor(report.sensor, sensor_sequence, sender)
        return reports

    def numbers(self) -> dict[tuple[str, str, int], int]:
        """The last number heard for each sensor, source and run."""
        return {
            (sensor, *who): number
            for who, sender in self._senders.items()
            for sensor, number in sender.by_sensor.items()
        }

    def _number_in_sensor(self, sensor: str, number: int, sender: _Sender) -> None:
        by_sensor = sender.by_sensor
        previous = by_sensor.get(sensor, 0)
        if previous or len(by_sensor) < MAX_SENSORS:
            by_sensor[sensor] = number
            if number > previous + 1 and (previous or sender.is_from_start):
                self._count_lost(sensor, number - previous - 1)

    def _take_overtaken(
        self, report: DataContainer, sender: _Sender, reports: list[DataContainer]
    ) -> None:
        origin, sensor = report.origin, report.sensor
        if origin.sequence > sender.start:
            self.lost = max(self.lost - 1, 0)
        elif self._catch_up:
            return  # It has come with all else from before the sender was first heard.
        reports.append(report)
        if origin.sensor_sequence > sender.by_sensor.get(sensor, 0):
            self._number_in_sensor(sensor, origin.sensor_sequence, sender)
        elif self.lost_by_sensor[sensor]:
            self.lost_by_sensor[sensor] -= 1

    def _meet(self, first: DataContainer, reports: list[DataContainer]) -> _Sender | None:
        (source, run_id), sequence = first.origin.sender, first.origin.sequence
        if self._catch_up:
            missed = self._catch_up(first)
            if missed is None:
                return None
            reports += missed
        is_missed = not self._catch_up and self._is_missed(run_id)
        return self._senders.keep((source, run_id), _Sender(0 if is_missed else sequence - 1))

    def _drops(self, run_id: int, data: bytes) -> bool:
        if run_id == self._previous_run[0] and time.monotonic() < self._previous_run[1]:
            return False
        self.foreign += 1
        self._aside.append((run_id, data))
        self._bytes_aside += len(data)
        while self._bytes_aside > _MAX_BYTES_ASIDE:
            self._bytes_aside -= len(self._aside.popleft()[1])
        return True

    def _count_lost(self, sensor: str, count: int) -> None:
        if sensor in self.lost_by_sensor or len(self.lost_by_sensor) < MAX_SENSORS:
            self.lost_by_sensor[sensor] += count
