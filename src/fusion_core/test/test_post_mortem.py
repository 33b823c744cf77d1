"""Whom a restarted container blames, given stacks as Python's faulthandler writes them."""

import pytest

from fusion_core.engine.hosts import dispatch
from fusion_core.engine.loading.journal import Journal
from fusion_core.engine.loading.post_mortem import blame
from fusion_core.engine.scheduling import task

OURS = f'  File "{dispatch.__file__}", line 1 in _deliver\n'
PARKED = f'  File "{task.__file__}", line 1 in park\n'
PLUGINS = ("old", "middle", "new")


def at(name):
    return f'  File "/p/{name}.py", line 7 in take\n'


def thread(name, frames):
    return f"Thread 0x{PLUGINS.index(name):016x} (most recent call first):\n{frames}\n"


def crash(signal, frames):
    return f"Fatal Python error: {signal}\n\nStack (most recent call first):\n{frames}\n"


@pytest.fixture
def die(tmp_path):
    """Runs the plugins that are not given up, dies, and gives those that are then."""

    def die(dump, **options):
        journal = Journal(tmp_path / "journal.json")
        with journal.writing() as notes:
            notes.versions = {name: ["1", f"/p/{name}.py"] for name in PLUGINS}
            out = {name for name, crash in notes.crashes.items() if crash["is_given_up"]}
            notes.started_plugins = [name for name in PLUGINS if name not in out]
        journal = Journal(tmp_path / "journal.json")
        blame(dump, journal, **{"is_isolated": False, "ended_itself": True, **options})
        return {
            n: each["cause"] for n, each in journal.notes.crashes.items() if each["is_given_up"]
        }

    return die


def test_crash_on_a_plugins_own_thread_goes_by_its_code(die):
    dump = crash("Segmentation fault", at("old"))
    assert die(dump) == {"old": "crashed its container: Segmentation fault (/p/old.py, line 7)"}


def test_of_several_at_work_in_a_freeze_the_newest_is_left_out_and_taken_back_if_innocent(die):
    busy = {name: thread(name, at(name) + OURS) for name in ("old", "middle")}
    waiting = "Timeout (0:00:05)!\n" + thread("new", PARKED + at("new") + OURS)
    assert list(die(waiting + busy["old"] + busy["middle"])) == ["middle"]
    assert list(die(waiting + busy["old"])) == ["old"]


def test_end_without_a_trace_leaves_out_one_after_the_other_from_the_second_time_on(die):
    assert [list(die("")) for _ in range(4)] == [[], ["new"], ["middle"], ["old"]]


def test_kill_from_outside_is_nobodys_fault(die):
    assert [die("", ended_itself=False) for _ in range(3)] == [{}, {}, {}]


def test_isolated_plugin_is_given_up_at_its_sixth_crash(die):
    dump = crash("Aborted", at("old") + OURS)
    assert [len(die(dump, is_isolated=True)) for _ in range(6)] == [0, 0, 0, 0, 0, 1]
