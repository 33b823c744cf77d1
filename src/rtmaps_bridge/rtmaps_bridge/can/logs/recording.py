"""A CAN log as a recording: each frame goes to the profile's CAN adapters."""

from collections.abc import Iterator
from pathlib import Path

from fusion_core.adapters import Arrival, Recording, RecordingSetup
from fusion_core.clock import SECOND_NS
from fusion_core.inputs.one_source import OneSource
from rtmaps_bridge.can.adapter import CanAdapter
from rtmaps_bridge.can.frame import Frame
from rtmaps_bridge.can.logs.asc import Asc
from rtmaps_bridge.can.logs.binary import Blf, Mf4
from rtmaps_bridge.can.logs.candump import Candump
from rtmaps_bridge.can.logs.log import Log
from rtmaps_bridge.can.logs.trc import Trc

_FORMATS: dict[str, type[Log]] = {
    ".log": Candump,
    ".txt": Candump,
    ".candump": Candump,
    ".asc": Asc,
    ".trc": Trc,
    ".blf": Blf,
    ".mf4": Mf4,
}
# A frame this far in time from both its neighbours, which agree, has a damaged stamp.
_WILD_NS = SECOND_NS


class CanLogRecording(Recording):
    description = f"a CAN log ({', '.join(_FORMATS)})"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.is_file() and path.suffix.lower() in _FORMATS

    def __init__(self, path: Path, setup: RecordingSetup) -> None:
        super().__init__(path, setup)
        self._adapters = [adapter for adapter in setup.adapters if isinstance(adapter, CanAdapter)]
        self._place = (Log.unit, 0)

    @property
    def place(self) -> str:
        return "{}, {} {}".format(self.path, *self._place)

    def arrivals(self) -> Iterator[Arrival]:
        # Decoders of its own: another log is read side by side with this one, or far ahead of it.
        decoders = [(adapter, adapter.new_decoder()) for adapter in self._adapters]
        one_source, stamp_ns = OneSource(self.findings), 0
        for frame in self._frames():
            stamp_ns, is_used = frame.stamp_ns, False
            for adapter, decoder in decoders:
                reports = decoder.decode(frame) if adapter.is_own(frame.channel) else None
                is_used |= reports is not None
                for report in reports or ():
                    if one_source.admits(report.sensor, adapter.name, stamp_ns):
                        yield stamp_ns, report
            if not is_used:
                self.findings.leave(frame.label)
        for adapter, decoder in decoders:
            for report in decoder.finish():
                if one_source.admits(report.sensor, adapter.name, stamp_ns):
                    yield stamp_ns, report
        self.progress = 1.0

    def _frames(self) -> Iterator[Frame]:
        log = _FORMATS[self.path.suffix.lower()](self.path, self.findings)
        before: Frame | None = None
        held: Frame | None = None
        for after in log:
            self.progress = log.progress
            if held and before and _agree(before, after) and not _agree(before, held):
                self.findings.skip("frames with a damaged time", self.place)
            elif held:
                yield (before := held)
            held, self._place = after, (log.unit, log.number)
        if held:
            yield held


def _agree(one: Frame, other: Frame) -> bool:
    return abs(one.stamp_ns - other.stamp_ns) < _WILD_NS
