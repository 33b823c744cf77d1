"""Sends an actuator's commands as any message of a DBC."""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import xor
from typing import Any, Literal

from pydantic import Field

from fusion_core import DataContainer
from fusion_core.adapters import Output, Settings
from fusion_core.data.units import conversion
from fusion_core.profile.actuators import Actuator
from fusion_core.profile.fields import Seconds
from rtmaps_bridge.can.signals import Signals
from rtmaps_bridge.mapping.outgoing import Source

# Takes an id, whether it is extended, the data, and whether the frame is CAN FD.
Send = Callable[[int, bool, bytes, bool], None]


def _crc8(data: bytes) -> int:
    """SAE J1850's."""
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
    signal: str
    method: Literal["sum", "xor", "crc8"]


class MessageOutputSettings(Settings):
    message: str
    signals: dict[str, Source] = Field(min_length=1)
    period: Seconds = Field(default=0.02, ge=0.001, le=1.0)
    counter: str | None = None
    checksum: Checksum | None = None


class MessageOutput(Output):
    """Raises ValueError."""

    def __init__(
        self, settings: MessageOutputSettings, actuator: Actuator, signals: Signals, send: Send
    ) -> None:
        self.period_s = settings.period
        self._send = send
        self._message = message = signals.database.message(settings.message)
        self._is_j1939 = signals.is_j1939(message)

        def signal(name: str) -> Any:
            return signals.database.find(name, message)[1]

        self._sources = [
            (signal(name), source, _conversion(source, actuator, signal(name)))
            for name, source in settings.signals.items()
        ]
        self._counter = signal(settings.counter) if settings.counter else None
        self._count = 0
        self._checksum = settings.checksum
        if self._checksum:
            where = signal(self._checksum.signal)
            is_little = where.byte_order == "little_endian"
            if where.length != 8 or where.start % 8 != (0 if is_little else 7):
                raise ValueError(f"the checksum {where.name} must fill one byte")
            self._checksum_byte = where.start // 8
        # Now, rather than when the truck is moving.
        self._data(None)
        self._data(dict.fromkeys(actuator.keys, 0.0))

    def send(self, report: DataContainer) -> None:
        self._send_frame(report)

    def release(self) -> None:
        self._send_frame(None)

    def _send_frame(self, values: Mapping[str, Any] | None) -> None:
        message = self._message
        is_fd = message.is_fd or message.length > 8
        self._send(message.frame_id, message.is_extended_frame, self._data(values), is_fd)
        self._count += 1

    def _data(self, values: Mapping[str, Any] | None) -> bytes:
        message = self._message
        raw = {each.name: self._idle(each) for each in message.signals}
        for signal, source, (factor, shift) in self._sources:
            value = source.fill(values, factor, shift)
            if values is None and source.key is None and source.released is None:
                # A release is the same kind of frame as the command, with its flags and modes off.
                value = source.value if signal.is_multiplexer else 0
            if value is not None:
                raw[signal.name] = _raw(signal, value)
        if self._counter:
            raw[self._counter.name] = self._count % 2**self._counter.length
        try:
            data = bytearray(
                message.encode(raw, scaling=False, padding=self._is_j1939, strict=False)
            )
        except Exception as error:  # cantools passes on what its bit packer raises.
            raise ValueError(f"{message.name} cannot be encoded: {error}") from None
        if self._checksum:
            at = self._checksum_byte
            data[at] = _CHECKSUMS[self._checksum.method](bytes(data[:at] + data[at + 1 :]))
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
