"""Keeps what only observes a run, such as its report or its recorder, from failing it."""

import logging
from collections.abc import Callable
from typing import Any

log = logging.getLogger("fusion")


class Observers:
    """Calls observers on the gate's or a plugin's thread, and keeps what they raise to itself."""

    def __init__(self) -> None:
        self.failures: dict[str, str] = {}
        """Each observer's first exception. It is still called afterwards."""

    def call(self, name: str, observer: Callable[..., Any], *arguments: object) -> Any:
        """Calls an observer and returns its result, or None if it raises."""
        try:
            return observer(*arguments)
        except Exception as error:
            self.note(name, error)
            return None

    def note(self, name: str, error: Exception) -> None:
        """Records an observer's failure, and logs it if it is that observer's first."""
        if name not in self.failures:
            self.failures[name] = repr(error)
            log.error("A fault in %s. The run goes on.", name, exc_info=error)
