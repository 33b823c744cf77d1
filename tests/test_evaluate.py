"""`fusion evaluate`: its figures, verdicts and files."""

import os
import shlex
import shutil
import signal
from xml.etree import ElementTree

import pytest
from commands import FUSION, Page, Program, fusion, in_process, until
from evaluating import OVERSPEED, drive, fast_from, table

from fusion_core import UserError
from fusion_core.analysis.drives import drives_in
from fusion_core.analysis.evaluation.sweep import variants_of
from fusion_core.api import evaluate, read


@pytest.fixture
def drives(tmp_path, monkeypatch):
    """Two drives of 20 s, with a profile beside them that runs `overspeed` alone."""
    monkeypatch.chdir(tmp_path)
    drive(tmp_path / "drives/road/one", fast_from(5, 9))
    drive(tmp_path / "drives/town/two", lambda t: None if 8 < t < 12 else -10)
    (tmp_path / "overspeed.py").write_text(OVERSPEED)
    (tmp_path / "drives/vehicle.yaml").write_text("plugins: {overspeed: {file: ../overspeed.py}}")
    return tmp_path / "drives"


def cases(folder):
    found = ElementTree.parse(folder / "junit.xml").iter("testcase")
    return {each.get("name"): [child.tag for child in each] for each in found}


def test_figures_of_each_run_and_function_and_the_command_that_opens_an_event(drives, tmp_path):
    said = fusion("evaluate", "drives", "--out", "out", "--sweep", "overspeed.limit=72 km/h,5")
    one, _, two, _ = rows = table(tmp_path / "out/runs.csv")
    assert [(e["input"], e["overspeed.limit"], e["profile"]) for e in rows[::3]] == [
        ("drives/road/one", "72 km/h", "vehicle"),
        ("drives/town/two", "5", "vehicle"),
    ]
    assert (one["duration_s"], one["driven_s"], one["distance_km"]) == ("20", "20", "0.26")
    assert (one["overspeed.active_km"], one["overspeed.interventions.warning"]) == ("0.26", "1")
    assert float(one["overspeed.per_100_km"]) == pytest.approx(100 / 0.26)
    # In reverse, and its input is too old for the middle of the pause.
    assert (two["distance_km"], two["overspeed.active_km"]) == ("0.2", "0.16")
    assert (two["overspeed.per_100_km"], two["least_time_to_collision_s"]) == ("0", "")
    longest, event = table(tmp_path / "out/events.csv")
    assert (longest["rank"], longest["start_s"], longest["end_s"]) == ("1", "0.1", "20")
    assert (event["start_s"], event["cause"], event["speed_m_per_s"]) == ("5", "fast", "25")
    assert longest["command"] in said.stdout
    clip, view = map(shlex.split, event["command"].split(" && "))
    assert "warning by overspeed (fast)" in fusion(*clip[1:]).stdout
    assert view[:2] == ["fusion", "view"]
    assert "overspeed asked for level 1" in in_process("explain", *view[2:])
    assert sorted(os.listdir("out")) == [
        *("evaluation.json", "events", "events.csv", "junit.xml", "report.html", "runs.csv")
    ]
    assert "left" in said.stderr


def test_scenarios_run_for_each_seed_with_their_margins(tmp_path):
    options = "--only", "object_tracker", "--only", "emergency_braking", "--seeds", 2
    sweep = "--sweep", "emergency_braking.least_speed=4,30"
    fusion("evaluate", "stationary_target_at_15", *options, *sweep, "--out", tmp_path, status=1)
    braking, idle, other_seed, _ = rows = table(tmp_path / "runs.csv")
    assert [(e["seed"], e["status"]) for e in rows] == [
        (seed, status) for seed in "12" for status in ("passed", "failed")
    ]
    assert float(idle["margin.clearance"]) < 0 < float(braking["margin.clearance"])
    assert braking["margin.clearance"] != other_seed["margin.clearance"]
    assert "clearance is" in idle["problem"]
    assert (idle["emergency_braking.active_km"], idle["emergency_brakings"]) == ("0", "0")
    assert float(idle["least_time_to_collision_s"]) < 0.5
    assert 0 < float(braking["emergency_braking.active_km"]) <= float(braking["distance_km"])
    assert table(tmp_path / "events.csv")[0]["emergency"] == "true"


