"""What the nodes' own profile changes in Fast DDS."""

import mmap
import os
import re
import sys
from contextlib import ExitStack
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


def kill_between_two_messages(program):
    """That moment lasts microseconds, so its ports are made to look as they do then."""
    process = psutil.Process(program.process.pid)
    locks = [re.fullmatch(r"(/dev/shm/(.+)_port\d+)_el", f.path) for f in process.open_files()]
    process.suspend()
    os.waitpid(process.pid, os.WUNTRACED)
    for path, name in (each.groups() for each in locks if each):
        with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as port:
            # The flags of the first of 1,024 listeners: in use, but neither waiting nor busy.
            flags = port.rfind(f"{name}\0".encode()) - 1024 * 20
            assert port[flags] & 1
            port[flags] &= ~0b110
    process.kill()
    program.wait()


@pytest.mark.parametrize("killed", ["core", "container"])
def test_successor_on_a_dead_port_moves_to_another(ros_domain, tmp_path, killed):
    (tmp_path / "greeter.py").write_text("from fusion_core import *\nclass Greeter(Plugin): pass")
    settings = {"core": {}, "container": {"plugin_dir": tmp_path}}
    with ExitStack() as stack:
        nodes = {name: stack.enter_context(node(name, **settings[name])) for name in settings}
        nodes["container"].expect("is loaded")
        kill_between_two_messages(nodes[killed])
        nodes[killed] = stack.enter_context(node(killed, **settings[killed]))
        nodes[killed].expect("starts again on another port")
        nodes["container"].expect("Joining its new run" if killed == "core" else "is loaded")
        for each in nodes.values():
            each.interrupt()
    assert sum(each.output.count("another port") for each in nodes.values()) == 1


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
