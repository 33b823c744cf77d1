"""A run in one process, replayed exactly."""

import os
import re
import shutil
import signal
import threading
import time
from contextlib import contextmanager

import pytest
from commands import FUSION, Program, circle, fusion, in_process, until, write_bag
from mcap.reader import make_reader
from witnesses import LOOP, outputs, replays_exactly, witness

from fusion_core import Clock, DataContainer, UserError
from fusion_core.adapters import Findings
from fusion_core.bags.bag import Bag
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.bags.notes import notes_in, run_notes
from fusion_core.engine.engine import Engine
from fusion_core.engine.hosts.runner import State
from fusion_core.engine.loading.choice import choose_entries
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.scheduling.scheduler import Scheduler
from fusion_core.engine.steps.format import Batch, unpacker
from fusion_core.profile.model import PluginEntry
from fusion_core.profile.profile import Profile
from fusion_core.wire.codec import Codec


class Live:
    """An engine on the wall clock, which records, and which a thread feeds 500 times a second."""

    def __init__(self, folder, profile):
        (folder.parent / "v.yaml").write_text(profile)
        profile, plugins = Profile(str(folder.parent / "v.yaml")), Folder(folder)
        self.engine, self.sent = Engine(profile, Scheduler(Clock())), []
        self.engine.send_to(lambda _, report: self.sent.append(report))
        self.engine.add_recorder(folder.parent / "run", run_notes(profile, []))
        self.engine.add_step_notes("run")
        self.engine.add_gate()
        self.stop = threading.Event()
        self.loader = self.engine.add_loader(self.stop, plugins)
        self.loader.start(choose_entries(profile, folder=plugins))
        runners = self.loader.host.runners.values()
        until(lambda: all(each.state not in (State.WAITING, State.STARTING) for each in runners))
        self.feeder = threading.Thread(target=self.feed)
        self.feeder.start()

    def feed(self):
        number = 0
        while not self.stop.wait(0.002):
            number += 1
            late_ns = 30_000_000 * (number % 7 == 0)
            self.engine.feed(
                DataContainer("wheels", time.time_ns() - late_ns, {"speed": number / 9})
            )
            self.engine.feed(DataContainer("imu", time.time_ns(), {"yaw_rate": number / 1e5}))
            self.engine.feed(
                DataContainer("driver", time.time_ns(), {"steering_torque": number % 9})
            )

    def goes_on(self, sensor, count=20, where=lambda report: True):
        start = len(self.sent)
        until(lambda: sum(e.sensor == sensor and where(e) for e in self.sent[start:]) >= count)

    def health(self, plugin):
        return next(each.values for each in self.engine.health() if each.name == plugin)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "plugins").mkdir()
    return tmp_path / "plugins"


