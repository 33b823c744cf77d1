"""Deserialises a channel's messages, by the bag's own definition or else by a known layout."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from fusion_core.bags.known_types import layouts
from fusion_core.bags.storage import Channel
from fusion_core.errors import UserError

# rosbags makes Python source of a type's name.
_TYPE_NAME = re.compile(r"\w+(/\w+)+", re.ASCII)
_IDL_HEADING = re.compile(r"^={80}\nIDL: .*\n", re.MULTILINE)
_ADD_DEFINITIONS = (
    "`ros2 bag convert` from Iron on adds the definition, where the package that the messages were "
    "made with is sourced."
)
# Damage hits a message here and there. If more of a topic's messages than this share, and than
# this number, fit no known layout, then the type is another, and those that fit do so by chance.
_MAX_DAMAGED_SHARE, _TOLERATED_MISMATCHES = 0.1, 2
_CDR_HEADER_BYTES = 4

Deserializer = Callable[[bytes], Any]


def deserializer(channel: Channel, topic_count: int) -> Deserializer:
    """Gives the function that turns a channel's bytes into message objects.

    Raises ValueError, with the cause and the way out, if the messages cannot be read.
    """
    if channel.encoding not in ("cdr", "ros1"):
        raise ValueError(
            f"its messages are in '{channel.encoding}', and only ROS 1's and ROS 2's are read. "
            "Convert it, or name another topic in the profile."
        )
    if store := defined_types(channel):
        read = store.deserialize_cdr if channel.encoding == "cdr" else store.deserialize_ros1
        return partial(read, typename=channel.type)
    if channel.encoding != "cdr" or not any(layouts(channel.type)):
        raise ValueError(f"the bag does not hold the definition of its type. {_ADD_DEFINITIONS}")
    return _KnownLayout(channel, topic_count)


def defined_types(channel: Channel) -> Typestore | None:
    """Parses the type definition that the bag holds for a channel, or gives None if it has none.

    Raises ValueError if the definition is unsound.
    """
    if not channel.definition.strip():
        return None
    try:
        return _parsed(channel.type, channel.definition_encoding, channel.definition)
    except Exception as error:  # The parser and the generators each have errors of their own.
        why = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200].rstrip(".")
        raise ValueError(
            f"the bag's definition of its type is unsound: {' '.join(why.split())}. Record or "
            "convert it anew, or name another topic in the profile."
        ) from None


# The files of a split bag repeat their definitions.
@lru_cache(maxsize=256)
def _parsed(name: str, encoding: str, definition: bytes) -> Typestore:
    # Only comments and default values can be other than ASCII.
    text = definition.decode(errors="replace")
    if encoding in ("ros1msg", "ros2msg"):
        types = get_types_from_msg(text, name)
    elif encoding in ("ros2idl", "omgidl"):
        parts = filter(str.strip, _IDL_HEADING.split(text))
        types = {key: each for part in parts for key, each in get_types_from_idl(part).items()}
    else:
        raise ValueError(f"it is in '{encoding}'")
    if not all(map(_TYPE_NAME.fullmatch, [name, *types])):
        raise ValueError("a type's name is none that ROS allows")
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    store.get_msgdef(name)
    return store


class _KnownLayout:
    """Deserialises messages whose bag has no definition, by trying the type's known layouts.

    A layout is trusted only for a message that it fills exactly.
    """

    def __init__(self, channel: Channel, topic_count: int) -> None:
        self._channel = channel
        self._store = next(layouts(channel.type))
        self._mismatches = 0
        few = min(_TOLERATED_MISMATCHES, topic_count - 1)
        self._max_mismatches = max(few, _MAX_DAMAGED_SHARE * channel.count)

    def __call__(self, data: bytes) -> Any:
        name = self._channel.type
        if (message := _decode_exactly(self._store, name, data)) is not None:
            return message
        for store in layouts(name):
            if (message := _decode_exactly(store, name, data)) is not None:
                self._store = store
                return message
        self._mismatches += 1
        if self._mismatches > self._max_mismatches:
            raise UserError(
                f"the messages on {self._channel.topic} do not fit the usual {name}, and the bag "
                f"holds no definition of its own. {_ADD_DEFINITIONS}"
            )
        raise ValueError(f"it does not fit {name}")


def _decode_exactly(store: Typestore, name: str, data: bytes) -> Any:
    """Decodes a message, or gives None unless the layout accounts for all of its bytes.

    `deserialize_cdr` would overlook up to three bytes of other fields.
    """
    layout = store.get_msgdef(name)
    try:
        read = {b"\0\0": layout.deserialize_cdr_be, b"\0\1": layout.deserialize_cdr_le}[data[:2]]
        message, end = read(data[_CDR_HEADER_BYTES:], 0, layout.cls, store)
    except Exception:  # What a misfit raises depends on the field at which it shows.
        return None
    # A sender may pad the whole to a multiple of four bytes.
    return message if len(data) - _CDR_HEADER_BYTES in (end, end + -end % 4) else None
