"""`fusion explain` on plugins that did nothing, and the seconds of a run that was cut."""

import json
import re

import pytest
from commands import START_NS, exported, in_process, write_bag
from release_0_1_0.readings import RECORDINGS

from fusion_core import DataContainer, UserError
from fusion_core.analysis.explanation import Explanation
from fusion_core.analysis.moment import Moment
from fusion_core.analysis.recent_reports import RecentReports
from fusion_core.analysis.run_reader import RunReader, read_run
from fusion_core.bags.bag import Bag

PLUGINS = """\
from fusion_core import *

class Silent(Plugin):
    speed = Input("wheels", "speed", max_age_s=1, unit="m/s")
    gap = Input("lead", "gap", max_age_s=0.5, required=False)
    brake = Input("driver", "brake", max_age_s=0.5, required=False)

    @every(0.5)
    def look(self):
        self.system.latest("lane")
        if self.system.now_ns() % 10**12 > 100 * 10**9:
            self.system.value("laser", "range_max", 1)

class Looping(Plugin):
    def run(self):
        while True:
            self.system.wait_for("wheels", 1, self.system.now_ns(), 1)

class Once(Plugin):
    def init(self):
        self.has_said = False

    @on("wheels")
    def take(self, wheels):
        if not self.has_said:
            self.has_said = True
            self.system.store("mode", {"state": "asleep", "reason": "it is <night>"})

class Smoother(Plugin):
    @on("wheels")
    def take(self, wheels):
        self.system.store("smooth", {"speed": wheels["speed"]})

class Late(Plugin):
    @on("wheels")
    def take(self, wheels):
        self.system.store("margin", {"left": 1.0})
        if self.system.latest("mode") and wheels["speed"] >= 19:
            self.system.command("warning", {"level": 1})

class Deaf(Plugin):
    @on("sonar")
    def take(self, sonar):
        pass

class Failing(Plugin):
    @on("wheels")
    def take(self, wheels):
        assert wheels["speed"] < 6, "the secret is 42"
"""


def drive():
    """The speed is a tenth of the time. The lane and the lead end at 40 s."""
    for step in range(401):
        stamp_ns = START_NS + step * 500_000_000
        yield DataContainer("wheels", stamp_ns, {"speed": step / 20}, {"speed": "m/s"})
        if step <= 80:
            yield DataContainer("lane", stamp_ns, {"left": 1.5}, {"left": "m"})
            yield DataContainer("lead", stamp_ns, {"gap": 30.0}, {"gap": "m"})


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    folder = tmp_path_factory.mktemp("why_not")
    bag = write_bag(folder / "bag", drive())
    (folder / "p.py").write_text(PLUGINS)

    def replay(out, names, *more, status=0):
        entries = {name.lower(): {"file": "p.py", "type": name} for name in names.split()}
        (folder / "v.yaml").write_text(json.dumps({"plugins": entries}))
        arguments = "--vehicle", folder / "v.yaml", "--out", folder / out, *more
        in_process("replay", bag, *arguments, status=status)
        return folder / out

    return replay


@pytest.fixture(scope="module")
def run(replay):
    return replay("out", "Silent Looping Once Smoother Late")


def test_crash_at_6_kmh_is_explained_by_the_least_speed(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "duration: 9\ntruck: {speed: 6 km/h}\ntraffic: {car: {gap: 12.5}}\n"
        "criteria: [{measure: clearance, at_least: 0.1}]"
    )
    in_process("simulate", tmp_path / "s.yaml", "--out", tmp_path / "out", status=1)
    assert re.search(
        r"\nemergency_braking asked for nothing. Its state was 'watching', from \S+ s on: "
        r"below least_speed \(2 m/s\).\n  emergency_braking is .* least_speed 2 m/s. It had:\n"
        r"    lead, \d+ ms old: present true, id \d+, gap 1.*\n    obstacles, .*\n"
        r"    wheels.speed, \d+ ms old: 1.6",
        in_process("explain", tmp_path / "out", "--at", 6.5),
    )


