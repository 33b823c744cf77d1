"""Reads what a message says of itself, and leaves its values undecoded.

This is a fast path for little-endian messages without a frame id, as the framework writes them.
`parser` reads any other.
"""

import struct
from collections.abc import Callable, Collection
from functools import lru_cache

from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer, assemble
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.data.shape import Shape, shape_of
from fusion_core.wire.parser import LITTLE_ENDIAN, MalformedError, parse, skim

_LENGTH = struct.Struct("<I")
# The byte order, the stamp, and the lengths of the frame id and of the sensor's name.
_HEAD = struct.Struct("<2s2xiII4xI")
_FRAME_ID_AT, _SENSOR_AT, _NO_FRAME_ID = 12, 20, _LENGTH.pack(1)
# The run, the two sequence numbers and the expiry.
_NUMBERS = struct.Struct("<QQQq")


def name_bytes(sensor: str) -> bytes:
    """Gives bytes that each message of this sensor holds, in either byte order."""
    return sensor.encode(errors="replace") + b"\0"


def sensor_filter(sensors: Collection[str]) -> Callable[[bytes], bool]:
    """Gives a test of whether a message is of one of these sensors. A malformed one may pass."""
    fields = tuple(_LENGTH.pack(len(name)) + name for name in map(name_bytes, sensors))

    def is_wanted(data: bytes) -> bool:
        if data.startswith(_NO_FRAME_ID, _FRAME_ID_AT):
            return data.startswith(fields, _SENSOR_AT)
        try:
            return skim(data)[0] in sensors
        except MalformedError:
            return True

    return is_wanted


def envelope(data: bytes) -> DataContainer:
    """Gives a message as a report without keys and causes. Raises MalformedError."""
    try:
        if found := _names_end(data):
            end, stamp_ns = found
            shape, source = _names(data[_SENSOR_AT:end])
            run_id, sequence, number, expires_ns = _NUMBERS.unpack_from(data, end | 4)
            origin = source, run_id, sequence, number, expires_ns, ()
            return assemble(shape, stamp_ns, (), origin, 0)
    except (struct.error, ValueError):
        pass
    report = parse(data)[0]
    shape = shape_of(report.sensor, (), (), ())
    return assemble(shape, report.stamp_ns, (), report.origin._replace(causes=()), 0)


def has_same_values(one: bytes, other: bytes) -> bool:
    """Tells by their bytes that two messages have the same values. If not, they still may."""
    if one == other:
        return True
    a, b = _names_end(one), _names_end(other)
    if not (a and b):
        return False
    return one[(a[0] | 4) + _NUMBERS.size :] == other[(b[0] | 4) + _NUMBERS.size :]


def _names_end(data: bytes) -> tuple[int, int] | None:
    """Where the source's name ends, at a multiple of four, and the stamp."""
    order, sec, nanosec, frame_id_bytes, sensor_bytes = _HEAD.unpack_from(data)
    if order != LITTLE_ENDIAN or frame_id_bytes != 1:
        return None
    source_at = _HEAD.size + sensor_bytes + 3 & ~3
    return source_at + _LENGTH.unpack_from(data, source_at)[0] + 7 & ~3, sec * SECOND_NS + nanosec


@lru_cache(maxsize=MAX_SENSORS)
def _names(fields: bytes) -> tuple[Shape, str]:
    """Has the parser check a sensor's and a source's name, in a message that holds nothing else."""
    head = LITTLE_ENDIAN.ljust(_FRAME_ID_AT, b"\0") + _NO_FRAME_ID + bytes(4)
    report = parse(head + fields + bytes(_NUMBERS.size + 12))[0]
    return report.shape, report.source
