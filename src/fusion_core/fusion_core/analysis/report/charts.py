"""Draws speed, gap, commands, warnings and users' own results over time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fusion_core.analysis.episodes import Episode
from fusion_core.analysis.report.own_curves import Envelope
from fusion_core.analysis.report.svg import COLOURS, GRID_COLOUR, as_svg, new_figure
from fusion_core.analysis.report.trace import Trace
from fusion_core.clock import SECOND_NS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Each curve's label, scale, colour and height in inches.
_CHARTS = {
    "speed": ("speed\n(km/h)", 3.6, COLOURS[0], 1.3),
    "gap": ("gap to lead\n(m)", 1.0, COLOURS[2], 1.1),
    "acceleration": ("demand\n(m/s²)", 1.0, COLOURS[1], 1.1),
    "steer": ("steering\n(1/km)", 1000.0, COLOURS[3], 0.8),
    "warning": ("warning\nlevel", 1.0, "#b3261e", 0.7),
}
_OWN_COLOUR, _OWN_INCHES = "#7b4fc0", 0.9
_MARGIN_INCHES, _SPACING_INCHES, _TITLE_INCHES = 0.5, 0.15, 0.35
_MAX_TITLE_LENGTH = 110
# A line is broken where its reports pause for longer than this, and than some usual periods.
_MAX_PAUSE_S, _MAX_PAUSE_PERIODS = 2.0, 3.0
# So few points are marked, since one alone makes no line.
_MAX_MARKED = 60
# matplotlib cannot make an axis that reaches the largest floats.
_MAX_VALUE = 1e300


class TimeAxis(NamedTuple):
    """When the run's seconds begin, and which of them the charts show."""

    origin_ns: int
    first_s: float
    duration_s: float


def draw(curves: Mapping[str, Trace], episodes: Sequence[Episode], time: TimeAxis) -> str | None:
    """Draws the charts one above the other as SVG, or gives None if none has data."""
    columns = {name: curves[name].columns() for name in _CHARTS if name in curves}
    columns = {name: each for name, each in columns.items() if not np.isnan(each[1]).all()}
    if not columns or not time.duration_s:
        return None
    figure, stack = _stacked([_CHARTS[name][3] for name in columns], _SPACING_INCHES, time)
    for axes, (name, (times, values)) in zip(stack, columns.items(), strict=True):
        label, scale, colour, _ = _CHARTS[name]
        _plot(axes, times, values * scale, time, _MAX_PAUSE_S, color=colour)
        # A long run's curves are thinned out, which could hide a short command.
        axes.broken_barh(
            list(_spans(episodes, name, time)),
            (0, 1),
            transform=axes.get_xaxis_transform(),
            color=colour,
            alpha=0.12,
            linewidth=0,
        )
        axes.set_ylabel(label)
        axes.locator_params("y", nbins=4, integer=name == "warning")
        if name == "warning":
            axes.set_ylim(0, max(2.0, float(np.nanmax(values))) * 1.15)
    return as_svg(figure, "charts")


def draw_own(curves: Mapping[tuple[str, str], Envelope], time: TimeAxis) -> str | None:
    """Draws a chart for each key of users' own results, or gives None if there is none."""
    if not curves or not time.duration_s:
        return None
    figure, stack = _stacked([_OWN_INCHES] * len(curves), _TITLE_INCHES, time)
    for axes, (sensor, key) in zip(stack, sorted(curves, key=lambda name: name[0]), strict=True):
        curve = curves[sensor, key]
        times, values = curve.columns()
        usual_s = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
        _plot(
            axes,
            times,
            np.clip(values, -_MAX_VALUE, _MAX_VALUE),
            time,
            max(_MAX_PAUSE_S, _MAX_PAUSE_PERIODS * usual_s),
            color=_OWN_COLOUR,
            marker="." if len(times) <= _MAX_MARKED else "",
            drawstyle="steps-post" if curve.is_stepped else "default",
        )
        title = f"{sensor}.{key}{f' ({curve.unit})' if curve.unit else ''}"[:_MAX_TITLE_LENGTH]
        title = "".join(each if each.isprintable() else "?" for each in title)
        # With y given, matplotlib does not measure the axes to find room for it.
        axes.set_title(title, loc="left", y=1.0, pad=4, fontsize=10, parse_math=False)
        axes.locator_params("y", nbins=3, integer=curve.is_stepped)
        axes.ticklabel_format(axis="y", useOffset=False)
        # At the left it would stand in the title.
        axes.yaxis.set_offset_position("right")
    return as_svg(figure, "own")


def _stacked(
    heights: Sequence[float], spacing: float, time: TimeAxis
) -> tuple["Figure", list["Axes"]]:
    height = top = _MARGIN_INCHES + sum(each + spacing for each in heights)
    figure, stack = new_figure(10, height), []
    for own in heights:
        top -= own + spacing
        axes = figure.add_axes((0.085, top / height, 0.905, own / height))
        axes.set_xlim(time.first_s, time.first_s + time.duration_s)
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.tick_params(labelbottom=False)
        axes.grid(color=GRID_COLOUR)
        stack.append(axes)
    stack[-1].tick_params(labelbottom=True)
    stack[-1].set_xlabel("seconds into the run")
    return figure, stack


def _plot(
    axes: "Axes", times: Any, values: Any, time: TimeAxis, max_pause_s: float, **style: Any
) -> None:
    pauses = np.flatnonzero(np.diff(times) > max(max_pause_s, time.duration_s / 250)) + 1
    times, values = (np.insert(each, pauses, np.nan) for each in (times, values))
    axes.plot(times - time.origin_ns / SECOND_NS, values, linewidth=1.5, **style)


def _spans(
    episodes: Sequence[Episode], actuator: str, time: TimeAxis
) -> Iterator[tuple[float, float]]:
    for each in episodes:
        if each.actuator == actuator:
            length_s = max((each.end_ns - each.start_ns) / SECOND_NS, time.duration_s / 800)
            yield (each.start_ns - time.origin_ns) / SECOND_NS, length_s
