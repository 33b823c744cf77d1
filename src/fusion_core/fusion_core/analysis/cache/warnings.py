"""Sorts a run's warnings by whose they are, so that each can be kept with its own results."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fusion_core.analysis.cache.witness import INPUT

# No plugin's name holds a NUL.
GATE = "\0"
_MAX_WARNINGS, _MAX_WARNING_LENGTH = 20, 2000


class Warnings(logging.Handler):
    """Keeps the first different warnings of each plugin, of the GATE and of the INPUT."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._texts: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def __getitem__(self, who: str) -> dict[str, None]:
        return self._texts[who]

    def hand_over(self, plugin: str, results: Iterable[str]) -> None:
        """Moves what the intake has said of a plugin's results, such as that they are late."""
        names = [f"of '{each}' " for each in results]
        for text in [each for each in self._texts[INPUT] if any(name in each for name in names)]:
            self._texts[plugin][text] = self._texts[INPUT].pop(text)

    @contextmanager
    def collected(self) -> Iterator[None]:
        logging.getLogger("fusion").addHandler(self)
        try:
            yield
        finally:
            logging.getLogger("fusion").removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        is_gate = "gate" in (Path(record.pathname).parent.name, record.module.partition("_")[0])
        own = self._texts[record.name.partition(".")[2] or (GATE if is_gate else INPUT)]
        # The exception that ends a plugin is always kept.
        if len(own) < _MAX_WARNINGS + bool(record.exc_info):
            # A plugin's own mistake in the arguments must not raise in it.
            try:
                own[self.format(record)[-_MAX_WARNING_LENGTH:]] = None
            except Exception:
                self.handleError(record)
