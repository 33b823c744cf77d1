import statistics
from itertools import pairwise

import pytest

from fusion_core import UserError
from fusion_sim.openscenario.distribution import Distribution
from fusion_sim.scenario import ranges


def distribution(tmp_path, body):
    text = f"<OpenSCENARIO><ParameterValueDistribution>{body}</ParameterValueDistribution>"
    (tmp_path / "d.xosc").write_text(text + "</OpenSCENARIO>")
    return Distribution.read(tmp_path / "d.xosc")


def single(name, inner):
    tag = "DeterministicSingleParameterDistribution"
    return f'<{tag} parameterName="{name}">{inner}</{tag}>'


def steps(low, high, step):
    limits = f'<Range lowerLimit="{low}" upperLimit="{high}"/>'
    return f'<DistributionRange stepWidth="{step}">{limits}</DistributionRange>'


def test_deterministic_distribution_is_every_combination_with_its_upper_limits(tmp_path):
    fixed = single("c", '<DistributionSet><Element value="x"/></DistributionSet>')
    axes = single("a", steps(0.1, 0.3, 0.1)) + single("b", steps(1, 2, 1)) + fixed
    made = distribution(tmp_path, f"<Deterministic>{axes}</Deterministic>")
    assert (len(made), made.varied) == (6, ["a", "b"])
    assert [" ".join(made.values(n).values()) for n in (0, 1, 5)] == [
        "0.1 1 x",
        "0.1 2 x",
        "0.3 2 x",
    ]


def test_stochastic_distribution_draws_alike_every_time_within_its_limits(tmp_path):
    normal = '<NormalDistribution expectedValue="50" variance="100">'
    normal += '<Range lowerLimit="20" upperLimit="80"/></NormalDistribution>'
    body = f'<StochasticDistribution parameterName="v">{normal}</StochasticDistribution>'
    made = distribution(tmp_path, f'<Stochastic numberOfTestRuns="500">{body}</Stochastic>')
    values = [float(made.values(each)["v"]) for each in range(len(made))]
    assert (statistics.mean(values), statistics.stdev(values)) == pytest.approx((50, 10), abs=1.2)
    assert (min(values) >= 20, max(values) <= 80, made.values(7)) == (True, True, made.values(7))


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        (steps(0, 1, 0), "stepWidth of a is too small"),
        (steps(0, 1e9, 1), "stepWidth of a is too small"),
        (steps(2, 1, 1), "from a lower limit to an upper"),
        (steps(0, "$top", 1), "'\\$top' is no number"),
        ("<DistributionSet/>", "1 to 1,000,000 runs, not 0"),
        ("<UserDefinedDistribution/>", "is not supported"),
    ],
)
def test_faulty_distribution_is_refused(tmp_path, inner, message):
    with pytest.raises(UserError, match=message):
        distribution(tmp_path, f"<Deterministic>{single('a', inner)}</Deterministic>")


def test_any_number_may_be_a_range_and_a_seed_always_gives_the_same(drive_of):
    text = """
description: 1..2
duration: 1..2 s
lanes: 3
truck: {speed: 10 m/s..72 km/h, lane: 0..2}
traffic: {a: {gap: 20 .. 60, script: [{at: 0.5, offset: -1.5..-.5 m}]}}
"""
    drives = [drive_of(text, seed=seed) for seed in (*range(1, 31), 1)]
    names = ["duration (s)", "truck.speed (km/h)", "truck.lane", "traffic.a.gap"]
    assert list(drives[0].varied) == [*names, "traffic.a.script.0.offset (m)"]
    assert (drives[0].varied, drives[0].description) == (drives[-1].varied, "1..2")
    assert {each.scenario.truck.lane for each in drives} == {0, 1, 2}
    speeds = [each.scenario.truck.speed for each in drives]
    assert 10 <= min(speeds) < 11 < 19 < max(speeds) <= 20


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_seeds_leave_no_wide_gap_in_any_range(count):
    for column in zip(*(ranges.shares(count, seed) for seed in range(1, 51)), strict=True):
        values = [0.0, *sorted(column), 1.0]
        assert max(b - a for a, b in pairwise(values)) < 0.06
