"""Reads a CSV file of signals, as loggers and spreadsheets save it."""

import csv
import math
import re
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any

from fusion_core import UserError
from fusion_core.adapters import Findings, choices
from rtmaps_bridge.files.compression import unpacked
from rtmaps_bridge.files.stamp_outliers import StampOutlierFilter
from rtmaps_bridge.tables.csv_header import TIME_NAME, find_header, normalised, without_unit
from rtmaps_bridge.tables.numbers import AmbiguousNumberError, NumberParser, is_number
from rtmaps_bridge.tables.settings import TableSettings
from rtmaps_bridge.tables.table import Column, Row, Selection, Table
from rtmaps_bridge.tables.times import TimeParser

# The header is looked for in this many lines, and those below it show how cells are spelled.
_FIRST_LINES = 500
_MAX_LINE_LENGTH = 2**20
_LINES_BETWEEN_PROGRESS = 1024
_NO_VALUES = {"-", "--", "na", "n/a", "nan", "-nan", "null", "none", "inf", "-inf", "+inf"}
_SPREADSHEET_ERRORS = {"#n/a", "#nv", "#div/0!", "#value!", "#wert!", "#num!", "#ref!"}
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
_BOOLEANS = {"true": 1.0, "false": 0.0}
_NOT_DECODED = "\N{REPLACEMENT CHARACTER}"


