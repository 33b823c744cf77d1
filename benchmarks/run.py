"""Measures the framework beside what a user would write instead.

python benchmarks/run.py [GROUP ...]
"""

import os
import platform
import sys
from importlib import import_module
from subprocess import SubprocessError

from rig.nodes import enter_own_domain, withheld_share

GROUPS = (
    *("codec", "intake", "queries", "inserts", "plugins", "latency", "overload", "endurance"),
    *("steps", "replay", "readers", "bags", "growth", "idle", "evaluation", "looking"),
    *("simulator", "maps", "j1939", "extremes", "reaction", "commands", "calls", "services"),
)
_QUIET_SHARE = 0.005


def _run(group: str) -> bool:
    """Prints a group's rows, and tells whether it could measure all and met their goals."""
    are_met, withheld = True, withheld_share()
    try:
        for row in import_module(f"speed.{group}").rows():
            print(row, flush=True)
            are_met &= row.is_met
    except (RuntimeError, TimeoutError, SubprocessError) as error:
        print(f"The group {group} has FAILED: {error}", flush=True)
        are_met = False
    if (share := withheld()) > _QUIET_SHARE:
        print(f"  Meanwhile the host withheld {share:.1%} of the cores' time.", flush=True)
    return are_met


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
    are_met = [_run(group) for group in sys.argv[1:] or GROUPS]
    sys.exit(0 if all(are_met) else 1)


if __name__ == "__main__":
    main()
