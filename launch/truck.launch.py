"""Starts the core, a plugin container and the bridge. By default it plays the bundled run."""

import math
import sys
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import ComposableNodeContainer, Node
from launch_ros.parameter_descriptions import ParameterValue

# Holds Ctrl-C back until the node has its handler, which then unblocks it.
_PREFIX = "env --block-signal=INT" if sys.platform == "linux" else ""


def generate_launch_description() -> LaunchDescription:
    bundled = Path(get_package_share_directory("fusion_core")) / "bags" / "test_track"
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "vehicle",
                default_value="truck",
                description="A vehicle profile's file, or a bundled profile's name.",
            ),
            DeclareLaunchArgument(
                "bag",
                default_value=str(bundled),
                description="A recording to play, or several joined by commas. With 'none' the "
                "bridge listens, for live input or a separate `ros2 bag play`.",
            ),
            DeclareLaunchArgument(
                "rate", default_value="1.0", description="Play this many times faster."
            ),
            DeclareLaunchArgument(
                "loop", default_value="false", description="Play again and again."
            ),
            DeclareLaunchArgument(
                "use_sim_time",
                default_value="auto",
                description="Follow /clock. 'auto' does so when the bridge plays a recording.",
            ),
            DeclareLaunchArgument(
                "network",
                default_value="localhost",
                choices=["localhost", "subnet"],
                description="How far ROS 2's discovery reaches.",
            ),
            DeclareLaunchArgument(
                "armed",
                default_value="false",
                description="Let commands reach the truck. Needs bag:=none and real time.",
            ),
            OpaqueFunction(function=_nodes),
        ]
    )


def _nodes(context: LaunchContext) -> list[Any]:
    given: dict[str, str] = context.launch_configurations
    recordings = _recordings(given["bag"])
    use_sim_time = (
        bool(recordings) if given["use_sim_time"] == "auto" else _flag(given, "use_sim_time")
    )
    if recordings and not use_sim_time:
        raise ValueError("A recording plays on its own clock. Drop use_sim_time, or add bag:=none.")
    armed = _flag(given, "armed")
    if armed and use_sim_time:
        raise ValueError("A recording or simulated time cannot be armed. Arm only with bag:=none.")
    common = {
        "armed": armed,
        "vehicle": ParameterValue(given["vehicle"], value_type=str),
        "use_sim_time": use_sim_time,
    }
    playing = {"rate": _rate(given["rate"]), "loop": _flag(given, "loop")}
    if recordings:
        playing["recordings"] = ParameterValue(recordings)
    shared = {
        "namespace": "fusion",
        "output": "screen",
        "prefix": _PREFIX or None,
        "on_exit": _end_all,
        "additional_env": {
            "ROS_AUTOMATIC_DISCOVERY_RANGE": given["network"].upper(),
            "PYTHONUNBUFFERED": "1",
        },
    }
    return [
        Node(
            package="fusion_core",
            executable="fusion_core_node",
            name="core",
            exec_name="core",
            parameters=[common],
            **shared,
        ),
        ComposableNodeContainer(
            package="fusion_core",
            executable="fusion_container_node",
            name="container",
            exec_name="container",
            parameters=[common],
            **shared,
        ),
        Node(
            package="rtmaps_bridge",
            executable="fusion_bridge_node",
            name="bridge",
            exec_name="bridge",
            parameters=[common, playing],
            **shared,
        ),
    ]


def _end_all(event: Any, context: LaunchContext) -> None:
    """A system that lacks a node must not look as if it ran. Raising gives exit status 1."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} has ended; its message is above.")


def _recordings(bag: str) -> list[str]:
    if bag.lower() == "none":
        return []
    names = [bag] if Path(bag).exists() else bag.split(",")
    paths = [Path(name.strip()).expanduser().absolute() for name in names]
    for path in paths:
        # A name may end in a shift of its clock, such as @-2h.
        if not path.exists() and not path.with_name(path.name.rpartition("@")[0] or "@").exists():
            raise ValueError(f"There is no recording at {path}. To listen instead, give bag:=none.")
    return [str(path) for path in paths]


def _flag(given: dict[str, str], name: str) -> bool:
    if given[name].lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"{name} must be true or false, not '{given[name]}'.")
    return given[name].lower() in ("true", "1")


def _rate(text: str) -> float:
    try:
        rate = float(text)
    except ValueError:
        rate = math.nan
    if not 0 < rate < math.inf:
        raise ValueError(f"rate must be a number above zero, not '{text}'.")
    return rate
