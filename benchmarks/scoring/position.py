"""Scores `localization` on the real drives, with and without a map."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pymap3d

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import Verdict
from fusion_core.profile.profile import Profile
from scoring.replaying import Row, replayed

Array = np.ndarray[Any, Any]

OUTAGE_S = 30.0
# When each drive's outages start, from the first row of its truth.
OUTAGES = {
    "town_drive": [120.0 + 90 * n for n in range(16)],
    "town_morning": [120.0 + 90 * n for n in range(12)],
    "victoria_park": [120.0 + 90 * n for n in range(16)],
    "rav4_highway": [25.0],
    "truck_yard": [60.0],
    "berlin": [],
    "berlin_bare": [],
}
# The fixes of the drives with a map end here. The references are a plain particle filter's.
_LAST_FIX_S = 20.0
_MAPS = {"00": (1.2, 2.6), "02": (2.0, 4.1), "05": (1.4, 3.6), "07": (0.9, 2.0)}
_SHIFT_M, _LOST_SHARE = 3.0, 0.1


class Errors(NamedTuple):
    """At each row of the truth."""

    seconds: Array
    metres: Array
    sigmas: Array

    def where(self, is_kept: Array) -> "Errors":
        return Errors(*(each[is_kept] for each in self))

    def outage(self, start_s: float) -> "Errors":
        return self.where((self.seconds >= start_s) & (self.seconds < start_s + OUTAGE_S))

    @property
    def rms_m(self) -> float:
        return float(np.sqrt(np.mean(self.metres**2)))


def errors(folder: Path, starts_s: Sequence[float] = (), road_map: Path | None = None) -> Errors:
    inputs, vehicle = ["bag"], str(next(folder.glob("vehicle.yaml"), "truck"))
    if folder.name == "rav4_highway":
        inputs, vehicle = ["can.log", "gnss"], "rav4"
    truth = np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1, usecols=(0, 1, 2)).T
    profile = Profile(vehicle)
    source = RecordedInput([folder / each for each in inputs], profile)
    offset_s = truth[0, 0] - next(iter(source))[0] / 1e9
    drops = [f"gnss:{offset_s + at:.6f}-{offset_s + at + OUTAGE_S:.6f}" for at in starts_s]
    settings = [f"localization.map={road_map}"] if road_map else []
    poses = replayed(source, profile, ["localization"], drops, settings)["pose"]
    own = np.array(
        [(p.stamp_ns / 1e9, p["latitude"], p["longitude"], p["accuracy"]) for p in poses]
    ).T
    first_s, truth = truth[0, 0], truth[:, (truth[0] >= own[0, 0]) & (truth[0] <= own[0, -1])]
    latitude, longitude, sigmas = (np.interp(truth[0], own[0], each) for each in own[1:])
    east, north, _ = pymap3d.geodetic2enu(latitude, longitude, 0.0, truth[1], truth[2], 0.0)
    return Errors(truth[0] - first_s, np.hypot(east, north), sigmas)


def rows(recordings: Path) -> Iterator[Row]:
    """The references are a plain five-state filter's, as published with the recordings."""
    worst, whole = {}, {}
    for name, starts_s in OUTAGES.items():
        whole[name] = errors(recordings / name)
        yield _honesty(f"{name}, with GNSS", whole[name])
        if starts_s:
            found = errors(recordings / name, starts_s)
            outages = [each for each in map(found.outage, starts_s) if len(each.metres)]
            worst[name] = [each.metres.max() for each in outages]
            yield _honesty(
                f"{name}, in outages", Errors(*map(np.concatenate, zip(*outages, strict=True)))
            )
    for what, value, goal, reference in (
        ("town_drive: median of 16 outages", np.median(worst["town_drive"]), 3.0, 3.8),
        ("town_drive: worst outage", max(worst["town_drive"]), 6.0, 6.7),
        ("town_morning: median of 12 outages", np.median(worst["town_morning"]), 3.3, 5.5),
        ("town_morning: worst outage", max(worst["town_morning"]), 9.0, 16.7),
        ("victoria_park: median of the outages", np.median(worst["victoria_park"]), 6.0, 11.7),
        ("rav4_highway: RMS without an outage", whole["rav4_highway"].rms_m, 1.48, 1.68),
        ("rav4_highway: one outage", worst["rav4_highway"][0], 3.5, 3.7),
        ("truck_yard: one outage", worst["truck_yard"][0], 5.0, 7.5),
        ("berlin: RMS, beside that of its fixes", whole["berlin"].rms_m, 22.0, 34.6),
    ):
        yield Verdict(what, float(value), goal, False, "m"), f"{reference} m"


def map_rows(recordings: Path) -> Iterator[Row]:
    for number, (median_m, most_m) in _MAPS.items():
        folder = recordings / "maps" / f"kitti_{number}"
        found, name = _after_the_fixes(folder, folder / "map.osm"), folder.name
        for what, quantile, goal, reference in (
            ("median", 0.5, 2, median_m),
            ("95 %", 0.95, 4, most_m),
        ):
            value = float(np.quantile(found.metres, quantile))
            yield Verdict(f"{name} on its map: {what}", value, goal, False, "m"), f"{reference} m"
        yield _honesty(f"{name} on its map", found)
        yield _honesty(f"{name} with no map", _after_the_fixes(folder, None))
        text = (folder / "map.osm").read_text()
        with TemporaryDirectory() as scratch:
            for flaw, flawed in (("ways removed", _thinned(text)), ("shifted", _shifted(text))):
                (file := Path(scratch, "flawed.osm")).write_text(flawed)
                found = _after_the_fixes(folder, file)
                yield _honesty(f"{name}, {flaw}, median {np.median(found.metres):.1f} m", found)


def _after_the_fixes(folder: Path, road_map: Path | None) -> Errors:
    found = errors(folder, (), road_map)
    return found.where(found.seconds > _LAST_FIX_S)


def _honesty(name: str, found: Errors) -> Row:
    """Beside it the RMS of error over sigma: 1 to 1.4 if that is honest, and less if wide."""
    ratios = found.metres / found.sigmas
    verdict = Verdict(f"{name}: within 3 sigma", float(np.mean(ratios <= 3)), 0.95, True, "")
    return verdict, f"RMS {np.sqrt(np.mean(ratios**2)):.2f}"


def _thinned(text: str) -> str:
    random = Random(1)
    return re.sub(
        r"<way .*?</way>", lambda way: way[0] * (random.random() > _LOST_SHARE), text, flags=re.S
    )


def _shifted(text: str) -> str:
    def moved(node: re.Match[str]) -> str:
        step_m = _SHIFT_M / math.sqrt(2)
        north, east, _ = pymap3d.enu2geodetic(step_m, step_m, 0, float(node[1]), float(node[2]), 0)
        return f'lat="{north:.7f}" lon="{east:.7f}"'

    return re.sub(r'lat="(\S+)" lon="([^"]+)"', moved, text)
