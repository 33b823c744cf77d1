"""Measures the framework beside plain rclpy: python benchmarks/run.py"""

import math
import os
import platform
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from statistics import median

ROUNDS = 5
REPORTS = 20_000

Measure = Callable[[], tuple[float, float]]


def compare(work: str, ours: Measure, plain: Measure, goal: float | None) -> bool:
    """Prints the medians of interleaved rounds. False if the goal is missed."""
    rounds = [(ours(), plain()) for _ in range(ROUNDS)]
    if not all(math.isclose(one[1], other[1]) for one, other in rounds):
        raise RuntimeError(f"{work}: the two sides read different values")
    ours_s, plain_s = (median(each[side][0] for each in rounds) for side in (0, 1))
    ratio = plain_s / ours_s
    verdict = "" if goal is None else f"goal {goal:g}x {'met' if ratio >= goal else 'MISSED'}"
    print(f"{work:<50}{ours_s * 1e6:>9.1f} µs{plain_s * 1e6:>10.1f} µs{ratio:>7.1f}x  {verdict}")
    return goal is None or ratio >= goal


def main() -> None:
    if not find_spec("rclpy") or not find_spec("fusion_msgs"):
        sys.exit("The baseline needs ROS 2. Run scripts/setup, and source .venv/setup.sh.")
    # Away from any system that is running.
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="29")
    import codec_cost
    import intake_rate
    import rclpy
    from workload import samples

    rclpy.init()
    print(
        f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"ROS 2 {os.environ.get('ROS_DISTRO', '')}, {rclpy.get_rmw_implementation_identifier()}"
    )
    print(f"{'For each report':<50}{'framework':>12}{'plain rclpy':>13}{'ratio':>8}")
    met = []
    for what, arrays, goal in (("eight keys", False, 15), ("eight changing arrays", True, None)):
        reports = list(samples(REPORTS, arrays=arrays))
        ours, plain = (partial(each, reports) for each in (codec_cost.framework, codec_cost.plain))
        met.append(compare(f"Encode and decode, {what}", ours, plain, goal))
    work = "From the topic into the DCDB, eight keys"
    met.append(compare(work, intake_rate.framework, intake_rate.plain, 8))
    on_disk = partial(intake_rate.framework, "sqlite")
    met.append(compare("The same, with the sqlite store", on_disk, intake_rate.plain, None))
    rclpy.shutdown()
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
