"""Finds messages and signals in database files and in the profile."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from fusion_core.adapters import choices, conversion, is_same_unit
from rtmaps_bridge.can.database_file import load_bundled, load_database
from rtmaps_bridge.can.dbc import HIGHEST_STANDARD_ID
from rtmaps_bridge.can.layout import meaning_of, position_of
from rtmaps_bridge.can.pgn import pgn_of
from rtmaps_bridge.can.settings import FieldSettings, MessageSettings

# Databases round J1939's factors and offsets to as few as three digits.
_ROUNDING = 0.005
# Before a signal's name, this says that the framework asks for it, and not the profile.
BUILT_IN = "built-in "


class Database:
    """The message definitions of one bus, from its database files and the profile.

    A flaw in a file is an error only when that part is asked for. `defaults` is a bundled DBC file
    whose messages the others may replace. Raises ValueError.
    """

    def __init__(
        self,
        files: Sequence[Path],
        own: Mapping[str, MessageSettings],
        defaults: Path | None = None,
    ) -> None:
        self._messages: dict[str, list[Any]] = {}
        self.flaws: dict[str, str] = {}
        """Why a MESSAGE or MESSAGE.SIGNAL of the files cannot be read."""
        for contents in map(load_database, files):
            self.flaws |= contents.flaws
            for message in contents.messages:
                self._add(message)
        for name, settings in own.items():
            self._add(_message(name, settings))
        self._defaults = load_bundled(defaults) if defaults else {}
        for name, message in self._defaults.items():
            self._messages.setdefault(name, [message])

    def message(self, name: str) -> Any:
        """Returns the message of this name. Raises ValueError unless there is exactly one."""
        if name not in self._messages:
            self._refuse_flawed(name)
            raise ValueError(f"the DBC has no message '{name}'. {choices(name, self._messages)}")
        message, *others = self._messages[name]
        if others:
            raise ValueError(
                f"'{name}' is defined twice; rename one, or give each DBC an adapter of its own"
            )
        return message

    def all_messages(self) -> list[Any]:
        return [message for messages in self._messages.values() for message in messages]

    def with_pgn(self, pgn: int) -> list[Any]:
        return self._by_pgn.get(pgn, [])

    def matching(self, pattern: str) -> list[Any]:
        """Returns the messages whose names match a glob pattern. Raises ValueError for none."""
        flawed = [name for name in self.flaws if "." not in name]
        names = [name for name in (*self._messages, *flawed) if fnmatchcase(name, pattern)]
        return [self.message(name) for name in names or [pattern]]

    def find(self, name: str, within: Any = None) -> tuple[Any, Any]:
        """Returns the message and signal for 'MESSAGE.SIGNAL', or for 'SIGNAL' `within` one."""
        message_name, _, signal_name = name.removeprefix(BUILT_IN).rpartition(".")
        if not message_name and within is None:
            holders = [f"{each.name}.{name}" for each in self.all_messages() if _named(each, name)]
            hint = f", like {holders[0]}" if holders else ""
            raise ValueError(f"'{name}' should be MESSAGE.SIGNAL{hint}")
        default = self._defaults.get(message_name)
        standard = _named(default, signal_name) if default else None
        if standard and self._leaves_standard(default, standard, name.startswith(BUILT_IN)):
            return default, standard
        if not message_name and within in self._defaults.values():
            return self.find(f"{within.name}.{name}")
        message = self.message(message_name) if message_name else within
        if signal := _named(message, signal_name):
            return message, _with_unit_of(standard, signal) if standard else signal
        self._refuse_flawed(message.name)
        self._refuse_flawed(f"{message.name}.{signal_name}")
        hint = choices(signal_name, [signal.name for signal in message.signals])
        raise ValueError(f"{message.name} has no signal '{signal_name}'. {hint}")

    def check_sendable(self, message: Any) -> None:
        """Raises ValueError if a signal of the message is flawed or overlaps another."""
        from cantools.database.errors import Error

        for name in self.flaws:
            if name.startswith(f"{message.name}."):
                self._refuse_flawed(name)
        try:
            message.refresh(strict=True)
        except Error as error:
            raise ValueError(f"{error} It cannot be sent until its definition is mended") from None

    @cached_property
    def _by_pgn(self) -> dict[int, list[Any]]:
        found: dict[int, list[Any]] = {}
        for message in self.all_messages():
            if message.is_extended_frame:
                found.setdefault(pgn_of(message.frame_id), []).append(message)
        return found

    def _leaves_standard(self, default: Any, standard: Any, is_built_in: bool) -> bool:
        """Whether the messages that replace a default one have nothing in this signal's place.

        One that only repeats it may be tied to one sender, and a built-in key must hear them all.
        """
        return all(
            is_built_in
            and pgn_of(message.frame_id) == pgn_of(default.frame_id)
            and _is_laid_out_as(standard, signal)
            and is_same_unit(_with_unit_of(standard, signal).unit or "", standard.unit or "")
            for message in self._messages[default.name]
            if message is not default and (signal := _named(message, standard.name))
        )

    def _add(self, message: Any) -> None:
        same_name = self._messages.setdefault(message.name, [])
        if not any(_definition(each) == _definition(message) for each in same_name):
            same_name.append(message)

    def _refuse_flawed(self, name: str) -> None:
        if name in self.flaws:
            raise ValueError(f"{name} cannot be used: {self.flaws[name]}")


def _named(message: Any, name: str) -> Any:
    return next((signal for signal in message.signals if signal.name == name), None)


def _definition(message: Any) -> tuple[Any, ...]:
    signals = [
        (meaning_of(each), each.name, each.multiplexer_signal, each.multiplexer_ids)
        for each in message.signals
    ]
    return message.frame_id, message.is_extended_frame, message.protocol, signals


def _is_laid_out_as(standard: Any, signal: Any) -> bool:
    return (
        position_of(signal) == position_of(standard)
        and math.isclose(signal.scale, standard.scale, rel_tol=_ROUNDING)
        and math.isclose(signal.offset, standard.offset, rel_tol=_ROUNDING)
    )


def _with_unit_of(standard: Any, signal: Any) -> Any:
    """A signal that is laid out and scaled as the standard's has its unit, if it names no other."""
    is_standard = _is_laid_out_as(standard, signal)
    if is_standard and not _is_unit_for(signal.unit or "", standard.unit or ""):
        signal = copy(signal)
        signal.unit = standard.unit
    return signal


def _is_unit_for(unit: str, standard: str) -> bool:
    try:
        conversion(unit, standard)
    except ValueError:
        return False
    return not is_same_unit(unit, "")


def _message(name: str, settings: MessageSettings) -> Any:
    from cantools.database.can import Message

    fields = settings.signals
    length = max(field.byte + (field.bit + field.bits + 7) // 8 for field in fields.values())
    is_extended = settings.extended or settings.id > HIGHEST_STANDARD_ID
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
