"""`fusion new`."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest
from commands import FUSION, circle, fusion, write_bag

from fusion_core import UserError
from fusion_core.cli.new import new


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_plugin_passes_its_test_and_is_never_overwritten(tmp_path):
    fusion("new", "my plugins/speed_2", cwd=tmp_path)
    assert "2 passed" in run(
        sys.executable, "-m", "pytest", "my plugins/test_speed_2.py", cwd=tmp_path
    )
    (tmp_path / "my plugins/speed_2.py").write_text("mine")
    assert "exists already" in fusion("new", "my plugins/speed_2", cwd=tmp_path, status=2).stderr
    assert (tmp_path / "my plugins/speed_2.py").read_text() == "mine"


@pytest.mark.parametrize("name", ["Speed-Warning", "json", "class", "wheels", "test_x", "plugin"])
def test_name_that_would_not_work_is_refused(tmp_path, name):
    with pytest.raises(UserError, match=name):
        new(str(tmp_path / name))
    assert not os.listdir(tmp_path)


@pytest.mark.ros
@pytest.mark.skipif(not shutil.which("colcon"), reason="needs colcon")
def test_packages_plugin_is_found_once_it_is_built(tmp_path):
    fusion("new", "src/speeding", "--package", cwd=tmp_path)
    assert "2 passed" in run(sys.executable, "-m", "pytest", "src/speeding", cwd=tmp_path)
    run("colcon", "build", cwd=tmp_path)
    bag = write_bag(tmp_path / "bag", circle(1))
    replay = shlex.join([*FUSION, "replay", str(bag), "--plugin", "speeding", "--out", "out"])
    assert "speeding: 20 reports" in run(
        "bash", "-c", f"source install/setup.bash && {replay}", cwd=tmp_path
    )
