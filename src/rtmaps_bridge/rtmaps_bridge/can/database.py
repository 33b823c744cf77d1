"""Finds signals in DBC files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fusion_core.errors import choices


class Database:
    """Raises ValueError."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._messages: dict[str, list[Any]] = {}
        for file in files:
            for message in _load(file).messages:
                self._messages.setdefault(message.name, []).append(message)

    def find(self, name: str) -> tuple[Any, Any]:
        """The message and the signal that 'MESSAGE.SIGNAL' names."""
        message_name, _, signal_name = name.partition(".")
        if not signal_name:
            holders = [
                f"{message.name}.{name}"
                for messages in self._messages.values()
                for message in messages
                if any(signal.name == name for signal in message.signals)
            ]
            hint = f", like {holders[0]}" if holders else ""
            raise ValueError(f"'{name}' should be MESSAGE.SIGNAL{hint}")
        if message_name not in self._messages:
            raise ValueError(
                f"the DBC has no message '{message_name}'. {choices(message_name, self._messages)}"
            )
        message, *others = self._messages[message_name]
        if others:
            raise ValueError(
                f"'{message_name}' is defined twice; give each DBC an adapter of its own"
            )
        signals = {signal.name: signal for signal in message.signals}
        if signal_name not in signals:
            raise ValueError(
                f"{message_name} has no signal '{signal_name}'. {choices(signal_name, signals)}"
            )
        return message, signals[signal_name]


def _load(file: Path) -> Any:
    import cantools.database

    # Only units and comments can be other than ASCII, and a unit that is garbled is reported.
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    try:
        # Not strict: many real DBCs have overlapping signals that nobody reads.
        return cantools.database.load_string(text, "dbc", strict=False)
    except cantools.database.errors.Error as error:
        raise ValueError(f"{file} is no sound DBC file in UTF-8: {str(error)[:200]}") from None
