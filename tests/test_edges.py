"""`fusion evaluate` on a scenario with ranges."""

import re

import pytest
from commands import Page, fusion, in_process
from evaluating import table

from fusion_core import api

# With no function the truck hits the car if it covers the gap in 4 s: from 36 km/h on.
RANGED = """
description: <b>towards</b> a car
duration: 4 s
truck: {speed: 18..54 km/h, mass: 20..40 t}
traffic: {car: {gap: 40 m}}
criteria: [{measure: clearance, at_least: 0}, {function: checks.py:noise, at_most: 99}]
"""


@pytest.fixture
def ranged(tmp_path):
    (tmp_path / "checks.py").write_text("def noise(run): return run.frame('wheels').speed.std()")
    (tmp_path / "ranged.yaml").write_text(RANGED)
    return tmp_path / "ranged.yaml"


def test_report_shows_the_edge_and_the_worst_case_is_a_plain_scenario_of_that_run(ranged, tmp_path):
    out, options = tmp_path / "out", ("--only", "dead_reckoning", "--overwrite")
    said = fusion("evaluate", ranged, "--seeds", 16, "--out", out, *options, status=1).stdout
    edge = re.search(r"truck.speed \(km/h\) passes up to (\S+), and fails from (\S+) up\.", said)
    assert 31 < float(edge[1]) < 36 <= float(edge[2]) < 41
    page, rows = Page(out / "report.html"), table(out / "runs.csv")
    assert (edge[0] in page.text, "svg" in page.tags, "b" in page.tags) == (True, True, False)
    assert "worst/ranged.yaml" in page.links
    row = max(rows, key=lambda each: float(each["scenario.truck.speed (km/h)"]))
    assert ".." not in (out / "worst/ranged.yaml").read_text()
    worst = api.simulate(out / "worst/ranged.yaml", only="dead_reckoning")
    margins = [float(row[each]) for each in ("margin.clearance", "margin.noise")]
    assert [each.margin for each in worst.criteria] == pytest.approx(margins, rel=1e-8)
    refused = fusion("evaluate", out / "worst", "--out", out, *options, status=2).stderr
    assert "holds an input of this evaluation" in refused
    ranged.write_text(RANGED.replace("18..54", "18").replace("20..40", "20"))
    fusion("evaluate", ranged, "--out", out, *options)
    assert not (out / "worst").exists()


def test_simulate_says_which_values_it_runs(ranged):
    said = in_process("simulate", ranged, "--only", "dead_reckoning", "--seed", 2, status=1)
    assert re.search(r"With truck.speed \(km/h\) = 50\.91, truck.mass \(t\) = ", said)
