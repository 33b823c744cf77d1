"""Sends the commands of one actuator, or of several, as any message of a DBC."""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import xor
from typing import Any, Literal

from pydantic import Field

from fusion_core import DataContainer
from fusion_core.adapters import (
    RELEASE_REPEATS,
    Actuator,
    Seconds,
    Settings,
    SharedOutput,
    conversion,
)
from rtmaps_bridge.can import pgn
from rtmaps_bridge.can.addresses import AddressConflictCheck, AddressGuard
from rtmaps_bridge.can.settings import Address
from rtmaps_bridge.can.signals import SignalRegistry
from rtmaps_bridge.mapping.outgoing import FieldAssignments, Source

# Takes an id, whether it is extended, the data, and whether the frame is CAN FD.
Send = Callable[[int, bool, bytes, bool], None]


def _crc8(data: bytes) -> int:
    """Computes the CRC-8 of SAE J1850."""
    crc = 0xFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ 0x1D if crc & 0x80 else crc << 1) & 0xFF
    return crc ^ 0xFF


_CHECKSUMS: dict[str, Callable[[bytes], int]] = {
    "sum": lambda data: sum(data) & 0xFF,
    "xor": lambda data: reduce(xor, data, 0),
    "crc8": _crc8,
}


class Checksum(Settings):
    """The signal that carries a message's checksum, and how that is computed."""

    signal: str
    method: Literal["sum", "xor", "crc8"]


class MessageOutputSettings(Settings):
    """An actuator's keys for sending its commands as a DBC message."""

    message: str
    signals: dict[str, Source] = Field(min_length=1)
    period: Seconds = Field(default=0.02, ge=0.001, le=1.0)
    counter: str | None = None
    checksum: Checksum | None = None
    address: Address | None = None
    """Of a J1939 message: its source, in place of the DBC's."""
    destination: int | None = Field(default=None, ge=0, le=255)


def frame_id_of(message: Any, settings: MessageOutputSettings, *, is_j1939: bool) -> int:
    """Returns the DBC's id with the profile's addresses put in. Raises ValueError."""
    frame_id: int = message.frame_id
    if not is_j1939 and (settings.address, settings.destination) != (None, None):
        raise ValueError(f"{message.name} is no J1939 message, so it has no addresses")
    if settings.address is not None:
        frame_id = frame_id & ~0xFF | settings.address
    if settings.destination is not None:
        if pgn.is_broadcast(frame_id):
            raise ValueError(f"{message.name} is a broadcast, so it has no 'destination'")
        frame_id = frame_id & ~0xFF00 | settings.destination << 8
    return frame_id


