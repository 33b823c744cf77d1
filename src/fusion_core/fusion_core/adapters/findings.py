"""Accounts for the input that did not become reports. Nothing is skipped without an entry."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("fusion")

# Garbage can make up new reasons without end.
_MAX_REASONS = 2000


class Findings:
    """Counts unused and damaged input, and collects the questions that a user must settle."""

    def __init__(self) -> None:
        self.unused: Counter[str] = Counter()
        """Sound input that no sensor asks for, such as other CAN ids and topics."""
        self.skipped: Counter[str] = Counter()
        """Input that was damaged or marked invalid."""
        self.doubts: list[str] = []
        """Choices that only the user can make. A replay refuses to guess."""
        self.doubted: dict[str, str] = {}
        """The sensor of each doubt that its messages have raised."""
        self._logged: set[str] = set()
        self._is_counting = True

    def leave(self, what: str, count: int = 1) -> None:
        """Counts sound input that no sensor asks for."""
        unused = self.unused
        if before := unused.get(what):
            unused[what] = before + count
        else:
            unused[_bounded(unused, what)] += count

    def skip(self, what: str, example: str = "", count: int = 1) -> None:
        """Counts damaged input, and logs the first of its kind."""
        what = _bounded(self.skipped, what)
        if what not in self.skipped and self._is_counting:
            log.warning("Skipping %s%s", what, f" (first: {example})" if example else "")
        self.skipped[what] += count

    @contextmanager
    def surviving(self, what: str) -> Iterator[None]:
        """Counts any exception in the block as skipped input, so that a live thread goes on."""
        try:
            yield
        except Exception as error:
            self.skip(what, str(error) or type(error).__name__)

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        """Forgets what is left or skipped within the block, which reads only to find its way."""
        before = self.unused.copy(), self.skipped.copy(), self._is_counting
        self._is_counting = False
        try:
            yield
        finally:
            self.unused, self.skipped, self._is_counting = before

    def note(self, text: str, level: int = logging.WARNING) -> None:
        """Logs a message, unless it has been logged before."""
        if text not in self._logged and len(self._logged) < _MAX_REASONS:
            self._logged.add(text)
            log.log(level, "%s", text)

    def doubt(self, text: str, sensor: str = "") -> None:
        """Records an ambiguity that only the user can resolve."""
        if text not in self.doubts and len(self.doubts) < _MAX_REASONS:
            self.doubts.append(text)
            if sensor:
                self.doubted[text] = sensor

    def tell_doubts(self) -> None:
        """Logs the doubts, for a live run, which cannot refuse to go on."""
        for text in self.doubts:
            self.note(text, logging.ERROR if text in self.doubted else logging.WARNING)


def _bounded(counts: Counter[str], what: str) -> str:
    return what if what in counts or len(counts) < _MAX_REASONS else "others"
