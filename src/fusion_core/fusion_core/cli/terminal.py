"""What the commands show. Names from users' files are printed as text, never read as markup."""

import logging
import re
import sys
from collections.abc import Iterable, Sequence

import typer
from rich.console import Console
from rich.table import Table

# All control characters but tab and line feed: a terminal would obey them.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
PIPED_WIDTH = 200


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str) -> None:
    print(printable(text))


def tell(text: str) -> None:
    """For what is not the command's result."""
    print(printable(text), file=sys.stderr)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=None, pad_edge=False)
    for position, heading in enumerate(headings):
        # The first holds names, which users copy.
        table.add_column(heading, overflow="fold", no_wrap=not position)
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else PIPED_WIDTH
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        plugin = record.name.partition(".")[2]
        tell(f"{level}{plugin}{': ' if plugin else ''}{self.format(record)}")


def show_log() -> None:
    log = logging.getLogger("fusion")
    log.setLevel(logging.INFO)
    log.handlers = [_ToTerminal()]
    log.propagate = False


def exit_if_failed(failures: dict[str, str]) -> None:
    for name, failure in failures.items():
        tell(f"error: {name} failed: {failure}")
    if failures:
        raise typer.Exit(1)
