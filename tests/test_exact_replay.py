"""A run in one process, replayed exactly."""

import re

import pytest
from commands import FUSION, Program, circle, fusion, in_process, until, write_bag
from live_rig import running
from witnesses import LOOP, replays_exactly, witness

from fusion_core import UserError


def test_late_evicted_and_shed_reports_and_skipped_timers(folder):
    witness(folder, "slow", then="time.sleep(0.03 if os.environ.get('IS_LIVE') else 0)")
    witness(folder, "quick", other="slow")
    (folder / "looping.py").write_text(LOOP)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IS_LIVE", "1")
        with running(folder) as live:
            until(lambda: int(live.health("slow")["missed"]))
            live.goes_on("slow")
            live.goes_on("actuator.steer", 3, lambda each: each["override"] != "")
    counts = {each.sensor: each.counts for each in live.engine.store.sensors()}
    assert min(counts["wheels"].late, counts["wheels"].evicted) > 0
    ticks = [each.stamp_ns for each in live.sent if each.sensor == "slow_tick"]
    assert len(ticks) < (ticks[-1] - ticks[0]) / 20e6, "periods were skipped"
    done = replays_exactly(folder.parent / "run", "--plugin-dir", folder)
    assert "farewell" in {each.sensor for each in done.live}


def test_parameter_changes_restarts_reloads_and_a_removal(folder):
    fail = "if self.gain == 3: 1 / 0"
    witness(folder, "guest", then=fail)
    (folder / "looping.py").write_text(LOOP)
    with running(folder) as live:
        live.goes_on("guest")
        live.loader.tune("guest", {"gain": 2.0})
        live.goes_on("guest_tick", 3, lambda each: each["gain"] == 2)
        live.loader.tune("guest", {"gain": 3.0})
        live.goes_on("guest", 1, lambda each: each.get("made", 0) >= 2)
        live.loader.tune("guest", {"gain": 4.0})
        for version in (2, 3):
            before = live.health("guest")["version"]
            witness(folder, "guest", version)
            until(lambda before=before: live.health("guest")["version"] != before)
            live.goes_on("guest")
        (folder / "looping.py").rename(folder / "earlier/looping.py")
        until(lambda: "looping" not in live.loader.host.runners)
        live.goes_on("guest")
    run = folder.parent / "run"
    assert "as it did live" in replays_exactly(run, "--plugin-dir", folder).stderr
    refused = fusion("replay", run, "--exact", "--plugin", folder / "guest.py", status=2).stderr
    assert "guest has other code than was recorded in guest.py, for 2 of its 3 versions" in refused
    assert "looping ran from a file, and no bag runs one. Name looping.py" in refused


@pytest.mark.parametrize("reads", ["time.time()", "random.random()"])
def test_plugin_that_reads_the_wall_clock_or_chance_is_named_with_its_step(folder, reads):
    then = f"self.n = getattr(self, 'n', 0) + 1; self.sum += (self.n > 4) * {reads}"
    witness(folder, "loose", then=then)
    witness(folder, "sound", other="loose")
    with running(folder) as live:
        live.goes_on("loose")
    done = fusion("replay", folder.parent / "run", "--exact", "--plugin-dir", folder, status=1)
    own = [each for each in live.sent if each.sensor in ("loose", "loose_tick")]
    step, fifth = [(n, each) for n, each in enumerate(own, 1) if "sum" in each][4]
    (error,) = re.findall("error: .*", done.stderr)
    assert re.match(rf"error: loose differs .* first in its step {step}, take\(\)", error)
    assert f"where the recording has {fifth['sum']!r}. Does it read the wall clock" in error


