"""The link's messages: one JSON object a line. docs/rtmaps.md defines them."""

import hashlib
import hmac
import json
import math
from typing import Any, NamedTuple

VERSION = 1
DEFAULT_PORT = 7419
MAX_LINE_BYTES = 2**20
# Before a peer has said hello, it gets no more memory than that takes.
MAX_HELLO_BYTES = 1024
# Times are microseconds, and stay exact in any language's floating-point number.
_MAX_US = 2**53


class ProtocolError(Exception):
    """Raised when a peer breaks the protocol. It is sent the text, and disconnected."""


class Sample(NamedTuple):
    """The content of a `report` message, with times on the peer's clock."""

    stream: str
    stamp_us: int
    sent_us: int
    values: dict[str, Any]
    units: dict[str, str]


def encode(kind: str, **fields: Any) -> bytes:
    return json.dumps({"type": kind, **fields}, separators=(",", ":")).encode() + b"\n"


def decode(line: bytes) -> dict[str, Any]:
    """Parses one line into a message. Raises ProtocolError."""
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        raise ProtocolError("a line is not JSON in UTF-8") from None
    if not isinstance(message, dict) or not isinstance(message.get("type"), str):
        raise ProtocolError("a line is no JSON object with a 'type'")
    return message


def proof(secret: str, side: str, bridge_challenge: str, peer_challenge: str) -> str:
    """Shows that `side`, 'peer' or 'bridge', knows the secret, without sending it."""
    text = f"{side} {bridge_challenge} {peer_challenge}".encode(errors="replace")
    return hmac.new(secret.encode(), text, hashlib.sha256).hexdigest()


def field(message: dict[str, Any], name: str, kind: type, default: Any = None) -> Any:
    """Returns a message's field, which must be of this type. Raises ProtocolError."""
    value = message.get(name, default)
    if type(value) is not kind or (isinstance(value, int) and abs(value) > _MAX_US):
        what = {int: "a whole number", str: "text", dict: "an object"}[kind]
        raise ProtocolError(f"'{name}' of a {message['type'][:20]} should be {what}")
    return value


def sample(message: dict[str, Any]) -> Sample:
    """Validates a `report` message, and returns its content. Raises ProtocolError."""
    values, units = field(message, "values", dict), field(message, "units", dict, {})
    if not all(isinstance(unit, str) for unit in units.values()):
        raise ProtocolError("a report's units should be text")
    # JSON has no NaN. A null is no value, and in an array it keeps the place.
    values = {
        key: [math.nan if each is None else each for each in value]
        if type(value) is list
        else value
        for key, value in values.items()
        if value is not None
    }
    stamp_us, sent_us = field(message, "stamp_us", int), field(message, "sent_us", int)
    return Sample(field(message, "sensor", str), stamp_us, sent_us, values, units)
