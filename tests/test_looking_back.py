"""`fusion explain`, `fusion diff`, shadow plugins, outages and the report's interventions."""

import json
import os
import re

import pytest
from commands import Page, circle, exported, fusion, in_process, write_bag
from sample_plugins import echo

from fusion_core import DataContainer, UserError
from fusion_core.adapters.indexed_recording import EVERYTHING
from fusion_core.analysis.comparison import Comparison, Tolerances
from fusion_core.analysis.run_reader import RunReader, read_run
from fusion_core.engine.outages import Outages
from fusion_core.installation import data_folder
from fusion_core.profile.profile import Profile

BRAKING = """\
from fusion_core import *

class P(Plugin):
    demand = Parameter(-1.0, unit="m/s^2")
    since = Parameter(0.0)

    def init(self):
        self.start_ns = self.system.now_ns() + self.since * 1e9

    @on("wheels")
    def take(self, wheels):
        self.system.store("count", {"n": len(self.system.latest("count", 999))})
        if wheels.stamp_ns >= self.start_ns:
            self.system.command("acceleration", {"demand": self.demand})
            self.system.command("warning", {"level": 1, "cause": "<script>x</script>"})
"""


@pytest.fixture(scope="module")
def lap(tmp_path_factory):
    out = tmp_path_factory.mktemp("lap")
    bag = data_folder("bags") / "test_track"
    done = fusion("replay", bag, "--out", out, "--drop", "gnss:150-180", "--patience", 600)
    assert "Replaying: 60%" in done.stderr
    return out, done.stdout


def test_bundled_run_gives_a_self_contained_report_with_the_routes(lap):
    out, said = lap
    assert f"Report: {out / 'report.html'}" in said
    assert sorted(os.listdir(out)) == ["metadata.yaml", "replay.mcap", "report.html"]
    page = Page(out / "report.html")
    assert "svg" in page.tags
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert all(words in page.text for words in ("Simulated data.", "50.0 Hz", "east (m)"))
    # The simulated gyro's bias bends the route by some tens of metres in a lap.
    assert 5 < float(re.search(r"([\d.]+) m from GNSS", page.text)[1]) < 150


def test_bundled_run_shows_every_plugin_at_work(lap):
    out, said = lap
    assert "Replayed 274.0 s" in said
    assert "Simulated data." in said
    for result in ("dead_reckoning", "pose", "tracks", "lead", "free_space", "occupancy"):
        assert f"\n{result}: " in said
    assert re.findall(r" s: (\w+ by \w+)", said) == [
        "warning by lane_departure_warning",
        *["acceleration by cruise_control"] * 2,
        "steer by overtaking",
        "warning by emergency_braking",
        "acceleration by emergency_braking",
    ]
    page = (out / "report.html").read_text()
    drawn = '<svg class="above"', '<rect class="lead"', '<rect class="threat"'
    # Cruise control's two pictures show its lead, and emergency braking's two its threat.
    assert list(map(page.count, drawn)) == [6, 2, 2]
    assert all(f"<h2>{title}</h2>" in page for title in ("Over time", "Outages", "Occupancy"))


def test_outage_is_withheld_and_its_error_is_shown(lap):
    out, said = lap
    withheld, error = re.search(
        r"150 to 180 s: (\d+) reports withheld; pose was up to ([\d.]+) m", said
    ).groups()
    assert 145 <= int(withheld) <= 150
    assert f'<td>pose</td><td class="figure">{error} m</td>' in (out / "report.html").read_text()


def test_explanation_of_the_braking_leads_to_the_radar_reports(lap):
    out, said = lap
    at = re.search(r"([\d.]+) to [\d.]+ s: acceleration by emergency_braking", said)[1]
    why = in_process("explain", out, "--at", at)
    assert re.search(
        r"acceleration: demand -6 m/s\^2 went out.*\n  emergency_braking asked for demand -6.*\n"
        r"  No limit.*\n"
        r"  emergency_braking is EmergencyBraking, version \w{12}, with deceleration 6 m.*\n"
        r"    lead at .* gap ([\d.]+) m.*\n      object_tracker is ",
        why,
    )
    gap = float(re.search(r"gap ([\d.]+) m", why)[1])
    returns = re.search(r"^ +(?:earlier, )?radar .*?: x \[(.*?)\]", why, re.M)[1]
    assert min(abs(float(x) - 5.1 - gap) for x in returns.split(", ")) < 2.5


