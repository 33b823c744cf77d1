"""The tutorial's files and commands work as printed, in all three ways of running."""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from commands import FUSION, Program, fusion, until
from ros_tools import needs

from fusion_core.installation import data_folder

PAGE = (Path(__file__).resolve().parents[1] / "docs" / "tutorial.md").read_text()
PLUGIN, TEST = re.findall(r"```python\n(.*?)```", PAGE, re.S)


def printed(start):
    """The words of the command that begins so."""
    (line,) = re.findall(rf"^{start}.*", PAGE, re.M)
    return shlex.split(line)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("tutorial")
    (home / "bags").symlink_to(data_folder("bags"))
    fusion(*printed("fusion new")[1:], cwd=home)
    (home / "plugins/rollover.py").write_text(PLUGIN)
    (home / "plugins/test_rollover.py").write_text(TEST)
    return home


def test_plugin_is_short_and_passes_its_test(home):
    assert len(PLUGIN.splitlines()) < 30
    done = subprocess.run(
        [sys.executable, "-m", *printed("pytest")], cwd=home, capture_output=True, check=False
    )
    assert b"1 passed" in done.stdout, done.stdout + done.stderr


def test_it_warns_in_a_replay(home):
    fusion(*printed("fusion replay")[1:], cwd=home)
    rows = csv.DictReader(fusion(*printed("fusion export")[1:], cwd=home).stdout.splitlines())
    assert {(row["winner"], row["cause"]) for row in rows} == {("rollover", "rollover"), ("", "")}


def test_it_warns_in_fusion_run(home):
    # Alone, so that a slow machine keeps up with this rate.
    hurry = "--rate", 40, "--only", "plugins/rollover.py", "--echo", "actuator.warning"
    with Program([*FUSION, *printed("fusion run")[1:], *hurry], cwd=home) as run:
        run.expect('"cause": "rollover"')
        run.interrupt()


@pytest.mark.ros
@needs("ros2launch")
def test_it_warns_under_ros_2(home, probe):
    decisions = probe.collect("/fusion/actuators")
    with Program([*printed("ros2 launch"), "rate:=20", "loop:=true"], cwd=home) as system:
        until(
            lambda: any(each.get("cause") == "rollover" for each in list(decisions)), system.__str__
        )
        system.interrupt()
