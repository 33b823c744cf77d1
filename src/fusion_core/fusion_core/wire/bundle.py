"""Many messages as one run of bytes: each follows its length, in four bytes, little-endian."""

from collections.abc import Iterable, Iterator


def bundle(messages: Iterable[bytes]) -> bytes:
    return b"".join([len(message).to_bytes(4, "little") + message for message in messages])


def unbundle(data: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(data):
        start = end + 4
        end = start + int.from_bytes(data[end:start], "little")
        yield data[start:end]
