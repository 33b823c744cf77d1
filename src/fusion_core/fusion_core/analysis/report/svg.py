"""Makes matplotlib figures, and turns them into SVG that stands inline in report.html."""

import io
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GRID_COLOUR = "#e3e6ea"
# Told apart by the colour-blind too.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")


def new_figure(width: float, height: float) -> "Figure":
    """Makes an empty figure of this size in inches. A user's text in it needs parse_math=False."""
    with warnings.catch_warnings():
        # The system's own matplotlib, which rqt brings, hides the part that draws in 3D.
        warnings.filterwarnings("ignore", "Unable to import Axes3D")
        from matplotlib.figure import Figure
    return Figure(figsize=(width, height))


def as_svg(figure: "Figure", name: str) -> str:
    """Renders a figure as an <svg> element. `name` keeps its ids apart from other figures'."""
    import matplotlib

    svg = io.StringIO()
    # A fixed salt and no date, so that the same run gives the same bytes.
    settings = matplotlib.rc_context({"svg.hashsalt": name, "svg.fonttype": "none"})
    with settings, warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format"))
        )
    return "<svg" + svg.getvalue().partition("<svg")[2]
