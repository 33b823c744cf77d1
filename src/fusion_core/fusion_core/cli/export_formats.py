"""Formats reports as JSON Lines and as CSV cells."""

import json
import math
from typing import Any

import numpy as np

from fusion_core.data.container import DataContainer

# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def json_line(report: DataContainer) -> str:
    """Formats a report as one line of strict JSON, in which NaN is null and infinity 1e999."""
    values = ", ".join(f"{json.dumps(key)}: {_json(value)}" for key, value in report.items())
    return f'{{"stamp_ns": {report.stamp_ns}, "values": {{{values}}}}}\n'


def csv_cell(value: Any) -> str:
    """Formats a value for CSV. Text that a spreadsheet would run as a formula gets a leading '."""
    if isinstance(value, str):
        is_formula = value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)
        return f"'{value}" if is_formula else value
    return repr(value) if isinstance(value, float) else _json(value)


def _json(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"[{', '.join(map(_json, value.tolist()))}]"
    if not isinstance(value, float):
        return json.dumps(value)
    if math.isfinite(value):
        return repr(value)
    # JSON has no words for these. Parsers read 1e999 as infinity, so a laser's two stay apart.
    return "null" if math.isnan(value) else "1e999" if value > 0 else "-1e999"
