"""The base of the table formats."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from fusion_core.adapters import Findings, conversion, is_same_unit


class Column(NamedTuple):
    """A column's name and unit, and where it lies in the file."""

    name: str
    unit: str
    position: int
    group: int = 0


class Selection(NamedTuple):
    """A column to read, and whether its cells are wanted as numbers, text or names."""

    column: Column
    is_text: bool = False
    names: frozenset[str] | None = None
    """What the profile compares it with. A cell may then be a name as well as a number."""


# A stamp, and a cell for each selection: a number, a text, an array, or None for no value.
Row = tuple[int, list[Any]]


class Table(ABC):
    """A file of timed rows with named columns, whatever its format."""

    noun: ClassVar[str]
    """What the format calls a column."""

    def __init__(self, path: Path, findings: Findings) -> None:
        self.path = path
        self.findings = findings
        self.columns: list[Column] = []
        self.progress = 0.0
        self.is_local_time = False
        """Its dates have no time zone. Known by the first row."""

    @property
    def location(self) -> str:
        """How far reading has got, for error messages."""
        return str(self.path)

    @abstractmethod
    def matches(self, name: str, group: str | None = None) -> list[Column]:
        """Returns the columns that a profile may mean by this name."""

    @abstractmethod
    def find(self, name: str, group: str | None = None) -> Column:
        """Returns the one column of this name. Raises ValueError if there are several."""

    @abstractmethod
    def rows(self, selections: Sequence[Selection]) -> Iterator[Row]:
        """Streams the selected cells of each row from the start. Raises UserError."""

    @abstractmethod
    def counts(self) -> dict[Column, int]:
        """Returns how many values each column but the time has, once the rows have been read."""

    def missing_columns(
        self, sources: Iterable[tuple[str, str | None]]
    ) -> list[tuple[str, str | None]]:
        """Returns those of the names, each with its group, that match no column."""
        return [source for source in sources if not self.matches(*source)]

    def note_other_unit(self, column: Column, stated: str | None) -> None:
        """Warns if the profile's unit overrides another: the file may be of another export."""
        if not stated or not column.unit or is_same_unit(stated, column.unit):
            return
        with suppress(ValueError):
            conversion(column.unit, stated)
            self.findings.note(
                f"{self.path} gives '{column.name}' in {column.unit}, but it is read in {stated}, "
                "as the profile says. Take 'unit' out of the profile if the file is right."
            )
