"""Draws which runs of a scenario pass and which fail, over the numbers that matter most."""

import math

from fusion_core.analysis.evaluation.edges import Edge
from fusion_core.analysis.evaluation.rows import PASSED, Row
from fusion_core.analysis.report.svg import GRID_COLOUR, as_svg, new_figure

_STYLES = {True: ("passed", "o", "#00734f"), False: ("failed", "x", "#b3261e")}
_MAX_LABEL = 60


def draw(edge: Edge) -> str:
    """Returns an <svg>, or nothing if no number varies. A single one is drawn against a margin."""
    names = list(filter(edge.is_number, edge.names))[:2]
    if not names or len(edge.rows) < 2:
        return ""
    worst = edge.worst()
    criteria = worst.outcome.criteria
    position = min(
        range(len(criteria)),
        key=lambda n: (criteria[n].passes, -len({e.outcome.criteria[n].margin for e in edge.rows})),
    )
    criterion = criteria[position]

    def point(row: Row) -> tuple[float, float]:
        margin = row.outcome.criteria[position].margin
        values = [*(float(row.outcome.varied[each]) for each in names), margin]
        return values[0] or 0.0, math.nan if values[1] is None else values[1]

    figure = new_figure(7.0, 3.6)
    axes = figure.subplots()
    for passed, (label, marker, colour) in _STYLES.items():
        points = [point(each) for each in edge.rows if (each.status == PASSED) == passed]
        if points:
            axes.plot(*zip(*points, strict=True), marker, color=colour, markersize=5, label=label)
    ring = {"markersize": 13, "fillstyle": "none", "color": "#1c2127", "label": "worst"}
    axes.plot(*point(worst), "o", **ring)  # type: ignore[arg-type]
    unit = f" ({criterion.unit})" if criterion.unit else ""
    names.append(f"margin of {criterion.measure[:_MAX_LABEL]}{unit}")
    axes.set_xlabel(names[0], parse_math=False)
    axes.set_ylabel(names[1], parse_math=False)
    axes.grid(color=GRID_COLOUR)
    axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0), frameon=False)
    figure.tight_layout()
    return as_svg(figure, edge.file)
