import json
import math
import re
import struct

import pytest
from commands import FUSION, START_NS, Program, exported, fusion, until, write_bag
from rtmaps_stand_in import Diagram

from fusion_core import DataContainer

STEP_US = 50_000
# In J1939's raw steps: standing, a bend driven forwards, standing, a stretch in reverse, standing.
SPEEDS = (
    [0] * 20
    + [round(9000 * math.sin(n / 60 * math.pi)) for n in range(60)]
    + [0] * 5
    + [-900] * 20
    + [0] * 20
)
RATES = [32113 + round(3000 * math.sin(n / 30)) * (speed != 0) for n, speed in enumerate(SPEEDS)]
DRIVE = [(speed / 256 / 3.6, rate / 8192 - 3.92) for speed, rate in zip(SPEEDS, RATES, strict=True)]


def replayed_end(recording, out):
    fusion("replay", recording, "--out", out)
    return exported(out, "--sensor", "dead_reckoning")[-1]["values"]


def as_bag(tmp_path):
    reports = [
        DataContainer(sensor, START_NS + n * STEP_US * 1000, {key: value})
        for n, (speed, rate) in enumerate(DRIVE)
        for sensor, key, value in (("wheels", "speed", speed), ("imu", "yaw_rate", rate))
    ]
    return replayed_end(write_bag(tmp_path / "bag", reports), tmp_path / "from_bag")


def as_j1939(tmp_path):
    lines = []
    for n, (speed, rate) in enumerate(zip(SPEEDS, RATES, strict=True)):
        for frame_id, data in (
            (0x18F00503, b"\xff" * 3 + bytes([124 if speed < 0 else 127])),
            (0x18FEBF0B, struct.pack("<H", abs(speed))),
            (0x18F0093E, b"\xff" * 3 + struct.pack("<H", rate)),
        ):
            content = data.ljust(8, b"\xff").hex()
            lines.append(
                f"({START_NS / 1e9 + n * STEP_US / 1e6:.2f}) can0 {frame_id:08X}#{content}\n"
            )
    (tmp_path / "drive.log").write_text("".join(lines))
    return replayed_end(tmp_path / "drive.log", tmp_path / "from_can")


def over_the_link(tmp_path):
    (tmp_path / "v.yaml").write_text(
        "adapters: {maps: {type: rtmaps, port: 0}}\nplugins: {dead_reckoning: {}}"
    )
    # The link drops what has waited for half a second, which a busy machine can cause.
    patient = "from rtmaps_bridge.link import session; session.MAX_AGE_NS *= 1000; " + FUSION[-1]
    options = "--vehicle", tmp_path / "v.yaml", "--echo", "dead_reckoning"
    with Program([*FUSION[:-1], patient, "run", *options]) as run:
        run.expect("Listening with: maps")
        with Diagram(int(re.search(r"port (\d+)", run.output)[1])) as diagram:
            diagram.wait_for_link()
            # The drive lies in the past, so it can be sent as fast as the route follows.
            start_us = diagram.time_us() - len(DRIVE) * STEP_US
            for n, (speed, rate) in enumerate(DRIVE):
                diagram.put("wheels", speed, start_us + n * STEP_US)
                diagram.put("imu", rate, start_us + n * STEP_US)
                until(lambda n=n: run.output.count('"distance"') >= n // 2 - 5, run.__str__)
        run.interrupt()
    return json.loads(re.findall(r"^\{.*", run.output, re.M)[-1])["values"]


def test_dead_reckoning_gives_the_same_route_from_a_bag_j1939_and_the_link(tmp_path):
    end = as_bag(tmp_path)
    assert end["distance"] > 15
    assert abs(end["yaw"]) > 0.3
    assert as_j1939(tmp_path) == pytest.approx(end, abs=1e-9)
    # The link's stamps move by as much as the estimate of RTMaps' clock does.
    assert over_the_link(tmp_path) == pytest.approx(end, abs=0.05)
