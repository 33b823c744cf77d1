"""Decodes a message the obvious way: field by field, checking everything.

The codec learns its layouts from this parser.
"""

import struct
from typing import Any

import numpy as np

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer, with_origin
from fusion_core.data.limits import MAX_KEYS, MAX_SENSORS
from fusion_core.data.origin import Cause, Origin
from fusion_core.data.shape import ValueType, check_name

# CDR's first four bytes name the byte order; alignment counts from behind them.
HEADER_SIZE = 4
LITTLE_ENDIAN = b"\x00\x01"
_BYTE_ORDERS = {LITTLE_ENDIAN: "<", b"\x00\x00": ">"}
_LENGTHS = {mark: struct.Struct(f"{order}I").unpack_from for mark, order in _BYTE_ORDERS.items()}


class MalformedError(ValueError):
    """The bytes are not a sound fusion_msgs/DataContainer."""


class Cursor:
    """Reads the fields of a CDR message in turn. Raises ValueError where one is malformed."""

    def __init__(self, data: bytes, position: int = HEADER_SIZE) -> None:
        if data[:2] not in _BYTE_ORDERS:
            raise ValueError("it is not plain CDR")
        self._order = _BYTE_ORDERS[data[:2]]
        self._data = data
        self._position = position

    def number(self, code: str) -> Any:
        """Reads a number of the type that this `struct` code stands for."""
        size = struct.calcsize(code)
        return struct.unpack(self._order + code, self._take(size, size))[0]

    def text(self) -> str:
        content = self._take(self.number("I"), 1)
        if content[-1:] != b"\0" or b"\0" in content[:-1]:
            raise ValueError("a string does not end where its length says")
        return content[:-1].decode()

    def array(self) -> Any:
        count = self.number("I")
        return np.frombuffer(self._take(8 * count, 8 if count else 1), self._order + "f8")

    def count(self, limit: int, what: str) -> int:
        """Reads the length of a sequence of `what`, and refuses one above `limit`."""
        count: int = self.number("I")
        if count > limit:
            raise ValueError(f"it has {count} {what}, and the limit is {limit}")
        return count

    def causes(self) -> tuple[Cause, ...]:
        """Reads the last field. Bytes may follow, as Fast DDS hands over its whole buffer."""
        causes = []
        for _ in range(self.count(MAX_SENSORS, "causes")):
            sensor = self.text()
            check_name(sensor, "a cause's sensor")
            causes.append(Cause(sensor, *(self.number(code) for code in "qQqQ")))
        return tuple(causes)

    def _take(self, size: int, alignment: int) -> bytes:
        start = self._position + (HEADER_SIZE - self._position) % alignment
        self._position = start + size
        if self._position > len(self._data):
            raise ValueError("it is cut short")
        return self._data[start : self._position]


def parse(data: bytes) -> tuple[DataContainer, str]:
    """Decodes a message into its report and its header's frame id. Raises MalformedError."""
    try:
        cursor = Cursor(data)
        stamp_ns = cursor.number("i") * SECOND_NS + cursor.number("I")
        frame_id, sensor, source = cursor.text(), cursor.text(), cursor.text()
        for name in filter(None, (frame_id, source)):
            check_name(name, "a frame id or source")
        run_id, sequence, sensor_sequence, expires_ns = (cursor.number(code) for code in "QQQq")
        values, units = {}, {}
        for _ in range(cursor.count(MAX_KEYS, "keys")):
            key = cursor.text()
            units[key] = cursor.text()
            values[key] = _value(cursor, key)
        origin = Origin(source, run_id, sequence, sensor_sequence, expires_ns, cursor.causes())
        return with_origin(DataContainer(sensor, stamp_ns, values, units), origin), frame_id
    except ValueError as error:
        raise MalformedError(str(error)) from None


def skim(data: bytes) -> tuple[str, tuple[str, ...]]:
    """Reads only a message's sensor and keys, and checks nothing else. Raises MalformedError."""
    try:
        length_at = _LENGTHS[data[:2]]
        names, position = [], HEADER_SIZE + 8
        for _ in ("frame id", "sensor", "source"):
            end = position + 4 + length_at(data, position)[0]
            names.append(data[position + 4 : end - 1])
            position = end + 3 & ~3
        # Eight-byte numbers start at 4, 12 and so on. Four of them come before the keys.
        position = (position | 4) + 32
        count, position, keys = length_at(data, position)[0], position + 4, []
        for _ in range(min(count, MAX_KEYS)):
            end = position + 4 + length_at(data, position)[0]
            keys.append(data[position + 4 : end - 1].decode())
            position = end + 3 & ~3
            # Past the unit, the type's byte and two numbers; the text; and the array.
            position = (position + length_at(data, position)[0] + 8 & ~7) + 20
            position = position + length_at(data, position)[0] + 7 & ~3
            floats, position = length_at(data, position)[0], position + 4
            position = (position | 4) + 8 * floats if floats else position
        return names[1].decode(), tuple(keys)
    except (KeyError, ValueError, struct.error) as error:
        raise MalformedError(str(error)) from None


def _value(cursor: Cursor, key: str) -> Any:
    kind = ValueType(cursor.number("B"))
    number, integer = cursor.number("d"), cursor.number("q")
    text, array = cursor.text(), cursor.array()
    filled = {
        ValueType.FLOAT: number != 0,
        kind if kind is ValueType.BOOL else ValueType.INT: integer != 0,
        ValueType.TEXT: text != "",
        ValueType.ARRAY: len(array) > 0,
    }
    if any(is_filled and other is not kind for other, is_filled in filled.items()):
        raise ValueError(f"'{key}' has type {kind.name}, but another field holds a value")
    return (number, integer, bool(integer), text, array)[kind]
