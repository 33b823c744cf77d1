"""Finds the framework's topics in a bag, under whichever namespace its truck had."""

from collections.abc import Sequence
from pathlib import Path

from fusion_core.bags.storage import Channel
from fusion_core.data import topics
from fusion_core.errors import UserError
from fusion_core.wire import schema

_OWN_TOPICS = (topics.DATA, *topics.NOT_INPUTS, topics.STEPS)
# Before the topics of a truck without a namespace, so that they do not pass for the chosen one's.
_OTHER_TRUCK = "(another truck) "


def namespace_of(channel: Channel) -> str | None:
    """Gives '/truck1' for /truck1/fusion/data, and None for a topic that is not one of ours."""
    for plain in _OWN_TOPICS:
        if channel.topic.endswith(plain) and channel.type == schema.MESSAGE_TYPE:
            return channel.topic.removesuffix(plain)
    return None


def is_output(topic: str) -> bool:
    """Tells whether a topic of another type than ours lies where a viewer publishes."""
    return f"{topics.NAMESPACE}/" in f"/{topic}"


def strip_namespace(path: Path, channels: Sequence[Channel]) -> str:
    """Gives the topics of the bag's truck their plain names, and returns its namespace.

    Those of trucks that had no input keep other names. Raises UserError if several had.
    """
    ours = {each: space for each in channels if (space := namespace_of(each)) is not None}
    fed = {space for each, space in ours.items() if each.topic == space + topics.DATA}
    if len(fed) > 1:
        raise UserError(_several_trucks(path, sorted(fed)))
    spaces = fed or set(ours.values())
    namespace = spaces.pop() if len(spaces) == 1 else ""
    for each, space in ours.items():
        if space == namespace:
            each.topic = each.topic.removeprefix(namespace)
        elif not space:
            each.topic = _OTHER_TRUCK + each.topic
    return namespace


def _several_trucks(path: Path, spaces: list[str]) -> str:
    names, last = ", ".join(each or "/" for each in spaces), spaces[-1]
    return (
        f"{path} holds the reports of {len(spaces)} trucks, in the namespaces {names}. Take one "
        f"out with `ros2 bag convert -i {path} -o one.yaml`, where one.yaml holds "
        f"`output_bags: [{{uri: {last.rpartition('/')[2]}, regex: '^{last}/|^/clock$'}}]`."
    )
