"""Whether DDS has matched a publisher, which only the subscriber's side can tell.

Publishers are named by their ids: a process may never learn the names of another's nodes.
"""

from collections.abc import Iterable
from typing import Any

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy


def own_publishers(node: Node, topic: str) -> list[str]:
    return [
        bytes(each.endpoint_gid).hex()
        for each in node.get_publishers_info_by_topic(topic)
        if (each.node_name, each.node_namespace) == (node.get_name(), node.get_namespace())
    ]


def heard_publishers(node: Node, subscriptions: Iterable[Any]) -> set[str]:
    """DDS gives only the number of matches, so a topic's publishers count once all are matched."""
    heard = set()
    for subscription in subscriptions:
        reliable = {
            bytes(each.endpoint_gid).hex()
            for each in node.get_publishers_info_by_topic(subscription.topic_name)
            if each.qos_profile.reliability == ReliabilityPolicy.RELIABLE
        }
        if subscription.get_publisher_count() >= len(reliable):
            heard |= reliable
    return heard
