"""Reports as pandas frames."""

import subprocess
import sys

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from fusion_core import DataContainer
from fusion_core.analysis.frames import frame_of

ORIGIN_NS = 1_700_000_000 * 10**9


def frame(*values, units=None):
    reports = (DataContainer("s", ORIGIN_NS + n * 10**8, v, units) for n, v in enumerate(values))
    return frame_of(reports, ORIGIN_NS)


def cells(table):
    def plain(cell):
        return cell.tolist() if isinstance(cell, np.ndarray) else None if pd.isna(cell) else cell

    return {name: [plain(each) for each in table[name]] for name in table}


def test_times_come_first_and_the_keys_keep_their_types_and_units():
    table = frame(*[{"v": 1.5, "n": 2**60 + 1, "on": True, "t": "=x"}] * 2, units={"v": "m/s"})
    assert cells(table) == {
        "time_s": [0.0, 0.1],
        "stamp_ns": [ORIGIN_NS, ORIGIN_NS + 10**8],
        **{"v": [1.5] * 2, "n": [2**60 + 1] * 2, "on": [True] * 2, "t": ["=x"] * 2},
    }
    assert list(map(str, table.dtypes[:5])) == ["float64", "int64", "float64", "int64", "bool"]
    assert table.attrs["units"] == {"time_s": "s", "stamp_ns": "ns", "v": "m/s"}


def test_no_reports_give_the_time_columns():
    assert cells(frame()) == {"time_s": [], "stamp_ns": []}


def test_object_list_has_a_row_for_each_object_and_other_arrays_stay_one_cell():
    table = frame(
        {"x": [1, 2], "y": [3, 4], "mount_x": 5.0, "grid": [7, 8]},
        {"x": [], "y": [], "mount_x": 5.0, "grid": [9]},
        {"fault": True},
        {"x": [6], "y": [7], "id": [42]},
    )
    assert cells(table.drop(columns="stamp_ns")) == {
        "time_s": [0.0, 0.0, 0.2, 0.3],
        "object": [0, 1, None, 0],
        "x": [1, 2, None, 6],
        "y": [3, 4, None, 7],
        "mount_x": [5, 5, None, None],
        "grid": [[7, 8], [7, 8], None, None],
        "fault": [None, None, True, None],
        "id": [None, None, None, 42],
    }


def test_arrays_of_different_lengths_are_no_object_list():
    assert cells(frame({"x": [1, 2], "y": [3]}))["x"] == [[1, 2]]


def test_key_that_is_named_like_a_column_of_ours_is_kept():
    table = frame(
        {"x": [1], "y": [2], "object": 7, "time_s": 8.0, "time_s_": 9.0}, units={"time_s": "h"}
    )
    assert table.iloc[0, 2:].to_dict() == {
        "object": 0, "x": 1, "y": 2, "object_": 7, "time_s__": 8, "time_s_": 9,
    }  # fmt: skip
    assert table.attrs["units"] == {"time_s": "s", "stamp_ns": "ns", "time_s__": "h"}


def test_key_that_changes_its_unit_has_a_column_for_each():
    reports = [DataContainer("s", 0, {"v": 1.0}, {"v": unit}) for unit in ("", "m/s", "km/h")]
    table = frame_of(reports, 0)
    assert (cells(table)["v"], cells(table)["v (km/h)"]) == ([1, 1, None], [None, None, 1])
    assert table.attrs["units"]["v"] == "m/s"


VALUES = st.one_of(
    st.booleans(), st.integers(-9, 9), st.floats(-9, 9), st.sampled_from(["a", "", [1.0], []])
)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.dictionaries(st.sampled_from("abc"), VALUES)), max_size=6
    )
)
def test_frame_equals_one_that_is_built_row_by_row(scans):
    scans = [(2, {"a": [], "b": [], "c": []}), *scans]
    rows = [
        {"object": n, "x": n + count, "y": 0} | {key: more.get(key) for key in "abc"}
        for count, more in scans
        for n in range(count)
    ]
    table = frame(*({"x": np.arange(n) + n, "y": np.zeros(n), **more} for n, more in scans))
    assert cells(table.iloc[:, 2:]) == {key: [row[key] for row in rows] for key in rows[0]}


def test_commands_start_without_pandas():
    program = "import sys, fusion_core.cli.main, fusion_core.analysis.frames; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pandas", "pyarrow"}.intersection(loaded)
