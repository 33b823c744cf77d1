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


def serialised(message_type: str, fields: Fields) -> bytes:
    """What `fields` leaves out is zero or empty. A nested message is a dict too."""
    return bytes(typestore().serialize_cdr(built(typestore(), message_type, fields), message_type))


def header(stamp_ns: int, frame: str) -> Fields:
    return {"stamp": duration(stamp_ns), "frame_id": frame}


def duration(time_ns: int) -> Fields:
    return dict(zip(("sec", "nanosec"), divmod(time_ns, SECOND_NS), strict=True))


def point(place: complex, z: float = 0.0) -> Fields:
    return {"x": place.real, "y": place.imag, "z": z}


def turned(yaw: float) -> Fields:
    return {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}


def pose(place: complex, yaw: float = 0.0, z: float = 0.0) -> Fields:
    return {"position": point(place, z), "orientation": turned(yaw)}


def built(store: Typestore, message_type: str, fields: Fields) -> Any:
    values = dict(_defaults(store, message_type))
    descriptions = dict(store.fielddefs[message_type][1])
    for name, value in fields.items():
        values[name] = _converted(store, descriptions[name], value)
    return store.types[message_type](**values)


@cache
def _defaults(store: Typestore, message_type: str) -> Fields:
    return {name: _converted(store, each, None) for name, each in store.fielddefs[message_type][1]}


def _converted(store: Typestore, description: Any, value: Any) -> Any:
    kind, detail = description
    if kind == Nodetype.NAME:
        return built(store, detail, value or {})
    if kind == Nodetype.BASE:
        return value if value is not None else "" if detail[0] == "string" else 0
    item, length = detail
    if item[0] == Nodetype.BASE and item[1][0] != "string":
        given = np.zeros(length if kind == Nodetype.ARRAY else 0) if value is None else value
        return np.asarray(given, dtype=item[1][0])
    return [_converted(store, item, each) for each in value or ()]