def test_plugin_that_never_sent_anything_shows_its_fresh_stale_and_missing_inputs(run):
    assert in_process("explain", run, "--at", 180.25, "--plugin", "silent").splitlines()[2:] == [
        "    wheels.speed, 250 ms old: 18 m/s",
        "    lead.gap, 140.2 s old, STALE after 0.5 s: 30 m",
        "    driver.brake: MISSING, it had never come",
        "    lane, 140.2 s old, STALE: left 1.5 m",
        "    laser: MISSING, it had never come",
    ]


def test_functions_are_explained_in_full_and_fusion_plugins_are_named(run):
    said = in_process("explain", run, "--at", 180)
    assert [each for each in said.splitlines() if not each.startswith(" ")] == [
        "At 180 s no plugin asked for any actuator.",
        "late asked for nothing.",
        "looping asked for nothing.",
        "once asked for nothing. Its state was 'asleep', from 0.000 s on: it is <night>.",
        "silent asked for nothing.",
        "Fusion plugins: smoother. --plugin NAME shows what one of them had.",
        "Commands from 150.0 to 200.0 s:",
    ]
    assert "    mode, 180.0 s old: state asleep" in said
    assert "smooth, 0 ms old: speed 18" in in_process(
        "explain", run, "--at", 180, "--plugin", "smoother"
    )
    with pytest.raises(UserError, match="Did you mean 'smoother'"):
        in_process("explain", run, "--at", 180, "--plugin", "smother")


def test_what_is_old_is_found_without_reading_what_lies_between(run, monkeypatch):
    seconds, messages = set(), Bag.messages

    def noting(*arguments):
        for each in messages(*arguments):
            seconds.add((each[1] - START_NS) / 1e9)
            yield each

    monkeypatch.setattr(Bag, "messages", noting)
    in_process("explain", run, "--at", 180)
    assert not [each for each in seconds if 50 < each < 150]


def test_command_is_explained_as_after_reading_from_the_start_and_by_older_causes_too(run):
    recent, at_ns = RecentReports(), START_NS + 195 * 10**9
    for topic, arrival_ns, report in read_run(run):
        if arrival_ns <= at_ns + 10**9:
            recent.add(topic, arrival_ns, report)
    lines = Explanation(Moment(RunReader(run), at_ns), "warning", at_ns).lines
    plain = Explanation(recent, "warning", at_ns).lines
    # Reading from the start has forgotten what the old result rests on.
    assert [
        (ours.text, its.text) for ours, its in zip(lines, plain, strict=True) if ours != its
    ] == [("wheels at 0.000 s: speed 0 m/s", "wheels at 0.000 s: not in the recording")]


def test_plugin_that_has_failed_or_was_never_triggered_is_said_to_be(replay):
    out = replay("failed", "Deaf Failing", status=1)
    said = in_process("explain", out, "--at", 180)
    assert "deaf asked for nothing. It had taken no step since about 0.000 s." in said
    assert "    sonar: MISSING" in said
    assert "It had raised AssertionError at 60.000 s, and was not running." in said
    assert "secret" not in str(exported(out, "--sensor", "plugin.failing"))
    assert "raised" not in in_process("explain", out, "--at", 59)


def test_bag_of_an_earlier_release_gives_the_states_of_its_functions():
    said = in_process("explain", RECORDINGS / "replay", "--at", 1)
    assert "cruise_control asked for nothing. Its state was 'off'" in said


def test_commands_use_the_seconds_of_the_run_that_a_bag_was_cut_from(replay, run):
    cut = replay("cut", "Once Late", "--from", 180)
    assert "190.00 to 200.00 s: warning by late" in in_process("explain", cut)
    assert "went out at 195.000 s" in in_process("explain", cut, "--at", 195)
    assert "--from 190.000" in in_process("find", cut, "--where", "actuator.warning.level >= 1")
    assert exported(cut, "--sensor", "wheels", "--from", 190)[0]["values"] == {"speed": 19}
    assert "180.0 to 200.0 s" in in_process("inspect", cut)
    other = replay("other", "Once", "--from", 180)
    assert "first part at 180.000 s" in in_process("diff", cut, other, status=1)
    for arguments in ("explain", cut, "--at", 5), ("diff", cut, run):
        with pytest.raises(UserError, match=r"begins at 180.0 s and ends at 200.0 s"):
            in_process(*arguments)
