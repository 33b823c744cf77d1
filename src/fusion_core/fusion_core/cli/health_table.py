"""Shows the health of sensors, plugins and actuators as a table during `fusion run`."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from fusion_core.cli.terminal import PIPED_WIDTH, printable
from fusion_core.health.check import Check, Level

# For each kind of check that has a table, the values that get a column.
_TABLES = {
    "sensor": {"rate_hz": "Rate (Hz)", "age_s": "Age (s)", "late": "Late", "lost": "Lost"},
    "plugin": {
        "restarts": "Restarts",
        "step_ms": "Step (ms)",
        "longest_step_ms": "Longest",
        "missed": "Missed",
    },
    "actuator": {"winner": "Winner", "value": "Value", "limit": "Limit", "override": "Override"},
}
_HERE = os.path.join(os.getcwd(), "")
_STYLES = {Level.OK: "", Level.WARN: "yellow", Level.ERROR: "bold red"}


@contextmanager
def health_table(is_wanted: bool) -> Iterator[Callable[[list[Check]], object]]:
    """Gives a function that shows the latest health checks as a table.

    On a terminal the table stays below the log. Anywhere else it is printed anew each time.
    """
    if not is_wanted:
        yield lambda checks: None
    elif not sys.stderr.isatty():
        console = Console(stderr=True, width=PIPED_WIDTH)
        yield lambda checks: console.print(_render(checks))
    else:
        console = Console(stderr=True)
        with Live(console=console, auto_refresh=False, redirect_stdout=sys.stdout.isatty()) as live:
            yield lambda checks: live.update(_render(checks), refresh=True)


def _render(checks: list[Check]) -> Group:
    """Lays out the tables. Problems come last, so that they push nothing off a small screen."""
    others = [each for each in checks if each.kind not in _TABLES]
    states = [f"{e.kind}: {e.state} {e.values.get('path', '')}".strip() for e in others]
    tables = [_table(kind, [each for each in checks if each.kind == kind]) for kind in _TABLES]
    problems = [
        _text(f"{each.name or each.kind}: {each.message}", _STYLES[each.level])
        for each in checks
        if each.level > Level.OK
    ]
    return Group(Text(), *tables, _text("; ".join(states)), *problems)


def _table(kind: str, checks: list[Check]) -> Table:
    table, columns = Table(box=None, pad_edge=False), _TABLES[kind]
    table.add_column(kind.capitalize(), min_width=16, overflow="fold")
    for heading in columns.values():
        table.add_column(heading, justify="right", min_width=len(heading), no_wrap=True)
    table.add_column("State", no_wrap=True)
    for each in checks:
        cells = each.name, *(each.values.get(key, "") for key in columns), each.state
        table.add_row(*map(_text, cells), style=_STYLES[each.level])
    return table


def _text(text: str, style: str = "") -> Text:
    return Text(printable(re.sub(f"(?<=[ (]){re.escape(_HERE)}", "", text)), style)
