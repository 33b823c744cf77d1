"""When armed, new code takes over an actuator only at standstill."""

import sys
import threading

import pytest
from host_rig import MS, Rig, eventually
from test_plugin_folder import save

from fusion_core import UserError
from fusion_core.engine.loading import loader as roster_module
from fusion_core.engine.loading.choice import choose_entries, entry_for
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.loading.journal import Journal
from fusion_core.engine.loading.loader import PluginLoader
from fusion_core.engine.loading.standstill import Standstill
from fusion_core.engine.run import Run
from fusion_core.health.check import Level

PROFILE = "actuators: {acceleration: {plugins: [aeb]}}"
PLUGIN = """\
from fusion_core import *
class P(Plugin):
    def init(self):
        self.system.store("made", {{"version": {}}})
        {}
"""


@pytest.fixture
def write(tmp_path):
    return lambda name, version, then="": save(
        tmp_path / f"{name}.py", PLUGIN.format(version, then)
    )


@pytest.fixture
def start(tmp_path, profile_of, monkeypatch):
    monkeypatch.setattr(roster_module, "_POLL_S", 0.01)
    started = []

    def start(journal=None, *, armed=True, is_respawn=False):
        profile, folder = profile_of(PROFILE), Folder(tmp_path)
        rig = Rig(profile, is_live=True, run=Run(0, armed))
        rig.tick(0)
        rig.feed("wheels", 0, speed=20.0)
        rig.loader = PluginLoader(rig.host, profile, threading.Event(), folder, journal)
        started.append(rig)
        rig.loader.start(choose_entries(profile, folder=folder), is_respawn=is_respawn)
        rig.made = lambda: [each["version"] for each in rig.results("made")]
        rig.waits = lambda: (
            "waits for standstill" in getattr(rig.loader.refusals().get("aeb"), "text", "")
        )
        return rig

    yield start
    for rig in started:
        rig.loader.stop()
        rig.host.stop()


@pytest.mark.parametrize("before", [[1], []])
def test_new_version_waits_for_standstill_and_the_health_says_so(start, write, before):
    for version in before:
        write("aeb", version)
    rig = start()
    write("aeb", 2)
    eventually(rig.waits)
    check = rig.check("aeb", refusals=rig.loader.refusals())
    assert (check.level, check.values["state"] == "not running") == (Level.WARN, not before)
    write("aeb", 3)
    write("logger", 9)
    eventually(lambda: 9 in rig.made())
    assert rig.made() == [*before, 9]
    rig.feed("wheels", 0, speed=0.0)
    eventually(lambda: 3 in rig.made() and not rig.waits())


def test_neither_the_new_file_nor_its_new_helper_runs_before_standstill(start, write, tmp_path):
    save(tmp_path / "_gains.py", "GAIN = 1")
    write("aeb", 1, "import _gains")
    rig = start()
    eventually(lambda: "_gains" in sys.modules)
    save(tmp_path / "_gains.py", "GAIN = 2")
    eventually(rig.waits)
    assert sys.modules["_gains"].GAIN == 1
    rig.feed("wheels", 0, speed=0.0)
    eventually(lambda: rig.made() == [1, 1])
    assert sys.modules.pop("_gains").GAIN == 2


def test_file_that_was_away_for_a_moment_comes_back_at_speed(start, write, tmp_path):
    write("aeb", 1)
    rig = start()
    (tmp_path / "aeb.py").unlink()
    eventually(lambda: not rig.host.runners)
    write("aeb", 1)
    eventually(lambda: rig.made() == [1, 1])


def test_unarmed_it_takes_over_at_speed(start, write):
    write("aeb", 1)
    rig = start(armed=False)
    write("aeb", 2)
    eventually(lambda: rig.made() == [1, 2])


def test_truck_that_moves_off_during_init_keeps_the_old_version(start, write):
    write("aeb", 1)
    rig = start()
    rig.feed("wheels", 0, speed=0.0)
    began = rig.host.store
    write("aeb", 2, "self.system.wait_for('go', 1, -1, 9999)")
    eventually(lambda: began.next_review_ns() is not None)
    rig.feed("wheels", 0, speed=1.0)
    rig.feed("go", 0)
    eventually(rig.waits)
    assert rig.made() == [1]
    rig.feed("wheels", 0, speed=0.0)
    eventually(lambda: rig.made() == [1, 2])


def test_restarted_container_brings_back_the_old_version_but_no_new_one(start, write):
    write("aeb", 1)
    journal = Journal()
    start(journal).loader.stop()
    same = start(journal, is_respawn=True)
    eventually(lambda: same.made() == [1])
    same.loader.stop()
    write("aeb", 2)
    changed = start(journal, is_respawn=True)
    eventually(changed.waits)
    assert changed.host.runners == {}


def test_loading_by_hand_is_refused_at_speed(start, tmp_path):
    (tmp_path / "_mine.py").write_text(PLUGIN.format(1, ""))
    with pytest.raises(UserError, match="load it at standstill"):
        start().loader.load("aeb", entry_for(str(tmp_path / "_mine.py"))[1])


@pytest.mark.parametrize(
    ("speed", "age_ms", "needs_driver", "lets_in"),
    [
        (0.09, 500, True, True),
        (-0.1, 0, True, False),
        (0.0, 501, True, False),
        (0.0, -900, True, False),
        (float("nan"), 0, True, False),
        (9.0, 501, False, True),
        (9.0, 0, False, False),
    ],
)
def test_only_a_fresh_speed_shows_standstill(profile_of, speed, age_ms, needs_driver, lets_in):
    profile = profile_of(f"actuators: {{steer: {{plugins: [p], needs_driver: {needs_driver}}}}}")
    rig = Rig(profile, is_live=False)
    rig.clock.set(1000 * MS)
    rig.feed("wheels", 1000 - age_ms, speed=speed)
    assert Standstill(profile, rig.host.store, armed=True).lets_in("p") is lets_in
