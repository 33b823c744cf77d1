"""Draws speed, gap, commands and warnings over time."""

from collections.abc import Mapping, Sequence

import numpy as np

from fusion_core.analysis.episodes import Episode
from fusion_core.analysis.report.svg import COLOURS, GRID_COLOUR, as_svg, new_figure
from fusion_core.analysis.report.trace import Trace
from fusion_core.clock import SECOND_NS

# Each curve's label, scale, colour and height in inches.
_CHARTS = {
    "speed": ("speed\n(km/h)", 3.6, COLOURS[0], 1.3),
    "gap": ("gap to lead\n(m)", 1.0, COLOURS[2], 1.1),
    "acceleration": ("demand\n(m/s²)", 1.0, COLOURS[1], 1.1),
    "steer": ("steering\n(1/km)", 1000.0, COLOURS[3], 0.8),
    "warning": ("warning\nlevel", 1.0, "#b3261e", 0.7),
}
_MARGIN_INCHES, _SPACING_INCHES = 0.5, 0.15
# A line is broken where its reports pause for longer than this.
_MAX_PAUSE_S = 2.0


def draw(
    curves: Mapping[str, Trace], episodes: Sequence[Episode], start_ns: int, duration_s: float
) -> str | None:
    """Draws the charts one above the other as SVG, or gives None if none has data."""
    columns = {name: curves[name].columns() for name in _CHARTS if name in curves}
    columns = {name: each for name, each in columns.items() if not np.isnan(each[1]).all()}
    if not columns or not duration_s:
        return None
    height = top = _MARGIN_INCHES + sum(_CHARTS[name][3] + _SPACING_INCHES for name in columns)
    figure = new_figure(10, height)
    for name, (times, values) in columns.items():
        label, scale, colour, own = _CHARTS[name]
        top -= own + _SPACING_INCHES
        axes = figure.add_axes((0.085, top / height, 0.905, own / height))
        pauses = np.flatnonzero(np.diff(times) > max(_MAX_PAUSE_S, duration_s / 500)) + 1
        times, values = (np.insert(each, pauses, np.nan) for each in (times, values))
        axes.plot(times - start_ns / SECOND_NS, values * scale, color=colour, linewidth=1.5)
        # A long run's curves are thinned out, which could hide a short command.
        spans = [
            (
                (e.start_ns - start_ns) / SECOND_NS,
                max((e.end_ns - e.start_ns) / SECOND_NS, duration_s / 800),
            )
            for e in episodes
            if e.actuator == name
        ]
        axes.broken_barh(
            spans,
            (0, 1),
            transform=axes.get_xaxis_transform(),
            color=colour,
            alpha=0.12,
            linewidth=0,
        )
        axes.set(xlim=(0, duration_s), ylabel=label)
        axes.locator_params("y", nbins=4, integer=name == "warning")
        if name == "warning":
            axes.set_ylim(0, max(2.0, float(np.nanmax(values))) * 1.15)
        axes.tick_params(labelbottom=False)
        axes.grid(color=GRID_COLOUR)
    axes.tick_params(labelbottom=True)
    axes.set_xlabel("seconds into the run")
    return as_svg(figure, "charts")
