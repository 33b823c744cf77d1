"""Serialises standard messages from plain dicts, with or without ROS 2."""

import math
from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

from fusion_core.clock import SECOND_NS
from fusion_core.wire.schema import typestore

Fields = dict[str, Any]


def serialise(message_type: str, fields: Fields) -> bytes:
    """Serialises a message in CDR from a dict of its fields.

    A nested message is a dict too. A field that is left out is zero or empty.
    """
    return bytes(
        typestore().serialize_cdr(build_message(typestore(), message_type, fields), message_type)
    )


def header(stamp_ns: int, frame: str) -> Fields:
    return {"stamp": duration(stamp_ns), "frame_id": frame}


def duration(time_ns: int) -> Fields:
    """Gives the fields of a Duration, which are also those of a Time."""
    return dict(zip(("sec", "nanosec"), divmod(time_ns, SECOND_NS), strict=True))


def point(position: complex, z: float = 0.0) -> Fields:
    return {"x": position.real, "y": position.imag, "z": z}


def quaternion(yaw: float) -> Fields:
    """Gives the fields of a rotation by `yaw` about the vertical."""
    return {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}


def pose(position: complex, yaw: float = 0.0, z: float = 0.0) -> Fields:
    return {"position": point(position, z), "orientation": quaternion(yaw)}


def build_message(store: Typestore, message_type: str, fields: Fields) -> Any:
    """Makes a rosbags message object from a dict of its fields, as `serialise` takes them."""
    values = dict(_defaults(store, message_type))
    descriptions = dict(store.fielddefs[message_type][1])
    for name, value in fields.items():
        values[name] = _convert(store, descriptions[name], value)
    return store.types[message_type](**values)


@cache
def _defaults(store: Typestore, message_type: str) -> Fields:
    return {name: _convert(store, each, None) for name, each in store.fielddefs[message_type][1]}


def _convert(store: Typestore, description: Any, value: Any) -> Any:
    kind, detail = description
    if kind == Nodetype.NAME:
        return build_message(store, detail, value or {})
    if kind == Nodetype.BASE:
        return value if value is not None else "" if detail[0] == "string" else 0
    item, length = detail
    if item[0] == Nodetype.BASE and item[1][0] != "string":
        given = np.zeros(length if kind == Nodetype.ARRAY else 0) if value is None else value
        return np.asarray(given, dtype=item[1][0])
    return [_convert(store, item, each) for each in value or ()]
