"""Measures how soon a launched system follows its plugin folder, and recovers from a kill."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from rig.nodes import enter_own_domain

ROUNDS = 10
FOLDER_LIMIT_S = 2.0
_PATIENCE_S = 60.0
# Longer than the launch remembers a death, so that no restart has to back off.
_BETWEEN_KILLS_S = 16.0

PLUGIN = """\
import os
from fusion_core import Plugin, on

class Echo(Plugin):
    @on("imu")
    def take(self, report):
        self.system.store("{name}", {{"version": {version}, "pid": os.getpid()}})
        self.system.command("warning", {{"level": 1}})

    def stop(self):
        self.system.store("{name}", {{"version": 0, "pid": 0}})
"""


class System:
    def __init__(self, folder: Path) -> None:
        import rclpy
        from fusion_msgs.msg import DataContainer as Message

        from fusion_core import DataContainer
        from fusion_core.wire.codec import Codec

        self.folder = folder
        self.newest: dict[str, DataContainer] = {}
        self.longest_pause_s = 0.0
        self._heard = time.monotonic()
        decode = Codec().decode

        def take(data: bytes) -> None:
            report = decode(data)
            self.newest[report.sensor] = report
            if report.sensor == "apart":
                now = time.monotonic()
                self.longest_pause_s, self._heard = (
                    max(self.longest_pause_s, now - self._heard),
                    now,
                )

        rclpy.init()
        node = rclpy.create_node("recovery")
        for topic in ("/fusion/results", "/fusion/actuators"):
            node.create_subscription(Message, topic, take, 1000, raw=True)
        threading.Thread(target=rclpy.spin, args=(node,), daemon=True).start()
        for name in ("apart", "shared"):
            self.write(name, 1)
        (folder / "v.yaml").write_text("extends: truck\nplugins: {apart: {isolated: true}}")
        arguments = ["truck.launch.py", "vehicle:=v.yaml", "plugin_dir:=.", "loop:=true"]
        with (folder / "log").open("w") as log:
            self.launch = subprocess.Popen(
                ["ros2", "launch", "fusion_core", *arguments], cwd=folder, stdout=log, stderr=log
            )

    def write(self, name: str, version: int) -> None:
        (self.folder / f"{name}.py").write_text(PLUGIN.format(name=name, version=version))

    def value(self, sensor: str, key: str) -> object:
        return self.newest[sensor][key] if sensor in self.newest else None

    def kill(self, node: str) -> int:
        log = (self.folder / "log").read_text()
        pid = int(re.findall(rf"\[{node}-\d+\]: process started with pid \[(\d+)\]", log)[-1])
        os.kill(pid, signal.SIGKILL)
        return pid


def seconds_until(condition: Callable[[], object]) -> float:
    start = time.monotonic()
    while not condition():
        if time.monotonic() > start + _PATIENCE_S:
            raise TimeoutError
        time.sleep(0.005)
    return time.monotonic() - start


def one_round(system: System) -> dict[str, float]:
    delays = {}
    system.longest_pause_s = 0.0
    system.write("guest", 1)
    delays["A file is added"] = seconds_until(lambda: system.value("guest", "version") == 1)
    system.write("guest", 2)
    delays["A file is changed"] = seconds_until(lambda: system.value("guest", "version") == 2)
    (system.folder / "guest.py").unlink()
    delays["A file is removed"] = seconds_until(lambda: system.value("guest", "version") == 0)
    pid = system.kill("container")
    delays["The container is killed"] = seconds_until(lambda: system.value("shared", "pid") != pid)
    time.sleep(_BETWEEN_KILLS_S / 2)
    run_id = system.newest["actuator.warning"].origin.run_id
    system.kill("core")
    delays["The core is killed"] = seconds_until(
        lambda: system.newest["actuator.warning"].origin.run_id != run_id
    )
    time.sleep(_BETWEEN_KILLS_S / 2)
    return delays | {"An isolated plugin's longest pause": system.longest_pause_s}


def bare_start() -> float:
    start = time.monotonic()
    program = "import rclpy; rclpy.init(); rclpy.create_node('bare')"
    subprocess.run([sys.executable, "-c", program], check=True)
    return time.monotonic() - start


def main() -> None:
    enter_own_domain()
    with tempfile.TemporaryDirectory() as folder:
        system = System(Path(folder))
        try:
            seconds_until(lambda: {"apart", "shared", "actuator.warning"} <= system.newest.keys())
            rounds, starts = zip(
                *((one_round(system), bare_start()) for _ in range(ROUNDS)), strict=True
            )
        finally:
            system.launch.send_signal(signal.SIGINT)
            system.launch.wait()
    print(f"{'Until it shows on the topics':<36}{'median':>9}{'worst':>9}  to a bare node's start")
    for event in rounds[0]:
        delays = [each[event] for each in rounds]
        middle = median(delays)
        print(f"{event:<36}{middle:>7.2f} s{max(delays):>7.2f} s  {middle / median(starts):.2f}")
    print(f"A bare rclpy node starts and ends in {median(starts):.2f} s.")
    in_folder = [delay for each in rounds for event, delay in each.items() if "file" in event]
    sys.exit(0 if max(in_folder) <= FOLDER_LIMIT_S else 1)


if __name__ == "__main__":
    main()
