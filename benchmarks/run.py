"""Measures the framework beside what a user would write instead.

python benchmarks/run.py [GROUP ...]
"""

import os
import platform
import sys
from importlib import import_module

from rig.nodes import enter_own_domain

GROUPS = (
    *("codec", "intake", "queries", "inserts", "plugins", "latency", "overload", "endurance"),
    *("steps", "replay", "readers", "bags", "growth", "idle", "evaluation", "looking"),
    *("simulator", "maps", "j1939", "extremes", "reaction", "commands", "calls", "services"),
)


def main() -> None:
    if not set(sys.argv[1:]) <= set(GROUPS):
        sys.exit(f"The groups are: {', '.join(GROUPS)}.")
    enter_own_domain()
    import rclpy

    from speed.table import HEADING

    print(
        f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"ROS 2 {os.environ.get('ROS_DISTRO', '')}, {rclpy.get_rmw_implementation_identifier()}"
    )
    print(HEADING, flush=True)
    are_met = True
    for group in sys.argv[1:] or GROUPS:
        for row in import_module(f"speed.{group}").rows():
            print(row, flush=True)
            are_met &= row.is_met
    sys.exit(0 if are_met else 1)


if __name__ == "__main__":
    main()
