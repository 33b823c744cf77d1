"""Files a map's segments under the cells of a grid of latitude and longitude."""

import math

import numpy as np

from fusion_plugins.localization.geodesy import GeoPosition
from fusion_plugins.localization.roads.osm import DEGREES, Array, Roads

# A cell's side in steps of DEGREES: about 200 m.
_SIDE = 20_000
_COLUMNS = round(360 / DEGREES) // _SIDE


def index(roads: Roads) -> tuple[Array, Array]:
    """Returns pairs of a cell and a segment that passes through it, sorted by the cell."""
    has_next = np.ones(len(roads.points), bool)
    has_next[roads.ways["first_point"] - 1] = False
    has_next[:-1] &= (roads.points[:-1] != roads.points[1:]).any(axis=1)
    segments = np.flatnonzero(has_next).astype(np.int32)
    starts = roads.points[segments] / _SIDE
    spans = roads.points[segments + 1] / _SIDE - starts
    spans[:, 1] = (spans[:, 1] + _COLUMNS / 2) % _COLUMNS - _COLUMNS / 2
    counts = np.ceil(np.abs(spans).max(axis=1)).astype(np.int32)
    owners = np.repeat(np.arange(len(segments), dtype=np.int32), counts)
    shares = (np.arange(len(owners)) - (counts.cumsum() - counts)[owners] + 0.5) / counts[owners]
    cells = _cell(*(np.floor(starts[owners, n] + shares * spans[owners, n]) for n in (0, 1)))
    order = cells.argsort(kind="stable")
    return cells[order], segments[owners[order]]


def around(position: GeoPosition, radius_m: float) -> Array:
    """Returns the cells under which the segments within this distance are filed."""
    row, column = (math.degrees(each) / DEGREES / _SIDE for each in position)
    # A segment is filed under points along it, which may lie half a cell from where it passes.
    rows, columns = (
        min(math.degrees(radius_m / each) / DEGREES / _SIDE + 0.5, _COLUMNS / 2)
        for each in position.radii()
    )
    return _cell(
        np.arange(math.floor(row - rows), math.floor(row + rows) + 1)[:, None],
        np.arange(math.floor(column - columns), math.floor(column + columns) + 1),
    ).ravel()


def _cell(rows: Array, columns: Array) -> Array:
    cells: Array = rows.astype(np.int64) * _COLUMNS + columns.astype(np.int64) % _COLUMNS
    return cells
