"""Reads the CAN frames of an MF4 file. python-can's reader holds the whole file in memory."""

import heapq
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from fusion_core.adapters import Findings
from rtmaps_bridge.can.dbc import HIGHEST_STANDARD_ID
from rtmaps_bridge.can.frame import Frame, count_error_frame, count_remote_frame
from rtmaps_bridge.can.logs.log import BinaryLog
from rtmaps_bridge.files.mdf import FRAME_KINDS, MdfFile

_ID_MASK = 2**29 - 1


class Mf4(BinaryLog):
    """The bus logging groups of an MF4 file, merged in order of time."""

    def __init__(self, path: Path, findings: Findings, file: MdfFile | None = None) -> None:
        super().__init__(path, findings)
        self._file = file or MdfFile(path, findings)
        self.is_local_time = self._file.is_local_time

    def frames(self) -> Iterator[Frame]:
        file = self._file
        self.counts_from_zero = self._is_python_cans() or self._has_bus_zero()
        total = sum(map(file.count, file.frame_groups))
        groups = [self._group(group, kind) for group, kind in file.frame_groups.items()]
        for self.number, frame in enumerate(heapq.merge(*groups, key=itemgetter(0)), 1):
            self.progress = self.number / total
            yield frame

    def _group(self, group: int, kind: str) -> Iterator[Frame]:
        for chunk in self._file.chunks(group):
            signal = self._file.mdf.get(kind, group, raw=True, **chunk)
            fields = {
                name.rpartition(".")[2]: signal.samples[name] for name in signal.samples.dtype.names
            }
            buses = fields.get("BusChannel", np.ones(len(signal), int))
            channels = map(str, buses.astype(int).tolist())
            if kind == "CAN_DataFrame":
                stamps_ns = self._file.stamps_ns(signal.timestamps)
                yield from map(Frame, stamps_ns, channels, *_ids(fields), _data(fields))
            else:
                count = count_error_frame if kind == "CAN_ErrorFrame" else count_remote_frame
                for channel in channels:
                    count(self.findings, channel)
            if len(signal) < chunk["record_count"]:
                self.note_cut()
                return

    def _is_python_cans(self) -> bool:
        """It counts buses from 0, as Linux does. Its files have just these groups."""
        file = self._file
        comments = {group.channel_group.comment for group in file.mdf.groups}
        return tuple(file.frame_groups.values()) == FRAME_KINDS and comments == {"Python"}

    def _has_bus_zero(self) -> bool:
        file, name = self._file, "CAN_DataFrame.BusChannel"
        return any(
            not file.mdf.get(name, group, index, raw=True, samples_only=True, **chunk)[0].all()
            for group, index in file.mdf.channels_db.get(name, ())
            for chunk in file.chunks(group)
        )


def _ids(fields: dict[str, Any]) -> tuple[list[int], list[bool]]:
    """Each id, and whether it is extended. Without a field for that, the id's top bit says so."""
    ids = fields["ID"].astype(np.int64)
    is_extended = fields["IDE"].astype(bool) if "IDE" in fields else ids > HIGHEST_STANDARD_ID
    return (ids & _ID_MASK).tolist(), is_extended.tolist()


def _data(fields: dict[str, Any]) -> Iterator[bytes]:
    content = fields["DataBytes"].tobytes()
    lengths = fields["DataLength"].tolist()
    width = len(content) // max(len(lengths), 1)
    return (content[n * width : n * width + min(each, width)] for n, each in enumerate(lengths))
