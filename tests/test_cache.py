"""The cache never gives what a run without it would not."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from commands import START_NS, write_bag
from evaluating import OVERSPEED, drive, fast_from

from fusion_core import DataContainer
from fusion_core.analysis.cache.folder import CacheFolder, digest_of
from fusion_core.api import evaluate, replay
from fusion_core.installation import data_folder


def test_change_to_a_function_runs_neither_tracker_nor_localization(tmp_path):
    replay(data_folder("bags") / "test_track", from_s=259, to_s=265, out=tmp_path / "drive")
    assert len(evaluate(tmp_path / "drive").work.ran) == 10
    sweep = {"emergency_braking.deceleration": [5, 5.5], "emergency_braking.latest_s": [2.9]}
    cached = evaluate(tmp_path / "drive", sweep=sweep)
    assert (cached.work.ran, cached.work.doubts) == ({"emergency_braking": 2}, {})
    plain = evaluate(tmp_path / "drive", sweep=sweep, cache=False)
    assert cached.runs.equals(plain.runs)
    assert list(cached.events["peak"][:2]) == [-5.5, -5]
    assert cached.events.equals(plain.events)


class Desk:
    """A folder with a drive, `overspeed`, and a bystander that shares nothing with it."""

    def __init__(self, limit, head=""):
        drive(Path("drive"), fast_from(5, 9), duration_s=12)
        Path("v.yaml").write_text("plugins: {bystander: {file: b.py}, overspeed: {file: o.py}}")
        Path("b.py").write_text(OVERSPEED.replace("20.0", "49.0"))
        Path("o.py").write_text(f"{head}\n" + OVERSPEED.replace("> self.limit", f"> {limit}"))

    def look(self, **options):
        self.last = evaluate("drive", vehicle="v.yaml", jobs=1, **options)
        assert self.last.passed, self.last.runs["problem"][0]
        return self.last.runs["overspeed.interventions"][0], sorted(self.last.work.ran)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


def rewrite(name, text):
    """With the same size and times, as `cp -p` may leave it."""
    file = Path(name)
    file.parent.mkdir(exist_ok=True)
    before = file.stat() if file.exists() else None
    file.write_text(text)
    if before:
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def in_shadow(sources):
    """Writes a drive, and a plugin for each (limit, head of its file). None loses to another."""
    drive(Path("drive"), fast_from(5, 9), duration_s=12)
    for name, (limit, head) in sources.items():
        rewrite(f"{name}.py", f"{head}\n" + OVERSPEED.replace("> self.limit", f"> {limit}"))
    plugins = {Path(name).name: {"file": f"{name}.py", "shadow": True} for name in sources}
    Path("v.yaml").write_text(json.dumps({"plugins": plugins}))

    def look():
        evaluation = evaluate("drive", vehicle="v.yaml", jobs=1)
        assert evaluation.passed, evaluation.runs["problem"][0]
        warning = {name for name in plugins if evaluation.runs[f"{name}.interventions"][0]}
        return warning, set(evaluation.work.ran), evaluation.work.doubts

    return look


def test_what_a_plugin_imports_or_reads_runs_it_again_and_no_other(monkeypatch):
    readers = {
        "module": ("helper.LIMIT", "import helper"),
        "late": ("get()", "def get():\n from kit import a\n return a.X"),
        "on_the_path": ("far.X", "import far"),
        "made_up_name": ("get()", "get = lambda: int(open('a' + 'b'.upper()).read())"),
        "at_import": ("X", "import numpy\nX = numpy.loadtxt('%s.txt' % 'limit')"),
        "code/native": (
            "X",
            "import pathlib, pyarrow.csv\nhome = pathlib.Path(__file__).parents[1]\n"
            "X = pyarrow.csv.read_csv(str(home / 'data' / 'x.csv'))[0][0].as_py()",
        ),
    }
    # None of this is a reason for doubt.
    harmless = "import operator, numpy, constants\noperator.add(1, 2)\nnumpy.savez('debug', [1])"
    innocents = {"bystander": ("20", harmless), "other": ("20", "import constants")}
    rewrite(
        "constants.py",
        "import dataclasses\nTABLE = {'a': (1, 2)}\n@dataclasses.dataclass(frozen=True)\n"
        "class Size:\n x: int\nSIZE = Size(1)\ndef twice(x=1): return 2 * x",
    )
    files = {
        **{"helper.py": "LIMIT = {}", "kit/a.py": "X = {}", "lib/far.py": "X = {}"},
        **{"aB": "{}", "limit.txt": "{}", "data/x.csv": "x\n{}"},
    }
    look, names = in_shadow(readers | innocents), {Path(each).name for each in readers}
    for limit, warning, ran in (
        (20, names | {*innocents}, names | {*innocents}),
        (30, {*innocents}, names),
    ):
        for file, text in files.items():
            rewrite(file, text.format(limit))
        monkeypatch.syspath_prepend(Path("lib").absolute())
        assert look() == (warning, ran, {})


def test_plugin_that_another_reaches_through_a_module_is_never_stale():
    # The module, what one plugin does to it as it is imported, and what the other reads of it.
    channels = {
        "box": ("held = []\nput = held.append", "box.put({})", "box.held[-1]"),
        "memo": (
            "import functools\nget = functools.cache(lambda: [0])",
            "memo.get()[0] = {}",
            "memo.get()[0]",
        ),
        "config": (
            "class C:\n @classmethod\n def set(cls, x): cls.x = x",
            "config.C.set({})",
            "config.C.x",
        ),
        "table": ("T = [0]", "alias = table.T; alias[0] = {}", "table.T[0]"),
    }
    listeners = {f"hears_{name}" for name in channels} | {"neighbour"}
    for limit, warning in ((20, listeners), (30, set())):
        sources = {"clock": ("99", "import time"), "owner": ("99", "import lim")}
        for name, (module, tell, hear) in channels.items():
            rewrite(f"{name}.py", module)
            sources[f"tells_{name}"] = "99", f"import {name}\n{tell.format(limit)}"
            sources[f"hears_{name}"] = hear, f"import {name}"
        rewrite("lim.py", f"X = {limit}")
        shutil.rmtree("drive", ignore_errors=True)
        found, ran, doubts = in_shadow(sources | {"trials/neighbour": ("lim.X", "import lim")})()
        assert (found, "clock" in ran) == (warning, True)
    assert (doubts["clock"], doubts["hears_memo"]) == (
        "its code uses time",
        "it shares memo with another",
    )


def test_warning_about_a_result_goes_with_its_plugin():
    desk = Desk("20")
    late = "self.system.store('x', {}, self.system.now_ns() - 3 * 10**9)\n        if ("
    Path("b.py").write_text(OVERSPEED.replace("if (", late).replace("20.0", "49.0"))
    desk.look()
    assert desk.last.rows[0].outcome.remarks == []
    assert (
        "bystander: Every report of 'x' arrives about 3.0 s"
        in desk.last.rows[0].outcome.warnings[0]
    )


def test_files_that_are_only_named_and_the_environment_count(monkeypatch):
    """Native code opens files unseen."""
    desk = Desk("int(os.environ['LIMIT'])", "import os\nMAP = 'map.osm'")
    monkeypatch.setenv("LIMIT", "20")
    named = {"parameters": {"overspeed.cause": "maps"}}
    rewrite("maps/town.osm", "1")
    desk.look(**named)
    assert desk.look(**named) == (1, [])
    for file in ("maps/town.osm", "map.osm"):
        rewrite(file, "2")
        assert desk.look(**named) == (1, ["overspeed"])
    monkeypatch.setenv("LIMIT", "30")
    assert desk.look(**named) == (0, ["overspeed"])


def test_changed_recording_or_database_is_read_anew():
    desk = Desk("20")
    shutil.rmtree("drive")
    Path("drive").mkdir()
    frames = "".join(f"({1700000000 + n / 10:.6f}) can0 001#{{0}}\n" for n in range(30))
    dbc = 'BO_ 1 M: 1 X\n SG_ S : 0|8@1+ ({},0) [0|0] "m/s" X\n'
    with open("v.yaml", "a") as profile:
        profile.write("\nadapters: {bus: {type: can, dbc: a.dbc}}")
        profile.write("\nsensors: {wheels: {from: bus, keys: {speed: M.S}}}")
    for speed, factor, count in ((10, 1, 0), (10, 2, 1), ("05", 2, 0)):
        rewrite("drive/can.log", frames.format(speed))
        rewrite("a.dbc", dbc.format(factor))
        assert desk.look() == (count, ["bystander", "overspeed"])


# The head of both files, and what the bystander does with its limit.
CHANNELS = {
    "changes something": ("import helper", "helper.X = self.limit", "helper.X"),
    "both written and read": (
        "from pathlib import Path",
        "Path('a'.upper()).write_text(str(self.limit))",
        "float(Path('a'.upper()).read_text())",
    ),
}


@pytest.mark.parametrize("reason", CHANNELS)
def test_plugins_that_talk_past_the_store_always_run(reason):
    head, tell, hear = CHANNELS[reason]
    Path("helper.py").write_text("X = 0")
    Path("A").write_text("20.0")
    desk = Desk(hear, head)
    Path("b.py").write_text(f"{head}\n{OVERSPEED}".replace("if (", f"{tell}\n        if 0 and ("))
    assert desk.look() == (1, ["bystander", "overspeed"])
    assert desk.look(parameters={"bystander.limit": 30}) == (0, ["bystander", "overspeed"])
    assert reason in desk.last.work.doubts["overspeed"]


def test_damaged_cache_costs_only_time():
    desk = Desk("self.limit")
    desk.look()
    files = list(Path(os.environ["FUSION_CACHE"]).glob("??/*"))
    for file in files:
        # Streams start with their length, and all else with the mark of its compression.
        if not file.read_bytes().startswith(b"\x28\xb5"):
            file.write_bytes(file.read_bytes()[:-9] + bytes(9))
    assert desk.look(parameters={"overspeed.limit": 30}) == (0, ["bystander", "overspeed"])
    assert desk.look(parameters={"overspeed.limit": 21}) == (1, ["overspeed"])
    for file in files:
        file.write_bytes(file.read_bytes()[:-1])
    assert desk.look()[0] == 1


def test_long_pause_and_a_burst_at_one_instant_give_the_same():
    desk = Desk("self.limit")
    for name, times_s in (("pause", [0, 1, 700, 701]), ("burst", [0, *[1] * 1500, 2])):
        stamps = [START_NS + each * 10**9 for each in times_s]
        write_bag(Path("drive", name), [DataContainer("imu", e, {"yaw_rate": 0.0}) for e in stamps])
    for file in Path("drive").glob("*.*"):
        file.unlink()
    Path("o.py").write_text(
        "from fusion_core import *\nclass P(Plugin):\n    limit = Parameter(1)\n    n = 0\n"
        "    @every(1.0)\n    def count(self):\n        self.n += self.limit\n"
        "        self.system.command('warning', {'level': 1, 'cause': str(self.n)})\n"
    )
    Path("b.py").write_text("from fusion_core import *\nclass P(Plugin):\n    def init(self): ...")
    desk.look()
    desk.look(parameters={"overspeed.limit": 2})
    cached = desk.last
    assert (cached.work.ran["bystander"], list(cached.runs["overspeed.interventions"])) == (
        1,
        [2, 602],
    )
    desk.look(parameters={"overspeed.limit": 2}, cache=False)
    assert cached.events.equals(desk.last.events)


def test_cache_stays_within_its_size_and_removes_only_its_own(tmp_path):
    cache, keys = CacheFolder(tmp_path, 50_000), list(map(digest_of, range(10)))
    for number, key in enumerate(keys):
        cache.write(key, random.Random(number).randbytes(16_000))
        os.utime(cache.file(key), (number, number))
    mine = cache.file(keys[1]).with_name("notes.txt")
    mine.write_bytes(bytes(100_000))
    assert cache.read(keys[0])
    cache.trim()
    assert [key for key in keys if cache.file(key).exists()] == [keys[0], *keys[-2:]]
    assert mine.exists()
