"""Draws routes to scale."""

from collections.abc import Sequence

from fusion_core.analysis.report.route import Line
from fusion_core.analysis.report.svg import GRID_COLOUR, as_svg, new_figure


def draw(lines: Sequence[tuple[Line, str]], axis_names: tuple[str, str]) -> str:
    """Draws routes as SVG, each in its colour, with a dot at its start and a square at its end."""
    figure = new_figure(10, 5.5)
    axes = figure.add_axes((0.085, 0.09, 0.905, 0.9))
    for line, colour in lines:
        x, y = line.points.real, line.points.imag
        axes.plot(x, y, color=colour, linewidth=1.8)
        axes.plot(x[0], y[0], "o", color=colour)
        axes.plot(x[-1], y[-1], "s", color=colour)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel=f"{axis_names[0]} (m)", ylabel=f"{axis_names[1]} (m)")
    axes.grid(color=GRID_COLOUR)
    return as_svg(figure, "route")
