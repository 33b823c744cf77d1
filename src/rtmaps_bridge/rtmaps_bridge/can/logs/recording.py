"""A CAN log as a recording: each frame goes to the profile's CAN adapters."""

from collections.abc import Iterator
from pathlib import Path

from fusion_core import DataContainer
from fusion_core.adapters import Recording, RecordingSetup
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
        self._shared = setup.shared
        self._place = (Log.unit, 0)

    @property
    def place(self) -> str:
        return "{}, {} {}".format(self.path, *self._place)

    def arrivals(self) -> Iterator[tuple[int, DataContainer | None]]:
        # One bus's gear gives the sign to another's speed, and a scan goes on in the next file.
        if CanLogRecording not in self._shared:
            decoders = [(adapter, adapter.new_decoder()) for adapter in self._adapters]
            self._shared[CanLogRecording] = (decoders, OneSource(self.findings), set())
        decoders, one_source, unfinished = self._shared[CanLogRecording]
        unfinished.add(self)
        stamp_ns = 0
        for frame in self._frames():
            uses = [
                (adapter, reports)
                for adapter, decoder in decoders
                if adapter.is_own(frame.channel) and (reports := decoder.decode(frame)) is not None
            ]
            if not uses:
                self.findings.leave(frame.label)
                continue
            stamp_ns = frame.stamp_ns
            yield stamp_ns, None
            for adapter, reports in uses:
                for report in reports:
                    if one_source.admits(report.sensor, adapter.name, stamp_ns):
                        yield stamp_ns, report
        unfinished.remove(self)
        for adapter, decoder in () if unfinished else decoders:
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