def test_a_damaged_file_and_a_plugin_that_raises_crashes_or_hangs_are_rows(drives, tmp_path):
    (drives / "broken.mcap").write_bytes(b"not a bag")
    (file,) = shutil.copytree(drives / "road/one", drives / "cut").glob("*.mcap")
    content = file.read_bytes()
    file.write_bytes(content[: content.index(b"serialized_metadata")])
    (tmp_path / "frail.py").write_text(
        "import os\nfrom fusion_core import *\nclass Frail(Plugin):\n    how = Parameter('')\n"
        "    @on('wheels')\n    def take(self, wheels):\n        if wheels['speed'] < 0:\n"
        "            if self.how == 'crash': os.kill(os.getpid(), 9)\n"
        "            while self.how == 'hang': pass\n"
        "            assert not self.how, '<b>\\x01'\n"
    )
    options = "--plugin", "frail.py", "--sweep", "frail.how=raise,crash,hang,''", "--patience", 2
    fusion("evaluate", "drives", *options, "--out", "out", status=1)
    rows = {(e["input"][7:], e["frail.how"]): e for e in table(tmp_path / "out/runs.csv")}
    assert len(rows) == 16
    assert "does not start like an MCAP file" in rows["broken.mcap", ""]["problem"]
    assert "is cut off" in rows["cut", ""]["remarks"]
    for how, words in (("raise", "frail.py, line 10"), ("crash", "signal 9"), ("hang", "is stuck")):
        assert rows["town/two", how]["status"] == "error"
        assert words in rows["town/two", how]["problem"]
        assert rows["road/one", how]["status"] == "passed"
    assert rows["town/two", ""]["status"] == "passed"
    assert list(cases(tmp_path / "out").values()).count(["error"]) == 7
    assert "b" not in Page(tmp_path / "out/report.html").tags


def test_limits_set_the_status_and_junit(drives, tmp_path):
    command = "evaluate", "drives", "--out", "out", "--overwrite", "--limit"
    fusion(*command, "town: overspeed.interventions <= 0", "--limit", "total:distance_km>0.45")
    fusion(*command, "overspeed.interventions == 0", "--limit", "total:distance_km>1", status=1)
    assert cases(tmp_path / "out") == {
        "drives/road/one": ["failure"],
        "drives/town/two": [],
        "total": ["failure"],
    }
    assert "Did you mean 'distance_km'?" in fusion(*command, "distance<1", status=2).stderr
    unknown = evaluate("drives", limits="./drives/: least_time_to_collision_s > 2")
    assert set(unknown.runs["problem"]) == {
        "least_time_to_collision_s has no value, and must be > 2."
    }


def test_against_shows_what_appeared_vanished_and_moved(drives, tmp_path):
    drive(drives / "gone", fast_from(0, 0))
    drive(drives / "same", fast_from(1, 2))
    drive(drives / "calm", fast_from(1, 2))
    evaluate("drives", out="before")
    drives = drives.rename("renamed")
    for name, speed in (("road/one", (6, 9)), ("town/two", (3, 4)), ("calm", (0, 0))):
        shutil.rmtree(drives / name)
        drive(drives / name, fast_from(*speed))
    shutil.rmtree(drives / "gone")
    options = "--against", "before", "--limit", "appeared == 0"
    said = fusion("evaluate", drives, "--out", "after", *options, status=1).stdout
    found = table(tmp_path / "after/changes.csv")
    assert {(e["change"], e["run"], e["start_s_before"], e["start_s_now"]) for e in found} == {
        ("moved", "renamed/road/one", "5", "6"),
        ("appeared", "renamed/town/two", "", "3"),
        ("vanished", "renamed/calm", "1", ""),
    }
    assert "in 4 of 4 runs: 1 appeared, 1 vanished, 1 moved" in said
    assert "drives/gone: only in the earlier one" in Page(tmp_path / "after/report.html").text


def test_another_folders_drive_of_the_same_name_is_not_compared_and_no_total_passes_over_it(drives):
    evaluate("drives/road", out="before")
    shutil.copytree(drives / "town/two", drives / "town/one")
    after = evaluate("drives/road", "drives/town", against="before", limits="total: appeared == 0")
    assert [row.changes for row in after.rows] == [[], None, None]
    assert (after.passed, "lacks the value" in after.totals[0].broken_limits[0]) == (False, True)


def test_own_figures_shadows_bags_and_text_that_stays_text(drives, tmp_path):
    (tmp_path / "figures.py").write_text(
        "def helper(a): ...\n"
        "def speed(run): return {'top': run.frame('wheels')['speed'].max()}\n"
        "def commands(run): return len(run.frame('actuator.warning'))\n"
        "def formula(run): return '=1+1'\n"
    )
    (drives / "road/one.yaml").write_text(
        "extends: ../vehicle.yaml\nplugins: {twin: {file: ../../overspeed.py, shadow: true}}"
    )
    options = "--figures", "figures.py", "--set", "overspeed.cause=<i>", "--bags"
    fusion("evaluate", "drives", "--out", "out", *options)
    one, two = table(tmp_path / "out/runs.csv")
    assert (one["speed.top"], two["speed.top"], one["formula"]) == ("25", "-10", "'=1+1")
    assert int(one["commands"]) > 100 > int(two["commands"]) == 0
    assert (one["twin.interventions"], two["twin.interventions"]) == ("1", "")
    assert "i" not in Page(tmp_path / "out/report.html").tags
    folder = shlex.split(table(tmp_path / "out/events.csv")[0]["command"])[2]
    assert "warning by overspeed (<i>)" in in_process("explain", folder)
    assert "Over time" in Page(tmp_path / folder / "report.html").text
    assert {each.function for each in read(folder).interventions()} == {"overspeed", "twin"}
    odd = {"odd": lambda run: run.frame("whels")}
    failing = evaluate("drives/town", figures=odd, out="out", overwrite=True)
    assert not os.path.exists("out/runs")
    assert "Did you mean 'wheels'?" in failing.runs["problem"][0]


