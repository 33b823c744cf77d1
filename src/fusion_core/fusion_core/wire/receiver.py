"""Decodes one topic's messages, and counts all that does not become a report."""

from collections import Counter
from collections.abc import Iterable

from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.wire.codec import Codec
from fusion_core.wire.parser import MalformedError

# Far more senders than a truck has; every restart of the system makes new ones.
_MOST_SENDERS = 256


class _Sender:
    __slots__ = ("by_sensor", "sequence")

    def __init__(self) -> None:
        self.sequence = 0
        self.by_sensor: dict[str, int] = {}


class Receiver:
    """If `run_id` is given, reports of any other run are dropped.

    What a source sent before it was first heard counts as lost, unless `from_first_heard` is set.
    """

    def __init__(self, run_id: int | None = None, *, from_first_heard: bool = False) -> None:
        self.lost = 0
        self.lost_by_sensor: Counter[str] = Counter()
        self.malformed = 0
        self.last_fault = ""
        self.foreign = 0
        self._run_id = run_id
        self._from_first_heard = from_first_heard
        self._decode = Codec().decode
        self._senders: BoundedCache[tuple[str, int], _Sender] = BoundedCache(_MOST_SENDERS)

    def receive(self, messages: Iterable[bytes]) -> list[DataContainer]:
        reports = []
        for data in messages:
            try:
                report = self._decode(data)
            except MalformedError as error:
                self.malformed += 1
                self.last_fault = str(error)
                continue
            source, run_id, sequence, sensor_sequence, _, _ = report._origin
            if self._run_id is not None and run_id != self._run_id:
                self.foreign += 1
                continue
            reports.append(report)
            if not sequence:
                continue
            sender = self._senders.get((source, run_id))
            if sender is None or sequence <= sender.sequence:
                # New, or started again: a respawned node, or a bag's next lap.
                sender = self._senders.keep((source, run_id), _Sender(), weight=sender is None)
                if self._from_first_heard:
                    sender.sequence = sequence - 1
            self.lost += sequence - sender.sequence - 1
            sender.sequence = sequence
            sensor, by_sensor = report._shape.sensor, sender.by_sensor
            previous = by_sensor.get(sensor, 0)
            if previous or len(by_sensor) < MAX_SENSORS:
                by_sensor[sensor] = sensor_sequence
                if sensor_sequence > previous + 1 and (previous or not self._from_first_heard):
                    self._count_lost(sensor, sensor_sequence - previous - 1)
        return reports

    def numbers(self) -> dict[tuple[str, str, int], int]:
        """The last number heard for each sensor, source and run."""
        return {
            (sensor, *who): number
            for who, sender in self._senders.items()
            for sensor, number in sender.by_sensor.items()
        }

    def _count_lost(self, sensor: str, count: int) -> None:
        if sensor in self.lost_by_sensor or len(self.lost_by_sensor) < MAX_SENSORS:
            self.lost_by_sensor[sensor] += count
