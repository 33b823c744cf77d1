import numpy as np
import pytest

from fusion_core import DataContainer
from fusion_core.analysis.own_results import bundled_plugins
from fusion_core.analysis.report import charts
from fusion_core.analysis.report.own_curves import MAX_CURVES, Envelope, OwnCurves
from fusion_core.analysis.report.route import Line, aligned, final_error_m
from fusion_core.analysis.report.sensor_table import SensorTable
from fusion_core.analysis.report.trace import Trace
from fusion_core.profile.profile import Profile

MS = 10**6


def row_of(stamps_ms, arrivals_ms=None):
    table = SensorTable()
    for stamp, arrival in zip(stamps_ms, arrivals_ms or stamps_ms, strict=True):
        table.add(arrival * MS, DataContainer("s", stamp * MS, {"x": [1.0]}, {"x": "m"}))
    return table.rows()[0]


def test_rate_and_gaps():
    row = row_of([t for t in range(0, 10001, 100) if not 2000 < t < 3000 and not 5000 < t < 5300])
    assert (row.keys, row.reports, row.rate) == ("x[] (m)", "90", "8.9 Hz")
    assert row.gaps == "2; longest 1.00 s at 2.0 s, 0.30 s at 5.0 s"


def test_jitter_is_no_gap():
    assert row_of([0, 80, 200, 290, 440, 500]).gaps == "none"


@pytest.mark.parametrize("position", [0, 5, 10])
def test_wild_stamp_spoils_neither_rate_nor_gaps(position):
    arrivals = list(range(0, 1001, 100))
    stamps = [10**9 if n == position else t for n, t in enumerate(arrivals)]
    row = row_of(stamps, arrivals)
    assert (row.reports, row.gaps, row.late) == ("11", "none", "1")
    assert row.rate in ("9.0 Hz", "10.0 Hz")


def test_route_is_shifted_and_turned_onto_gnss_but_not_scaled():
    seconds = np.arange(100.0)
    driven = 10 * seconds + 0.001j * np.maximum(seconds - 20, 0) ** 3
    gnss = Line("gnss", seconds[5:], (driven * np.exp(2j) + 300 - 50j)[5:])
    assert aligned(Line("route", seconds, driven), gnss).points[5:] == pytest.approx(gnss.points)
    too_long = aligned(Line("route", seconds, driven * 1.01), gnss)
    assert final_error_m(too_long, gnss) == pytest.approx(abs(driven[-1] - driven[5]) / 100)


def test_standing_truck_has_no_heading_to_align():
    line = Line("any", np.arange(9.0), np.zeros(9, complex))
    assert aligned(line, line) is None


def test_trace_of_any_length_keeps_its_ends_and_a_bounded_spread():
    trace = Trace()
    for number in range(50_000):
        trace.add(float(number))
    (kept,) = trace.columns()
    assert (kept[0], kept[-1]) == (0, 49_999)
    assert len(kept) < 10_000
    assert np.diff(kept).max() < 20


def test_own_curve_of_any_length_keeps_a_single_peak():
    curve = Envelope("", is_stepped=False)
    for number in range(50_001):
        curve.add(float(number), {20_001: 5.0, 30_003: -5.0}.get(number, 0.0))
    seconds, values = curve.columns()
    assert len(seconds) <= 2403
    assert (seconds[0], seconds[-1]) == (0, 50_000)
    assert (seconds[values.argmax()], seconds[values.argmin()]) == (20_001, 30_003)


def test_own_curves_are_bounded_and_no_result_crowds_out_the_others():
    own = OwnCurves()
    for sensor in "abc":
        numbers = {f"k{n}": 1.0 for n in range(10)}
        own.add(DataContainer(sensor, 0, {"text": "x", "list": [1.0], "none": np.inf, **numbers}))
    assert list(own.curves) == [(sensor, f"k{n}") for sensor in "ab" for n in range(6)]
    assert len(own.left_out) == 30 - MAX_CURVES


def test_own_chart_shows_names_as_text_and_the_seconds_of_a_stretch():
    own = OwnCurves()
    for second, value in ((250, 1e308), (270, -1e308)):
        own.add(DataContainer("$\\nope$<b>", second * 10**9, {"距\x1b": value}, {"距\x1b": "m"}))
    svg = charts.draw_own(own.curves, charts.TimeAxis(0, 250.0, 24.0))
    assert all(f">{text}<" in svg for text in ("$\\nope$&lt;b&gt;.距? (m)", "250", "270"))


def test_plugin_is_bundled_by_its_code_and_not_by_its_name(tmp_path):
    (tmp_path / "mine.py").touch()
    plugins = "plugins: {overtaking: {file: mine.py}, second: {type: object_tracker}}"
    (tmp_path / "v.yaml").write_text(plugins)
    bundled = bundled_plugins(Profile(str(tmp_path / "v.yaml")))
    assert {"overtaking", "second", "localization"} & bundled == {"second", "localization"}
