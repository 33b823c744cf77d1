"""A node for an adapter, the same inside the bridge node and under `fusion run`."""

import re
from contextlib import nullcontext
from importlib import import_module
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from fusion_core.nodes import fast_dds_profile, keeping_name, topics, truck_namespace
from rtmaps_bridge.ros.topic_names import TopicNames


class SideNode:
    """A node with a ROS context of its own, for an adapter that may run outside any node."""

    _open = 0
    _owns_context = False

    def __init__(self, name: str) -> None:
        is_first = not rclpy.ok()
        with fast_dds_profile() if is_first else nullcontext():
            if is_first:
                rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
                SideNode._owns_context = True
            SideNode._open += 1
            name = re.sub(r"[^A-Za-z0-9]", "_", name)
            self.node = Node(
                name,
                namespace=topics.NAMESPACE,
                cli_args=keeping_name(name),
                start_parameter_services=False,
                parameter_overrides=[Parameter("use_sim_time", value=False)],
            )
        self.namespace = truck_namespace(self.node)
        self.names = TopicNames(self.namespace, self.resolve)

    def resolve(self, topic: str) -> str:
        """Applies the remaps. What is no valid name stays, for its user to refuse."""
        try:
            name: str = self.node.resolve_topic_name(topic)
        except RuntimeError:
            return topic
        return name

    def close(self) -> None:
        self.node.destroy_node()
        SideNode._open -= 1
        if SideNode._owns_context and not SideNode._open:
            SideNode._owns_context = False
            rclpy.shutdown()


def message_class(type_name: str) -> Any:
    """The class of `package/msg/Name` or `package/Name`. Raises ValueError."""
    package, name = type_name.split("/")[0], type_name.split("/")[-1]
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError):
        raise ValueError(f"{type_name} is not installed, or its workspace is not sourced") from None
