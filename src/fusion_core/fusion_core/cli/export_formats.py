"""Writes reports as JSON Lines and as CSV."""

import csv
import json
import math
from collections.abc import Iterable
from typing import Any, TextIO

import numpy as np

from fusion_core.analysis.spreadsheet import as_text
from fusion_core.cli.report_spool import ReportSpool
from fusion_core.data.container import DataContainer


def write_jsonl(reports: Iterable[DataContainer], stream: TextIO) -> None:
    stream.writelines(map(json_line, reports))


def write_csv(reports: Iterable[DataContainer], stream: TextIO) -> None:
    with ReportSpool() as spool:
        keys = dict.fromkeys(key for report in spool.keep(reports) for key in report)
        writer = csv.writer(_LineFeedWriter(stream), lineterminator="\r\n")
        writer.writerow(["stamp_ns", *map(csv_cell, keys)])
        for report in spool:
            writer.writerow([report.stamp_ns, *(csv_cell(report.get(k, "")) for k in keys)])


class _LineFeedWriter:
    """Writes rows with a bare line feed. `csv` quotes a carriage return only if rows end in one."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, row: str) -> None:
        self._stream.write(row.removesuffix("\r\n") + "\n")


def json_line(report: DataContainer) -> str:
    """Formats a report as one line of strict JSON, in which NaN is null and infinity 1e999."""
    values = ", ".join(f"{json.dumps(key)}: {json_value(value)}" for key, value in report.items())
    return f'{{"stamp_ns": {report.stamp_ns}, "values": {{{values}}}}}\n'


def csv_cell(value: Any) -> str:
    """Formats a value for CSV. Text that a spreadsheet would run as a formula gets a leading '."""
    if isinstance(value, str):
        return as_text(value)
    return repr(value) if isinstance(value, float) else json_value(value)


def json_value(value: Any) -> str:
    """Formats one value as strict JSON."""
    if isinstance(value, np.ndarray):
        return f"[{', '.join(map(json_value, value.tolist()))}]"
    if not isinstance(value, float):
        return json.dumps(value)
    if math.isfinite(value):
        return repr(value)
    # JSON has no words for these. Parsers read 1e999 as infinity, so a laser's two stay apart.
    return "null" if math.isnan(value) else "1e999" if value > 0 else "-1e999"
