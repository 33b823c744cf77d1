"""Against the values published with the recordings."""

import csv
import math
import re

import numpy as np
import pytest
from commands import exported, fusion, in_process

from fusion_core.adapters.findings import Findings
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.profile.profile import Profile
from rtmaps_bridge.can.logs.candump import Candump

THE_ROUTE = "--only", "dead_reckoning"


@pytest.mark.parametrize(
    ("inputs", "profile", "x", "y", "yaw", "distance"),
    [
        (["truck_yard/bag"], "truck", -0.4, -3.8, 3.28, 413),
        (["rav4_highway/can.log", "rav4_highway/gnss"], "rav4", 974, -210, -0.437, 1004),
    ],
)
def test_route_ends_where_expected(recordings, tmp_path, inputs, profile, x, y, yaw, distance):
    paths = (recordings / each for each in inputs)
    in_process("replay", *paths, "--vehicle", profile, *THE_ROUTE, "--out", tmp_path)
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
        bag = recordings / "husky_loop/test1.bag"
        in_process("replay", bag, "--vehicle", profile, *THE_ROUTE, "--out", out)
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


def rows_of(path, **options):
    return list(csv.reader(path.read_text().splitlines(), **options))


def test_j1939_truck_needs_no_profile(recordings):
    log = recordings / "j1939" / "truck.log"
    wheels = exported(log, "--sensor", "wheels")
    speeds, stamps = (
        [each["values"]["speed"] for each in wheels],
        [each["stamp_ns"] for each in wheels],
    )
    assert (len(speeds), round(max(speeds), 2)) == (1689, 14.69)
    assert np.dot(speeds[:-1], np.diff(stamps)) / 1e9 == pytest.approx(1129, abs=1)
    findings = Findings()
    assert (sum(1 for _ in Candump(log, findings)), findings.skipped) == (90_706, {})


def test_radar_scans_hold_the_published_objects(recordings):
    folder = recordings / "rav4_highway"
    scans = exported(folder / "can.log", "--vehicle", "rav4", "--sensor", "radar")
    starts = np.array([scan["stamp_ns"] / 1e9 for scan in scans])
    expected = [[] for _ in scans]
    for time, *place in np.array(rows_of(folder / "expected_radar.csv")[1:], dtype=float):
        nearest = np.abs(starts - time).argmin()
        assert abs(starts[nearest] - time) <= 0.015
        expected[nearest].append(place)
    assert (len(scans), sum(map(len, expected))) == (1200, 10_100)
    for scan, objects in zip(scans, expected, strict=True):
        found = np.round(list(zip(*scan["values"].values(), strict=True)), 6).tolist()
        # In one order, with x last: it is the only one that is not exact.
        ours, theirs = (sorted(each, key=lambda place: place[::-1]) for each in (found, objects))
        for one, other in zip(ours, theirs, strict=True):
            assert (np.abs(np.subtract(one, other)) <= [0.031, 1e-6, 1e-6]).all()


def test_mf4_logs_give_the_bags_stamps_and_values(recordings):
    pytest.importorskip("asammdf", reason="needs asammdf, the mf4 extra")
    folder = recordings / "town_drive"
    logs, bag = {}, {}
    for paths, profile, found in (
        (folder.glob("*.MF4"), "canedge", logs),
        ([folder / "bag"], "truck", bag),
    ):
        for _, report in RecordedInput(list(paths), Profile(profile)):
            found.setdefault(report.sensor, []).append(report)
    assert {name: len(each) for name, each in logs.items()} == {
        "wheels": 3167,
        "imu": 158_445,
        "gnss": 1461,
    }
    for sensor, reports in logs.items():
        assert [each.stamp_ns for each in reports] == [each.stamp_ns for each in bag[sensor]]
        # The bag has no accuracy.
        for key in reports[0].keys() - {"accuracy"}:
            ours, theirs = ([each[key] for each in side[sensor]] for side in (logs, bag))
            assert np.allclose(ours, theirs, rtol=0, atol=1e-9), (sensor, key)


def test_rtmaps_recording_holds_the_published_trajectory(recordings):
    folder = recordings / "rtmaps_track"
    (rec,) = folder.glob("*.rec")
    arrivals = list(RecordedInput([rec], Profile()))
    poses = [report for _, report in arrivals if report.sensor == "SocketReceiver_3_5_3.posesIMU"]
    assert (len(poses), len(arrivals) - len(poses)) == (1800, 1799)
    positions = {(pose["0"], pose["1"]) for pose in poses}
    trajectory = [
        tuple(map(float, row)) for row in rows_of(folder / "trajectory.csv", delimiter=";") if row
    ]
    assert len(trajectory) > 1000
    assert positions.issuperset(trajectory)
    assert all(0 <= arrival_ns - report.stamp_ns < 10**9 for arrival_ns, report in arrivals)


def test_real_highway_radar_gives_a_lead_and_no_warning_or_braking(recordings, tmp_path):
    folder = recordings / "rav4_highway"
    in_process(
        "replay", folder / "can.log", folder / "gnss", "--vehicle", "rav4", "--out", tmp_path
    )
    leads = exported(tmp_path, "--sensor", "lead")
    assert sum(each["values"]["present"] for each in leads) > 1100
    states = exported(tmp_path, "--sensor", "emergency_braking")
    assert {each["values"]["state"] for each in states} == {"watching"}
    assert "Nothing was commanded" in in_process("explain", tmp_path)
