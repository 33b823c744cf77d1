"""The shapes in reports of the truck's surroundings, for any picture. Places are x + y * 1j."""

import math
from typing import Any, NamedTuple

import numpy as np

from fusion_core.data.container import DataContainer
from fusion_core.data.roles import Kind

Array = np.ndarray[Any, Any]

_LANE_AHEAD_M = np.arange(-20.0, 121.0, 10.0)
_MOST_GRID_SIZE = 4096
# Length and width. A track that has none is drawn as usual for its kind.
_SIZES = {Kind.CAR: (4.5, 1.8), Kind.TRUCK: (16.5, 2.55), Kind.BUS: (12.0, 2.55)}
_OTHER_SIZE = (1.0, 1.0)


class Outline(NamedTuple):
    id: float
    kind: float
    middle: complex
    length: float
    width: float
    yaw: float


def outlines(tracks: DataContainer) -> list[Outline]:
    """A track without a length is an object's rear."""
    places = objects_in(tracks).tolist()
    keys = ("id", "kind", "length", "width", "yaw")
    columns = [np.nan_to_num(np.resize(tracks.get(k, 0.0), len(places))).tolist() for k in keys]
    found = []
    for place, number, kind, length, width, yaw in zip(places, *columns, strict=True):
        usual = _size_of(kind)
        middle = place if length else place + usual[0] / 2
        found.append(Outline(number, kind, middle, length or usual[0], width or usual[1], yaw))
    return found


def _size_of(kind: float) -> tuple[float, float]:
    return next((size for each, size in _SIZES.items() if each == kind), _OTHER_SIZE)


def objects_in(report: DataContainer) -> Array:
    """None unless it has arrays x and y that belong together."""
    x, y = report.get("x"), report.get("y")
    if not (isinstance(x, np.ndarray) and isinstance(y, np.ndarray) and len(x) == len(y)):
        return np.zeros(0, complex)
    places: Array = np.nan_to_num(x, posinf=0, neginf=0) + 1j * np.nan_to_num(y, posinf=0, neginf=0)
    return places


def lane_lines(lane: DataContainer) -> list[list[complex]]:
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
    """By row and column: -1 for free, 0 for unknown and 1 for occupied. Raises ValueError."""
    size, counts = occupancy["size"], np.asarray(occupancy["counts"])
    if not 0 < size <= _MOST_GRID_SIZE or counts.sum() != size**2:
        raise ValueError("its counts do not add up to its size")
    states = np.sign(occupancy["states"]).astype(np.int8)
    return np.repeat(states, counts.astype(np.intp)).reshape(size, size)
