"""`fusion new`. test_installation.py builds the package that it writes."""

import os
import subprocess
import sys

import pytest
from commands import fusion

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
