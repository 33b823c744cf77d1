"""An occupancy grid that rolls along with the truck. Positions are x + y * 1j, fixed frame."""

import math
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

# A cell's evidence: above zero occupied, below it free. One return makes a free cell occupied,
# and a wall outlasts a few beams that graze it.
_HIT, _MISS = 8, 2
_MIN_EVIDENCE, _MAX_EVIDENCE = -5, 12
# Directions are told apart to a quarter of a degree.
_BINS = 1440
# A beam frees only what lies this many cells short of its return, for noise and rounding.
_SHORT_CELLS = 1.5
# The grid reaches this much further than a scanner does, which leaves room for its mounting.
_MARGIN_M = 12.0
_ROLLS_AFTER_M = 4.0
# The outline has a corner for each four rays, and each corner is the nearest of twice as many.
_RAYS, _RAYS_PER_CORNER = 720, 4
# Next to a scanner, the cells are too coarse for its beams.
NEAR_CELLS = 3


class OccupancyGrid:
    """Accumulates laser scans as evidence that each cell is free or occupied."""

    def __init__(self, cell_m: float, reach_m: float) -> None:
        self.cell_m = cell_m
        self.reach_m = reach_m
        reach = self._reach = math.ceil(reach_m / cell_m)
        size = 2 * (reach + math.ceil(_MARGIN_M / cell_m)) + 1
        self.cells = np.zeros((size, size), np.int8)
        """By row (y) and column (x)."""
        self._corner = -(size // 2), -(size // 2)
        # Each cell's direction and distance from the middle of a window, worked out once.
        rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1]
        self._bins = np.round(np.arctan2(rows, columns) / math.tau * _BINS).astype(np.intp) % _BINS
        self._distances = np.minimum(np.hypot(rows, columns) * 2, 2 * reach + 1).astype(np.int16)
        self._half_steps = np.exp(1j * math.tau / _BINS * np.arange(_BINS)) / 2
        self._directions = np.exp(1j * math.tau / _RAYS * np.arange(_RAYS))
        steps = np.outer(self._directions, np.arange(NEAR_CELLS, reach + 1))
        rows, columns = (
            np.round(each).astype(np.intp) + reach for each in (steps.imag, steps.real)
        )
        self._rays = rows * size + columns

    @property
    def corner(self) -> complex:
        """The outer corner of the first cell."""
        return complex(self._corner[1] - 0.5, self._corner[0] - 0.5) * self.cell_m

    def clear(self) -> None:
        self.cells.fill(0)

    def fade(self) -> None:
        """Moves every cell's evidence one step towards unknown."""
        self.cells -= np.sign(self.cells)

    def add(
        self, scanner: complex, first_angle: float, step: float, ranges: Array, max_range_m: float
    ) -> None:
        """Adds one scan. A range of `max_range_m` or more had no return; NaN or 0 is ignored."""
        self._roll_to(scanner)
        if step < 0:
            first_angle, step, ranges = first_angle + step * (len(ranges) - 1), -step, ranges[::-1]
        is_valid = ranges > 0
        free = np.where(is_valid, np.minimum(ranges, max_range_m) / self.cell_m - _SHORT_CELLS, 0.0)
        # What lies between two beams is free as far as both are.
        between = np.append(np.minimum(free[:-1], free[1:]).clip(0, self._reach), 0.0)
        beams = (np.arange(_BINS) * (math.tau / _BINS) - first_angle) % math.tau / step
        if len(ranges) * step > math.tau - step / 2:
            between[-1] = min(free[0], free[-1], self._reach)
            beams = np.minimum(beams, len(ranges) - 1)
        limits = (2 * between).astype(np.int16)[np.minimum(beams, len(ranges) - 1).astype(np.intp)]
        row, column = self._index(scanner)
        reach = self._reach
        window = self.cells[row - reach : row + reach + 1, column - reach : column + reach + 1]
        # The free cells lie in a box, which on a road is a small part of the window.
        ends = limits * self._half_steps
        box = _span(ends.imag, reach), _span(ends.real, reach)
        window, is_free = window[box], self._distances[box] < limits.take(self._bins[box])
        window -= is_free.view(np.int8) * np.int8(_MISS)
        np.maximum(window, _MIN_EVIDENCE, out=window)
        (hits,) = np.nonzero(is_valid & (ranges < min(max_range_m, self.reach_m)))
        where = self._flat(scanner + ranges[hits] * np.exp(1j * (first_angle + step * hits)))
        self.cells.put(where, np.minimum(self.cells.take(where) + _HIT, _MAX_EVIDENCE))

    def at(self, positions: Array) -> Array:
        """Returns the evidence at each position; 0 outside the grid."""
        rows, columns = (self._indices(positions.imag, 0), self._indices(positions.real, 1))
        size = len(self.cells)
        is_inside = (rows >= 0) & (rows < size) & (columns >= 0) & (columns < size)
        return np.where(is_inside, self.cells.take(rows * size + columns, mode="clip"), 0)

    def outline(self, scanner: complex) -> Array:
        """Returns the free area visible from the last scanner, as an anticlockwise polygon."""
        row, column = self._index(scanner)
        start = (row - self._reach) * len(self.cells) + column - self._reach
        is_blocked = self.cells.ravel()[start:].take(self._rays, mode="clip") >= 0
        is_blocked[:, -1] = True
        steps = is_blocked.argmax(axis=1)
        nearest = steps.reshape(-1, _RAYS_PER_CORNER).min(axis=1)
        nearest = np.minimum(nearest, np.roll(nearest, 1))
        lengths = np.where(nearest, nearest + NEAR_CELLS - 1.5, 0.0) * self.cell_m
        corners: Array = scanner + lengths * self._directions[::_RAYS_PER_CORNER]
        return corners

    def runs(self) -> tuple[Array, Array]:
        """Run-length encodes the grid by rows: states (-1 free, 0, 1 occupied) and counts."""
        states = np.sign(self.cells).ravel()
        starts = np.append(0, np.flatnonzero(states[1:] != states[:-1]) + 1)
        return states[starts], np.diff(starts, append=len(states))

    def _index(self, position: complex) -> tuple[int, int]:
        row, column = round(position.imag / self.cell_m), round(position.real / self.cell_m)
        return row - self._corner[0], column - self._corner[1]

    def _indices(self, metres: Array, axis: int) -> Array:
        indices: Array = np.round(metres / self.cell_m).astype(np.intp) - self._corner[axis]
        return indices

    def _flat(self, positions: Array) -> Array:
        flat: Array = self._indices(positions.imag, 0) * len(self.cells) + self._indices(
            positions.real, 1
        )
        return flat

    def _roll_to(self, position: complex) -> None:
        size = len(self.cells)
        down, right = (each - size // 2 for each in self._index(position))
        if max(abs(down), abs(right)) * self.cell_m <= _MARGIN_M - _ROLLS_AFTER_M:
            return
        old, self.cells = self.cells, np.zeros_like(self.cells)
        self._corner = self._corner[0] + down, self._corner[1] + right
        if max(abs(down), abs(right)) < size:

            def kept(shift: int) -> slice:
                return slice(max(shift, 0), size + min(shift, 0))

            self.cells[kept(-down), kept(-right)] = old[kept(down), kept(right)]


def _span(ends: Array, reach: int) -> slice:
    """Of a window's rows or columns, those that lie between its middle and these ends."""
    # A direction is rounded to its bin, which at the window's edge is this many cells.
    slack = math.ceil(reach * math.tau / _BINS) + 1
    return slice(
        max(reach + min(int(ends.min()), 0) - slack, 0), reach + max(int(ends.max()), 0) + slack + 1
    )
