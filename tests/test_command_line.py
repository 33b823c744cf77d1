import csv
import io
import json
import math
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from commands import FUSION, START_NS, Page, Program, circle, exported, fusion, until, write_bag

from fusion_core import DataContainer, Plugin, every
from fusion_core.api import replay

MIXED_STYLES = """
from fusion_core import Plugin, every, on

class Loop(Plugin):
    def run(self):
        while True:
            self.system.wait_for("dead_reckoning", 2, self.system.now_ns(), 0.15)
            seen = {name: len(self.system.unread(name)) for name in ("imu", "beat")}
            self.system.store("loop", seen)

class Beat(Plugin):
    @every(0.03)
    def beat(self):
        self.system.store("beat", {"loops": len(self.system.latest("loop", 1000))})
        self.system.command("warning", {"level": 1})
"""


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("input") / "circle", circle(4))


def test_ten_replays_are_identical_under_cpu_load(bag, tmp_path):
    (tmp_path / "styles.py").write_text(MIXED_STYLES)
    plugins = [
        part for name in ("Loop", "Beat") for part in ("--plugin", f"{tmp_path}/styles.py:{name}")
    ]

    def replay(number):
        out = tmp_path / str(number)
        fusion(
            "replay", bag, "--out", out, *plugins, env={**os.environ, "PYTHONHASHSEED": str(number)}
        )
        return [(out / name).read_bytes() for name in ("replay.mcap", "report.html")]

    idle = replay(0)
    # They are each other's load.
    with ThreadPoolExecutor(3) as pool:
        assert all(result == idle for result in pool.map(replay, range(1, 10)))
    assert sum(each["values"]["imu"] for each in exported(tmp_path / "0", "--sensor", "loop")) > 190
    assert len(exported(tmp_path / "0", "--sensor", "request.warning")) > 100


def test_replay_of_a_replay_takes_only_its_inputs(bag, tmp_path):
    fusion("replay", bag, "--out", tmp_path / "one")
    fusion("replay", tmp_path / "one", "--out", tmp_path / "two")
    one, two = (exported(tmp_path / name, "--sensor", "dead_reckoning") for name in ("one", "two"))
    assert one == two
    assert one[-1]["values"]["x"] == pytest.approx(100 * math.sin(0.4))


def test_earlier_result_is_replaced_only_when_asked_and_only_by_a_whole_one(bag, tmp_path):
    out = tmp_path / "out"
    fusion("replay", bag, "--out", out)
    (out / "notes.txt").write_text("mine")
    before = {file.name: file.read_bytes() for file in out.iterdir()}
    off_clock = write_bag(tmp_path / "off", circle(1), delay_ns=3600 * 10**9)
    for arguments, message in [
        ([bag], "--overwrite"),
        ([out, "--overwrite"], "holds an input"),
        ([off_clock, "--overwrite"], "3,600.0 s behind"),
    ]:
        assert message in fusion("replay", *arguments, "--out", out, status=2).stderr
        assert {file.name: file.read_bytes() for file in out.iterdir()} == before
    assert (
        "no replay wrote"
        in fusion("replay", bag, "--out", off_clock, "--overwrite", status=2).stderr
    )
    (tmp_path / "arrival.yaml").write_text("extends: truck\nstamps: arrival")
    fusion("replay", off_clock, "--out", out, "--overwrite", "--vehicle", tmp_path / "arrival.yaml")
    assert len(exported(out, "--sensor", "dead_reckoning")) == 11
    assert (out / "notes.txt").read_text() == "mine"


def test_failed_plugin_fails_the_replay_and_the_others_finish(bag, tmp_path):
    source = "from fusion_core import *\nclass P(Plugin):\n @on('imu')\n def f(self, r): r['yaw']"
    (tmp_path / "faulty.py").write_text(source)
    done = fusion("replay", bag, "--out", tmp_path, "--plugin", tmp_path / "faulty.py", status=1)
    assert 'faulty.py", line 4' in done.stderr
    assert "dead_reckoning: 41 reports" in done.stdout
    assert "faulty failed: MissingKeyError" in Page(tmp_path / "report.html").text