@pytest.fixture
def run(tmp_path):
    bag = write_bag(tmp_path / "bag", circle(1))
    (tmp_path / "p.py").write_text(BRAKING)

    def run(name, more=None, **plugins):
        entries = {each: {"file": "p.py", **entry} for each, entry in plugins.items()}
        (tmp_path / "v.yaml").write_text(json.dumps({"plugins": entries, **(more or {})}))
        in_process("replay", bag, "--vehicle", tmp_path / "v.yaml", "--out", tmp_path / name)
        return tmp_path / name

    return run


def test_explanation_has_the_losers_the_limit_and_the_shadow_whose_requests_are_not_obeyed(run):
    out = run(
        "out",
        {"actuators": {"acceleration": {"limits": {"demand": [-3, 1]}}}},
        hard={"parameters": {"demand": -5}, "results": {"count": "hard_count"}},
        soft={},
        new={"parameters": {"demand": -6}, "shadow": True},
    )
    why = in_process("explain", out, "--at", 0.5)
    for line in (
        "acceleration: demand -3 m/s^2 went out at 0.500 s.",
        "  hard asked for demand -5 m/s^2 at 0.500 s, and won.",
        "  It was held back by the limit on: demand value, at truck_speed 10 m/s.",
        "  soft asked for demand -1 m/s^2, and lost.",
        "  new asked for demand -6 m/s^2, but runs in shadow.",
        "    wheels at 0.500 s: speed 10 m/s",
    ):
        assert line in why.splitlines()
    assert (
        exported(out, "--sensor", "shadow.new.count")[1:] == exported(out, "--sensor", "count")[1:]
    )
    assert len(exported(out, "--sensor", "count")) == 51
    assert "<script>" not in (out / "report.html").read_text()
    assert "&lt;script&gt;x" in (out / "report.html").read_text()


def test_explanation_of_a_quiet_time_lists_the_others(run, tmp_path):
    out = run("out", p={"parameters": {"since": 0.7}})
    assert "0.70 to 1.00 s: acceleration by p, -1 m/s^2" in in_process("explain", out, "--at", 0.2)
    for arguments, message in (([out, "--at", 9], "ends at 1.0 s"), ([tmp_path / "bag"], "first")):
        with pytest.raises(UserError, match=message):
            in_process("explain", *arguments)


def test_diff_gives_the_first_difference_its_size_and_the_exit_status(run):
    one, same = run("one", p={}), run("same", p={})
    assert "No difference in 2" in in_process("diff", one, same)
    other = run("other", p={"parameters": {"demand": -1.25}})
    said = in_process("diff", one, other, status=1)
    assert "p: demand is -1 in A and -1.25 in B." in said
    assert "first part at 0.000 s, in request.acceleration of p: demand is -1 m/s^2 in A" in said
    assert re.search(r"\nactuator.acceleration .* value 0.25 m/s\^2", said)
    for leave in (["--tolerance", 0.25], ["--ignore", "*.acceleration"]):
        in_process("diff", one, other, *leave)
    in_process("diff", one, other, "--tolerance", "demand=0.25", status=1)
    with pytest.raises(UserError, match="Nothing was compared"):
        in_process("diff", one, other, "--ignore", "*")
    later = run("later", p={"parameters": {"since": 0.5}})
    assert "only A has a report (demand -1)" in in_process("diff", one, later, status=1)


