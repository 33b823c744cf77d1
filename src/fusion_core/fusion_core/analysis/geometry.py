"""Extracts the geometry of objects, lanes and grids from reports, for every kind of picture.

A position is the complex number x + y * 1j, in metres.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fusion_core.data.container import DataContainer
from fusion_core.data.roles import Kind

Array = np.ndarray[Any, Any]

_LANE_AHEAD_M = np.arange(-20.0, 121.0, 10.0)
_MAX_GRID_SIZE = 4096
# Length and width. A track that has none is drawn as usual for its kind.
_SIZES = {Kind.CAR: (4.5, 1.8), Kind.TRUCK: (16.5, 2.55), Kind.BUS: (12.0, 2.55)}
_DEFAULT_SIZE = (1.0, 1.0)


class Outline(NamedTuple):
    """The rectangle that stands for one track, seen from above."""

    id: float
    kind: float
    centre: complex
    length: float
    width: float
    yaw: float


def track_outlines(tracks: DataContainer) -> list[Outline]:
    """Makes a rectangle of each track. The position of one without a length is its rear."""
    positions = object_positions(tracks).tolist()
    keys = ("id", "kind", "length", "width", "yaw")
    columns = [np.nan_to_num(np.resize(tracks.get(k, 0.0), len(positions))).tolist() for k in keys]
    found = []
    for position, number, kind, length, width, yaw in zip(positions, *columns, strict=True):
        usual = _size_of(kind)
        centre = position if length else position + usual[0] / 2
        found.append(Outline(number, kind, centre, length or usual[0], width or usual[1], yaw))
    return found


def _size_of(kind: float) -> tuple[float, float]:
    return next((size for each, size in _SIZES.items() if each == kind), _DEFAULT_SIZE)


def object_positions(report: DataContainer) -> Array:
    """Gives the positions in an object list, or none unless x and y are arrays of one length."""
    x, y = report.get("x"), report.get("y")
    if not (isinstance(x, np.ndarray) and isinstance(y, np.ndarray) and len(x) == len(y)):
        return np.zeros(0, complex)
    positions: Array = np.nan_to_num(x, posinf=0, neginf=0) + 1j * np.nan_to_num(
        y, posinf=0, neginf=0
    )
    return positions


def lane_lines(lane: DataContainer) -> list[list[complex]]:
    """Samples the left and right marking of a lane report, as far as each is known."""

    def number(key: str, otherwise: float) -> float:
        value = lane.get(key)
        return (
            float(value) if isinstance(value, float | int) and math.isfinite(value) else otherwise
        )

    x = _LANE_AHEAD_M
    bend = math.tan(number("heading", 0.0)) * x + number("curvature", 0.0) * x**2 / 2
    offsets = [number(side, math.nan) for side in ("left", "right")]
    return [(x + 1j * (offset + bend)).tolist() for offset in offsets if math.isfinite(offset)]


def grid_cells(occupancy: DataContainer) -> Array:
    """Expands a run-length encoded occupancy grid into rows and columns.

    A cell is -1 if free, 0 if unknown and 1 if occupied. Raises ValueError for a malformed grid.
    """
    size, counts = occupancy["size"], np.asarray(occupancy["counts"])
    if not 0 < size <= _MAX_GRID_SIZE or counts.sum() != size**2:
        raise ValueError("its counts do not add up to its size")
    states = np.sign(occupancy["states"]).astype(np.int8)
    return np.repeat(states, counts.astype(np.intp)).reshape(size, size)
