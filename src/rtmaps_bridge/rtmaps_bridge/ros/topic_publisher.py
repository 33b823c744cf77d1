"""Publishes messages of a type that is known only by its name."""

from typing import Any

from rclpy.duration import Duration
from rclpy.qos import QoSProfile

from rtmaps_bridge.ros.side_node import SideNode, message_class
from rtmaps_bridge.topics.live import absolute

# A command replaces the one before it; results are all wanted.
_COMMAND_DEPTH = 1
_RESULT_DEPTH = 100
# How long a release may take to reach its subscribers when the bridge ends.
_FAREWELL_S = 0.5


class TopicPublisher:
    """Publishes an output's messages on its topic."""

    def __init__(self, name: str, topic: str, type_name: str, is_command: bool) -> None:
        self.new_message = message_class(type_name)
        self._side = SideNode(f"publisher_{name}")
        qos = QoSProfile(depth=_COMMAND_DEPTH if is_command else _RESULT_DEPTH)
        try:
            topic = self._side.names.to_publish(absolute(topic))
            self._publisher = self._side.node.create_publisher(self.new_message, topic, qos)
        except Exception as error:  # rclpy has several errors for a name that it dislikes.
            self._side.close()
            raise ValueError(str(error)) from None
        self.publish = self._publisher.publish

    def resize(self, message: Any, field: str, length: int) -> None:
        """Fills a sequence of messages with empty ones, unless it has that length."""
        element = message.SLOT_TYPES[
            list(message.get_fields_and_field_types()).index(field)
        ].value_type
        if hasattr(element, "namespaces") and len(getattr(message, field)) != length:
            cls = message_class(f"{element.namespaces[0]}/{element.name}")
            setattr(message, field, [cls() for _ in range(length)])

    def close(self) -> None:
        self._publisher.wait_for_all_acked(Duration(seconds=_FAREWELL_S))
        self._side.close()