class MessageOutput(SharedOutput):
    """Encodes and sends one CAN message, with its rolling counter and checksum."""

    def __init__(
        self,
        message: Any,
        frame_id: int,
        signals: SignalRegistry,
        send: Send,
        addresses: AddressConflictCheck,
    ) -> None:
        signals.database.check_sendable(message)
        self._message = message
        self._frame_id = frame_id
        self._database = signals.database
        self._is_j1939 = signals.is_j1939(message)
        self._send = send
        self._guard = AddressGuard(addresses, pgn.sender_of(frame_id)) if self._is_j1939 else None
        self._assignments = FieldAssignments()
        self._conversions: dict[str, tuple[float, float]] = {}
        # The period, counter and checksum that any of its actuators has given.
        self._given: dict[str, Any] = {}
        self._counter: Any = None
        self._checksum: tuple[int, Callable[[bytes], int]] | None = None
        self._count = 0
        self._releases_left = 0

    def add(self, name: str, settings: MessageOutputSettings, actuator: Actuator) -> None:
        """Lets an actuator fill signals of this message. Raises ValueError."""
        for key in settings.model_fields_set & {"period", "counter", "checksum"}:
            if self._given.setdefault(key, getattr(settings, key)) != getattr(settings, key):
                raise ValueError(f"another actuator gives {self._message.name} another '{key}'")
        self.period_s = self._given.get("period", settings.period)
        for signal_name, source in settings.signals.items():
            signal = self._signal(signal_name)
            self._assignments.add(name, signal.name, source)
            self._conversions[signal.name] = _conversion(source, actuator, signal)
        if settings.counter:
            self._counter = self._signal(settings.counter)
        if settings.checksum:
            where = self._signal(settings.checksum.signal)
            is_little = where.byte_order == "little_endian"
            if where.length != 8 or where.start % 8 != (0 if is_little else 7):
                raise ValueError(f"the checksum {where.name} must fill one byte")
            self._checksum = where.start // 8, _CHECKSUMS[settings.checksum.method]
        # Now, rather than when the truck is moving.
        self._data({})
        self._data({name: dict.fromkeys(actuator.keys, 0.0)})

    def send_together(self, commands: Mapping[str, DataContainer]) -> None:
        if self._guard:
            commands = self._guard.admit(commands)
            if self._guard.is_taken and not commands and not self._releases_left:
                return
        message = self._message
        is_fd = message.is_fd or message.length > 8
        self._send(self._frame_id, message.is_extended_frame, self._data(commands), is_fd)
        self._count += 1
        self._releases_left = RELEASE_REPEATS if commands else max(self._releases_left - 1, 0)

    def faults(self) -> list[str]:
        return self._guard.faults() if self._guard else []

    def _signal(self, name: str) -> Any:
        return self._database.find(name, self._message)[1]

    def _data(self, commands: Mapping[str, Mapping[str, Any]]) -> bytes:
        message = self._message
        raw = {each.name: self._idle(each) for each in message.signals}
        for name, source, values in self._assignments.of(commands):
            signal = message.get_signal_by_name(name)
            value = source.fill(values, *self._conversions[name])
            if values is None and source.key is None and source.released is None:
                # A release is the same kind of frame as the command, with its flags and modes off.
                value = source.value if signal.is_multiplexer else 0
            if value is not None:
                raw[name] = _raw(signal, value)
        if self._counter:
            raw[self._counter.name] = self._count % 2**self._counter.length
        try:
            data = bytearray(
                message.encode(raw, scaling=False, padding=self._is_j1939, strict=False)
            )
        except Exception as error:  # cantools passes on what its bit packer raises.
            raise ValueError(f"{message.name} cannot be encoded: {error}") from None
        if self._checksum:
            at, checksum_of = self._checksum
            data[at] = checksum_of(bytes(data[:at] + data[at + 1 :]))
        return bytes(data)

    def _idle(self, signal: Any) -> float:
        if self._is_j1939 and not signal.is_signed and not signal.is_float:
            return int(2**signal.length - 1)  # Not available.
        return _raw(signal, 0.0) if signal.raw_initial is None else signal.raw_initial


def _conversion(source: Source, actuator: Actuator, signal: Any) -> tuple[float, float]:
    source.check_key(actuator.keys)
    if source.key is None or not actuator.keys[source.key]:
        return 1.0, 0.0
    unit = (signal.unit or "").strip() if source.unit is None else source.unit
    try:
        return conversion(actuator.keys[source.key], unit)
    except ValueError as error:
        raise ValueError(f"{signal.name}: {error}. Give its 'unit'") from None


def _raw(signal: Any, value: Any) -> float:
    """A value beyond the signal's range stops at its end, and never wraps round."""
    if isinstance(value, str):
        for raw, name in (signal.choices or {}).items():
            if str(name) == value:
                return int(raw)
        raise ValueError(f"{signal.name} has no value named '{value}'")
    if (
        signal.minimum is not None
        and signal.maximum is not None
        and signal.minimum < signal.maximum
    ):
        value = min(max(value, signal.minimum), signal.maximum)
    exact: float = (value - signal.offset) / signal.scale
    if signal.is_float:
        return exact
    low = -(2 ** (signal.length - 1)) if signal.is_signed else 0
    return int(min(max(round(exact), low), low + 2**signal.length - 1))