def test_recordings_are_merged_by_time_unless_on_different_clocks(bag, tmp_path):
    halves = [
        write_bag(tmp_path / name, (each for each in circle(4) if each.sensor == name))
        for name in ("imu", "wheels")
    ]
    assert "after 40.0 m" in fusion("replay", *halves, "--out", tmp_path / "out").stdout
    early = write_bag(tmp_path / "early", circle(1, start_ns=10**9))
    done = fusion("replay", bag, early, "--out", tmp_path / "none", status=2)
    assert "starts 1,699,999,999.000 s after" in done.stderr
    assert not (tmp_path / "none").exists()
    # A zone's hour, or less: too near to be another day, but the two never meet.
    done = fusion("replay", halves[0], f"{halves[1]}@+30min", "--out", tmp_path / "none", status=2)
    assert "starts 1,800.000 s after" in done.stderr
    shifted = [f"{half}@-1h" for half in halves]
    assert exported(*shifted, "--sensor", "imu")[0]["stamp_ns"] == START_NS - 3600 * 10**9


def test_pause_of_a_year_is_skipped(tmp_path):
    paused = write_bag(tmp_path / "bag", [*circle(1), *circle(1, START_NS + 365 * 86400 * 10**9)])
    done = fusion("replay", paused, "--out", tmp_path / "out")
    assert "pauses for 31535999 s" in done.stderr
    assert "after 26.0 m" in done.stdout


def test_only_a_plugin_that_may_rest_skips_a_pause(tmp_path):
    class Counting(Plugin):
        @every(1.0)
        def count(self):
            self.system.store(type(self).__name__, {})

    class Resting(Counting):
        rests_in_pauses = True

    bag = write_bag(tmp_path / "bag", [*circle(1.5), *circle(2, START_NS + 100_500_000_000)])
    run = replay(bag, only=[Counting, Resting])
    seconds = {name: list(run.frame(name)["time_s"]) for name in ("Counting", "Resting")}
    assert seconds["Counting"] == list(range(1, 103))
    assert seconds["Resting"] == [*range(1, 12), 100.5, 101, 102]


def test_users_text_stays_text(tmp_path):
    name, text = "<script>[bold]\x1b[2J", '=1+1,"x"\n'
    values = {"@key": text, "low": -1.5, "ranges": [1.0, math.inf, math.nan], "ok": True}
    reports = [DataContainer(name, START_NS, values), DataContainer(name, START_NS + 1, {"n": 2})]
    bag = write_bag(tmp_path / "bag", reports)
    fusion("replay", bag, "--out", tmp_path)
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags
    assert name in page.text
    assert r"<script>[bold]\x1b[2J" in fusion("inspect", bag).stdout
    table = fusion("export", bag, "--sensor", name, "--format", "csv").stdout
    assert list(csv.reader(table.splitlines(keepends=True))) == [
        ["stamp_ns", "'@key", "low", "ranges", "ok", "n"],
        [str(START_NS), f"'{text}", "-1.5", "[1.0, 1e999, null]", "true", ""],
        [str(START_NS + 1), "", "", "", "", "2"],
    ]
    line = fusion("export", bag, "--sensor", name).stdout.splitlines()[0]
    assert json.loads(line, parse_constant=pytest.fail) == {
        "stamp_ns": START_NS,
        "values": {**values, "ranges": [1.0, math.inf, None]},
    }


def test_inspect_lists_keys_units_and_rates(bag):
    assert re.search(r"wheels +speed \(m/s\) +201 +50.0 Hz", fusion("inspect", bag).stdout)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("inspect nowhere", "no recording at nowhere"),
        ("inspect bare.yaml", "no recording of a known kind"),
        ("inspect broken.mcap", "holds no whole message"),
        ("inspect BAG BAG", "at the same time"),
        ("inspect BAG --vehicle truk", "Did you mean 'truck'"),
        ("export BAG --sensor weels", "Did you mean 'wheels'"),
        ("export BAG --sensor imu --sensor=wheels", "--sensor is given 2 times"),
        ("run BAG --echo imu --echo wheels", "--echo is given 2 times"),
        ("replay BAG --out out --only dead_rekoning", "Did you mean 'dead_reckoning'"),
        ("replay BAG --out broken.mcap", "is a file"),
        ("run BAG --armed", "cannot be armed"),
        ("run --armed", "nothing to arm"),
        ("run BAG --rate 0", "above zero"),
        ("run --vehicle bare.yaml", "no live input"),
    ],
)
def test_mistake_gets_one_message(bag, tmp_path, arguments, message):
    (tmp_path / "broken.mcap").write_bytes(b"\x89MCAP0\r\n")
    (tmp_path / "bare.yaml").write_text("plugins: {}")
    words = [bag if word == "BAG" else word for word in arguments.split()]
    (line,) = fusion(*words, status=2, cwd=tmp_path).stderr.splitlines()
    assert line.startswith("error: ")
    assert message in line