def test_step_that_hangs_is_run_only_on_request(folder):
    hang = "if wheels['speed'] > 3: print('in it'); LET_GO.is_awaited = True"
    hang += "; LET_GO.wait(os.environ.get('HOLD') and 999 or 0)"
    file = witness(folder, "hanging", then=hang)
    text = file.read_text().replace(
        "made = 0", "made = 0; LET_GO = __import__('threading').Event()"
    )
    file.write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOLD", "1")
        patch.setattr("fusion_core.engine.hosts.host.STOP_TIMEOUT_S", 0.0)
        with running(folder) as live:
            runner = live.loader.host.runners["hanging"]
            until(lambda: hasattr(runner.spec.module.LET_GO, "is_awaited"))
    runner.spec.module.LET_GO.set()
    run = folder.parent / "run"
    shown = replays_exactly(run, "--plugin", file).stdout
    assert "in it" not in shown
    assert re.search(r"hanging never ended its step \d+, take\(\) on 'wheels'", shown)
    assert "in it" in fusion("replay", run, "--exact", "--plugin", file, "--unfinished").stdout


def test_loop_that_never_waits_is_stopped_at_the_same_call(folder):
    (folder / "busy.py").write_text(
        "from fusion_core import *\nclass Busy(Plugin):\n"
        "    def run(self):\n        self.n = 0\n        self.system.store('began', {})\n"
        "        while True: self.system.latest('imu'); self.n += 1\n"
        "    def stop(self): self.system.store('counted', {'n': self.n})\n"
    )
    with running(folder) as live:
        until(lambda: "began" in [each.sensor for each in live.sent])
    live = replays_exactly(folder.parent / "run", "--plugin-dir", folder).live
    assert [each.sensor for each in live] == ["began", "counted"]


def test_exception_that_came_only_live_or_only_in_the_replay_is_a_difference(folder):
    for name, when in (("late", "not "), ("early", "")):
        (folder / f"{name}.py").write_text(
            "import os\nfrom fusion_core import *\nclass Silent(Plugin):\n"
            f"    def init(self): assert {when}os.path.exists(__file__ + '.mark')\n"
        )
    with running(folder) as live:
        live.goes_on("imu")
        runners = live.loader.host.runners
        until(lambda: runners["early"].failure and runners["late"].state.value == "running")
    for name in ("late", "early"):
        (folder / f"{name}.py.mark").touch()
    errors = fusion(
        "replay", folder.parent / "run", "--exact", "--plugin-dir", folder, status=1
    ).stderr
    assert re.search(
        r"late differs .* init\(\) .* it raises AssertionError .* live it did not", errors
    )
    assert re.search(r"early differs .* init\(\) .* it does not raise, and live it did", errors)


def test_fusion_run_with_the_bundled_plugins_over_several_laps(tmp_path, folder):
    witness(folder, "guest", other="dead_reckoning")
    bag, run = write_bag(tmp_path / "bag", circle(2)), tmp_path / "run"
    command = [
        *FUSION,
        "run",
        bag,
        "--rate",
        "5",
        "--loop",
        "--plugin-dir",
        folder,
        "--record",
        run,
    ]
    with Program(command) as system:
        system.expect("Playing again", times=2)
        system.interrupt()
    done = replays_exactly(run, "--plugin-dir", folder)
    assert {"guest", "dead_reckoning", "gate"} <= {each.source for each in done.live}
    by_file = fusion("replay", run / "run_0.mcap", "--exact", "--plugin-dir", folder).stdout
    assert by_file.startswith(done.stdout.partition("\n")[0])
    assert "one part of a run" in fusion("replay", run / "part_2", "--exact", status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--exact"], "has no notes of steps"),
        (["--exact", "--drop", "gnss:1-2"], "no --drop"),
        (["--exact", "--set", "a.b=1"], "replay without --exact"),
        (["--other-code", "a", "--out", "o"], "go with --exact"),
        ([], "--out DIR"),
    ],
)
def test_what_cannot_be_exact_is_refused(tmp_path, options, message):
    bag = write_bag(tmp_path / "bag", circle(0.1))
    with pytest.raises(UserError, match=message):
        in_process("replay", bag, *options)


def test_plain_replay_and_the_other_commands_pass_over_the_notes(recorded, tmp_path):
    in_process("replay", recorded / "run", "--only", "dead_reckoning", "--out", tmp_path / "out")
    assert not re.search("steps|run.gate", in_process("inspect", recorded / "run"))
    assert "/fusion/steps" not in (tmp_path / "out/report.html").read_text()
