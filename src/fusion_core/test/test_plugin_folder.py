"""The watched folder, in one process."""

import gc
import logging
import os
import sys
import threading

import pytest
from host_rig import Rig, eventually

from fusion_core import UserError
from fusion_core.engine.loading import loader as roster_module
from fusion_core.engine.loading.choice import choose_entries, choose_plugins, entry_for
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.loading.journal import Journal
from fusion_core.engine.loading.loader import PluginLoader

PLUGIN = """\
from fusion_core import *
{head}
class P(Plugin):
    gain = Parameter({gain})
    def init(self):
        self.system.store("made", {{"value": {value}, "gain": self.gain}})
"""


def source(value=1, head="", gain=1):
    return PLUGIN.format(value=value, head=head, gain=gain)


def save(file, text):
    """In one step, since these tests look at the folder far more often than a run does."""
    draft = file.with_name(".draft")
    draft.write_text(text)
    draft.replace(file)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "plugins").mkdir()
    return tmp_path / "plugins"


@pytest.fixture
def start(folder, profile_of, monkeypatch, caplog):
    monkeypatch.setattr(roster_module, "_POLL_S", 0.01)
    caplog.set_level(logging.INFO, "fusion")
    started = []

    def start(profile="{}", journal=None, **options):
        profile, watched = profile_of(profile), Folder(folder)
        rig = Rig(profile, is_live=True)
        rig.tick(0)
        rig.loader = PluginLoader(rig.host, profile, threading.Event(), watched, journal, **options)
        started.append(rig)
        rig.loader.start(choose_entries(profile, folder=watched))
        rig.settle()
        rig.made = lambda: [tuple(each.values()) for each in rig.results("made")]
        return rig

    yield start
    for rig in started:
        rig.loader.stop()
        rig.host.stop()


def test_new_file_starts_changed_file_reloads_and_removed_file_stops(start, folder):
    rig, file = start(), folder / "mine.py"
    save(file, source(1))
    eventually(lambda: rig.made() == [(1, 1)])
    # As editors save: the file is moved away, and another takes its name.
    save(folder / ".mine.py.swp", source(2))
    file.rename(folder / "mine.py~")
    (folder / ".mine.py.swp").rename(file)
    eventually(lambda: rig.made() == [(1, 1), (2, 1)])
    file.unlink()
    eventually(lambda: not rig.host.runners)
    assert rig.loader.refusals() == {}


@pytest.mark.parametrize(
    ("broken", "why"),
    [
        ("class P(Plugin)\n", "line 1: SyntaxError"),
        (source(head="import not_there"), "line 2: ModuleNotFoundError"),
        (source(head="raise KeyboardInterrupt"), "KeyboardInterrupt"),
        (source(value="1 / 0"), "init() raised ZeroDivisionError"),
        ("", "defines no subclass"),
    ],
)
def test_broken_version_leaves_the_old_one_running_and_says_why(start, folder, caplog, broken, why):
    save(folder / "mine.py", source(1))
    rig = start()
    old = rig.host.runners["mine"]
    save(folder / "mine.py", broken)
    eventually(lambda: why in caplog.text and "keeps its old version" in str(rig.loader.refusals()))
    assert rig.host.runners == {"mine": old}
    assert why in rig.check("mine", refusals=rig.loader.refusals()).message
    save(folder / "mine.py", source(3))
    eventually(lambda: rig.made() == [(1, 1), (3, 1)] and not rig.loader.refusals())


@pytest.mark.parametrize("where", ["import", "init"])
def test_file_that_never_finishes_loading_holds_up_no_other_and_can_be_mended(start, folder, where):
    rig = start()
    over = folder / "over"
    head = "import os, time\ndef hang():\n"
    head += f"    while not os.path.exists(r'{over}'): time.sleep(0.01)\n"
    hanging = source(head=head + "hang()") if where == "import" else source("hang()", head)
    save(folder / "a.py", hanging)
    eventually(lambda: any(each.name == "loading a" for each in threading.enumerate()))
    save(folder / "b.py", source(2))
    eventually(lambda: rig.made() == [(2, 1)])
    save(folder / "a.py", source(1))
    eventually(lambda: rig.made() == [(2, 1), (1, 1)])
    over.touch()
    eventually(lambda: not any(each.name == "loading a" for each in threading.enumerate()))
    assert rig.made() == [(2, 1), (1, 1)], "the version that hung never takes over"


