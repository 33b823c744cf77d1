"""An MF4 file as a recording. It may hold decoded signals, raw CAN frames, or both."""

import heapq
from functools import partial
from operator import itemgetter
from pathlib import Path

from fusion_core.adapters import RecordingSetup
from rtmaps_bridge.can.logs.mf4 import Mf4
from rtmaps_bridge.can.logs.recording import CanLogRecording
from rtmaps_bridge.files.compression import format_suffix
from rtmaps_bridge.files.mdf import MdfFile
from rtmaps_bridge.tables.adapter import TableAdapter
from rtmaps_bridge.tables.mdf_table import MdfTable
from rtmaps_bridge.tables.recording import Arrivals, TableRecording

_SUFFIX = ".mf4"


class Mf4Recording(TableRecording):
    """Merges the reports of an MF4 file's signals with those of its CAN frames."""

    description = "an MF4 file of CAN frames or of signals (.mf4)"

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.is_file() and format_suffix(path) == _SUFFIX

    def __init__(self, path: Path, setup: RecordingSetup) -> None:
        file = MdfFile(path, setup.findings)
        super().__init__(path, setup, lambda adapter: MdfTable(file, setup.findings))
        self.local_clock = _SUFFIX if file.is_local_time else ""
        self._frames: CanLogRecording | None = None
        if any(map(file.count, file.frame_groups)) or not self._table.columns:
            self._frames = CanLogRecording(path, setup, partial(Mf4, path, setup.findings, file))
        else:
            self.check_mapped()

    @property
    def location(self) -> str:
        return self._frames.location if self._frames and not self._fed else str(self.path)

    def arrivals(self) -> Arrivals:
        if self._frames is None:
            return self.table_arrivals()
        frames = self._frame_arrivals(self._frames)
        return heapq.merge(self.table_arrivals(), frames, key=itemgetter(0))

    def _frame_arrivals(self, frames: CanLogRecording) -> Arrivals:
        for arrival in frames.arrivals():
            self.progress = frames.progress
            yield arrival
        self.progress = 1.0

    def _clock_name(self, adapter: TableAdapter) -> str:
        return _SUFFIX