def test_run_gives_the_replays_route(bag, tmp_path):
    fusion("replay", bag, "--out", tmp_path)
    live = fusion("run", bag, "--rate", 10, "--echo", "dead_reckoning").stdout
    assert live == fusion("export", tmp_path, "--sensor", "dead_reckoning").stdout


def test_looping_run_starts_each_lap_from_zero_and_ends_on_ctrl_c(bag):
    with Program([*FUSION, "run", bag, "--rate", 20, "--loop", "--echo", "dead_reckoning"]) as run:
        run.expect('"distance": 0.0}', times=3)
        run.interrupt()


def test_replays_memory_does_not_grow_with_the_recording(tmp_path):
    # Counts live objects, which unlike a process's size does not depend on the allocator.
    (tmp_path / "census.py").write_text(
        "import sys\nfrom fusion_core import *\nclass P(Plugin):\n @every(1.0)\n"
        " def f(self): self.system.store('census', {'blocks': sys.getallocatedblocks()})"
    )
    (tmp_path / "short.yaml").write_text(
        "extends: truck\nkeep: 2 s\nplugins: {c: {file: census.py}}"
    )
    bag = write_bag(tmp_path / "bag", circle(400))
    fusion("replay", bag, "--out", tmp_path, "--vehicle", tmp_path / "short.yaml")
    blocks = [each["values"]["blocks"] for each in exported(tmp_path, "--sensor", "census")]
    # Between these windows come 20,000 reports, each of several objects. The report's picture of
    # the route, bounded elsewhere, takes six for each of its 2,000 points.
    assert max(blocks[300:]) - max(blocks[100:200]) < 20_000


def test_run_lets_a_slow_plugin_finish_the_recording(bag, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time\nfrom fusion_core import *\nclass P(Plugin):\n @on('imu')\n"
        " def f(self, report): time.sleep(0.02); self.system.store('seen', {})"
    )
    assert "seen 201" in fusion("run", bag, "--rate", 50, "--only", tmp_path / "slow.py").stderr


def test_text_with_a_carriage_return_stays_one_cell(tmp_path):
    texts = ["left\rright", "end\r", "a\r\nb"]
    bag = write_bag(tmp_path / "bag", [DataContainer("s", START_NS, {"t": t}) for t in texts])
    command = [*FUSION, "export", bag, "--sensor", "s", "--format", "csv"]
    table = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    assert [row[1] for row in csv.reader(io.StringIO(table, newline=""))] == ["t", *texts]
    assert table.startswith("stamp_ns,t\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")
def test_progress_bar_leaves_a_debuggers_prompt_alone(bag, tmp_path):
    (tmp_path / "p.py").write_text(
        "from fusion_core import *\nclass P(Plugin):\n @on('imu')\n def f(self, report):\n"
        f"  if report.stamp_ns == {START_NS + 10**9}: breakpoint()"
    )
    ours, theirs = os.openpty()
    os.set_blocking(ours, False)
    screen = bytearray()

    def shows(text, times=1):
        with suppress(BlockingIOError):
            screen.extend(os.read(ours, 4096))
        return screen.count(text) >= times

    command = [*FUSION, "replay", bag, "--only", tmp_path / "p.py", "--out", tmp_path / "out"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command, env={**os.environ, "TERM": "xterm"}, **streams) as process:
        try:
            until(lambda: shows(b"(Pdb) "), screen.decode)
            os.write(ours, b"p 6 * 7\n")
            until(lambda: shows(b"(Pdb) ", 2), screen.decode)
            before, _, after = bytes(screen).partition(b"(Pdb) ")
            assert b"Replaying" in before
            # The cursor is shown again, and the bar is not.
            assert before.rindex(b"\x1b[?25h") > before.rindex(b"\x1b[?25l")
            assert b"42" in after
            assert b"Replaying" not in after
            os.write(ours, b"c\n")
            until(lambda: shows(b"Report: "), screen.decode)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
