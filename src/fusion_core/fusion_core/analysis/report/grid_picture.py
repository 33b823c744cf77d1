"""Draws the occupancy grids of a run that have the most occupied cells."""

import math
from contextlib import suppress

import numpy as np

from fusion_core.analysis.geometry import Array, grid_cells
from fusion_core.analysis.report.svg import COLOURS, as_svg, new_figure
from fusion_core.analysis.report.trace import Trace
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer

_MAX_SHOWN = 2
# Grids that are nearer in time than this show the same place.
_MIN_SPACING_NS = 30 * SECOND_NS
_PATH_S = 15.0
_FREE, _UNKNOWN, _OCCUPIED = (255, 255, 255), (208, 213, 219), (20, 24, 30)


class BusiestGrids:
    """Keeps the few grids with the most occupied cells, each from another part of the run."""

    def __init__(self) -> None:
        self._best: list[tuple[float, DataContainer]] = []

    def add(self, grid: DataContainer) -> None:
        with suppress(KeyError, TypeError, ValueError, IndexError):  # Somebody's own result.
            occupied = float(grid["counts"][grid["states"] > 0].sum())
            near = [
                each
                for each in self._best
                if abs(grid.stamp_ns - each[1].stamp_ns) < _MIN_SPACING_NS
            ]
            if all(occupied > count for count, _ in near):
                _check(grid)
                others = [each for each in self._best if all(each is not n for n in near)]
                self._best = sorted([*others, (occupied, grid)], key=lambda e: -e[0])[:_MAX_SHOWN]

    def draw(self, route: Trace | None, start_ns: int) -> str | None:
        """Draws the grids as SVG, or gives None if there are none.

        `route` is the dead reckoning, from which the path driven afterwards is added.
        """
        if not self._best:
            return None
        figure = new_figure(10, 5.2)
        grids = sorted((grid for _, grid in self._best), key=lambda grid: grid.stamp_ns)
        for position, grid in enumerate(grids):
            axes = figure.add_axes((0.05 + position * 0.495, 0.07, 0.445, 0.87))
            cells = grid_cells(grid)
            side = len(cells) * grid["resolution"]
            # Drawn along the grid's own axes, with the truck at zero.
            turn = np.exp(-1j * grid["yaw"])
            corner = complex(grid["x"], grid["y"]) * turn
            extent = corner.real, corner.real + side, corner.imag, corner.imag + side
            picture = np.array([_FREE, _UNKNOWN, _OCCUPIED], np.uint8)[cells + 1]
            axes.imshow(picture, origin="lower", extent=extent, interpolation="none")
            path = _later_path(route, grid.stamp_ns / SECOND_NS) * turn if route else np.zeros(0)
            axes.plot(path.real, path.imag, color=COLOURS[0], linewidth=1.5)
            axes.plot(0, 0, "o", color=COLOURS[1])
            title = f"at {(grid.stamp_ns - start_ns) / SECOND_NS:.1f} s"
            axes.set(xlim=extent[:2], ylim=extent[2:], title=title)
        return as_svg(figure, "grids")


def _check(grid: DataContainer) -> None:
    grid_cells(grid)
    if (
        not math.isfinite(grid["x"] + grid["y"] + grid["yaw"])
        or not 0 < grid["resolution"] < math.inf
    ):
        raise ValueError("it is nowhere")


def _later_path(route: Trace, time_s: float) -> Array:
    seconds, x, y, yaw, _ = route.columns()
    positions = x + 1j * y
    later = positions[(seconds >= time_s) & (seconds <= time_s + _PATH_S)]
    path: Array = (later - np.interp(time_s, seconds, positions)) * np.exp(
        -1j * np.interp(time_s, seconds, yaw)
    )
    return path
