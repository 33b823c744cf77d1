"""Lays the viewer out: the scene and the route, the plots, then the interventions and the log."""

import math
from typing import Any, NamedTuple

from fusion_core.analysis.viewer.plots import Plot
from fusion_core.analysis.viewer.route import DEAD_RECKONING, WHOLE_RUN_PARTS
from fusion_core.analysis.viewer.sdk import entity, rr, rrb
from fusion_core.analysis.viewer.settings import TIMELINE
from fusion_core.clock import to_ns

_GROUND = (18, 20, 24)
_MAX_PLOTS_IN_A_ROW = 5
_LINE_COLOURS = ((86, 180, 233), (240, 140, 0))
# What is marked on the time axis before and after --at.
_MARKED_S = 0.5


class Span(NamedTuple):
    """The seconds that all plots show: of the run, or before and after the cursor."""

    from_s: float
    to_s: float
    follows_cursor: bool = True


class Layout(NamedTuple):
    """All that decides what the viewer looks like when it opens."""

    title: str
    scene_m: tuple[float, float]
    """From how far behind the rear axle to how far ahead of it the scene shows."""
    span: Span
    plots: tuple[Plot, ...] = ()
    route: str | None = None
    has_map: bool = False
    has_bars: bool = False
    at_s: float | None = None
    road_credit: str = ""


def blueprint(layout: Layout) -> Any:
    """Makes Rerun's form of a layout. It adds no view of its own, such as a map."""
    top = [
        _scene(layout),
        *([_route(layout.route, layout.has_map, layout.road_credit)] if layout.route else []),
    ]
    shares = [4, 2 if layout.road_credit else 1]
    rows = [(rrb.Horizontal(*top, column_shares=shares[: len(top)]), 3.0)]
    if layout.plots:
        count = math.ceil(len(layout.plots) / _MAX_PLOTS_IN_A_ROW)
        plots = [_plot(each, layout.span) for each in layout.plots]
        grid = rrb.Grid(*plots, grid_columns=math.ceil(len(plots) / count))
        rows.append((grid, 1.6 + 1.5 * count))
    bars = rrb.StateTimelineView(origin="events", name="Interventions and states")
    rows.append((rrb.Horizontal(bars, _log()), 2.8) if layout.has_bars else (_log(), 1.0))
    marked = None
    if layout.at_s is not None:
        marked = rr.encodings.AbsoluteTimeRange(
            to_ns(layout.at_s - _MARKED_S), to_ns(layout.at_s + _MARKED_S)
        )
    return rrb.Blueprint(
        rrb.Vertical(*(row for row, _ in rows), row_shares=[share for _, share in rows]),
        rrb.BlueprintPanel(state="collapsed"),
        rrb.SelectionPanel(state="collapsed"),
        rrb.TimePanel(state="collapsed", timeline=TIMELINE, time_selection=marked),
        auto_views=False,
    )


def _from_above(origin: str, name: str, **more: Any) -> Any:
    y_up = rrb.SpatialInformation.from_fields(axes=rr.ViewCoordinates.RUB)
    return rrb.Spatial2DView(
        origin=origin, name=name, background=_GROUND, spatial_information=y_up, **more
    )


def _scene(layout: Layout) -> Any:
    behind, ahead = layout.scene_m
    # The view is wider than this, so it is the length that decides the scale.
    aside = (behind + ahead) / 14
    bounds = rrb.VisualBounds2D(x_range=[-behind, ahead], y_range=[-aside, aside])
    return _from_above("scene", layout.title, visual_bounds=bounds, rulers=True)


def _route(sensor: str, has_map: bool, credit: str) -> Any:
    frame = "map" if has_map and sensor != DEAD_RECKONING else "route"
    ever = rrb.TimeRangeBoundary.infinite()
    whole_run = rrb.VisibleTimeRanges(timeline=TIMELINE, start=ever, end=ever)
    overrides = {entity(frame, sensor, part): whole_run for part in WHOLE_RUN_PARTS}
    origin, name = entity(frame, sensor), f"Route by {sensor}"
    if frame == "map":
        return rrb.MapView(
            origin=origin, name=name, background=rrb.MapProvider.OpenStreetMap, overrides=overrides
        )
    return _from_above(origin, f"Route; roads {credit}" if credit else name, overrides=overrides)


def _plot(plot: Plot, span: Span) -> Any:
    ends = rrb.TimeRangeBoundary
    boundary = ends.cursor_relative if span.follows_cursor else ends.absolute
    start, end = boundary(seconds=span.from_s), boundary(seconds=span.to_s)
    return rrb.TimeSeriesView(
        origin="keys",
        name=plot.title,
        contents=[f"+ {series.entity}" for series in plot.series],
        axis_x=rrb.TimeAxis(view_range=rr.TimeRange(start, end)),
        axis_y=rrb.ScalarAxis(range=plot.limits) if plot.limits else None,
        plot_legend=rrb.PlotLegend("LeftBottom", visible=len(plot.series) > 1),
        overrides={
            series.entity: rr.SeriesLines.from_fields(names=series.sensor, colors=[colour])
            for series, colour in zip(plot.series, _LINE_COLOURS, strict=False)
        },
    )


def _log() -> Any:
    column = rrb.encodings.TextLogColumn
    columns = [column("EntityPath", visible=False), column("LogLevel"), column("Body")]
    return rrb.TextLogView(
        origin="log", name="Log", columns=rrb.TextLogColumns(text_log_columns=columns)
    )
