"""Encodes and decodes the causes at the end of a little-endian message.

This is the fast path. `parser` reads the same the obvious way.
"""

import struct
from functools import lru_cache

from fusion_core.data.limits import MAX_NAME_LENGTH, MAX_SENSORS
from fusion_core.data.origin import Cause, cause_of
from fusion_core.data.shape import check_name
from fusion_core.wire.parser import HEADER_SIZE

_LENGTH = struct.Struct("<I")
_NUMBERS = struct.Struct("<qQqQ")
# In UTF-8, and with its closing NUL.
_MAX_NAME_BYTES = 4 * MAX_NAME_LENGTH + 1


def with_causes(data: bytes, causes: tuple[Cause, ...]) -> bytes:
    """Appends the causes to a message that so far ends with their count."""
    # Each cause starts on a multiple of four, as it follows a count or a 64-bit number.
    parts, start = [data], len(data) & 7
    for sensor, first_ns, first, last_ns, last in causes:
        parts += (_encode_name(sensor, start), _NUMBERS.pack(first_ns, first, last_ns, last))
        start = HEADER_SIZE
    return b"".join(parts)


def read_causes(data: bytes, position: int, count: int) -> tuple[Cause, ...]:
    """Reads `count` causes from `position` on. Raises struct.error or ValueError if malformed."""
    if count > MAX_SENSORS:
        raise ValueError("too many causes")
    causes = []
    for _ in range(count):
        (length,) = _LENGTH.unpack_from(data, position)
        if length > _MAX_NAME_BYTES:
            raise ValueError("a cause's name is too long")
        end = position + 4 + length
        name, position = _decode_name(data[position + 4 : end]), end + ((HEADER_SIZE - end) & 7)
        causes.append(cause_of((name, *_NUMBERS.unpack_from(data, position))))
        position += _NUMBERS.size
    return tuple(causes)


@lru_cache(maxsize=2 * MAX_SENSORS)
def _encode_name(name: str, start: int) -> bytes:
    """Encodes a sensor's name, with the padding up to the numbers that follow it."""
    content = name.encode() + b"\0"
    return _LENGTH.pack(len(content)) + content + bytes(-(start + len(content)) & 7)


@lru_cache(maxsize=MAX_SENSORS)
def _decode_name(content: bytes) -> str:
    if not content.endswith(b"\0"):
        raise ValueError("a string does not end where its length says")
    check_name(name := content[:-1].decode(), "a cause's sensor")
    return name
