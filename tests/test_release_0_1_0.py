"""The files of release 0.1.0 open unchanged, and its examples run as written."""

import json
import os
import re
import runpy
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import suppress

import pytest
from commands import FUSION, Program, in_process, until
from release_0_1_0 import readings
from release_0_1_0.readings import EXAMPLES, HERE, RECORDINGS
from ros_tools import needs, ros2

from fusion_core.adapters.adapter import make_adapters
from fusion_core.adapters.findings import Findings
from fusion_core.profile.profile import Profile

EXPECTED = json.loads((HERE / "expected.json").read_text())
# The databases of these two are among the real recordings.
WITH_OUTSIDE_DATABASES = ("vehicles/canedge.yaml", "vehicles/rav4.yaml")
USES_THE_BACK_END = """
from fusion_core import DataContainer, SimulatedClock
from fusion_core.backends.backend import open_backend
from fusion_core.profile.profile import Profile

profile = Profile("mine.yaml")
backend = open_backend(profile, profile.make_store(SimulatedClock(9)), 7)
backend.memory.insert_many(DataContainer("s", n, {"n": n}) for n in (1, 2, 3))
assert type(backend).__module__ == "my_store"
assert [each["n"] for each in backend.latest("s", 2)] == [2, 3]
assert [each["n"] for each in backend.between("s", 1, 2)] == [1, 2]
assert [lap[1:] for lap in backend.laps()] == [(7, 1, 3)]
assert backend.check().values == {"reports": "3"}
backend.close()
"""


def tutorial(start):
    """The words of the tutorial's command that begins so."""
    (line,) = re.findall(rf"^{start}.*", (EXAMPLES / "tutorial_commands.txt").read_text(), re.M)
    return shlex.split(line)


def install(folder, module, group, entry_point):
    """Makes a package of an example, and gives an environment in which it is installed."""
    shutil.copy(EXAMPLES / f"{module}.py", folder)
    info = folder / f"{module}-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[{group}]\n{entry_point}\n")
    path = os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
    return {**os.environ, "PYTHONPATH": path}


