"""Reads a replay's warnings back from its report.html, since a bag holds no log."""

import html
import re
from pathlib import Path

# As page.html writes a row of the log. All text in it is escaped.
_ROW = re.compile(
    r'<tr class="logged"><td class="figure">(-?\d[\d,]*\.\d) s</td><td>([^<]*)</td><td><pre>([^<]*)'
)


def logged_in(page: Path) -> list[tuple[float, str, str]]:
    """Gives each warning's seconds into the run, who gave it, and its text; none without a page."""
    try:
        text = page.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return []
    return [
        (float(seconds.replace(",", "")), html.unescape(who), html.unescape(what))
        for seconds, who, what in _ROW.findall(text)
    ]
