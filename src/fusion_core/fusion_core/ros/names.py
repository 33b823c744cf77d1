"""Places the framework's topics and services in a truck's namespace.

The engine and its bags always say /fusion/data. The nodes live in NAMESPACE/fusion, and so say
`data` to ROS 2, which then applies the namespace and any remap.
"""

from rclpy.node import Node

from fusion_core.data.topics import NAMESPACE


def relative(name: str) -> str:
    """Gives the name that a node passes to ROS 2. One outside /fusion stays as it is."""
    return name.removeprefix(f"{NAMESPACE}/")


def truck_namespace(node: Node) -> str:
    """Gives such as '/truck1', or '' for a truck that has none."""
    namespace: str = node.get_namespace()
    return namespace.removesuffix(NAMESPACE).rstrip("/")


def keeping_name(name: str) -> list[str]:
    """Gives the arguments of a further node that follows its process's, but for their name."""
    return ["--ros-args", "-r", f"__node:={name}"]
