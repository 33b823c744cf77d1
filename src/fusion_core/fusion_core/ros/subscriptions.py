"""A node's subscriptions to the framework's topics."""

from typing import Any

from fusion_msgs.msg import DataContainer as Message
from rclpy.node import Node
from rclpy.qos import QoSProfile

from fusion_core.clock import TopicClock
from fusion_core.engine.engine import Engine
from fusion_core.ros.batch_reader import BATCH, BatchReader
from fusion_core.ros.names import relative
from fusion_core.ros.ros_clock import follow_clock_topic


class Subscriptions:
    """Receives the framework's topics, and gives their messages to an engine in batches."""

    def __init__(self, node: Node, engine: Engine) -> None:
        self.reader = BatchReader(node)
        self._engine = engine
        self._by_topic: dict[str, Any] = {}

    def __contains__(self, topic: str) -> bool:
        return topic in self._by_topic

    def take(self, topic: str, quality: QoSProfile, *, can_wait: bool = False) -> None:
        """Topics are emptied in the order taken. One that `can_wait` is gathered for a moment."""
        take = self._engine.receiver(topic, BATCH)
        self._by_topic[topic] = self.reader.subscribe(
            Message, relative(topic), quality, take, can_wait=can_wait
        )

    def drop(self, topic: str) -> None:
        self.reader.unsubscribe(self._by_topic.pop(topic))
        del self._engine.receivers[topic]

    def take_clock(self) -> None:
        """Follows /clock. Call it last, so that a tick comes after the reports sent before it."""
        if isinstance(self._engine.clock, TopicClock):
            follow_clock_topic(self.reader, self._engine.clock)
