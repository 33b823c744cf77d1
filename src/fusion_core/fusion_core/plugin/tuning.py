"""One plugin object's parameter values, which change only between its steps."""

from collections import deque
from collections.abc import Mapping
from typing import Any


class Tuning:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = dict(values)
        self.waiting: deque[Mapping[str, Any]] = deque()
        """Changes, from any thread."""
        self._built_in: set[str] = set()
        self._attributes: dict[str, Any] = {}
        self._is_set_up = False

    def attach(self, plugin: object) -> None:
        self._attributes = vars(plugin)
        self._attributes["_tuning"] = self

    def read(self, name: str) -> Any:
        """Reached only until the set-up ends; after that the values are plain attributes."""
        self._built_in.add(name)
        return self.values[name]

    def end_set_up(self) -> None:
        if not self._is_set_up:
            for name, value in self.values.items():
                self._attributes.setdefault(name, value)
            self._is_set_up = True

    def can_change(self, name: str) -> bool:
        """Not if the plugin read it while setting up: it may have built on the value."""
        return self._is_set_up and name not in self._built_in

    def apply(self) -> None:
        while self.waiting:
            changes = self.waiting.popleft()
            self.values.update(changes)
            self._attributes.update(changes)
