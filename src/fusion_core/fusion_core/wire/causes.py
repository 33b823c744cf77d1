"""The causes at a message's end, little-endian. `parser` reads the same the obvious way."""

import struct
from functools import lru_cache

from fusion_core.data.limits import MAX_NAME_LENGTH, MAX_SENSORS
from fusion_core.data.origin import Cause, cause_of
from fusion_core.data.shape import check_name
from fusion_core.wire.parser import HEADER_SIZE

_LENGTH = struct.Struct("<I")
_NUMBERS = struct.Struct("<qQqQ")
# In UTF-8, and with its closing NUL.
_MOST_NAME_BYTES = 4 * MAX_NAME_LENGTH + 1


def with_causes(data: bytes, causes: tuple[Cause, ...]) -> bytes:
    # Each cause starts on a multiple of four, as it follows a count or a 64-bit number.
    parts, start = [data], len(data) & 7
    for sensor, first_ns, first, last_ns, last in causes:
        parts += (_written(sensor, start), _NUMBERS.pack(first_ns, first, last_ns, last))
        start = HEADER_SIZE
    return b"".join(parts)


def read_causes(data: bytes, position: int, count: int) -> tuple[Cause, ...]:
    """Raises struct.error or ValueError."""
    if count > MAX_SENSORS:
        raise ValueError("too many causes")
    causes = []
    for _ in range(count):
        (length,) = _LENGTH.unpack_from(data, position)
        if length > _MOST_NAME_BYTES:
            raise ValueError("a cause's name is too long")
        end = position + 4 + length
        name, position = _name(data[position + 4 : end]), end + ((HEADER_SIZE - end) & 7)
        causes.append(cause_of((name, *_NUMBERS.unpack_from(data, position))))
        position += _NUMBERS.size
    return tuple(causes)


@lru_cache(maxsize=2 * MAX_SENSORS)
def _written(name: str, start: int) -> bytes:
    """With the padding up to the numbers."""
    content = name.encode() + b"\0"
    return _LENGTH.pack(len(content)) + content + bytes(-(start + len(content)) & 7)


@lru_cache(maxsize=MAX_SENSORS)
def _name(content: bytes) -> str:
    if not content.endswith(b"\0"):
        raise ValueError("a string does not end where its length says")
    check_name(name := content[:-1].decode(), "a cause's sensor")
    return name
