"""Formats the values of reports as short text, for explanations and comparisons."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fusion_core.data.container import DataContainer

_MAX_ENTRIES = 6


def value_text(value: Any, unit: str = "", digits: int = 4) -> str:
    """Formats one value with its unit. A long array is cut short."""
    if isinstance(value, np.ndarray):
        more = f", … {len(value)} in all" if len(value) > _MAX_ENTRIES else ""
        text = f"[{', '.join(f'{each:.{digits}g}' for each in value[:_MAX_ENTRIES])}{more}]"
    elif isinstance(value, float):
        text = f"{value:.7f}" if unit == "deg" else f"{value + 0.0:.{digits}g}"
    else:
        text = str(value).lower() if isinstance(value, bool) else str(value)
    return f"{text} {unit}".rstrip()


def values_text(report: DataContainer, keys: Iterable[str] | None = None) -> str:
    """Formats a report's values, or those of `keys`, as 'key value unit, ...'."""
    units = report.units
    return ", ".join(
        f"{key.removeprefix('parameter.')} {value_text(report[key], units.get(key, ''))}"
        for key in (report if keys is None else keys)
    )
