"""An armed launch whose actuators share a topic, while its processes die."""

import os
import re
import signal

import psutil
import pytest
from commands import until
from ros_tools import launch, needs

pytestmark = [pytest.mark.ros, needs("ros2launch")]
geometry = pytest.importorskip("geometry_msgs.msg", reason="needs ROS 2")
standard = pytest.importorskip("std_msgs.msg", reason="needs ROS 2")

PROFILE = """
adapters: {ros: {type: ros_topic}}
sensors: {driver: {from: ros, topic: /cab, keys: {brake: "data[0]", cruise_engaged: "data[1]"}}}
plugins: {pilot: {file: pilot.py}}
actuators:
  acceleration:
    to: ros
    plugins: [pilot]
    topic: /drive
    type: geometry_msgs/Twist
    fields: {linear.x: demand}
  horn:
    keys: {level: ""}
    to: ros
    plugins: [pilot]
    topic: /drive
    type: geometry_msgs/msg/Twist
    fields: {angular.z: level}
"""
PILOT = """
from fusion_core import *
class Pilot(Plugin):
    @every(0.02)
    def ask(self):
        self.system.command("acceleration", {"demand": %s})
        self.system.command("horn", {"level": 0.25})
"""


@pytest.fixture
def start(probe, tmp_path):
    def start(demand):
        (tmp_path / "v.yaml").write_text(PROFILE)
        (tmp_path / "pilot.py").write_text(PILOT % demand)
        system = launch("bag:=none", "armed:=true", "vehicle:=v.yaml", cwd=tmp_path)
        system.sent = []
        probe.node.create_subscription(
            geometry.Twist, "/drive", lambda m: system.sent.append((m.linear.x, m.angular.z)), 100
        )
        probe.executor.wake()
        return system

    return start


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_however_the_launch_dies_its_nodes_release_and_end(start, how):
    with start(-2.0) as system:
        until(lambda: system.sent[-20:] == [(-2, 0.25)] * 20, system.__str__)
        nodes = psutil.Process(system.process.pid).children()
        assert len(nodes) == 4
        system.process.send_signal(how)
        until(lambda: all(map(has_ended, nodes)), system.__str__)
        until(lambda: system.sent[-1] == (0, 0))


def test_driving_waits_for_the_driver_at_the_start_and_after_each_nodes_restart(start, probe):
    cab, decisions = (
        probe.node.create_publisher(standard.Int8MultiArray, "/cab", 100),
        probe.collect("/fusion/actuators"),
    )

    def say(is_engaged):
        cab.publish(standard.Int8MultiArray(data=[0, is_engaged]))

    def waits_for_the_driver():
        say(True)
        last = [each for each in list(decisions) if "demand" in each][-10:]
        return [each["override"] for each in last] == ["not_engaged"] * 10

    with start(0.5) as system:
        for node in ("container", "core", None):
            until(waits_for_the_driver, system.__str__)
            until(lambda: say(True) or system.sent[-1:] == [(0, 0.25)], system.__str__)
            until(lambda: say(False) or say(True) or system.sent[-1] == (0.5, 0.25), system.__str__)
            if node:
                found = re.findall(
                    rf"\[{node}-\d+\]: process started with pid \[(\d+)", system.output
                )
                os.kill(int(found[-1]), signal.SIGKILL)
                decisions.clear()
        system.interrupt()
