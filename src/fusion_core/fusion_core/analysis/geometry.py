"""Extracts positions and grids from reports."""

from typing import Any

import numpy as np

from fusion_core.data.container import DataContainer

Array = np.ndarray[Any, Any]

_MAX_GRID_SIZE = 4096


def object_positions(report: DataContainer) -> Array:
    """Gives x + y * 1j of each object, or none unless x and y are arrays of one length."""
    x, y = report.get("x"), report.get("y")
    if not (isinstance(x, np.ndarray) and isinstance(y, np.ndarray) and len(x) == len(y)):
        return np.zeros(0, complex)
    positions: Array = np.nan_to_num(x, posinf=0, neginf=0) + 1j * np.nan_to_num(
        y, posinf=0, neginf=0
    )
    return positions


def grid_cells(occupancy: DataContainer) -> Array:
    """Expands a run-length encoded occupancy grid into rows and columns.

    A cell is -1 if free, 0 if unknown and 1 if occupied. Raises ValueError for a malformed grid.
    """
    size, counts = occupancy["size"], np.asarray(occupancy["counts"])
    if not 0 < size <= _MAX_GRID_SIZE or counts.sum() != size**2:
        raise ValueError("its counts do not add up to its size")
    states = np.sign(occupancy["states"]).astype(np.int8)
    return np.repeat(states, counts.astype(np.intp)).reshape(size, size)
