"""Against the values published with the recordings."""

import csv
import math
import re

import pytest
from commands import exported, fusion


@pytest.mark.parametrize(
    ("inputs", "profile", "x", "y", "yaw", "distance"),
    [
        (["truck_yard/bag"], "truck", -0.4, -3.8, 3.28, 413),
        (["rav4_highway/can.log", "rav4_highway/gnss"], "rav4", 974, -210, -0.437, 1004),
    ],
)
def test_route_ends_where_expected(recordings, tmp_path, inputs, profile, x, y, yaw, distance):
    fusion(
        "replay", *(recordings / each for each in inputs), "--vehicle", profile, "--out", tmp_path
    )
    end = exported(tmp_path, "--sensor", "dead_reckoning")[-1]["values"]
    assert math.hypot(end["x"] - x, end["y"] - y) < distance / 100
    assert end["distance"] == pytest.approx(distance, rel=0.01)
    assert end["yaw"] == pytest.approx(yaw, abs=0.03)


def test_speed_from_raw_can_is_the_published_one(recordings):
    folder = recordings / "rav4_highway"
    speeds = exported(folder / "can.log", "--vehicle", "rav4", "--sensor", "wheels")
    rows = list(csv.DictReader((folder / "expected_speed.csv").read_text().splitlines()))
    assert [each["stamp_ns"] // 1000 for each in speeds] == [
        int(r["time"].replace(".", "")) for r in rows
    ]
    assert [each["values"]["speed"] for each in speeds] == pytest.approx(
        [float(row["speed"]) for row in rows], abs=1e-5
    )


def test_ros1_robot_whose_imu_lies_on_its_side_drives_its_loop(recordings, tmp_path):
    (tmp_path / "husky.yaml").write_text("extends: truck\nsensors: {imu: {mount: {roll: 90 deg}}}")
    ends = []
    for name, profile in (("default", "truck"), ("mounted", tmp_path / "husky.yaml")):
        out = tmp_path / name
        fusion("replay", recordings / "husky_loop/test1.bag", "--vehicle", profile, "--out", out)
        ends.append(exported(out, "--sensor", "dead_reckoning")[-1]["values"])
    assert ends[0] == pytest.approx(ends[1])
    assert abs(ends[0]["yaw"]) > math.pi / 2


@pytest.mark.parametrize(
    ("bag", "row"),
    [
        ("laser_campus/bag", r"laser +angle_min.*ranges\[\] \(m\).* 3,318 "),
        ("kitti_0006/bag", r"objects +x\[\] \(m\).* 270 +10.0 Hz"),
    ],
)
def test_scans_and_detections_are_read(recordings, bag, row):
    assert re.search(row, fusion("inspect", recordings / bag).stdout)
