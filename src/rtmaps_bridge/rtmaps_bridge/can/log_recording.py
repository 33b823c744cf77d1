"""A CAN log as a recording: each frame goes to the profile's CAN adapters."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fusion_core.clock import SECOND_NS
from fusion_core.inputs.adapter import Adapter
from fusion_core.inputs.findings import Findings
from fusion_core.recordings.recording import Arrival, Recording
from rtmaps_bridge.can.adapter import CanAdapter
from rtmaps_bridge.can.candump import Candump
from rtmaps_bridge.can.frame import Frame

# A frame this far in time from both its neighbours, which agree, has a damaged stamp.
_WILD_NS = SECOND_NS


class CanLogRecording(Recording):
    description = "a candump log (.log, .txt, .candump)"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.is_file() and path.suffix.lower() in (".log", ".txt", ".candump")

    def __init__(
        self, path: Path, adapters: Sequence[Adapter], findings: Findings, *, outputs: bool
    ) -> None:
        super().__init__(path, adapters, findings, outputs=outputs)
        self._adapters = [adapter for adapter in adapters if isinstance(adapter, CanAdapter)]
        self._log = Candump(path, findings)
        self._line = 0

    @property
    def place(self) -> str:
        return f"{self.path}, line {self._line}"

    def arrivals(self) -> Iterator[Arrival]:
        for frame in self._sound(self._log):
            self.progress = self._log.progress
            is_used = False
            for adapter in self._adapters:
                reports = adapter.decode(frame)
                if reports is not None:
                    is_used = True
                    for report in reports:
                        yield frame.stamp_ns, report
            if not is_used:
                self.findings.leave(frame.label)
        self.progress = 1.0

    def _sound(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        before: Frame | None = None
        held: Frame | None = None
        for after in frames:
            if held and before and _agree(before, after) and not _agree(before, held):
                self.findings.skip("frames with a damaged time", self.place)
            elif held:
                yield held
                before = held
            held, self._line = after, self._log.line
        if held:
            yield held


def _agree(one: Frame, other: Frame) -> bool:
    return abs(one.stamp_ns - other.stamp_ns) < _WILD_NS
