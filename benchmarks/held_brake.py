"""Counts the releases of a held emergency stop, while listeners die and overloads begin.

The three nodes run armed, and the bridge is on a virtual CAN bus with a mock truck.
"""

import random
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import pairwise
from statistics import median

from rig.nodes import RIG, Nodes, cpu_burner, enter_own_domain, running, withheld_share

KILLS, OVERLOADS = 100, 10
OVERLOAD_S, CALM_S = 3, 5
PROFILE = """
extends: $RIG/bench_truck.yaml
adapters: {load: {type: load, others: 1000}}
plugins: {follow_speed: false, hold_brake: {file: $RIG/hold_brake.py}}
actuators: {acceleration: {plugins: [hold_brake]}}
"""
XBR = "frame 0C040B2A#"
# It has ROS 2's own settings, as rviz has: on Fast DDS, that is with shared memory.
LISTENER = """
import rclpy
from fusion_msgs.msg import DataContainer
rclpy.init()
node, unheard = rclpy.create_node("listener"), {"data", "requests", "actuators"}
def hear(topic):
    if unheard == {topic}:
        print("listening", flush=True)
    unheard.discard(topic)
for topic in list(unheard):
    node.create_subscription(DataContainer, f"/fusion/{topic}", lambda _, t=topic: hear(t), 100)
rclpy.spin(node)
"""


def xbr_frames(nodes: Nodes, since: int) -> list[tuple[bool, float]]:
    """Whether each brakes, and when it was on the bus."""
    found = (line[len(XBR) :].split() for line in nodes.lines[since:] if line.startswith(XBR))
    return [(bytes.fromhex(data)[2] >> 4 & 3 != 0, float(at)) for data, _, at in found]


def kill_listeners() -> None:
    uniform = random.Random(1).uniform
    for _ in range(KILLS):
        with subprocess.Popen([sys.executable, "-c", LISTENER], stdout=subprocess.PIPE) as listener:
            assert listener.stdout
            if not listener.stdout.readline():
                raise RuntimeError("the listener has heard nothing")
            time.sleep(uniform(0.0, 0.2))
            listener.kill()
        time.sleep(0.4)


def overload() -> None:
    for _ in range(OVERLOADS):
        flood = [sys.executable, "-m", "rig.flood", str(OVERLOAD_S)]
        said = subprocess.run(flood, cwd=RIG.parent, stdout=subprocess.PIPE, check=True).stdout
        start, end, sent = map(float, said.split()[1:])
        if end - start > 1.05 * OVERLOAD_S:
            raise RuntimeError(f"the sender took {end - start:.1f} s for {sent:,.0f} reports")
        time.sleep(1.0)


def overload_beside(busy_processes: int) -> None:
    with ExitStack() as burners:
        for _ in range(busy_processes):
            burners.enter_context(cpu_burner())
        overload()


def releases_during(what: str, disturb: Callable[[], None]) -> int:
    with running(PROFILE, on_bench=True) as nodes:
        nodes.wait_until(lambda: any(brakes for brakes, _ in xbr_frames(nodes, 0)))
        time.sleep(1.0)
        since, withheld = len(nodes.lines), withheld_share()
        disturb()
        share = withheld()
        frames = xbr_frames(nodes, since)
        overloads = sum("more than this node can take" in line for line in nodes.lines)
    releases = sum(
        before and not after for (before, _), (after, _) in pairwise([(True, 0), *frames])
    )
    gaps_ms = [(later - earlier) * 1e3 for (_, earlier), (_, later) in pairwise(frames)]
    print(
        f"{what:<30}{releases:>9}{median(gaps_ms):>11.1f} ms{max(gaps_ms):>8.1f} ms{overloads:>11}"
        f"{share:>10.1%}",
        flush=True,
    )
    return releases


def main() -> None:
    enter_own_domain()
    from rclpy import get_rmw_implementation_identifier

    heading = "releases  XBR's period    longest  sheddings  withheld"
    print(f"{get_rmw_implementation_identifier():<30} {heading}")
    releases = [
        releases_during("Undisturbed", lambda: time.sleep(CALM_S)),
        releases_during(f"{KILLS} listeners killed", kill_listeners),
        releases_during(f"{OVERLOADS} threefold overloads", overload),
        releases_during("  beside a busy process", lambda: overload_beside(1)),
        releases_during("  beside two", lambda: overload_beside(2)),
    ]
    sys.exit(1 if any(releases) else 0)


if __name__ == "__main__":
    main()