@pytest.mark.parametrize("entry", [{}, {"parameters": {"demand": -2, "since": 0.3}}])
def test_diff_of_undecoded_reports_equals_that_of_decoded_ones(run, entry):
    def compared(one, other):
        tolerances = Tolerances([("*", 1e-6), ("count.n", 0), ("typo", 0)], 0)
        comparison = Comparison(one, other, tolerances)
        return comparison.streams, comparison.plugins, tolerances.unused

    runs = run("one", p={}), run("other", p=entry)
    quick = compared(*(RunReader(each).undecoded(EVERYTHING) for each in runs))
    assert quick == compared(*([(*each, b"") for each in read_run(path)] for path in runs))
    assert quick[2] == {"typo"}


def test_diff_finds_the_first_effect_of_a_changed_parameter(tmp_path):
    in_process("simulate", "stationary_target", "--out", tmp_path / "a")
    in_process("replay", tmp_path / "a", "--out", tmp_path / "same")
    assert "No difference" in in_process("diff", tmp_path / "a", tmp_path / "same")
    change = "emergency_braking.deceleration=7"
    said = in_process("replay", tmp_path / "a", "--out", tmp_path / "b", "--set", change)
    braking_s = float(re.search(r"([\d.]+) to [\d.]+ s: acceleration", said)[1])
    parted = in_process("diff", tmp_path / "a", tmp_path / "b", status=1)
    first_s = re.search(
        r"first part at ([\d.]+) s, in request.acceleration of emergency_braking", parted
    )[1]
    assert float(first_s) == pytest.approx(braking_s, abs=0.011)


@pytest.mark.parametrize(
    ("drop", "message"), [("wheel:0-1", "Did you mean 'wheels'"), ("wheels:5-2", "like gnss")]
)
def test_wrong_outage_is_refused(tmp_path, drop, message):
    with pytest.raises(UserError, match=message):
        in_process(
            "replay",
            write_bag(tmp_path / "bag", circle(1)),
            "--out",
            tmp_path / "out",
            "--drop",
            drop,
        )


def test_demand_that_the_brakes_refuse_is_explained(tmp_path):
    refusing = [DataContainer("brake_system", each.stamp_ns, {"refuses": 2}) for each in circle(1)]
    bag = write_bag(tmp_path / "bag", sorted([*circle(1), *refusing], key=lambda r: r.stamp_ns))
    echo(tmp_path, "p", then="self.system.command('acceleration', {'demand': -9.0})")
    in_process("replay", bag, "--only", tmp_path / "p.py", "--out", tmp_path / "out")
    said = in_process("explain", tmp_path / "out", "--at", 0.5)
    assert "acceleration: demand -6.5 m/s^2 went out" in said
    assert "held back by the limit on: demand value, at" in said
    assert "It was refused by the brakes" in said


@pytest.mark.parametrize(
    ("sensors", "withheld"), [(("rear", "radar"), ["radar"]), (("rear", "side"), ["rear", "side"])]
)
def test_outage_is_of_the_sensor_of_that_name_and_only_else_of_the_role(
    tmp_path, sensors, withheld
):
    (tmp_path / "v.yaml").write_text("sensors: {rear: {role: radar}, side: {role: radar}}")
    outages = Outages(["radar:2-3"], Profile(str(tmp_path / "v.yaml")))
    reports = [DataContainer(name, second * 10**9, {}) for second in range(5) for name in sensors]
    assert [each.sensor for each in reports if outages.withholds(0, each)] == withheld
    outages.check_names()


def test_outage_of_a_sensor_that_begins_late_is_not_taken_for_its_roles(tmp_path):
    (tmp_path / "v.yaml").write_text("sensors: {rear: {role: radar}}")
    profile = Profile(str(tmp_path / "v.yaml"))
    reports = [DataContainer(name, 10**9, {}) for name in ("rear", "radar")]
    told, untold = Outages(["radar:0-3"], profile, {"radar"}), Outages(["radar:0-3"], profile)
    assert [told.withholds(0, each) for each in reports] == [False, True]
    with pytest.raises(UserError, match="taken for a role"):
        [untold.withholds(0, each) for each in reports]
