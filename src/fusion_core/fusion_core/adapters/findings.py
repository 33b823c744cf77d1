"""What the input held besides reports. Nothing is skipped without an entry here."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("fusion")

# Garbage can make up new reasons without end.
_MOST_REASONS = 2000


class Findings:
    def __init__(self) -> None:
        self.unused: Counter[str] = Counter()
        """Sound input that no sensor asks for, such as other CAN ids and topics."""
        self.skipped: Counter[str] = Counter()
        """Input that was damaged or marked invalid."""
        self.doubts: list[str] = []
        """Choices that only the user can make. A replay refuses to guess."""
        self.doubted: dict[str, str] = {}
        """The sensor of each doubt that its messages have raised."""
        self._said: set[str] = set()

    def leave(self, what: str, count: int = 1) -> None:
        self.unused[_bounded(self.unused, what)] += count

    def skip(self, what: str, example: str = "", count: int = 1) -> None:
        """Counts it, and logs the first of its kind."""
        what = _bounded(self.skipped, what)
        if what not in self.skipped:
            log.warning("Skipping %s%s", what, f" (first: {example})" if example else "")
        self.skipped[what] += count

    @contextmanager
    def surviving(self, what: str) -> Iterator[None]:
        """Around one live message: whatever it raises, the thread goes on to the next."""
        try:
            yield
        except Exception as error:
            self.skip(what, str(error) or type(error).__name__)

    def note(self, text: str, level: int = logging.WARNING) -> None:
        """Logs it once."""
        if text not in self._said and len(self._said) < _MOST_REASONS:
            self._said.add(text)
            log.log(level, "%s", text)

    def doubt(self, text: str, sensor: str = "") -> None:
        if text not in self.doubts and len(self.doubts) < _MOST_REASONS:
            self.doubts.append(text)
            if sensor:
                self.doubted[text] = sensor

    def tell_doubts(self) -> None:
        """For a live run, which cannot refuse."""
        for text in self.doubts:
            self.note(text, logging.ERROR if text in self.doubted else logging.WARNING)


def _bounded(counts: Counter[str], what: str) -> str:
    return what if what in counts or len(counts) < _MOST_REASONS else "others"
