"""One plugin object's parameter values, which change only between its steps."""

from collections.abc import Mapping
from typing import Any


class ParameterValues:
    """Gives a plugin its values, and notes those that it reads while it sets itself up."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = dict(values)
        self._read_in_set_up: set[str] = set()
        self._attributes: dict[str, Any] = {}
        self._is_set_up = False

    def attach(self, plugin: object) -> None:
        self._attributes = vars(plugin)
        self._attributes["_parameter_values"] = self

    def detach(self) -> None:
        self._attributes = {}

    def read(self, name: str) -> Any:
        """The value. Once the set-up has ended, the values are plain attributes instead."""
        self._read_in_set_up.add(name)
        return self._values[name]

    def end_set_up(self) -> None:
        if not self._is_set_up:
            for name, value in self._values.items():
                self._attributes.setdefault(name, value)
            self._is_set_up = True

    def can_change(self, name: str) -> bool:
        """Whether it can take a new value. Not if it was read in the set-up, and maybe built on."""
        return self._is_set_up and name not in self._read_in_set_up

    def update(self, changes: Mapping[str, Any]) -> None:
        self._values.update(changes)
        self._attributes.update(changes)
