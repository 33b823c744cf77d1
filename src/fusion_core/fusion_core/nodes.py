"""The public names for a package with a ROS 2 node of its own, such as the bridge.

Importing it needs ROS 2.
"""

from fusion_core.adapters.player import Player
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import make_simulator
from fusion_core.data import topics
from fusion_core.engine.playing import playing
from fusion_core.errors import UNRELEASED_STATUS
from fusion_core.ros import qos
from fusion_core.ros.batch_reader import BatchReader
from fusion_core.ros.engine_node import LONGEST_WAIT_S, EngineNode
from fusion_core.ros.fast_dds import fast_dds_profile
from fusion_core.ros.names import keeping_name, truck_namespace
from fusion_core.ros.process import Process, run_node
from fusion_core.ros.ros_clock import clock_message

__all__ = [
    "LONGEST_WAIT_S",
    "UNRELEASED_STATUS",
    "BatchReader",
    "EngineNode",
    "Player",
    "Process",
    "RecordedInput",
    "clock_message",
    "fast_dds_profile",
    "keeping_name",
    "make_simulator",
    "playing",
    "qos",
    "run_node",
    "topics",
    "truck_namespace",
]
