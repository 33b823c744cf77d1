"""Finds messages and signals in DBC files and in the profile."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from fusion_core.errors import choices
from rtmaps_bridge.can.settings import FieldSettings, MessageSettings

_HIGHEST_STANDARD_ID = 0x7FF


class Database:
    """`defaults` is a DBC file whose messages the others may replace. Raises ValueError."""

    def __init__(
        self,
        files: Sequence[Path],
        own: Mapping[str, MessageSettings],
        defaults: Path | None = None,
    ) -> None:
        self._messages: dict[str, list[Any]] = {}
        for message in [each for file in files for each in load_dbc(file).messages]:
            self._messages.setdefault(message.name, []).append(message)
        for name, settings in own.items():
            self._messages.setdefault(name, []).append(_message(name, settings))
        self._defaults = {m.name: m for m in load_dbc(defaults).messages} if defaults else {}
        for name, message in self._defaults.items():
            self._messages.setdefault(name, [message])

    def message(self, name: str) -> Any:
        if name not in self._messages:
            raise ValueError(f"the DBC has no message '{name}'. {choices(name, self._messages)}")
        message, *others = self._messages[name]
        if others:
            raise ValueError(f"'{name}' is defined twice; give each DBC an adapter of its own")
        return message

    def all_messages(self) -> list[Any]:
        return [message for messages in self._messages.values() for message in messages]

    def matching(self, pattern: str) -> list[Any]:
        names = [name for name in self._messages if fnmatchcase(name, pattern)]
        return [self.message(name) for name in names or [pattern]]

    def find(self, name: str, within: Any = None) -> tuple[Any, Any]:
        """The message and signal that 'MESSAGE.SIGNAL', or 'SIGNAL' within a message, names."""
        message_name, _, signal_name = name.rpartition(".")
        if not message_name and within is None:
            holders = [
                f"{message.name}.{name}"
                for message in self.all_messages()
                if any(signal.name == name for signal in message.signals)
            ]
            hint = f", like {holders[0]}" if holders else ""
            raise ValueError(f"'{name}' should be MESSAGE.SIGNAL{hint}")
        message = self.message(message_name) if message_name else within
        # A message that replaces a default one need not have all of its signals.
        for each in (message, self._defaults.get(message_name, message)):
            for signal in each.signals:
                if signal.name == signal_name:
                    return each, signal
        hint = choices(signal_name, [signal.name for signal in message.signals])
        raise ValueError(f"{message.name} has no signal '{signal_name}'. {hint}")


def load_dbc(file: Path) -> Any:
    import cantools.database

    # Only units, names of values and comments can be other than ASCII; a garbled unit is reported.
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    try:
        # Not strict: many real DBCs have overlapping signals that nobody reads.
        return cantools.database.load_string(text, "dbc", strict=False)
    except cantools.database.errors.Error as error:
        raise ValueError(f"{file} is no sound DBC file in UTF-8: {str(error)[:200]}") from None


def _message(name: str, settings: MessageSettings) -> Any:
    from cantools.database.can import Message

    fields = settings.signals
    length = max(field.byte + (field.bit + field.bits + 7) // 8 for field in fields.values())
    is_extended = settings.extended or settings.id > _HIGHEST_STANDARD_ID
    signals = [_signal(signal_name, field) for signal_name, field in fields.items()]
    return Message(settings.id, name, length, signals, is_extended_frame=is_extended, strict=False)


def _signal(name: str, field: FieldSettings) -> Any:
    from cantools.database.can import Signal
    from cantools.database.conversion import BaseConversion

    is_little = field.order == "little"
    # A DBC counts a big-endian signal from its highest bit.
    start = 8 * field.byte + (field.bit if is_little else (field.bit + field.bits - 1) % 8)
    return Signal(
        name,
        start,
        field.bits,
        byte_order="little_endian" if is_little else "big_endian",
        is_signed=field.signed,
        conversion=BaseConversion.factory(field.scale, field.offset),
        unit=field.unit,
    )