class CsvTable(Table):
    """A CSV file as a table. Its header is found by the `wanted` names of the profile."""

    noun = "column"

    def __init__(
        self, path: Path, findings: Findings, settings: TableSettings, wanted: Collection[str]
    ) -> None:
        super().__init__(path, findings)
        self._settings = settings
        self._line = self._row_count = 0
        self._is_line_ended = True
        self._valid_rows: StampOutlierFilter[Row] | None = None
        self._time_columns: list[Column] = []
        with closing(self._lines()) as lines:
            first = list(islice(lines, _FIRST_LINES))
        if any("\0" in line for line in first[:1]):
            raise self._encoding_error("its first line")
        header = find_header(first, [*wanted, *settings.time.column])
        if header is None:
            raise UserError(
                f"{path} has no row of column names above its data, with commas, semicolons, tabs "
                "or bars between them. Add one."
            )
        self._header, self.columns = header, header.columns

    @property
    def location(self) -> str:
        return f"{self.path}, line {self._valid_rows.position if self._valid_rows else self._line}"

    def matches(self, name: str, group: str | None = None) -> list[Column]:
        return (
            [each for each in self.columns if each.name == name]
            or [each for each in self.columns if normalised(each.name) == normalised(name)]
            or [each for each in self.columns if without_unit(each.name) == normalised(name)]
        )

    def find(self, name: str, group: str | None = None) -> Column:
        first, *others = self.matches(name)
        if others:
            raise ValueError(
                f"'{name}' may be column {first.position + 1} ({first.name}) or "
                f"{others[0].position + 1} ({others[0].name}) of {self.path}. Give its whole "
                "name, or rename one in the file"
            )
        return first

    def missing_columns(
        self, sources: Iterable[tuple[str, str | None]]
    ) -> list[tuple[str, str | None]]:
        missing_columns = super().missing_columns(sources)
        garbled = next((each.name for each in self.columns if _NOT_DECODED in each.name), None)
        if garbled and not all(name.isascii() for name, _ in missing_columns):
            raise self._encoding_error(repr(garbled))
        return missing_columns

    def counts(self) -> dict[Column, int]:
        return {each: self._row_count for each in self.columns if each not in self._time_columns}

    def rows(self, selections: Sequence[Selection]) -> Iterator[Row]:
        def on_outlier(line: int) -> None:
            self.findings.skip(f"rows of {self.path.name} with a damaged time", f"line {line}")

        self._valid_rows = StampOutlierFilter(
            self._rows(selections), lambda: self._line, on_outlier
        )
        return iter(self._valid_rows)

    def _rows(self, selections: Sequence[Selection]) -> Iterator[Row]:
        self._time_columns, self._row_count = self._find_time(), 0
        used = [*self._time_columns, *(each.column for each in selections if not each.is_text)]
        numbers = NumberParser(
            self._settings.decimal,
            "." if self._header.delimiter == "," else None,
            (row[each.position] for row in self._header.samples for each in used),
        )
        try:
            times = self._times(numbers)
            stamp_of, is_split = times.stamp_ns, len(self._time_columns) > 1
            time_position = self._time_columns[0].position
            readers = [(each.column.position, self._reader(each, numbers)) for each in selections]
            for cells in self._whole_rows():
                try:
                    stamp_ns = stamp_of(
                        self._time(cells) if is_split else cells[time_position].strip()
                    )
                except ValueError:
                    self._skip(cells, "whose time is missing, or not spelled like the others")
                    continue
                self._row_count += 1
                yield stamp_ns, [read(cells[position]) for position, read in readers]
        except AmbiguousNumberError as error:
            raise UserError(
                f"{self.path}, line {self._line}: the mark in '{error}' may be a decimal one, or "
                'group thousands. Give the adapter `decimal: ","` or `decimal: "."`.'
            ) from None
        last = self.columns[-1]
        if not self._is_line_ended and last in [*used, *(each.column for each in selections)]:
            self.findings.note(
                f"{self.path} has no end to its last line. If it was cut off there, the last value "
                f"of '{last.name}' may be wrong."
            )

    def _whole_rows(self) -> Iterator[list[str]]:
        header = self._header
        lines = islice(self._lines(), header.lines, None)
        reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        widths, named, start = header.widths, len(header.rows[0]), header.lines
        try:
            for cells in reader:
                start = self._line
                if len(cells) in widths and (
                    len(cells) <= named or not "".join(cells[named:]).strip()
                ):
                    yield cells
                else:
                    self._skip(cells, f"that do not have {min(widths)} cells like the others")
        except csv.Error as error:
            raise UserError(
                f"{self.path}, line {start + 1}: {error}. Mend the quotes there."
            ) from None

    def _skip(self, cells: list[str], why: str) -> None:
        text = self._header.delimiter.join(cells)
        if not "".join(cells).strip() or cells in self._header.rows or text.startswith("#"):
            return
        names = {without_unit(each.name) for each in self.columns}
        if sum(without_unit(cell) in names for cell in cells) > 1:
            raise UserError(
                f"{self.path}, line {self._line}: another table starts here, with other columns. "
                "Split the file there."
            )
        self.findings.skip(f"rows of {self.path.name} {why}", f"line {self._line}: {text[:60]!r}")

    def _reader(self, selection: Selection, numbers: NumberParser) -> Callable[[str], Any]:
        """A function from a cell to its value."""
        column, missing = selection.column, self._settings.missing
        missing_numbers = {float(each) for each in missing if _PLAIN_NUMBER.fullmatch(each)}
        read_number, is_finite = numbers.read, math.isfinite

        def read(cell: str) -> Any:
            try:
                number = read_number(cell)
                if is_finite(number) and number not in missing_numbers:
                    return number
            except ValueError:
                return self._word(cell.strip(), selection)
            return self._no_value(cell, column)

        def read_text(cell: str) -> str | None:
            if _NOT_DECODED in cell:
                raise self._encoding_error(f"line {self._line}")
            return None if cell.strip() in ("", *missing) else cell.strip()

        return read_text if selection.is_text else read

    def _word(self, text: str, selection: Selection) -> Any:
        """The value of a cell that is no number."""
        lower = text.lower()
        if not text or text in (selection.names or ()):
            return text or None
        if text in self._settings.missing or lower in _NO_VALUES or lower in _SPREADSHEET_ERRORS:
            return self._no_value(text, selection.column)
        if lower in _BOOLEANS:
            return _BOOLEANS[lower]
        if _NOT_DECODED in text:
            raise self._encoding_error(f"line {self._line}")
        if selection.names is not None:
            return text
        advice = (
            f'It does not fit `decimal: "{self._settings.decimal}"`.'
            if is_number(text)
            else "If it stands for no value, list it in the adapter's 'missing'. For a column of "
            "names, give the key 'values' or `text: true`."
        )
        raise UserError(
            f"{self.path}, line {self._line}: {text[:40]!r} in the column "
            f"'{selection.column.name}' is no number. {advice}"
        )

    def _no_value(self, cell: str, column: Column) -> Any:
        what = f"cells of '{column.name}' that are marked as no value"
        self.findings.skip(what, f"{self.path.name}, line {self._line}: {cell.strip()!r}")

    def _find_time(self) -> list[Column]:
        names, known = self._settings.time.column, [each.name for each in self.columns]
        if not names:
            likely = [each for each in self.columns if TIME_NAME.fullmatch(without_unit(each.name))]
            if len(likely) == 1 and not self.matches("date"):
                return likely
            raise UserError(
                f"{self.path} does not show which column is its time. Give the adapter "
                f"`time: NAME`, or `time: [DATE, TIME]` for two. {choices('', known)}"
            )
        for name, _ in self.missing_columns((name, None) for name in names):
            raise UserError(
                f"{self.path} has no column '{name}' for its time. {choices(name, known)}"
            )
        try:
            return [self.find(name) for name in names]
        except ValueError as error:
            raise UserError(f"{error}.") from None

    def _times(self, numbers: NumberParser) -> TimeParser:
        column, stated = self._time_columns[-1], self._settings.time.unit
        named = TIME_NAME.fullmatch(without_unit(column.name))
        unit = column.unit or (named and named[1]) or ""
        self.note_other_unit(column._replace(unit=unit), stated)
        samples = [text for row in self._header.samples if (text := self._time(row))]
        try:
            times = TimeParser(self._settings.time, unit, numbers, samples)
        except ValueError as error:
            raise UserError(f"{self.path}, column '{column.name}': {error}.") from None
        self.is_local_time = times.is_local
        return times

    def _time(self, cells: list[str]) -> str:
        return " ".join(cells[each.position].strip() for each in self._time_columns).strip()

    def _lines(self) -> Generator[str, None, None]:
        self._line = 0
        with (
            unpacked(self.path, self.findings) as (content, progress),
            TextIOWrapper(content, self._settings.encoding, "replace", newline="") as file,
        ):
            line = "\n"
            try:
                for self._line, line in enumerate(
                    iter(lambda: file.readline(_MAX_LINE_LENGTH), ""), 1
                ):
                    if self._line % _LINES_BETWEEN_PROGRESS == 0:
                        self.progress = progress()
                    yield line
            except UnicodeError:  # UTF-16 without its byte-order mark.
                raise self._encoding_error("its start") from None
            self._is_line_ended = line[-1] in "\r\n"

    def _encoding_error(self, where: str) -> UserError:
        return UserError(
            f"{self.path} is not in {self._settings.encoding.removesuffix('-sig')}, as {where} "
            "shows. Save it as UTF-8, or give the adapter an 'encoding', such as cp1252 or utf-16."
        )
