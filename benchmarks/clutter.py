"""Compares the simulated cluster radar with a real one: python benchmarks/clutter.py

It needs FUSION_RECORDINGS. The simulated car has the real one's radar, rate and size.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from fusion_core import api
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.profile.profile import Profile
from fusion_sim.drive import SimulatedDrive
from scoring.clutter import figures_of, returns_of

TOWN = Path(__file__).parent / "scoring" / "uneventful" / "town.yaml"
SEEDS = range(1, 11)
_ROW = "{:<58}{:>22}{:>22}"
# The real car has nothing else that looks ahead.
_SCENARIO = f"""
extends: {TOWN}
sensors: {{radar: {{rate: 13 Hz}}, camera: {{dies: 0}}, lane: {{dies: 0}}, laser: {{dies: 0}}}}
"""
_PROFILE = """
extends: truck
vehicle: {wheelbase: 2.59, width: 1.73, length: 4.08, bumper: 3.43, steering_ratio: 15.2}
sensors:
  radar: {output: clusters, mount: {x: 3.412}, field_of_view: {range: 200, angle: 90 deg}}
"""


def real_drives(recordings: Path) -> list[Path]:
    return sorted((recordings / "nuscenes").glob("scene-????"))


def simulated_files(folder: Path) -> tuple[Path, Path]:
    """Writes the scenario and the profile."""
    (folder / "town.yaml").write_text(_SCENARIO)
    (folder / "car.yaml").write_text(_PROFILE)
    return folder / "town.yaml", folder / "car.yaml"


def compared(recordings: Path, folder: Path, seeds: range) -> dict[str, list[tuple[float, ...]]]:
    """Gives each figure of the real drives, and of the simulated."""
    real = []
    for drive in real_drives(recordings):
        profile = Profile(str(drive / "vehicle.yaml"))
        real.append(returns_of((e for _, e in RecordedInput([drive / "bag"], profile)), profile))
    scenario, vehicle = simulated_files(folder)
    profile = Profile(str(vehicle))
    drives = (SimulatedDrive(str(scenario), profile, seed) for seed in seeds)
    simulated = figures_of([returns_of((e for _, e in each), profile) for each in drives])
    return {name: [values, simulated[name]] for name, values in figures_of(real).items()}


def _brakings(evaluation: api.Evaluation) -> str:
    count, km = (evaluation.totals[0].figures[k] for k in ("emergency_brakings", "distance_km"))
    assert isinstance(count, int)
    assert isinstance(km, float)
    return f"{count} in {km:.2f} km, {count / km:.1f}"


def main() -> None:
    if not os.environ.get("FUSION_RECORDINGS"):
        sys.exit("This needs the real recordings. Name their folder in FUSION_RECORDINGS.")
    recordings = Path(os.environ["FUSION_RECORDINGS"])
    print(_ROW.format("", "nuScenes", "simulated"))
    with TemporaryDirectory() as folder:
        for name, sides in compared(recordings, Path(folder), SEEDS).items():
            print(_ROW.format(name, *(", ".join(f"{e:.3g}" for e in each) for each in sides)))
        only = "object_tracker", "emergency_braking"
        scenario, vehicle = simulated_files(Path(folder))
        real = api.evaluate(*real_drives(recordings), only=only)
        simulated = api.evaluate(scenario, vehicle=vehicle, only=only, seeds=SEEDS)
        print(_ROW.format("Emergency brakings, and a km", _brakings(real), _brakings(simulated)))


if __name__ == "__main__":
    main()
