"""Finds a CSV file's header below any title, and with it the delimiter, names and units."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from rtmaps_bridge.tables.numbers import is_number
from rtmaps_bridge.tables.table import Column

TIME_NAME = re.compile(r"(?:t|time|time_?stamps?|stamp|date_?time|zeit)(?:_(s|ms|us|ns))?")
_DELIMITERS = ",;\t|"
_WITH_UNIT = re.compile(r"(.+?)[ _]?(?:\[([^\[\]]*)\]|\(([^()]*)\))")


class Header(NamedTuple):
    """The structure of a CSV file, as its first lines show it."""

    delimiter: str
    columns: list[Column]
    rows: list[list[str]]
    """The names, and the units if they have a row."""
    lines: int
    """How many of the file's lines come before its data."""
    widths: set[int]
    """How many cells a whole row has."""
    samples: list[list[str]]
    """The first whole rows."""


class _Record(NamedTuple):
    """One parsed row, and the line on which it ends."""

    cells: list[str]
    last_line: int


def find_header(lines: Sequence[str], wanted: Collection[str]) -> Header | None:
    """Finds the row with most of the `wanted` names, or else the one above the data."""
    names = set(map(normalised, wanted))
    best: tuple[tuple[int, bool, int], str, list[_Record]] | None = None
    for delimiter in _DELIMITERS:
        records = list(_records(lines, delimiter))
        for position, (cells, _) in enumerate(records):
            if len(cells) < 2 or _is_data(cells):
                continue
            spellings = {
                each for cell in _names(cells) for each in (normalised(cell), without_unit(cell))
            }
            found = len(spellings & names) + any(map(TIME_NAME.fullmatch, spellings))
            below = [each.cells for each in records[position + 1 : position + 3]]
            has_data = any(_is_data(each) and len(each) >= _width(cells) for each in below)
            score = (found, has_data, _width(cells))
            if (found or has_data) and (best is None or score > best[0]):
                best = (score, delimiter, records[position:])
    return None if best is None else _header(*best[1:])


def normalised(name: str) -> str:
    """Normalises a name's case and spaces for comparison."""
    return " ".join(name.split()).casefold()


def without_unit(name: str) -> str:
    """Returns the normalised name without its unit."""
    match = _WITH_UNIT.fullmatch(normalised(name))
    return match[1] if match else normalised(name)


def _header(delimiter: str, records: list[_Record]) -> Header:
    has_units = len(records) > 1 and _is_units(records[1].cells, _width(records[0].cells))
    head, data = records[: 1 + has_units], [each.cells for each in records[1 + has_units :]]
    names, units = _names(head[0].cells), head[1].cells if has_units else []
    columns = [
        Column(name, _unit(name, unit), position)
        for position, (name, unit) in enumerate(zip_longest(names, units, fillvalue=""))
        if name
    ]
    # Some writers end the rows with a delimiter and not the header, or the other way round.
    # Beyond the header's own, only one width is whole: in any other row, cells may have moved.
    usual = Counter(
        len(row) for row in data if _width(row) <= len(names) and len(row) >= _width(names)
    )
    widths = {width for width, _ in usual.most_common(1)} or {len(names)}
    if min(widths) > len(names):
        widths.add(len(names))
    samples = [row for row in data if len(row) in widths]
    return Header(
        delimiter, columns, [each.cells for each in head], head[-1].last_line, widths, samples
    )


def _records(lines: Sequence[str], delimiter: str) -> Iterator[_Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in reader:
            if _width(cells):
                yield _Record(cells, reader.line_num)


def _names(cells: list[str]) -> list[str]:
    """numpy writes its header as a comment."""
    return [" ".join(cell.split()) for cell in (cells[0].lstrip("#\ufeff"), *cells[1:])]


def _width(cells: list[str]) -> int:
    """Without the empty ones at the end."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def _is_data(cells: list[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    return bool(filled) and (
        filled[0].lstrip("-+")[:1].isdecimal() or 2 * sum(map(is_number, filled)) > len(filled)
    )


def _is_units(cells: list[str], width: int) -> bool:
    filled = {cell.strip() for cell in cells}
    if filled & {"s", "ms"}:
        filled.discard("1")  # The unit of a plain number.
    has_values = any(re.match(r"[-+]?[.,]?(?!1/\D)\d", cell) for cell in filled)
    return len(cells) >= width and not has_values and (_width(cells) > 1 or len(cells[0]) < 8)


def _unit(name: str, below: str) -> str:
    match = _WITH_UNIT.fullmatch(name)
    in_brackets, in_parentheses = (match[2], match[3]) if match else (None, None)
    below = below.strip()
    if below[:1] + below[-1:] in ("[]", "()"):
        below = below[1:-1]
    return (in_brackets or below or in_parentheses or "").strip()
