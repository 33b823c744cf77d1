"""An exact replay finds the code that ran, and can be debugged."""

import re
import shutil

import pytest
from commands import FUSION, Program, fusion, until
from live_rig import messages_in, running
from witnesses import outputs, replays_exactly, witness

from fusion_core.engine.steps.format import Batch, unpacker
from fusion_core.profile.model import PluginEntry


def copy_of(recorded, tmp_path):
    return shutil.copytree(recorded / "plugins", tmp_path / "copy", ignore=lambda *_: ["earlier"])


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
