"""Notes which reports a plugin has seen, so that its results can name them."""

from fusion_core.data.container import DataContainer
from fusion_core.data.origin import Cause, cause_of

# For each sensor, the oldest and the newest.
_Spans = dict[str, tuple[DataContainer, DataContainer]]


class CauseTrail:
    """Gives each output of a plugin its causes.

    It rests on what its step read, and on all that was delivered since the last output.
    """

    def __init__(self) -> None:
        self._delivered: _Spans = {}
        self._read: _Spans = {}
        self.has_output = False

    def delivered(self, report: DataContainer) -> None:
        _widen(self._delivered, report, report)

    def read(self, first: DataContainer, last: DataContainer) -> None:
        _widen(self._read, first, last)

    def causes(self) -> tuple[Cause, ...]:
        self.has_output = True
        spans = self._delivered
        if self._read:
            spans = spans.copy()
            for first, last in self._read.values():
                _widen(spans, first, last)
        return tuple(
            [
                cause_of(
                    (
                        name,
                        one.stamp_ns,
                        one.origin.sensor_sequence,
                        last.stamp_ns,
                        last.origin.sensor_sequence,
                    )
                )
                for name, (one, last) in spans.items()
            ]
        )

    def end_step(self) -> None:
        self._read.clear()
        if self.has_output:
            self._delivered.clear()
            self.has_output = False


def _widen(spans: _Spans, first: DataContainer, last: DataContainer) -> None:
    sensor = first.sensor
    if sensor in spans:
        oldest, newest = spans[sensor]
        first = first if first.stamp_ns < oldest.stamp_ns else oldest
        last = last if last.stamp_ns >= newest.stamp_ns else newest
    spans[sensor] = first, last
