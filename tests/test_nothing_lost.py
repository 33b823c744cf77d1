"""A run that has lost anything says so, with its exit status too."""

import os
import re
import resource
import signal
import sys

import pytest
from commands import (
    FUSION,
    START_NS,
    Program,
    circle,
    exported,
    fusion,
    in_process,
    until,
    write_bag,
)
from ros_tools import launch, needs
from sample_plugins import LINE, echo

from fusion_core import DataContainer
from fusion_core.analysis.report import digest, page


@pytest.fixture
def here(tmp_path, monkeypatch):
    """All paths are relative to it, as users give them."""
    write_bag(tmp_path / "bag", circle(1))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def replay(*more, status=0):
    return fusion("replay", "bag", "--out", "out", "--only", "p.py", *more, status=status).stderr


def test_plugin_that_calls_os_exit_is_named_and_the_result_is_kept(here):
    echo(here, "p", then="os._exit(0)")
    echo(here, "q", init="os.waitpid(os.fork() or os._exit(0), 0)")
    said = replay("--plugin", "q.py", status=1)
    assert re.search(rf"p failed: .*os._exit\(0\) .*p.py, line {LINE}", said)
    assert "q failed" not in said
    assert len(exported("out", "--sensor", "q")) == 51


def test_native_exit_with_status_0_fails_the_replay(here):
    echo(here, "p", then="ctypes.CDLL(None).exit(0)")
    assert f"native code has ended the process ({here}/p.py, line {LINE})" in replay(status=1)


def test_plugin_that_calls_os_exit_does_not_end_a_live_run(here):
    echo(here, "p", then="os._exit(0)")
    said = fusion("run", "bag", "--only", "p.py", "--rate", 10, status=1).stderr
    assert "Reports: " in said


@pytest.mark.parametrize(
    "command",
    [
        ["replay", "bag", "--out", "out"],
        ["run", "bag", "--rate", 10, "--record", "out"],
        ["simulate", "short.yaml", "--seeds", 2, "--out", "out"],
    ],
)
def test_plugin_that_changes_the_working_folder_loses_nothing(here, command):
    (here / "elsewhere").mkdir()
    (here / "short.yaml").write_text("duration: 1\ncriteria: [{measure: final_speed, at_least: 0}]")
    echo(here, "q")
    (here / "p.py").write_text(
        f"import os\nfrom fusion_core import *\nos.chdir({str(here / 'elsewhere')!r})\n"
        "class P(Plugin):\n def init(self): os.chdir('/')"
    )
    fusion(*command, "--only", "p.py", "--only", "q.py")
    assert len(exported("out", "--sensor", "q")) > 45
    assert list((here / "elsewhere").iterdir()) == []


def test_unfinished_folder_of_a_dead_replay_is_cleared_and_a_living_ones_is_not(here):
    echo(here, "p")
    echo(here, "stuck", then="print('stuck', flush=True); time.sleep(9999)")
    stuck = [*FUSION, "replay", "bag", "--out", "out", "--only", "stuck.py", "--patience", 9999]

    def unfinished():
        return [each for each in (here / "out").glob(".unfinished-*") if each.is_dir()]

    with Program(stuck) as living:
        living.expect("stuck")
        (own,) = unfinished()
        (here / "out/.unfinished-of_release_0_1").mkdir()
        replay()
        assert unfinished() == [own]
        living.process.kill()
    replay("--overwrite")
    assert sorted(os.listdir(here / "out")) == ["metadata.yaml", "replay.mcap", "report.html"]


@pytest.mark.parametrize(("owner", "name"), [(digest.Episodes, "add"), (page, "write_page")])
def test_fault_in_the_report_fails_the_replay_but_not_the_braking(here, monkeypatch, owner, name):
    echo(here, "p", then="self.system.command('acceleration', {'demand': -6.0})")
    monkeypatch.setattr(owner, name, lambda *arguments: 1 / 0)
    in_process("replay", "bag", "--out", "out", "--only", "p.py", status=1)
    decisions = exported("out", "--sensor", "actuator.acceleration")
    assert sum(each["values"]["value"] == -6 for each in decisions) == 51


def test_result_cannot_take_the_name_of_a_sensor_that_the_recording_has_a_moment_later(here):
    imu = DataContainer("imu", START_NS - 10**9, {"yaw_rate": 0.0})
    write_bag(here / "late", [imu, *circle(1)])
    echo(here, "p", init="self.system.store('wheels', {'speed': 0.0})")
    said = fusion("replay", "late", "--out", "out", "--only", "p.py", status=1).stderr
    assert "'wheels' is a sensor that an adapter feeds" in said
    assert {each["values"]["speed"] for each in exported("out", "--sensor", "wheels")} == {10}


def fill_the_disk_of(pid):
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))


def test_full_disk_fails_a_replay_and_blames_no_plugin(here, long_drive):
    echo(here, "p", init="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1, -1))")
    said = fusion("replay", long_drive, "--out", "out", "--only", "p.py", status=2).stderr
    assert ("File too large" in said, "p failed" in said) == (True, False)
    assert not (here / "out").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
@pytest.mark.parametrize(
    ("profile", "more", "what"),
    [("{}", ["--record", "out"], "recording"), ("store: sqlite", [], "store")],
)
def test_full_disk_fails_a_live_run(here, long_drive, profile, more, what):
    (here / "v.yaml").write_text(profile)
    with Program([*FUSION, "run", long_drive, "--vehicle", "v.yaml", "--table", *more]) as run:
        run.expect(f"{what}: writing")
        fill_the_disk_of(run.process.pid)
        until(lambda: re.search("has stopped|cannot be written", run.output), run.__str__)
        os.killpg(run.process.pid, signal.SIGINT)
        assert run.wait() == 1
    assert re.search(rf"the {what} failed: .*reports are missing", run.output)


@pytest.mark.ros
@needs("ros2launch")
@pytest.mark.parametrize(
    ("node", "fault", "shows"),
    [
        ("recorder", fill_the_disk_of, "has stopped"),
        ("recorder", lambda pid: os.kill(pid, signal.SIGKILL), "Recording in"),
        ("core", fill_the_disk_of, "cannot be written"),
    ],
)
def test_launch_that_has_lost_data_ends_with_status_1(
    ros_domain, here, long_drive, node, fault, shows
):
    (here / "v.yaml").write_text("store: sqlite")
    with launch(f"bag:={long_drive}", "vehicle:=v.yaml", "record:=out", "viewer:=false") as system:
        system.expect("Playing")
        fault(
            int(re.search(rf"\[{node}-\d+\]: process started with pid \[(\d+)", system.output)[1])
        )
        system.expect(shows, times=2 if shows == "Recording in" else 1)
        os.killpg(system.process.pid, signal.SIGINT)
        assert system.wait() == 1
    assert system.output.count(f"{node} has lost data") == 1


@pytest.mark.ros
@needs("ros2launch")
def test_plugin_that_calls_os_exit_does_not_end_its_shared_container(ros_domain, here, long_drive):
    echo(here, "p", then="os._exit(0)")
    with launch(f"bag:={long_drive}", "plugin_dir:=.", "viewer:=false") as system:
        system.expect("raised it again")
    assert "container has ended" not in system.output
