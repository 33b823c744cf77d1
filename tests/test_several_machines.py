"""Each machine is a network namespace, with shared memory of its own, on a switch in another."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
from commands import Program, until
from ros_tools import needs

from rig.nodes import installed_in

MACHINES = ("core", "container", "bridge")
OWN_MEMORY = ["sh", "-c", 'mount -t tmpfs none /dev/shm && exec "$@"', "sh"]
BYSTANDER = "import rclpy; rclpy.init(); rclpy.spin(rclpy.create_node('bystander'))"
LOOKING = """
import rclpy, time
rclpy.init()
node = rclpy.create_node("looking")
while True:
    print("sees", *sorted(name for name, _ in node.get_topic_names_and_types()), flush=True)
    print("nodes", *node.get_node_names(), flush=True)
    time.sleep(0.1)
"""

pytestmark = [pytest.mark.ros, needs("ros2launch")]


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


class Network:
    def __init__(self, stack, folder):
        self._stack, self._prefix = stack, f"fusion-{os.getpid()}"
        self._environment = installed_in(folder)
        self._vehicle = folder / "v.yaml"
        self._vehicle.write_text(
            "extends: $RIG/load.yaml\nadapters: {load: {others: 20, probes: 20}}"
        )
        switch = self._add("switch")
        ip(f"-n {switch} link add switch up type bridge mcast_snooping 0")
        for number, name in enumerate(MACHINES, 1):
            own = self._add(name)
            ip(f"-n {switch} link add to-{name} up master switch type veth peer eth0 netns {own}")
            ip(f"-n {own} address add 10.0.0.{number}/24 dev eth0")
            ip(f"-n {own} link set eth0 up")
            ip(f"-n {own} route add default dev eth0")

    def run(self, machine, *command, **more):
        inside = ["ip", "netns", "exec", f"{self._prefix}-{machine}", *OWN_MEMORY, *command]
        return self._stack.enter_context(Program(inside, env=self._environment | more))

    def launch(self, machine, *arguments):
        common = "bag:=none", "armed:=true", "viewer:=false", f"vehicle:={self._vehicle}"
        return self.run(
            machine, "ros2", "launch", "fusion_core", "truck.launch.py", *common, *arguments
        )

    def plug(self, machine, how):
        ip(f"-n {self._prefix}-switch link set to-{machine} {how}")

    def _add(self, name):
        name = f"{self._prefix}-{name}"
        if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", name]).returncode:
            pytest.skip("needs iproute2, and the right to make network namespaces")
        self._stack.callback(ip, f"netns delete {name}")
        ip(f"-n {name} link set lo up")
        return name


@pytest.fixture
def network(ros_domain, tmp_path):
    with ExitStack() as stack:
        yield Network(stack, tmp_path)


def test_cut_link_releases_the_actuators_and_the_system_recovers(network):
    *_, bridge = (network.launch(name, "network:=subnet", f"nodes:={name}") for name in MACHINES)

    def last(count):
        return re.findall(r"\] (delay|released) ", bridge.output)[-count:]

    for machine in MACHINES:
        until(lambda: last(10) == ["delay"] * 10, bridge.__str__)
        network.plug(machine, "down")
        until(lambda: last(1) == ["released"], bridge.__str__)
        network.plug(machine, "up")
    until(lambda: last(10) == ["delay"] * 10, bridge.__str__)
    copy = network.launch("core", "network:=subnet", "nodes:=container")
    assert copy.wait() != 0
    assert "/fusion/container is running already, on another machine" in copy.output


def test_by_default_another_machine_finds_a_bystander_but_not_the_system(network):
    subnet = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
    looking = network.run("bridge", sys.executable, "-c", LOOKING, **subnet)
    looking.expect("sees")
    network.launch("core").expect("] delay ")
    network.run("core", sys.executable, "-c", BYSTANDER, **subnet)
    looking.expect(" bystander", times=10)
    assert "/fusion/" not in looking.output