def test_interrupted_batch_resumes_even_without_the_cache(drives, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import os, time\nfrom fusion_core import *\nclass Slow(Plugin):\n    n = Parameter(0)\n"
        "    def init(self):\n        print('runs', self.n, flush=True)\n"
        "        while self.n == 2 and not os.path.exists('GO'.lower()): time.sleep(0.01)\n"
    )
    options = "--plugin", "slow.py", "--sweep", "slow.n=0,1,2,3", "--jobs", 1, "--no-cache"
    command = "evaluate", "drives/road", "--out", "out", "--patience", 600, *options
    with Program([*FUSION, *command]) as batch:
        batch.expect("runs 2")
        assert "Another evaluation is under way" in fusion(*command, status=2).stderr
        os.killpg(batch.process.pid, signal.SIGINT)
        assert batch.wait() == 130
        until(lambda: not batch._reader.is_alive())
    assert "Traceback" not in batch.output
    (tmp_path / "go").touch()
    resumed = fusion(*command)
    assert [each for each in resumed.stderr.splitlines() if "runs" in each] == ["runs 2", "runs 3"]
    assert "Resumed: 2 of these" in resumed.stdout
    assert [each["status"] for each in table(tmp_path / "out/runs.csv")] == ["passed"] * 4
    assert not os.path.exists(os.environ["FUSION_CACHE"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--sweep", "overspeed.limit=10,99"], "should be at most 50"),
        (["--sweep", "overspeed.limt=1,2"], "Did you mean 'limit'"),
        (["--sweep", "overspeed.limit=1,,2"], "write it like"),
        (["--set", "overspd.limit=1"], "Did you mean 'overspeed'"),
        (["--plugin", "absent.py"], "no plugin file"),
        (["--figures", "overspeed.py"], "has no figure"),
        (["--limit", "speed is low"], "a comparison and a number"),
        (["--limit", "twon: distance_km > 0"], "no input fits 'twon'"),
        (["--sweep", "overspeed.limit=2024-13-45"], "write it like"),
        (["--plugin", "overspeeder"], "No plugin 'overspeeder' is installed"),
        (["--against", "drives"], "no evaluation has finished there"),
        (["--vehicle", "absent.yaml"], "No vehicle profile"),
        (["elsewhere/absent"], "no file or folder"),
        ([f"--sweep=a.p{n}=1,2,3,4" for n in range(11)], "a batch may have"),
    ],
)
def test_mistake_is_refused_before_anything_runs(drives, options, message):
    with pytest.raises(UserError, match=message):
        in_process("evaluate", "drives", "--out", "out", *options)
    assert not os.path.exists("out")


def test_it_overwrites_no_other_result(drives, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(UserError, match="that no evaluation wrote"):
        evaluate("drives", out=".", overwrite=True)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_sweep_splits_outside_of_brackets_and_quotes():
    assert variants_of(["a.b=[1, 2], [3],[3]", "a.c='x,y', 0.2 g"]) == [
        (b, c) for b in ("a.b=[1, 2]", "a.b=[3]") for c in ("a.c='x,y'", "a.c=0.2 g")
    ]


def test_folder_gives_its_drives_and_scenarios_but_no_notes_and_no_results(drives):
    for name in ("monday", "tuesday"):
        shutil.copy(drives / "road/one/one.mcap", drives / f"{name}.mcap")
    shutil.copytree(drives / "road/one", drives / "results/runs/1")
    shutil.copytree(drives / "road/one", drives / "road/one/part_2")
    (drives / "road/up").symlink_to(drives)
    for name in (
        "results/evaluation.json",
        "road/runs.csv",
        "truth.csv",
        "README.txt",
        "._monday.mcap",
        "can.log",
    ):
        (drives / name).touch()
    (drives / "stop.yaml").write_text("extends: stationary_target")
    (drives / "typo.yaml").write_text("duration: [")
    found = drives_in([drives, drives / "town"], scenarios=True)
    assert [(each.name, each.is_scenario) for each in found] == [
        *(
            (f"drives/{n}", False)
            for n in ("can.log", "monday.mcap", "road/one", "road/one/part_2")
        ),
        ("drives/stop.yaml", True),
        ("town/two", False),
        ("drives/tuesday.mcap", False),
        ("drives/typo.yaml", True),
    ]
