"""Prints the commands' output. Names from users' files are shown as text, never read as markup."""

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
    """Escapes the control characters in a text, so that a terminal does not obey them."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str) -> None:
    """Prints a line of the command's result, on standard output."""
    print(printable(text))


def tell(text: str) -> None:
    """Prints a line that is not part of the result, such as a warning, on standard error."""
    print(printable(text), file=sys.stderr)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints a table on standard output, as wide as the terminal, or PIPED_WIDTH in a pipe."""
    table = Table(box=None, pad_edge=False)
    for position, heading in enumerate(headings):
        # The first holds names, which users copy.
        table.add_column(heading, overflow="fold", no_wrap=not position)
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else PIPED_WIDTH
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


class _TerminalHandler(logging.Handler):
    """Prints log records on standard error, each with its level and its plugin."""

    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        plugin = record.name.partition(".")[2]
        tell(f"{level}{plugin}{': ' if plugin else ''}{self.format(record)}")


def show_log() -> None:
    """Sends the framework's log to the terminal, from the level INFO up."""
    log = logging.getLogger("fusion")
    log.setLevel(logging.INFO)
    log.handlers = [_TerminalHandler()]
    log.propagate = False


def exit_if_failed(failures: dict[str, str]) -> None:
    """Prints each failure, and ends the command with exit status 1 if there is any."""
    for name, failure in failures.items():
        tell(f"error: {name} failed: {failure}")
    if failures:
        raise typer.Exit(1)
