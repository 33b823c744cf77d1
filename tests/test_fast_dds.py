"""What the nodes' own profile changes in Fast DDS."""

import sys
from importlib.resources import files
from xml.etree.ElementTree import canonicalize

import psutil
import pytest
from commands import Program

pytestmark = pytest.mark.ros
rclpy = pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("fusion_msgs.msg", reason="needs fusion_msgs built")
if "fastrtps" not in rclpy.get_rmw_implementation_identifier():
    pytest.skip("needs Fast DDS", allow_module_level=True)

from ros_probe import node  # noqa: E402

BACKLOG = """
import ctypes
import numpy as np
import rclpy
from fusion_msgs.msg import DataContainer as Message
from fusion_core import DataContainer
from fusion_core.ros import qos
from fusion_core.ros.process import run_node
from fusion_core.wire.codec import Codec

class Heap(ctypes.Structure):
    _fields_ = [("fields", ctypes.c_int * 10)]

mallinfo = ctypes.CDLL(None).mallinfo
mallinfo.restype = Heap

def allocated_mib():
    mapped, _, _, in_heap = mallinfo().fields[4:8]
    return (mapped + in_heap) / 2**20

def body(process):
    unspun = rclpy.create_node("unspun")
    listener = unspun.create_subscription(Message, "/backlog", len, qos.REPORTS, raw=True)
    publisher = process.node.create_publisher(Message, "/backlog", qos.REPORTS)
    while not publisher.get_subscription_count():
        process.stop.wait(0.01)
    report = Codec().encode(DataContainer("cloud", 1, {"x": np.zeros(3200)}))
    before = allocated_mib()
    for _ in range(4096):
        publisher.publish(report)
    queued, taken = allocated_mib() - before, 0
    while listener.handle.take_message(Message, True):
        taken += 1
    print("Backlog:", taken, queued, allocated_mib() - before)

run_node("backlog", body)
"""


def test_node_has_more_shared_memory_than_a_killed_listener_can_pin(probe):
    with node("core") as core:
        probe.listing()
        mapped = psutil.Process(core.process.pid).memory_maps()
        assert max(each.size for each in mapped if "/dev/shm/fast" in each.path) > 512 * 8192
    assert "PROFILES_FILE" not in core.output


def test_backlog_of_4096_reports_is_kept_whole_and_freed_once_it_is_taken(ros_domain):
    with Program([sys.executable, "-c", BACKLOG]) as program:
        assert program.wait() == 0
    taken, queued_mib, kept_mib = map(float, program.output.split("Backlog:")[1].split()[:3])
    assert taken == 4096
    assert queued_mib > 90
    assert kept_mib < 10


def test_profiles_of_the_two_versions_differ_only_in_spelling():
    new, old = (
        canonicalize((files("fusion_core.ros") / name).read_text(), strip_text=True)
        for name in ("fast_dds.xml", "fast_dds_2.xml")
    )
    assert old != new == old.replace("heartbeatPeriod", "heartbeat_period")
