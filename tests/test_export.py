"""`fusion export` of a stretch, into a file, and as Parquet."""

import json
import math
import os
import shutil

import pandas as pd
import pyarrow.parquet as pq
import pytest
from commands import START_NS, circle, exported, in_process, write_bag
from release_0_1_0.readings import RECORDINGS

from fusion_core import DataContainer, UserError
from fusion_core.analysis.frames import frame_of
from fusion_core.cli import export_parquet


@pytest.fixture
def bag(tmp_path):
    return write_bag(tmp_path / "bag", [DataContainer("once", START_NS, {"n": 1}), *circle(2)])


def test_stretch_has_both_its_ends(bag):
    rows = exported(bag, "--sensor", "wheels", "--from", 1, "--to", 1.04)
    assert [(each["stamp_ns"] - START_NS) / 1e9 for each in rows] == [1, 1.02, 1.04]
    assert exported(bag, "--sensor", "once", "--from", 1) == []
    with pytest.raises(UserError, match=r"begins at 0.0 s and ends at 2.0 s"):
        exported(bag, "--sensor", "wheels", "--from", 3)
    with pytest.raises(UserError, match="Did you mean 'once'"):
        exported(bag, "--sensor", "onc", "--from", 1)


def test_stretch_of_a_store_file_goes_by_the_stamps(tmp_path):
    store = shutil.copy(RECORDINGS / "store.sqlite", tmp_path)
    whole = exported(store, "--sensor", "wheels", "--lap", 1)
    part = exported(store, "--sensor", "wheels", "--lap", 1, "--from", 0.5, "--to", 0.7)
    start = whole.index(part[0])
    assert (start, len(part)) == (pytest.approx(25, abs=2), pytest.approx(10, abs=1))
    assert part == whole[start : start + len(part)]


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_file_has_what_would_be_printed_and_is_replaced_only_on_request(bag, tmp_path, kind):
    out = tmp_path / "new" / f"wheels.{kind}"
    in_process("export", bag, "--sensor", "wheels", "--out", out)
    printed = in_process("export", bag, "--sensor", "wheels", "--format", kind)
    for more, message in (["imu"], "exists already"), (["nope", "--overwrite"], "no sensor"):
        with pytest.raises(UserError, match=message):
            in_process("export", bag, "--out", out, "--sensor", *more)
    assert (out.read_text(), os.listdir(out.parent)) == (printed, [out.name])
    in_process("export", bag, "--sensor", "imu", "--out", out, "--overwrite")
    assert "yaw_rate" in out.read_text()


def test_parquet_needs_a_file_that_is_not_the_input(bag):
    file = next(bag.glob("*.mcap"))
    for more, message in (
        ([], "--out FILE"),
        (["--out", bag], "a folder"),
        (["--out", file, "--overwrite"], "the input"),
    ):
        with pytest.raises(UserError, match=message):
            in_process("export", file, "--sensor", "wheels", "--format", "parquet", *more)


def test_parquet_in_batches_equals_the_frame_of_all(tmp_path, monkeypatch):
    monkeypatch.setattr(export_parquet, "_BATCH_BYTES", 5000)
    scans = [
        {"x": range(n % 4), "y": [1.0] * (n % 4), "grid": [math.nan, n], "ok": True}
        for n in range(20)
    ]
    scans += [{"x": [1], "y": [2], "late": 2**60 + 1, "note": "=text"}]
    reports = [
        DataContainer("radar", START_NS + n * 10**8, each, {"x": "m"})
        for n, each in enumerate(scans)
    ]
    out = tmp_path / "radar.parquet"
    in_process("export", write_bag(tmp_path / "b", reports), "--sensor", "radar", "--out", out)
    table, file = pd.read_parquet(out), pq.ParquetFile(out)
    pd.testing.assert_frame_equal(table, frame_of(reports, START_NS))
    units, schema = {"time_s": "s", "stamp_ns": "ns", "x": "m"}, file.schema_arrow
    assert table.attrs["units"] == json.loads(schema.metadata[b"units"]) == units
    assert (schema.field("x").metadata, file.num_row_groups > 2) == ({b"unit": b"m"}, True)


def test_parquet_has_a_key_of_several_types_as_text_and_may_have_no_rows(tmp_path):
    reports = [DataContainer("s", START_NS + n, {"v": v}) for n, v in enumerate([1.5, "a", [2]])]
    bag = write_bag(tmp_path / "b", reports)
    for sensor in ("s", "actuator.warning"):
        in_process(
            "export", bag, "--sensor", sensor, "--format", "parquet", "--out", tmp_path / sensor
        )
    assert list(pd.read_parquet(tmp_path / "s")["v"]) == ["1.5", "a", "[2.0]"]
    assert pd.read_parquet(tmp_path / "actuator.warning").to_dict() == {
        "time_s": {},
        "stamp_ns": {},
    }
