"""Starts listening to ROS topics, where there is a ROS 2."""

from importlib.util import find_spec
from typing import Any

from fusion_core.adapters import Feed, TopicReader, UnavailableError


def absolute(topic: str) -> str:
    """Returns a topic's name with its leading slash."""
    # ROS 1 bags, and people, leave out the first slash.
    return "/" + topic.lstrip("/")


def is_latched(topic: str) -> bool:
    """Returns whether what was sent on a topic before we listened still holds."""
    return topic.endswith("/tf_static")


def require_ros() -> None:
    """Raises UnavailableError unless ROS 2 is sourced."""
    if not find_spec("rclpy"):
        raise UnavailableError("it needs ROS 2, and none is sourced")


def listen(adapter: TopicReader, feed: Feed) -> Any:
    """Subscribes to the adapter's topics, and returns an object with a `stop` method."""
    require_ros()
    from rtmaps_bridge.ros.topic_listener import TopicListener

    return TopicListener(adapter, feed)