@pytest.fixture(autouse=True)
def _restore_import_path(monkeypatch):
    """A replay in this process puts its plugin's folder on the path."""
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def tutorial_folder(tmp_path, monkeypatch):
    """The working folder, after the tutorial's plugin and its test have been written."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(RECORDINGS / "simulated", "bags/test_track")
    in_process(*tutorial("fusion new")[1:])
    for name in ("rollover.py", "test_rollover.py"):
        shutil.copy(EXAMPLES / name, "plugins")


@pytest.mark.parametrize("name", readings.RUNS)
def test_bag_gives_every_field_of_every_report(name):
    assert readings.run_contents(name) == EXPECTED["runs"][name]


@pytest.mark.parametrize("name", EXPECTED["explanations"])
def test_commands_in_a_bag_are_explained_alike(name):
    lines = in_process("explain", RECORDINGS / name, "--at", 1).splitlines()
    # What follows is of the plugins that commanded nothing.
    assert lines[: len(EXPECTED["explanations"][name])] == EXPECTED["explanations"][name]


@pytest.mark.parametrize("name", readings.RUNS)
def test_bag_is_replayed_with_the_profile_that_it_names(tmp_path, name):
    in_process("replay", RECORDINGS / name, "--out", tmp_path)
    given, replayed = (
        in_process("export", each, "--sensor", "left_radar")
        for each in (RECORDINGS / name, tmp_path)
    )
    assert replayed == given
    # Only that profile has this plugin.
    assert in_process("export", tmp_path, "--sensor", "plugin.overtaking")


def test_store_file_gives_every_field_of_every_report(tmp_path):
    assert readings.store_contents(tmp_path) == EXPECTED["store"]


@pytest.mark.parametrize("name", EXPECTED["profiles"])
def test_profile_means_what_it_meant(name):
    # Later releases add settings.
    found, expected = readings.profile_contents(name), EXPECTED["profiles"][name]
    assert {key: found.get(key) for key in expected} == expected
    if name not in WITH_OUTSIDE_DATABASES or os.environ.get("FUSION_RECORDINGS"):
        assert make_adapters(Profile(str(HERE / name)), Findings())


@pytest.mark.parametrize("name", ["cornering", "mean_speed", "overspeed"])
def test_example_plugin_sends_what_it_sent(tmp_path, name):
    assert readings.plugin_output(name, tmp_path) == EXPECTED["plugins"][name]


def test_example_of_the_dcdb_runs():
    assert len(runpy.run_path(str(EXAMPLES / "dcdb_alone.py"))["answer"]) == 1


@pytest.mark.usefixtures("tutorial_folder")
def test_tutorial_passes_its_test_and_warns_in_a_replay():
    assert "yaw_rate (rad/s)" in in_process(*tutorial("fusion inspect")[1:])
    done = subprocess.run(
        [sys.executable, "-m", *tutorial("pytest")], capture_output=True, text=True, check=False
    )
    assert "1 passed" in done.stdout, done.stdout + done.stderr
    in_process(*tutorial("fusion replay")[1:])
    warnings = in_process(*tutorial("fusion export")[1:])
    assert readings.csv_digest(warnings) == EXPECTED["plugins"]["rollover"]["actuator.warning"]


@pytest.mark.usefixtures("tutorial_folder")
def test_tutorial_warns_in_fusion_run():
    with Program([*FUSION, *tutorial("fusion run")[1:], "--echo", "actuator.warning"]) as run:
        run.expect('"cause": "rollover"')
        run.interrupt()


@pytest.mark.ros
@needs("ros2launch", "ros2param")
@pytest.mark.usefixtures("tutorial_folder", "ros_domain")
def test_tutorial_warns_under_ros_2():
    with (
        Program(tutorial("ros2 launch")) as system,
        Program([sys.executable, EXAMPLES / "outside_client.py"]) as client,
    ):
        client.expect("wheels.speed is")
        set_limit = *tutorial("ros2 param")[1:], "--no-daemon", "--spin-time", 1
        assert "successful" in ros2(*set_limit, tries=9)
        client.expect("actuator.warning: rollover commands")
        system.interrupt()


def test_example_adapter_reads_and_commands(tmp_path):
    environment = install(tmp_path, "my_udp", "fusion.adapters", "udp = my_udp:UdpAdapter")
    shutil.copy(EXAMPLES / "overspeed.py", tmp_path)
    with socket.socket(type=socket.SOCK_DGRAM) as box:
        box.bind(("127.0.0.1", 0))
        box.setblocking(False)
        profile = (EXAMPLES / "my_udp.yaml").read_text()
        (tmp_path / "mine.yaml").write_text(profile.replace("5005", str(box.getsockname()[1])))

        def box_hears(wanted):
            with suppress(BlockingIOError):
                text, address = box.recvfrom(99)
                box.sendto(b"30.0", address)
                return text == wanted

        command = [*FUSION, "run", "--armed", "--vehicle", tmp_path / "mine.yaml"]
        with Program(command, env=environment) as run:
            until(lambda: box_hears(b"lamp 1"), run.__str__)
            run.interrupt()
        until(lambda: box_hears(b"lamp 0"))


def test_example_back_end_answers_and_serves_a_run(tmp_path):
    environment = install(tmp_path, "my_store", "fusion.stores", "mine = my_store:MemoryBackend")
    (tmp_path / "mine.yaml").write_text("extends: simulated\nstore: mine\n")
    run = "run", RECORDINGS / "simulated", "--vehicle", "mine.yaml", "--rate", "4", "--table"
    for command in [sys.executable, "-c", USES_THE_BACK_END], [*FUSION, *run]:
        with Program(command, env=environment, cwd=tmp_path) as program:
            assert program.wait() == 0, program.output
    assert "store: in memory" in program.output
