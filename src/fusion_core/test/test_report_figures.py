import numpy as np
import pytest

from fusion_core import DataContainer
from fusion_core.analysis.report.route import Line, aligned, final_error_m
from fusion_core.analysis.report.sensor_table import SensorTable
from fusion_core.analysis.report.trace import Trace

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
