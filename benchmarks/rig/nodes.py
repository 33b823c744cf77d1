"""Runs the core, a container and the bridge, armed, with the rig's adapters installed."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from fusion_core.ros.environment import NODE_ENVIRONMENT

RIG = Path(__file__).resolve().parent
_MODULES = {
    "core": "fusion_core.ros.core_node",
    "container": "fusion_core.ros.container_node",
    "recorder": "fusion_core.ros.recorder_node",
    "bridge": "rtmaps_bridge.ros.bridge_node",
}
_ENTRY_POINTS = """[fusion.adapters]
load = rig.load:Load
lap = rig.lap:Lap
approaches = rig.approaches:Approaches"""
_PATIENCE_S = 60.0


def enter_own_domain() -> None:
    """Away from any system that is running."""
    if not find_spec("launch_ros") or not find_spec("fusion_msgs"):
        sys.exit("This needs a full ROS 2. Run scripts/setup, and source .venv/setup.sh.")
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="29")
    # A script's background job ignores Ctrl-C, and a launch that inherited that would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def withheld_s() -> float:
    """For how long a virtual machine's host has kept the cores from it so far, summed over them."""
    return float(getattr(psutil.cpu_times(), "steal", 0.0))


def withheld_share() -> Callable[[], float]:
    """Gives what tells the share of the cores' time that the host has withheld from now on."""
    before_s, start = withheld_s(), time.monotonic()
    return lambda: (withheld_s() - before_s) / (time.monotonic() - start) / psutil.cpu_count()


@contextmanager
def cpu_burner() -> Iterator[None]:
    """Has another process take all of a core that it can get."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as burner:
        try:
            yield
        finally:
            burner.kill()


def installed_in(folder: Path) -> dict[str, str]:
    """An environment in which the rig's adapters are found."""
    (folder / "rig-1.dist-info").mkdir()
    (folder / "rig-1.dist-info/METADATA").write_text("Name: rig\nVersion: 1\n")
    (folder / "rig-1.dist-info/entry_points.txt").write_text(_ENTRY_POINTS)
    path = os.pathsep.join([str(folder), str(RIG.parent), os.environ.get("PYTHONPATH", "")])
    return {**os.environ, "PYTHONPATH": path, "RIG": str(RIG)}


class Nodes:
    """The rig's adapters and plugins print lines of a word and numbers."""

    def __init__(
        self, folder: Path, profile: str, more: Sequence[str], on_bench: bool, with_recorder: bool
    ) -> None:
        self.lines: list[str] = []
        (folder / "vehicle.yaml").write_text(profile)
        environment = installed_in(folder) | NODE_ENVIRONMENT
        settings = [f"vehicle:={folder / 'vehicle.yaml'}", "armed:=true", *more]
        programs = {n: ["-c", f"from {each} import main; main()"] for n, each in _MODULES.items()}
        if not with_recorder:
            del programs["recorder"]
        if on_bench:
            programs["bridge"] = [str(RIG / "bench_truck.py"), _MODULES["bridge"]]
        self.processes = {
            name: psutil.Popen(
                [sys.executable, "-u", *program, "--ros-args"]
                + [part for each in settings for part in ("-p", each)],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            for name, program in programs.items()
        }
        for each in self.processes.values():
            threading.Thread(target=self.lines.extend, args=(each.stdout,), daemon=True).start()

    def said(self, word: str, since: int = 0) -> list[list[float]]:
        """The numbers of each such line, from a position in `lines` on."""
        found = (line.split() for line in self.lines[since:] if line.startswith(f"{word} "))
        return [list(map(float, numbers)) for _, *numbers in found]

    def wait_for(self, word: str) -> None:
        self.wait_until(lambda: self.said(word))

    def wait_until(self, condition: Callable[[], object]) -> None:
        give_up = time.monotonic() + _PATIENCE_S
        while not condition():
            if time.monotonic() > give_up or any(p.poll() for p in self.processes.values()):
                raise RuntimeError("".join(self.lines))
            time.sleep(0.1)

    def cpu_s(self) -> dict[str, float]:
        return {name: sum(each.cpu_times()[:2]) for name, each in self.processes.items()}

    def complaints(self) -> list[str]:
        return [line for line in self.lines if line.startswith(("[WARN", "[ERROR"))]

    def stop(self) -> None:
        for each in reversed(self.processes.values()):
            if each.poll() is None:
                each.terminate()
            each.wait()


@contextmanager
def running(
    profile: str, *more: str, on_bench: bool = False, with_recorder: bool = False
) -> Iterator[Nodes]:
    """`profile` is a profile's text, in which $RIG is this folder.

    With `on_bench`, the bridge runs beside the mock truck of bench_truck.py.
    """
    with TemporaryDirectory() as folder:
        nodes = Nodes(Path(folder), profile, more, on_bench, with_recorder)
        try:
            yield nodes
        finally:
            nodes.stop()
