"""Reads numbers as spreadsheets spell them, with a decimal point or comma."""

import re
from collections.abc import Iterable

# Spaces and apostrophes only ever group digits.
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{other} \xa0\u202f'\u2019]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class AmbiguousNumberError(Exception):
    """Raised for a number such as 1,234 in a file that does not show its decimal mark."""


class NumberParser:
    """Parses the numbers of one file, with its decimal mark and digit grouping.

    `stated` is the profile's decimal mark. Without it the `samples` show it, or `usual` holds.
    """

    def __init__(self, stated: str | None, usual: str | None, samples: Iterable[str]) -> None:
        self._stated = stated
        shown = {
            marks[0]
            for text in samples
            if len(marks := _possible_marks(_signed(text))) == 1 and marks[0] in text
        }
        self._mark = stated or (usual if not shown else shown.pop() if len(shown) == 1 else None)

    def read(self, text: str) -> float:
        """Parses a cell. Raises ValueError or AmbiguousNumberError."""
        if "_" not in text:
            try:
                if self._mark == ".":
                    return float(text)
                if self._mark == "," and "." not in text:
                    return float(text.replace(",", "."))
            except ValueError:
                pass
        return float(self.plain(text))

    def plain(self, text: str) -> str:
        """Returns the number as Python spells it, with all its digits."""
        if self._mark and text.replace(self._mark, "", 1).isdecimal():
            return text.replace(",", ".")
        text = _signed(text)
        marks = _possible_marks(text)
        if self._stated:
            marks = [mark for mark in marks if mark == self._stated]
        elif len(marks) > 1 and ("." in text or "," in text):
            # The other mark may group digits, or be the decimal one of just this column.
            if self._mark is None or self._mark not in text:
                raise AmbiguousNumberError(text)
            marks = [self._mark]
        if not marks:
            raise ValueError(text)
        return re.sub(rf"[^\d{marks[0]}eE+-]", "", text).replace(",", ".")


def is_number(text: str) -> bool:
    return bool(_possible_marks(_signed(text)))


def _signed(text: str) -> str:
    return text.strip().replace("\N{MINUS SIGN}", "-")


def _possible_marks(text: str) -> list[str]:
    if not re.match(r"[-+]?[.,]?\d", text):
        return []
    return [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(text)]
