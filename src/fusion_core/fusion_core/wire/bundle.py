"""Packs many serialised messages into one string of bytes, and unpacks them."""

from collections.abc import Iterable, Iterator


def bundle(messages: Iterable[bytes]) -> bytes:
    """Joins messages, each after its length in four bytes, little-endian."""
    return b"".join([len(message).to_bytes(4, "little") + message for message in messages])


def unbundle(data: bytes) -> Iterator[bytes]:
    """Yields the messages that `bundle` has joined."""
    end = 0
    while end < len(data):
        start = end + 4
        end = start + int.from_bytes(data[end:start], "little")
        yield data[start:end]
