"""Scores `localization` on the real drives."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pymap3d

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import Verdict
from fusion_core.profile.profile import Profile
from scoring.replaying import Row, replayed

Array = np.ndarray[Any, Any]

OUTAGE_S = 30.0
# Each drive's inputs and profile, and when its outages start, from the first row of its truth.
DRIVES = {
    "town_drive": (["bag"], "truck", [120.0 + 90 * n for n in range(16)]),
    "rav4_highway": (["can.log", "gnss"], "rav4", [25.0]),
    "truck_yard": (["bag"], "truck", [60.0]),
}


class Errors(NamedTuple):
    """At each row of the truth."""

    seconds: Array
    metres: Array
    sigmas: Array

    def within(self, start_s: float) -> Array:
        return (self.seconds >= start_s) & (self.seconds < start_s + OUTAGE_S)


def errors(folder: Path, starts_s: Sequence[float]) -> Errors:
    inputs, vehicle, _ = DRIVES[folder.name]
    truth = np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1).T
    profile = Profile(vehicle)
    source = RecordedInput([folder / each for each in inputs], profile)
    offset_s = truth[0, 0] - next(iter(source))[0] / 1e9
    drops = [f"gnss:{offset_s + at:.6f}-{offset_s + at + OUTAGE_S:.6f}" for at in starts_s]
    poses = replayed(source, profile, ["localization"], drops)["pose"]
    own = np.array(
        [(p.stamp_ns / 1e9, p["latitude"], p["longitude"], p["accuracy"]) for p in poses]
    ).T
    first_s, truth = truth[0, 0], truth[:, (truth[0] >= own[0, 0]) & (truth[0] <= own[0, -1])]
    latitude, longitude, sigmas = (np.interp(truth[0], own[0], each) for each in own[1:])
    east, north, _ = pymap3d.geodetic2enu(latitude, longitude, 0.0, truth[1], truth[2], 0.0)
    return Errors(truth[0] - first_s, np.hypot(east, north), sigmas)


def rows(recordings: Path) -> Iterator[Row]:
    """The references are a plain five-state filter's, as published with the recordings."""
    worst: dict[str, list[float]] = {}
    ratios = []
    for name, (_, _, starts_s) in DRIVES.items():
        found = errors(recordings / name, starts_s)
        worst[name] = [found.metres[found.within(at)].max() for at in starts_s]
        ratios += [(found.metres / found.sigmas)[found.within(at)] for at in starts_s]
    whole, ratio = errors(recordings / "rav4_highway", ()).metres, np.concatenate(ratios)
    for what, value, goal, reference in (
        ("town_drive: median of 16 outages", np.median(worst["town_drive"]), 3.0, 3.8),
        ("town_drive: worst outage", max(worst["town_drive"]), 6.0, 6.7),
        ("rav4_highway: RMS without an outage", np.sqrt(np.mean(whole**2)), 1.48, 1.68),
        ("rav4_highway: one outage", worst["rav4_highway"][0], 3.5, 3.7),
        ("truck_yard: one outage", worst["truck_yard"][0], 5.0, 7.5),
    ):
        yield Verdict(what, float(value), goal, False, "m"), f"{reference} m"
    yield (
        Verdict(
            "In the outages: share within three sigma", float(np.mean(ratio <= 3)), 0.95, True, ""
        ),
        "",
    )
    # An honest sigma gives 1 for an error in one direction, and 1.4 for one in any.
    yield (
        Verdict(
            "In the outages: RMS of error over sigma", np.sqrt(np.mean(ratio**2)), 0.7, True, ""
        ),
        "",
    )
