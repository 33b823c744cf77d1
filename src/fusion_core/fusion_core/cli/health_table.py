"""The live table of `fusion run`."""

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
_STYLES = {Level.OK: "", Level.WARN: "yellow", Level.ERROR: "bold red"}


@contextmanager
def health_table(is_wanted: bool) -> Iterator[Callable[[list[Check]], object]]:
    """On a terminal it stays below the log. Anywhere else it is printed anew each time."""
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
    parts: list[Table | Text] = []
    for kind, columns in _TABLES.items():
        table = Table(box=None, pad_edge=False)
        table.add_column(kind.capitalize(), min_width=16, overflow="fold")
        for heading in columns.values():
            table.add_column(heading, justify="right", min_width=len(heading), no_wrap=True)
        table.add_column("State", overflow="fold")
        for each in checks:
            if each.kind == kind:
                cells = each.name, *(each.values.get(key, "") for key in columns), each.message
                table.add_row(*(Text(printable(cell)) for cell in cells), style=_STYLES[each.level])
        parts += [Text(), table]
    others = [each for each in checks if each.kind not in _TABLES]
    lines = [Text(printable(f"{e.kind}: {e.message}"), _STYLES[e.level]) for e in others]
    return Group(*parts, Text(), *lines)
