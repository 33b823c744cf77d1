"""Measures how long an armed system takes to let go of the brakes.

The three nodes run as processes, and the bridge is on a virtual CAN bus with a mock truck.
"""

import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from rig.nodes import enter_own_domain, installed_in

RIG = Path(__file__).resolve().parent / "rig"
ROUNDS = 10
LIMIT_S = 0.2
LAPSE_S = 0.15
BRAKING, RELEASED = "#7F6DEA", "#7F7DCC"
# Once the launch has died, its nodes end within this.
ORPHANS_LIMIT_S = 1.0
_ENDED = ": all ended"
ON_A_TOPIC = """
adapters: {load: {type: load, others: 100}, ros: {type: ros_topic}}
plugins: {hold_brake: {file: $RIG/hold_brake.py}}
actuators:
  acceleration:
    {to: ros, plugins: [hold_brake], topic: /demand, type: std_msgs/Float32, fields: {data: demand}}
"""


class System:
    def __init__(self) -> None:
        settings = [
            "--ros-args",
            "-p",
            f"vehicle:={RIG / 'bench_truck.yaml'}",
            "-p",
            "armed:=true",
        ]
        self.core, self.container = (
            self._start("-c", f"from fusion_core.ros.{name}_node import main; main()", *settings)
            for name in ("core", "container")
        )
        bench = str(RIG / "bench_truck.py")
        self.bridge = self._start(bench, "rtmaps_bridge.ros.bridge_node", *settings)

    def set_speed(self, kmh: float) -> float:
        """Gives the time of the last frame with the old speed."""
        print(kmh, file=self.bridge.stdin, flush=True)
        return self.time_of("speed")

    def time_of(self, text: str) -> float:
        assert self.bridge.stdout
        return float(next(line for line in self.bridge.stdout if text in line).split()[-1])

    def brake(self) -> None:
        """Returns a second into steady braking, with all that was printed read."""
        self.set_speed(72)
        for _ in range(50):
            self.time_of(BRAKING)

    def _start(self, *arguments: str) -> "subprocess.Popen[str]":
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        command = [sys.executable, *arguments]
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, text=True)


@contextmanager
def braking() -> Iterator[System]:
    system = System()
    try:
        system.brake()
        yield system
    finally:
        for process in (system.bridge, system.container, system.core):
            process.terminate()
            process.communicate()


def one_round() -> dict[str, float]:
    delays = {}
    with braking() as system:
        start = system.set_speed(0)
        delays["The plugin's last request"] = system.time_of(RELEASED) - start
        system.brake()
        start = time.monotonic()
        system.core.kill()
        delays["The core is killed"] = system.time_of(RELEASED) - start
    with braking() as system:
        start = time.monotonic()
        system.bridge.send_signal(signal.SIGINT)
        delays["Ctrl-C"] = system.time_of(RELEASED) - start
    for how in (signal.SIGTERM, signal.SIGKILL):
        event = f"The launch gets {how.name}"
        delays[event], delays[f"{event}{_ENDED}"] = after_the_launch_dies(how)
    return delays


def after_the_launch_dies(how: signal.Signals) -> tuple[float, float]:
    """Seconds until the release is on the actuator's topic, and until the last node has ended."""
    import rclpy
    from std_msgs.msg import Float32

    demands: list[float] = []
    rclpy.init()
    node = rclpy.create_node("truck")
    node.create_subscription(Float32, "/demand", lambda message: demands.append(message.data), 10)
    with TemporaryDirectory() as folder:
        Path(folder, "v.yaml").write_text(ON_A_TOPIC)
        arguments = ["truck.launch.py", "vehicle:=v.yaml", "bag:=none", "armed:=true"]
        launch = psutil.Popen(
            ["ros2", "launch", "fusion_core", *arguments],
            cwd=folder,
            env=installed_in(Path(folder)),
            stdout=subprocess.DEVNULL,
        )
        while sum(map(bool, demands)) < 50:
            rclpy.spin_once(node)
        nodes, start = launch.children(), time.monotonic()
        launch.send_signal(how)
        while demands[-1]:
            rclpy.spin_once(node)
        released = time.monotonic()
        while any(map(_is_alive, nodes)):
            time.sleep(0.005)
        ended = time.monotonic()
        launch.wait()
    rclpy.shutdown()
    return released - start, ended - start


def _is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def bare_timer() -> float:
    start = time.monotonic()
    threading.Event().wait(LAPSE_S)
    return time.monotonic() - start


def main() -> None:
    enter_own_domain()
    rounds, timers = zip(*((one_round(), bare_timer()) for _ in range(ROUNDS)), strict=True)
    baseline_s = median(timers)
    print(f"{'Until the releasing frame, from':<38}{'median':>10}{'worst':>10}  to the timer")
    for event in rounds[0]:
        delays = [each[event] for each in rounds]
        middle, worst = median(delays) * 1e3, max(delays) * 1e3
        print(f"{event:<38}{middle:>7.1f} ms{worst:>7.1f} ms  {middle / 1e3 / baseline_s:.2f}")
    print(f"A bare timer of {LAPSE_S * 1e3:g} ms took {baseline_s * 1e3:.1f} ms.")
    limits = {event: ORPHANS_LIMIT_S if _ENDED in event else LIMIT_S for event in rounds[0]}
    sys.exit(0 if all(each[event] <= limits[event] for each in rounds for event in each) else 1)


if __name__ == "__main__":
    main()
