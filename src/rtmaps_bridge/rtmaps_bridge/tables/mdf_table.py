"""Reads the decoded signals of an MF4 file."""

import heapq
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, repeat
from operator import itemgetter
from typing import Any

import numpy as np

from fusion_core import UserError
from fusion_core.adapters import Findings, conversion
from rtmaps_bridge.files.mdf import MdfFile
from rtmaps_bridge.files.stamp_outliers import StampOutlierFilter
from rtmaps_bridge.tables.mdf_values import cells_of
from rtmaps_bridge.tables.table import Column, Row, Selection, Table

# Other groups are sampled by angle, distance or index.
_SYNC_TYPE_TIME = 1


class MdfTable(Table):
    """An MF4 file's channels as a table, with the rows of its groups merged by time."""

    noun = "channel"

    def __init__(self, file: MdfFile, findings: Findings) -> None:
        super().__init__(file.path, findings)
        self._file, self._mdf = file, file.mdf
        self.is_local_time = file.is_local_time
        self._by_index = {
            (group, position): Column(channel.name, _unit(channel), position, group)
            for group, each in enumerate(self._mdf.groups)
            for position, channel in enumerate(each.channels)
            if group not in file.frame_groups and position != self._mdf.masters_db.get(group)
        }
        self.columns = list(self._by_index.values())

    def matches(self, name: str, group: str | None = None) -> list[Column]:
        found = [
            self._by_index[index]
            for index in dict.fromkeys(self._mdf.channels_db.get(name, ()))
            if index in self._by_index and group in (None, str(index[0]), self._name_of(index[0]))
        ]
        return [each for each in found if self._file.count(each.group)] or found[:1]

    def find(self, name: str, group: str | None = None) -> Column:
        found = self.matches(name, group)
        if len(found) > 1:
            groups = (f"{each.group} {self._name_of(each.group)}".strip() for each in found)
            raise ValueError(
                f"{self.path} has the channel '{name}' in the groups {', '.join(groups)}. Give "
                "the number or name of one as 'group'"
            )
        return found[0]

    def counts(self) -> dict[Column, int]:
        return {each: self._file.count(each.group) for each in self.columns}

    def rows(self, selections: Sequence[Selection]) -> Iterator[Row]:
        groups = dict.fromkeys(each.column.group for each in selections)
        streams = [self._valid_rows(group, selections) for group in groups]
        return iter(streams[0]) if len(streams) == 1 else _joined(streams)

    def _valid_rows(self, group: int, selections: Sequence[Selection]) -> Iterator[Row]:
        def on_outlier(position: int) -> None:
            self.findings.skip(f"records of {self.path.name} with a damaged time", f"group {group}")

        return iter(StampOutlierFilter(self._rows(group, selections), lambda: 0, on_outlier))

    def _rows(self, group: int, selections: Sequence[Selection]) -> Iterator[Row]:
        file = self._file
        name = next(each.column.name for each in selections if each.column.group == group)
        scale = self._seconds_per_unit(group, name)
        for chunk in file.chunks(group):
            self.progress = chunk["record_offset"] / file.count(group)
            try:
                stamps_ns = file.stamps_ns(self._mdf.get_master(group, **chunk) * scale)
                columns = [
                    self._cells(each, chunk) if each.column.group == group else repeat(None)
                    for each in selections
                ]
            except UserError:
                raise
            except Exception as error:  # What a damaged file raises depends on where it is damaged.
                raise UserError(
                    f"{self.path} is damaged in the records of '{name}': {error!r}. Copy or "
                    "export it again."
                ) from None
            yield from zip(stamps_ns, map(list, zip(*columns, strict=False)), strict=False)
            if len(stamps_ns) < chunk["record_count"]:
                self.findings.note(f"{self.path} is cut off: it lacks records of '{name}'.")
                return

    def _cells(self, selection: Selection, chunk: dict[str, int]) -> list[Any]:
        column = selection.column
        # With this flag asammdf keeps the invalid samples in their places, and marks them.
        raw, invalid = self._mdf.get(
            group=column.group,
            index=column.position,
            raw=True,
            samples_only=True,
            ignore_invalidation_bits=True,
            **chunk,
        )
        channel = self._mdf.groups[column.group].channels[column.position]
        try:
            cells = cells_of(raw, channel, selection)
        except ValueError as error:
            raise UserError(f"{self.path}: the channel '{column.name}' {error}.") from None
        for position in () if invalid is None else np.flatnonzero(invalid).tolist():
            cells[position] = None
        if count := sum(cell is None for cell in cells):
            self.findings.skip(f"samples of '{column.name}' that are marked as no value", "", count)
        return cells

    def _seconds_per_unit(self, group: int, name: str) -> float:
        remote = self._mdf.groups[group].channel_group.cg_master_index
        timed = group if remote is None else remote
        position = self._mdf.masters_db.get(timed)
        master = None if position is None else self._mdf.groups[timed].channels[position]
        if master is None or master.sync_type != _SYNC_TYPE_TIME:
            raise UserError(
                f"{self.path}: the channel '{name}' is not sampled by time. Export it with times."
            )
        try:
            return conversion(_unit(master) or "s", "s")[0]
        except ValueError:
            return 1.0  # The standard prescribes seconds, however they are spelled.

    def _name_of(self, group: int) -> str:
        return str(self._mdf.groups[group].channel_group.acq_name or "")


def _unit(channel: Any) -> str:
    """By the standard, a channel's own unit overrides that of its conversion."""
    unit = channel.unit or (channel.conversion and channel.conversion.unit) or ""
    return re.sub(r"<[^>]*>", "", unit).strip()  # It may be XML.


def _joined(streams: list[Iterator[Row]]) -> Iterator[Row]:
    """The groups' rows in order of time. Those of one time become one row."""
    merged = heapq.merge(*map(_numbered, streams), key=itemgetter(0))
    for (stamp_ns, _), parts in groupby(merged, itemgetter(0)):
        (_, cells), *others = parts
        for _, more in others:
            cells = [
                other if cell is None else cell for cell, other in zip(cells, more, strict=True)
            ]
        yield stamp_ns, cells


def _numbered(rows: Iterator[Row]) -> Iterator[tuple[tuple[int, int], list[Any]]]:
    """A group may have several rows of one time, such as one for each object."""
    for stamp_ns, same in groupby(rows, itemgetter(0)):
        for number, (_, cells) in enumerate(same):
            yield (stamp_ns, number), cells
