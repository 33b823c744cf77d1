"""The stock tools of a full ROS 2."""

import re
import shutil
import subprocess
from importlib.util import find_spec

import pytest
from commands import PATIENCE_S, Program


def needs(*packages):
    missing = [each for each in packages if not find_spec(each) or not shutil.which("ros2")]
    return pytest.mark.skipif(bool(missing), reason=f"this ROS 2 lacks {', '.join(missing)}")


def launch(*arguments, **options):
    return Program(["ros2", "launch", "fusion_core", "truck.launch.py", *arguments], **options)


def ros2(*arguments, tries=1):
    """Without its daemon, the tool gives discovery a fixed time, which may need several tries."""
    done = subprocess.run(
        ["ros2", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
        check=False,
    )
    if done.returncode and tries > 1:
        return ros2(*arguments, tries=tries - 1)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pid_of(system, node):
    return int(
        re.findall(rf"\[{node}-\d+\]: process started with pid \[(\d+)\]", system.output)[-1]
    )
