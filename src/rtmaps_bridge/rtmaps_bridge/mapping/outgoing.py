"""How a profile fills a CAN signal or a ROS message's field from a command or a result."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import model_validator

from fusion_core.adapters import Settings, choices

Constant = bool | int | float | str


class Source(Settings):
    """What fills one signal or field of an outgoing message.

    A key's name, a number, or a mapping with one of `key` and `value`.
    """

    key: str | None = None
    value: Constant | None = None
    unit: str | None = None
    """The unit to convert the key to, where the target gives none or a wrong one."""
    scale: float = 1.0
    offset: float = 0.0
    released: Constant | None = None
    """Sent with a release. By default what a key of zero gives, and zero for a constant."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, given: Any) -> Any:
        if isinstance(given, dict):
            if ("key" in given) == ("value" in given):
                raise ValueError("needs either 'key' or 'value'")
            return given
        return {"key" if isinstance(given, str) else "value": given}

    def check_key(self, keys: Mapping[str, str]) -> None:
        if self.key is not None and self.key not in keys:
            raise ValueError(f"the actuator has no key '{self.key}'. {choices(self.key, keys)}")

    def fill(
        self, values: Mapping[str, Any] | None, factor: float = 1.0, shift: float = 0.0
    ) -> Any:
        """Returns the value to send, or None if the report lacks the key.

        `values` is None for a release.
        """
        if values is None and self.released is not None:
            return self.released
        if values is None:
            value: Any = self.value if isinstance(self.value, str) else 0
        else:
            value = self.value if self.key is None else values.get(self.key)
        if self.key is None or value is None or isinstance(value, str):
            return value
        is_unchanged = (factor, shift, self.scale, self.offset) == (1, 0, 1, 0)
        return value if is_unchanged else (value * factor + shift) * self.scale + self.offset


class FieldAssignments:
    """Records which actuator fills which signal or field of a message that several may share."""

    def __init__(self) -> None:
        self._by_target: dict[str, tuple[Source, list[str]]] = {}

    def add(self, actuator: str, target: str, source: Source) -> None:
        """Assigns a target. Two actuators may share only a constant. Raises ValueError."""
        first, actuators = self._by_target.setdefault(target, (source, []))
        if actuators and (source.key is not None or source != first):
            raise ValueError(
                f"'{actuators[0]}' goes out in the same message, and fills {target} too. Give "
                "each its own part of the message"
            )
        actuators.append(actuator)

    def of(
        self, commands: Mapping[str, Mapping[str, Any]]
    ) -> Iterator[tuple[str, Source, Mapping[str, Any] | None]]:
        """Yields each target, its source, and its command, which is None while released."""
        for target, (source, actuators) in self._by_target.items():
            yield target, source, next((commands[a] for a in actuators if a in commands), None)
