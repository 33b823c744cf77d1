"""A launched run, in which all sorts of things happen, replayed exactly on each DDS."""

import os
import re
import signal
import subprocess
import sys

import psutil
import pytest
from commands import PATIENCE_S, circle, until, write_bag
from ros_tools import launch, needs, pid_of
from witnesses import LOOP, replays_exactly, witness

pytestmark = [pytest.mark.ros, needs("ros2launch")]

# An adapter with a sensor that comes late now and then, and another that floods on request.
ADAPTER = """
import os, threading, time
from fusion_core import DataContainer
from fusion_core.adapters import Adapter, Output

class Lamp(Output):
    def send(self, report): pass
    def release(self): pass

class Cab(Adapter):
    def __init__(self, setup):
        super().__init__(setup)
        self.actuator_outputs = {name: Lamp() for name in setup.actuators()}

    def start(self, feed):
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.run, args=(feed,))
        self.thread.start()

    def run(self, feed):
        number = 0
        while not self.stopping.wait(0.02):
            number, now_ns = number + 1, time.time_ns()
            feed(DataContainer("wheels", now_ns - 5 * 10**7 * (number % 7 == 0), {"speed": 0.0}))
            feed(DataContainer("imu", now_ns, {"yaw_rate": number / 1e6}))
            feed(DataContainer("driver", now_ns, {"steering_torque": number % 9}))
            for count in range(100 if os.path.exists("flood") else 0):
                feed(DataContainer("flood", now_ns, {"count": count, "ballast": "x" * 4000}))
            if os.path.exists("flood") and number % 10 == 0:
                print("flooded", flush=True)

    def stop(self):
        self.stopping.set()
        self.thread.join()
"""
PROFILE = """
keep: 1 s
adapters: {cab: {type: cab}}
plugins: {apart: {isolated: true}, dead_reckoning: {}}
actuators:
  warning: {to: cab, plugins: [guest, apart]}
  steer: {plugins: [looping]}
"""
SET_GAIN = """
import rclpy, sys
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
rclpy.init()
node = rclpy.create_node("setter")
client = AsyncParameterClient(node, "/fusion/guest")
while True:
    future = client.set_parameters([Parameter("gain", value=2.0)])
    rclpy.spin_until_future_complete(node, future, timeout_sec=0.5)
    if future.done():
        sys.exit(not future.result().results[0].successful)
"""
# Each witness says how far it has come, which spares the test a node of its own on each DDS.
SAY = (
    "self.n = getattr(self, 'n', 0) + 1; self.n % 10 or print('{} goes on', self.gain, flush=True)"
)


# Both seed the same generator, each in its own process.
SAY += "; self.n > 1 or random.seed(1); self.sum += random.random()"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "plugins"
    witness(folder, "guest", then=SAY.format("guest 1"), other="apart")
    witness(folder, "apart", then=SAY.format("apart"), other="guest")
    (folder / "looping.py").write_text(LOOP)
    return folder


def goes_on(system, *texts):
    for text, count in [(text, system.output.count(text)) for text in texts]:
        system.expect(text, times=count + 1)


def test_armed_run_with_shedding_tuning_reloads_and_killed_nodes(
    dds, folder, tmp_path, monkeypatch
):
    (tmp_path / "cab.py").write_text(ADAPTER)
    (tmp_path / "cab-1.dist-info").mkdir()
    (tmp_path / "cab-1.dist-info/METADATA").write_text("Name: cab\nVersion: 1\n")
    (tmp_path / "cab-1.dist-info/entry_points.txt").write_text("[fusion.adapters]\ncab = cab:Cab")
    (tmp_path / "v.yaml").write_text(PROFILE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    options = "bag:=none", "armed:=true", "vehicle:=v.yaml", "plugin_dir:=plugins", "record:=run"
    with launch(*options, "viewer:=false", cwd=tmp_path) as system:
        goes_on(system, "guest 1 goes on", "apart goes on")
        subprocess.run([sys.executable, "-c", SET_GAIN], check=True, timeout=PATIENCE_S)
        goes_on(system, "guest 1 goes on 2.0")
        witness(folder, "guest", 2, then=SAY.format("guest 2"), other="apart")
        goes_on(system, "guest 2 goes on")

        # The container stalls while over 7,000 reports are sent. The sender keeps the last 4,096,
        # and the largest socket buffer the first 2,000, so some are lost however fast it resumes.
        # It is suspended as by Ctrl-Z: after SIGSTOP, a stall of 5 s would count as a freeze.
        container = pid_of(system, "container")
        os.kill(container, signal.SIGTSTP)
        until(lambda: psutil.Process(container).status() == psutil.STATUS_STOPPED)
        (tmp_path / "flood").touch()
        system.expect("flooded", times=8)
        (tmp_path / "flood").unlink()
        os.kill(container, signal.SIGCONT)
        lost = re.compile(r"container\]: \S+ reports on /fusion/data were lost")
        until(lambda: lost.search(system.output), system.__str__)

        os.kill(container, signal.SIGKILL)
        system.expect("container has ended")
        system.expect("guest]: is loaded", times=2)
        goes_on(system, "guest 2 goes on", "apart goes on")
        os.kill(pid_of(system, "core"), signal.SIGKILL)
        system.expect("Joining its new run", times=4)
        goes_on(system, "guest 2 goes on", "apart goes on")
        goes_on(system, "guest 2 goes on", "apart goes on")
        system.interrupt()
    live = replays_exactly(tmp_path / "run", "--plugin-dir", folder).live
    assert {each.source for each in live} == {"guest", "apart", "looping", "dead_reckoning", "gate"}
    assert len({each.origin.run_id for each in live}) == 2


def test_played_run_whose_nodes_are_all_killed(dds, folder, tmp_path):
    bag = write_bag(tmp_path / "bag", circle(1.5))
    (tmp_path / "v.yaml").write_text("extends: truck\nplugins: {apart: {isolated: true}}")
    options = f"bag:={bag}", "loop:=true", "vehicle:=v.yaml", "plugin_dir:=plugins", "record:=run"
    with launch(*options, "viewer:=false", cwd=tmp_path) as system:
        files = (tmp_path / "run/part_2").glob
        until(lambda: sum(each.stat().st_size for each in files("*.mcap")) > 20_000, system.__str__)
        os.killpg(system.process.pid, signal.SIGKILL)
    replays_exactly(tmp_path / "run", "--plugin-dir", folder, is_cut=True)
