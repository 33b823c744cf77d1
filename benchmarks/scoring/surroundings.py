"""Scores the lead on a real radar, the grid on a real laser, and fusion on simulated sensors."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from fusion_core import DataContainer
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import Verdict
from fusion_core.analysis.geometry import grid_cells, object_positions
from fusion_core.profile.profile import Profile
from fusion_sim.drive import START_NS, STEP_NS, SimulatedDrive
from scoring.replaying import Row, replayed

Array = np.ndarray[Any, Any]
HERE = Path(__file__).parent

# The path that the scanner takes in this time is looked up in each grid.
PATH_S = 5.0
SENSORS = ("radar", "left_radar", "camera")
# What lies further from the truth is a false return, or another object.
MATCH_M = 10.0


def lead_rows(recordings: Path) -> Iterator[Row]:
    folder, profile = recordings / "rav4_highway", Profile("rav4")
    source = RecordedInput([folder / "can.log", folder / "gnss"], profile)
    reports = replayed(source, profile, ["localization", "object_tracker"])
    leads = reports["lead"]
    ids = [each.get("id") for each in leads]
    present = 1 - ids.count(None) / len(ids)
    changes = sum(a != b for a, b in pairwise(each for each in ids if each))
    yield Verdict("rav4_highway: share of scans with a lead", present, 0.95, True, ""), ""
    # The car ahead leaves the lane after some nine seconds, and the one before it follows.
    yield Verdict("rav4_highway: changes of the lead's id", changes, 1, False, ""), ""


def free_share(recordings: Path) -> float:
    profile = Profile(str(HERE / "laser_campus.yaml"))
    source = RecordedInput([recordings / "laser_campus/bag"], profile)
    reports = replayed(source, profile, ["dead_reckoning", "free_space"])
    route = reports["dead_reckoning"]
    seconds, yaws = (
        np.array(each) for each in zip(*((r.stamp_ns / 1e9, r["yaw"]) for r in route), strict=True)
    )
    places, mount = (
        np.array([complex(r["x"], r["y"]) for r in route]),
        profile.sensors["laser"].mount.x,
    )
    states = []
    for grid in reports["occupancy"]:
        time_s = grid.stamp_ns / 1e9
        later = (places + mount * np.exp(1j * yaws))[
            (seconds > time_s) & (seconds <= time_s + PATH_S)
        ]
        own = (later - np.interp(time_s, seconds, places)) / np.exp(
            1j * np.interp(time_s, seconds, yaws)
        )
        cells = (
            (own - complex(grid["x"], grid["y"])) / np.exp(1j * grid["yaw"]) / grid["resolution"]
        )
        states += grid_cells(grid)[cells.imag.astype(int), cells.real.astype(int)].tolist()
    return float(np.mean(np.array(states) < 0))


def overtaken(seed: int) -> tuple[dict[str, tuple[float, float]], int]:
    """For each sensor, its RMS error and that of the tracks while it sees the car; and the ids."""
    profile = Profile("simulated")
    drive = SimulatedDrive(str(HERE / "overtaken.yaml"), profile, seed)
    reports = replayed(drive, profile, ["object_tracker"])
    boxes = reports["truth.objects"]
    steps = [(each.stamp_ns - START_NS) // STEP_NS for each in boxes]
    centres = [object_positions(each)[0] for each in boxes]
    half_length, half_width = boxes[0]["length"][0] / 2, boxes[0]["width"][0] / 2

    def nearest(each: list[DataContainer]) -> dict[int, tuple[float, float]]:
        found = {}
        for report in each:
            step = (report.stamp_ns - START_NS) // STEP_NS
            apart = object_positions(report) - np.interp(step, steps, centres)
            # To the car's outline, which lies along the truck.
            apart = np.maximum(np.abs(apart.real) - half_length, 0) + 1j * np.maximum(
                np.abs(apart.imag) - half_width, 0
            )
            # The barrier's posts are on the other side.
            apart = np.abs(np.where(np.abs(apart.imag) < 2.0, apart, np.inf))
            if apart.min(initial=np.inf) < MATCH_M:
                found[step] = apart.min(), report["id"][apart.argmin()] if "id" in report else 0
        return found

    tracks, errors = nearest(reports["tracks"]), {}
    for sensor in SENSORS:
        own = nearest(reports[sensor])
        fused = [error for step, (error, _) in tracks.items() if min(own) <= step <= max(own)]
        errors[sensor] = _rms([error for error, _ in own.values()]), _rms(fused)
    return errors, len({number for _, number in tracks.values()})


def _rms(values: list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def rows(recordings: Path) -> Iterator[Row]:
    yield from lead_rows(recordings)
    yield (
        Verdict(
            "laser_campus: share of the later path that is free",
            free_share(recordings),
            0.99,
            True,
            "",
        ),
        "",
    )
    runs = [overtaken(seed) for seed in range(1, 11)]
    for sensor in SENSORS:
        own, fused = (_rms([errors[sensor][side] for errors, _ in runs]) for side in (0, 1))
        yield (
            Verdict(
                f"Simulated: RMS of the tracks while {sensor} sees the car", fused, own, False, "m"
            ),
            f"{own:.2f} m",
        )
    yield (
        Verdict(
            "Simulated: most ids of the overtaking car, in 10 seeds",
            max(n for _, n in runs),
            1,
            False,
            "",
        ),
        "",
    )
