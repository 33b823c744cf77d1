"""What the nodes' own profile changes in Fast DDS."""

import sys

import psutil
import pytest
from commands import Program

pytestmark = pytest.mark.ros
rclpy = pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("fusion_msgs.msg", reason="needs fusion_msgs built")
if "fastrtps" not in rclpy.get_rmw_implementation_identifier():
    pytest.skip("needs Fast DDS", allow_module_level=True)

from ros_probe import node  # noqa: E402

IDLE = """
import os
from fusion_core.ros.process import run_node

def body(process):
    print("Range:", os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"], flush=True)
    process.stop.wait()

run_node("idle", body)
"""

STOCK_CLIENT = """
import rclpy
from fusion_msgs.srv import GetRun

rclpy.init()
node, answer = rclpy.create_node("stock"), None
client = node.create_client(GetRun, "/fusion/get_run")
while answer is None:
    client.wait_for_service()
    call = client.call_async(GetRun.Request())
    rclpy.spin_until_future_complete(node, call, timeout_sec=1.0)
    answer = call.result()
print("Run:", answer.run_id > 0)
"""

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


@pytest.mark.parametrize("reach", ["LOCALHOST", "OFF"])
def test_node_has_no_shared_memory_that_a_killed_listener_could_block(
    ros_domain, monkeypatch, reach
):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", reach)
    with Program([sys.executable, "-c", IDLE]) as program:
        program.expect(f"Range: {reach}")
        mapped = psutil.Process(program.process.pid).memory_maps()
        shared = [each.path for each in mapped if each.path.startswith("/dev/shm/")]
        # A ROS 2 that is built with tracing maps LTTng's pages, which carry no messages.
        assert [each for each in shared if "/lttng-ust-" not in each] == []
        program.interrupt()


def test_node_with_ros_2s_own_settings_and_ours_hear_each_other(ros_domain):
    with node("core"), Program([sys.executable, "-c", STOCK_CLIENT]) as client:
        assert client.wait() == 0
    assert "Run: True" in client.output


def test_node_has_the_standard_ports_and_none_that_a_stock_tool_would_take_for_its_own(ros_domain):
    """Before 2.14.5, Fast DDS announces a port from 7000 to 7399 that it could not open."""
    with Program([sys.executable, "-c", IDLE]) as program:
        program.expect("Range:")
        sockets = psutil.Process(program.process.pid).net_connections("udp")
        program.interrupt()
    ports, first = {each.laddr.port for each in sockets}, 7410 + 250 * ros_domain
    assert len(ports.intersection(range(first, first + 240))) == 2
    assert ports.isdisjoint(range(7000, 7400))


def test_backlog_of_4096_reports_is_kept_whole_and_freed_once_it_is_taken(ros_domain):
    with Program([sys.executable, "-c", BACKLOG]) as program:
        assert program.wait() == 0
    taken, queued_mib, kept_mib = map(float, program.output.split("Backlog:")[1].split()[:3])
    assert taken == 4096
    assert queued_mib > 90
    assert kept_mib < 10
