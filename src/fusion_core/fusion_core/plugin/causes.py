"""Notes which reports a plugin has seen, so that its results can name them."""

from collections.abc import Sequence

from fusion_core.data.container import DataContainer
from fusion_core.data.origin import Cause

_Spans = dict[str, list[DataContainer]]


class CauseTrail:
    """An output rests on what its step read, and on all that was delivered since the last output.

    A step is one call of an `@every` or `@on` method, or a loop's stretch between two waits.
    """

    def __init__(self) -> None:
        self._delivered: _Spans = {}
        self._read: _Spans = {}
        self._has_output = False

    def delivered(self, report: DataContainer) -> None:
        _widen(self._delivered, report, report)

    def read(self, reports: Sequence[DataContainer]) -> None:
        if reports:
            _widen(self._read, reports[0], reports[-1])

    def causes(self) -> tuple[Cause, ...]:
        self._has_output = True
        spans: _Spans = {}
        for first, last in (*self._delivered.values(), *self._read.values()):
            _widen(spans, first, last)
        return tuple(
            Cause(sensor, first.stamp_ns, first._origin[3], last.stamp_ns, last._origin[3])
            for sensor, (first, last) in spans.items()
        )

    def end_step(self) -> None:
        self._read.clear()
        if self._has_output:
            self._delivered.clear()
            self._has_output = False


def _widen(spans: _Spans, first: DataContainer, last: DataContainer) -> None:
    span = spans.get(first._shape.sensor)
    if span is None:
        spans[first.sensor] = [first, last]
        return
    if first._stamp_ns < span[0]._stamp_ns:
        span[0] = first
    if last._stamp_ns >= span[1]._stamp_ns:
        span[1] = last
