"""The checkout's packages, and commands that run as if they were not installed."""

import os
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PROJECT = distribution("truck-fusion")
PACKAGES = ("fusion_core", "fusion_plugins", "fusion_sim", "rtmaps_bridge")
# ROS 2's Python has none of our libraries. Our colcon stands in for the one that it would have.
PYTHON = sys._base_executable


def environment(ros=False):
    """One without this checkout's installation; with `ros`, but for ROS 2 and fusion_msgs."""
    hidden = ("PYTHONPATH", "AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH", "COLCON_", "FUSION_VENV")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    variables |= {"PATH": os.defpath, "COLCON_DEFAULTS_FILE": os.devnull}
    for name in ("PATH", "PYTHONPATH", "AMENT_PREFIX_PATH") if ros else ():
        folders = os.environ[name].split(":")
        variables[name] = ":".join(
            each for each in folders if "fusion_msgs" in each or not each.startswith(str(CHECKOUT))
        )
    return variables


def run(*command, cwd, ros=False):
    done = subprocess.run(command, cwd=cwd, env=environment(ros), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