def test_change_to_a_module_beside_it_reloads_the_plugins_that_import_it(start, folder):
    (folder / "deep").mkdir()
    inner = folder / "deep/inner.py"
    save(inner, "N = 1")
    save(folder / "gains.py", "from deep.inner import N")
    save(folder / "a.py", source("gains.N", "import gains"))
    save(folder / "b.py", source(9))
    rig = start()
    version, before = rig.host.runners["a"].spec.version, inner.stat().st_mtime_ns
    # The same size and second, which Python's own cache takes for the same file.
    save(inner, "N = 2")
    os.utime(inner, ns=(before, before // 10**9 * 10**9 + (before + 1000) % 10**9))
    eventually(lambda: len(rig.made()) == 3)
    assert sorted(rig.made()) == [(1, 1), (2, 1), (9, 1)]
    assert rig.host.runners["a"].spec.version != version


def test_tests_scripts_and_editors_files_are_never_run(folder, profile_of):
    for name in ("test_a.py", "a_test.py", "conftest.py", "_draft.py", ".#a.py", "a.py.bak"):
        save(folder / name, source(head="raise SystemExit"))
    save(folder / "script.py", "raise SystemExit")
    save(folder / "shapes.py", "import fusion_core\nclass Box(tuple): ...")
    save(folder / "tool.py", "class Oops(Exception): ...\nraise SystemExit")
    if sys.platform != "win32":
        (folder / "nowhere.py").symlink_to("gone.py")
    (folder / "my plugin.py").write_bytes(source().replace("\n", "\r\n").encode("utf-8-sig"))
    assert [each.name for each in choose_plugins(profile_of(), folder=Folder(folder))] == [
        "my plugin"
    ]


def test_profiles_settings_hold_for_a_file_in_the_folder(start, folder):
    save(folder / "mine.py", source(1))
    rig = start(
        "plugins:\n  mine: {parameters: {gain: 2}}\n"
        "  again: {file: plugins/mine.py, parameters: {gain: 3}}\n  later: {}"
    )
    assert "no plugin file" in rig.loader.refusals()["later"].text
    save(folder / "mine.py", source(5))
    eventually(lambda: sorted(rig.made()) == [(1, 2), (1, 3), (5, 2), (5, 3)])


@pytest.mark.parametrize("option", ["added", "only"])
@pytest.mark.parametrize(
    ("profile", "gain"), [("{}", 1), ("plugins: {mine: {parameters: {gain: 3}}}", 3)]
)
def test_file_in_the_folder_can_be_asked_for_by_its_name(folder, profile_of, option, profile, gain):
    save(folder / "mine.py", source())
    (spec,) = choose_plugins(profile_of(profile), folder=Folder(folder), **{option: ["mine"]})
    assert (spec.name, spec.parameters["gain"]) == ("mine", gain)


def test_file_named_like_another_plugin_is_refused(start, folder):
    save(folder / "dead_reckoning.py", source())
    rig = start("plugins: {dead_reckoning: {}}")
    assert rig.made() == []
    assert "Rename the file" in rig.loader.refusals()["dead_reckoning.py"].text


def test_value_set_by_hand_outlasts_a_reload_unless_that_changes_its_default(start, folder):
    save(folder / "mine.py", source(1))
    rig = start()
    rig.loader.tune("mine", {"gain": 7})
    save(folder / "mine.py", source(2))
    eventually(lambda: rig.made() == [(1, 1), (1, 7), (2, 7)])
    save(folder / "mine.py", source(2, gain=4))
    eventually(lambda: rig.made()[-1] == (2, 4))


def test_successor_has_what_was_loaded_unloaded_and_set_by_hand(start, folder, tmp_path):
    for name in ("gone", "kept"):
        save(folder / f"{name}.py", source(1))
    (tmp_path / "extra.py").write_text(source(2))
    first = start(journal=Journal(tmp_path / "journal.json")).loader
    first.load(*entry_for(str(tmp_path / "extra.py")))
    ids = first.ids()
    first.unload("gone")
    first.tune("extra", {"gain": 7})
    rig = start(journal=Journal(tmp_path / "journal.json"))
    assert rig.loader.ids()["extra"] == ids["extra"] == 3
    assert (sorted(rig.host.runners), sorted(rig.made())) == (["extra", "kept"], [(1, 1), (2, 7)])


def test_each_container_takes_only_its_own_of_the_folder(start, folder):
    for name in "abc":
        save(folder / f"{name}.py", source())
    profile = "plugins: {b: {isolated: true}}"
    assert sorted(start(profile, isolated="").host.runners) == ["a", "c"]
    assert sorted(start(profile, isolated="b").host.runners) == ["b"]


def test_missing_folder_is_named(tmp_path):
    with pytest.raises(UserError, match="no plugin folder"):
        Folder(tmp_path / "plugin")


def test_class_that_forgets_to_be_a_plugin_is_named(start, folder):
    save(folder / "a.py", "from fusion_core import *\nclass A:\n @every(1)\n def f(self): ...")
    assert "class A(Plugin)" in start().loader.refusals()["a"].text


HEAVY = """\
import weakref
from fusion_core import *
from test_plugin_folder import freed

def ballast(where):
    kept = set()
    weakref.finalize(kept, freed.append, (where, {version}))
    return kept

IN_MODULE = ballast("module")

class P(Plugin):
    in_class = ballast("class")
    gain = Parameter(1)
    def init(self):
        self.in_object = ballast("object")
        self.system.store("made", {{"value": {version}, "gain": self.gain}})
    @on("imu")
    def take(self, report):
        self.system.unread("imu")
"""
freed = []


def test_old_version_is_freed_at_once_with_no_help_from_the_collector(start, folder):
    rig = start()
    gc.disable()
    try:
        for version in (1, 2):
            save(folder / "mine.py", HEAVY.format(version=version))
            eventually(lambda version=version: (version, 1) in rig.made())
            rig.feed("imu", 0)
        rig.loader.tune("mine", {"gain": 2})
        eventually(lambda: len(freed) == 4)
        assert sorted(freed) == [("class", 1), ("module", 1), ("object", 1), ("object", 2)]
        (folder / "mine.py").unlink()
        eventually(lambda: len(freed) == 7)
    finally:
        gc.enable()
