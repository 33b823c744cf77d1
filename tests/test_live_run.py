"""`fusion run` with a plugin folder, a recording and its table."""

import os
import re
import signal

from commands import FUSION, START_NS, Program, circle, exported, fusion, until, write_bag
from sample_plugins import LINE, echo


def stamps(folder, sensor):
    return [each["stamp_ns"] for each in exported(folder, "--sensor", sensor)]


def test_plugins_come_and_go_and_the_recording_outlasts_a_kill(tmp_path, long_drive):
    folder, run = tmp_path / "plugins", tmp_path / "run"
    folder.mkdir()
    echo(folder, "steady")
    options = ["--plugin-dir", folder, "--record", run, "--table", "--only", folder / "steady.py"]
    with Program([*FUSION, "run", long_drive, *options]) as system:

        def shown(row):
            until(lambda: re.search(row, system.output, re.M), system.__str__)

        shown(r"^wheels +\d+\.\d +-?\d+\.\d+ +0 +0 +reporting")
        echo(folder, "[bold]guest", 1)
        echo(folder, "raising", then="1 / 0")
        echo(folder, "hanging", then="time.sleep(9999)")
        shown(r"^\[bold\]guest +0 +\d+\.\d\d +\d+\.\d\d +0 +running")
        echo(folder, "[bold]guest", 2)
        system.expect("guest: is reloaded.")
        (folder / "[bold]guest.py").write_text("def broken(:\n")
        shown(r"^\[bold\]guest: keeps its old version")
        (folder / "[bold]guest.py").unlink()
        system.expect("guest: is stopped.")
        shown(rf"(?s)^hanging .* hung.*^hanging: hangs for \d+ s .*hanging.py,\s+line\s+{LINE}")
        shown(r"(?s)^raising +[1-5] .*^raising: .*ZeroDivisionError")
        system.expect("gate: not armed", times=system.output.count("gate: not armed") + 2)
        os.killpg(system.process.pid, signal.SIGKILL)
    steady, guest = stamps(run, "steady"), exported(run, "--sensor", "[bold]guest")
    assert steady == list(range(START_NS, steady[-1] + 1, 20_000_000))
    first = steady.index(guest[0]["stamp_ns"])
    assert [each["stamp_ns"] for each in guest] == steady[first : first + len(guest)]
    assert (guest[0]["values"]["version"], guest[-1]["values"]["version"]) == (1, 2)
    fusion("replay", run, "--only", folder / "steady.py", "--out", tmp_path / "out")
    assert stamps(tmp_path / "out", "steady")[: len(steady)] == steady


def test_bag_played_three_times_gives_three_sound_laps(tmp_path):
    bag, run = write_bag(tmp_path / "bag", circle(2)), tmp_path / "run"
    fusion("replay", bag, "--out", tmp_path / "out")
    # This one is half a second behind at the end of each lap.
    echo(tmp_path, "slow", then="time.sleep(0.01)")
    options = "--loop", "--rate", 4, "--record", run, "--plugin", tmp_path / "slow.py"
    with Program([*FUSION, "run", bag, *options]) as system:
        system.expect("Playing again", times=3)
        system.interrupt()
    expected = exported(tmp_path / "out", "--sensor", "dead_reckoning")
    for part in ("", "part_2", "part_3"):
        assert exported(run / part, "--sensor", "dead_reckoning") == expected
        assert len(stamps(run / part, "slow")) == 101
    assert "not empty" in fusion("run", bag, "--record", run, status=2).stderr