@contextmanager
def running(folder, profile="keep: 0.2 s"):
    live = Live(folder, profile)
    try:
        yield live
    finally:
        live.stop.set()
        live.feeder.join()
        live.engine.close()


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A short run of two witnesses and a loop. The tests leave it as it is."""
    folder = tmp_path_factory.mktemp("recorded") / "plugins"
    witness(folder, "one", other="two")
    witness(folder, "two", then="import helper; helper.look()")
    (folder / "helper.py").write_text("def look():\n    pass\n")
    (folder / "looping.py").write_text(LOOP)
    with running(folder) as live:
        for sensor in ("request.warning", "actuator.warning"):
            live.goes_on(sensor, 40)
        live.goes_on("two")
    return folder.parent


def copy_of(recorded, tmp_path):
    return shutil.copytree(recorded / "plugins", tmp_path / "copy", ignore=lambda *_: ["earlier"])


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


def test_other_code_is_refused_by_plugin_unless_the_user_says_to_go_on(recorded, tmp_path):
    run, folder = recorded / "run", copy_of(recorded, tmp_path)
    (folder / "helper.py").write_text("def look():\n    print('a print')\n")
    (folder / "one.py").write_bytes((folder / "one.py").read_bytes().replace(b"\n", b"\r\n"))
    refused = fusion("replay", run, "--exact", "--plugin-dir", folder, status=2)
    assert re.findall(r"(\w+) has other code .* in (\w+)\.", refused.stderr) == [("two", "helper")]
    assert "a print" not in refused.stdout
    assert "a print" in replays_exactly(run, "--plugin-dir", folder, "--other-code", "two").stdout
    alone = fusion("replay", run, "--exact", "--only", folder / "one.py").stdout
    assert re.search(r"Not replayed, and taken as recorded: (?!.*of one).*of two", alone)


@pytest.mark.parametrize(
    ("old", "new", "how"),
    [
        ("self.sum / 2", "self.sum / 3", r"step \d+, take\(\) on 'wheels' at \S+ s: one.sum is \d"),
        ('system.release("warning")', 'system.store("more", {})', "it sends 'more'"),
        ("@every(0.02)", "", "it does not send 'one_tick', which the live run did"),
        ('@on("wheels")', "", "it does not send 'one', which the live run did"),
        ("system = self.system\n", "system = self.system; system.sleep(1)\n", "one_tick"),
    ],
)
def test_changed_code_that_goes_on_is_named_and_no_other_plugin(recorded, tmp_path, old, new, how):
    run, folder, out = recorded / "run", copy_of(recorded, tmp_path), tmp_path / "out"
    (folder / "one.py").write_text((folder / "one.py").read_text().replace(old, new))
    options = "--plugin-dir", folder, "--other-code", "one", "--out", out
    errors = fusion("replay", run, "--exact", *options, status=1).stderr
    assert re.findall(r"error: (\w+) differs", errors) == ["one"]
    assert re.search(how, errors)
    assert [each.bits() for each in outputs(out)] != [each.bits() for each in outputs(run)]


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


def test_breakpoint_stops_in_the_step_with_the_store_as_it_was(recorded, tmp_path):
    run, folder = recorded / "run", copy_of(recorded, tmp_path)
    wanted = [each for each in outputs(run) if each.sensor == "one" and "age" in each][9]
    stop = f"if wheels.stamp_ns == {wanted.stamp_ns}: breakpoint()"
    (folder / "one.py").write_text((folder / "one.py").read_text().replace("pass", stop))
    typed = (
        "p 'age', self.system.now_ns() - wheels.stamp_ns, len(system.latest('imu'))\nn\nn\nn\nc\n"
    )
    options = "replay", run, "--exact", "--plugin-dir", folder, "--other-code", "one"
    shown = fusion(*options, input=typed).stdout
    assert f"('age', {wanted['age']}, 1)" in shown
    assert re.search("one differs .* has the same values, but rests on other reports", shown)
    left = fusion(*options, input="q\n", status=1)
    assert "Traceback" not in left.stderr


def test_debugger_from_outside_stops_in_unchanged_code(recorded, tmp_path):
    folder = recorded / "plugins"
    (tmp_path / "main.py").write_text(FUSION[-1])
    line = (folder / "one.py").read_text().splitlines().index("        pass") + 2
    command = [FUSION[0], "-m", "pdb", tmp_path / "main.py", "replay", recorded / "run", "--exact"]
    with Program([*command, "--only", folder / "one.py"]) as debugger:
        for typed in (f"b {folder / 'one.py'}:{line}", "c", "p wheels.sensor * 2", "q", "q"):
            debugger.type(typed)
        debugger.expect("'wheelswheels'")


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


def test_modules_are_those_that_ran_and_keep_their_variables_across_a_reload(folder):
    (folder / "kit/deep").mkdir(parents=True)
    (folder / "kit/__init__.py").write_text("from .deep import ids\n")
    (folder / "kit/deep/ids.py").write_text(
        "import itertools\nnext_id = itertools.count().__next__"
    )
    (folder / "lazy.py").write_text("FACTOR = 1")
    then = "if not hasattr(self, 'ids'): import kit, lazy; self.ids, self.k = kit.ids, lazy.FACTOR"
    then += "\n        self.sum += self.ids.next_id() * self.k"
    witness(folder, "guest", then=then)
    shutil.copy(folder / "lazy.py", folder / "earlier/any_name.py")
    with running(folder) as live:
        for change in (
            lambda: witness(folder, "guest", 2, then=then),
            lambda: (folder / "lazy.py").write_text("FACTOR = 22"),
        ):
            live.goes_on("guest")
            before = live.health("guest")["version"]
            change()
            until(lambda before=before: live.health("guest")["version"] != before)
        live.goes_on("guest")
    replays_exactly(folder.parent / "run", "--plugin-dir", folder)


def test_module_that_is_edited_and_not_imported_again_is_noted_as_it_ran(folder, tmp_path):
    file = witness(tmp_path / "hand", "hand", then="import constant; self.sum += constant.K")
    file.with_name("constant.py").write_text("K = 1")
    with running(folder) as live:
        live.loader.load("first", PluginEntry(file=file))
        live.goes_on("hand")
        live.loader.unload("first")
        file.with_name("constant.py").rename(tmp_path / "as_it_ran.py")
        file.with_name("constant.py").write_text("K = 222")
        live.loader.load("second", PluginEntry(file=file))
        live.goes_on("hand")
    refused = fusion("replay", tmp_path / "run", "--exact", "--only", file, status=2).stderr
    assert re.findall(r"(\w+) has other code than was recorded in constant", refused) == [
        "first",
        "second",
    ]
    replays_exactly(tmp_path / "run", "--only", file, "--plugin", tmp_path / "as_it_ran.py")


def test_damaged_recording_fails_even_where_only_its_end_is_hit(recorded, tmp_path):
    (file,) = shutil.copytree(recorded / "run", tmp_path / "run").glob("*.mcap")
    with file.open("r+b") as stream:
        last = make_reader(stream).get_summary().chunk_indexes[-1]
        stream.seek(last.chunk_start_offset + last.chunk_length - 40)
        stream.write(bytes(20))
    done = fusion("replay", file.parent, "--exact", "--plugin-dir", recorded / "plugins", status=1)
    assert "The recording is damaged" in done.stderr


def test_secret_parameter_stays_out_of_the_notes_and_is_asked_for(folder):
    (folder / "uplink.py").write_text(
        "from fusion_core import *\nclass Uplink(Plugin):\n    token = Parameter('')\n"
        "    def init(self): self.system.store('up', {'length': len(self.token)})\n"
    )
    with running(folder, "plugins: {uplink: {parameters: {token: hunter2}}}") as live:
        until(lambda: "up" in [each.sensor for each in live.sent])
    run = folder.parent / "run"
    noted = [
        Batch.of(each).packed for _, _, each in messages_in(run) if each.sensor == "run.plugins"
    ]
    assert b'"parameters": {"token": null}' in unpacker()(b"".join(noted))
    refused = fusion("replay", run, "--exact", "--plugin-dir", folder, status=2).stderr
    assert "--set uplink.token=VALUE" in refused
    replays_exactly(run, "--plugin-dir", folder, "--set", "uplink.token=hunter2")


def messages_in(run):
    bag, decode = Bag(run, Findings()), Codec().decode
    return [(c.topic, time_ns, decode(data)) for c, time_ns, data in bag.messages(bag.channels)]


@pytest.mark.parametrize(
    ("is_lost", "message"),
    [
        (
            lambda r: r.sensor == "imu" and r.origin.sensor_sequence == 5,
            "lacks report 14 of bridge",
        ),
        (lambda r: r.sensor == "run.plugins" and r["number"] == 1, "lacks some notes on"),
        (lambda r: r.sensor == "run.gate" and r["number"] == 0, "lacks the start of"),
    ],
)
def test_recording_with_a_hole_fails_and_says_what_it_lacks(recorded, tmp_path, is_lost, message):
    with BagWriter(tmp_path / "holed", notes_in(recorded / "run")) as bag:
        for each in messages_in(recorded / "run"):
            if not is_lost(each[2]):
                bag.write(*each)
    options = "--exact", "--plugin-dir", recorded / "plugins"
    done = fusion("replay", tmp_path / "holed", *options, status=1)
    assert message in done.stderr
    assert "Not replayed" in done.stdout


def test_outputs_that_the_recorder_has_missed_are_made_again_for_their_readers(recorded, tmp_path):
    with BagWriter(tmp_path / "late", notes_in(recorded / "run")) as bag:
        for topic, time_ns, report in messages_in(recorded / "run"):
            if report.origin.sequence != 1 or topic == "/fusion/data":
                bag.write(topic, time_ns, report)
    done = replays_exactly(tmp_path / "late", "--plugin-dir", recorded / "plugins")
    assert "7 more were sent and never recorded" in done.stdout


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


def test_recording_that_kill_has_cut(tmp_path, folder, long_drive):
    witness(folder, "guest")
    run = tmp_path / "run"
    with Program([*FUSION, "run", long_drive, "--plugin-dir", folder, "--record", run]) as system:
        until(lambda: sum(each.stat().st_size for each in run.glob("*.mcap")) > 60_000)
        os.killpg(system.process.pid, signal.SIGKILL)
    assert not (run / "metadata.yaml").exists()
    replays_exactly(run, "--plugin-dir", folder, is_cut=True)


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
