"""Draws routes to scale, as SVG."""

import io
from collections.abc import Sequence

import matplotlib
from matplotlib.figure import Figure

from fusion_core.report.route import Line


def draw(lines: Sequence[tuple[Line, str]], axis_names: tuple[str, str]) -> str:
    """Each line comes with its colour. No name from a user's file goes into the picture."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    axes = figure.subplots()
    for line, colour in lines:
        x, y = line.points.real, line.points.imag
        axes.plot(x, y, color=colour, linewidth=1.8)
        axes.plot(x[0], y[0], "o", color=colour)
        axes.plot(x[-1], y[-1], "s", color=colour)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel=f"{axis_names[0]} (m)", ylabel=f"{axis_names[1]} (m)")
    axes.grid(color="#e3e6ea")
    svg = io.StringIO()
    # A fixed salt and no date, so that the same run gives the same bytes.
    with matplotlib.rc_context({"svg.hashsalt": "route", "svg.fonttype": "none"}):
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format"))
        )
    return "<svg" + svg.getvalue().partition("<svg")[2]
