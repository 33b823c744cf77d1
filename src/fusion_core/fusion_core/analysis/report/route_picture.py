"""Draws routes to scale."""

from collections.abc import Sequence

import numpy as np

from fusion_core.analysis.report.route import Array, Line
from fusion_core.analysis.report.svg import GRID_COLOUR, as_svg, new_figure

_ROAD_COLOUR = "#d9d2c3"


def draw(lines: Sequence[tuple[Line, str]], axis_names: tuple[str, str], roads: Array) -> str:
    """Draws routes as SVG, each in its colour, with a dot at its start and a square at its end.

    The roads lie below them, as far as the routes' picture reaches.
    """
    figure = new_figure(10, 5.5)
    axes = figure.add_axes((0.085, 0.09, 0.905, 0.9))
    for line, colour in lines:
        x, y = line.points.real, line.points.imag
        axes.plot(x, y, color=colour, linewidth=1.8)
        axes.plot(x[0], y[0], "o", color=colour)
        axes.plot(x[-1], y[-1], "s", color=colour)
    if len(roads):
        from matplotlib.lines import Line2D

        # One line with gaps, which takes a fraction of the bytes of a line for each.
        x, y = np.pad(roads, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2).T
        axes.add_artist(
            Line2D(
                x,
                y,
                color=_ROAD_COLOUR,
                linewidth=4.0,
                zorder=1.6,
                gid="roads",
                solid_capstyle="round",
            )
        )
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel=f"{axis_names[0]} (m)", ylabel=f"{axis_names[1]} (m)")
    axes.grid(color=GRID_COLOUR)
    return as_svg(figure, "route")
