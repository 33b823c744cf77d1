"""The parts of the exam. Each runs `fusion evaluate`, and makes rows of its tables."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

PARTS = ("real", "planted", "mota", "replay", "cases", "bundled", "ncap", "alks", "uneventful")
HERE = Path(__file__).parent
RELEASE = "684d416"
RADARS = {"objects": "simulated", "clusters": "simulated_clusters"}
# With so many seeds each, they add up to over 500 km.
UNEVENTFUL_SEEDS = {"motorway": 62, "country_road": 26, "town": 24}
NCAP = "openscenario/ncap/OpenSCENARIO/NCAP/CA-FC_2026/Variations/StandardRange"
NCAP_WITHOUT_IMPACT = ("CCRs", "CCRm", "CPLA", "CBLA")
ALKS = "openscenario/alks/logical_scenarios/concrete_scenarios"
_FUSION = str(Path(sys.executable).with_name("fusion"))
_BRAKING = "localization", "object_tracker", "emergency_braking"
_OTHERS = "cruise_control", "lane_departure_warning", "blind_spot_warning", "moving_off_warning"


class Row(NamedTuple):
    input: str
    result: str
    goal: str = ""
    is_met: bool = True


class Exam(NamedTuple):
    recordings: Path
    cases_folder: Path
    out: Path

    def real(self) -> Iterator[Row]:
        at, kitti = self.recordings, self.recordings / "kitti_cars"
        radar = [*sorted(at.glob("nuscenes/scene-????")), at / "radarscenes/105"]
        runs, events = _joined(
            self._evaluate("radar", *radar),
            self._evaluate("rav4", at / "rav4_highway/can.log", "--vehicle", "rav4"),
            self._evaluate("lidar", kitti, "--vehicle", kitti / "lidar.yaml"),
            self._evaluate("both", kitti, "--vehicle", kitti / "both.yaml"),
        )
        brakings, warnings = runs.emergency_brakings.sum(), (events.cause == "collision").sum()
        yield Row(
            f"Real drives, {runs.distance_km.sum():.1f} km",
            f"{brakings} brakings, {warnings} collision warnings",
            "0, at most 3",
            brakings == 0 and warnings <= 3,
        )

    def planted(self) -> Iterator[Row]:
        runs, events = self._evaluate("planted", *sorted(self.recordings.glob("*/*_car_*")))
        stops = events[events.actuator == "acceleration"].merge(runs[["run", "duration_s"]])
        holds = stops.start_s.between(4.0, 7.0) & (stops.end_s > stops.duration_s - 0.1)
        good = stops[holds & ~stops.run.duplicated(keep=False)]
        first_s, last_s = stops.start_s.min(), stops.start_s.max()
        yield Row(
            "A simulated car in real clutter: braking that holds",
            f"{len(good)} of {len(runs)}, from {first_s:.1f} to {last_s:.1f} s",
            "all, from 4.0 to 7.0 s",
            len(good) == len(runs),
        )

    def mota(self) -> Iterator[Row]:
        cars = self.recordings / "kitti_cars"
        for name, folder, profile, goal in (
            ("lidar", cars, cars / "lidar.yaml", 0.75),
            ("lidar and camera", cars, cars / "both.yaml", 0.78),
            ("lidar", self.recordings / "kitti_pedestrians", "truck", 0.68),
        ):
            options = "--vehicle", profile, "--figures", HERE / "figures.py"
            runs, _ = self._evaluate(f"mota_{goal}", folder, *options)
            mota = 1 - runs["clear_mot.errors"].sum() / runs["clear_mot.rows"].sum()
            yield Row(f"MOTA on {folder.name}, {name}", f"{mota:.3f}", f"{goal}", mota >= goal)

    def replay(self) -> Iterator[Row]:
        drive, seconds = self.recordings / "radarscenes/105", []
        command = _FUSION, "replay", drive / "bag", "--vehicle", drive / "vehicle.yaml"
        for _ in range(3):
            start = time.perf_counter()
            out = "--out", self.out / "replay", "--overwrite"
            subprocess.run([*command, *out], check=True, capture_output=True)
            seconds.append(time.perf_counter() - start)
        times = self._evaluate("length", drive)[0].duration_s.sum() / sorted(seconds)[1]
        yield Row(
            "fusion replay of radarscenes/105", f"{times:.1f} times real time", "15", times >= 15
        )

    def cases(self) -> Iterator[Row]:
        runs, _ = self._evaluate("cases", self.cases_folder, "--seeds", 3)
        yield from _passes("Scenarios written from the regulations, 3 seeds", runs)

    def bundled(self) -> Iterator[Row]:
        for radar, profile in RADARS.items():
            runs, _ = self._evaluate(f"bundled_{radar}", "all", "--seeds", 20, "--vehicle", profile)
            yield from _passes(f"Bundled scenarios, 20 seeds, {radar}", runs)

    def ncap(self) -> Iterator[Row]:
        """The release's plugins drive today's simulator, since its own has no OpenSCENARIO."""
        files = [e for e in sorted((self.recordings / NCAP).glob("*.xosc")) if "FCW" not in e.name]
        others = [each for each in files if each.stem not in NCAP_WITHOUT_IMPACT]
        now, _ = self._evaluate("ncap", *files, *_only(*_BRAKING))
        before, _ = self._evaluate(
            "ncap_release", *others, *_only(*_BRAKING), ahead=self._release()
        )
        for each in files:
            ours, theirs = (e[e.input.str.contains(each.name)] for e in (now, before))
            is_required = each.stem in NCAP_WITHOUT_IMPACT
            goal = "no impact" if is_required else f"0.1.0: {_impacts(theirs)}"
            is_met = not is_required or (ours.status == "passed").all()
            yield Row(
                f"Euro NCAP {each.stem}: impacts, and their mean speed",
                _impacts(ours),
                goal,
                is_met,
            )

    def alks(self) -> Iterator[Row]:
        (folder := self.out / "alks_under_cruise").mkdir(parents=True, exist_ok=True)
        for each in (self.recordings.resolve() / ALKS).glob("*_template.xosc"):
            text = f'openscenario: "{each}"\ndriver: [{{cruise: true}}]\n'
            (folder / f"{each.stem}.yaml").write_text(text)
        runs, _ = self._evaluate("alks", folder)
        hits = runs[runs.status != "passed"]
        yield Row(
            "ALKS under cruise control",
            f"{len(hits)} collisions in {len(runs)}",
            "only the unavoidable one",
            hits.input.str.contains("unavoidable").all(),
        )

    def uneventful(self) -> Iterator[Row]:
        for radar, profile in RADARS.items():
            options = "--vehicle", profile, *_only(*_BRAKING, *_OTHERS)
            runs, events = _joined(
                *(
                    self._evaluate(
                        f"{name}_{radar}", HERE / f"uneventful/{name}.yaml", "--seeds", n, *options
                    )
                    for name, n in UNEVENTFUL_SEEDS.items()
                )
            )
            km, brakings = runs.distance_km.sum(), runs.emergency_brakings.sum()
            warnings = (events.actuator == "warning").sum()
            yield Row(
                f"{km:.0f} simulated km of uneventful traffic, {radar}",
                f"{brakings} brakings, {warnings} warnings",
                "0, at most 1 in 100 km",
                km >= 500 and brakings == 0 and warnings <= km / 100,
            )

    def _evaluate(
        self, name: str, *arguments: object, ahead: Path | None = None
    ) -> tuple[Any, Any]:
        """Returns the runs and the events. `ahead` is searched for packages before all else."""
        out, paths = self.out / name, [ahead, os.environ.get("PYTHONPATH")]
        done = subprocess.run(
            [_FUSION, "evaluate", *map(str, arguments), "--out", out, "--overwrite"],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(str(e) for e in paths if e)},
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode not in (0, 1):
            sys.exit(done.stderr)
        runs = pd.read_csv(out / "runs.csv")
        if len(errors := runs[runs.status == "error"]):
            sys.exit(f"{errors.run.iloc[0]}: {errors.problem.iloc[0]}")
        return runs, pd.read_csv(out / "events.csv")

    def _release(self) -> Path:
        (folder := self.out / "release").mkdir(parents=True, exist_ok=True)
        archive = ["git", "archive", f"{RELEASE}:src/fusion_plugins", "fusion_plugins"]
        packed = subprocess.run(archive, cwd=HERE.parents[1], check=True, capture_output=True)
        subprocess.run(["tar", "-x", "-C", folder], input=packed.stdout, check=True)
        return folder.resolve()


def _only(*plugins: str) -> list[str]:
    return [word for each in plugins for word in ("--only", each)]


def _joined(*evaluations: tuple[Any, Any]) -> tuple[Any, Any]:
    runs, events = zip(*evaluations, strict=True)
    return pd.concat(runs), pd.concat(events)


def _passes(name: str, runs: Any) -> Iterator[Row]:
    failed = runs[runs.status != "passed"]
    yield Row(name, f"{len(runs) - len(failed)} of {len(runs)} pass", "all", not len(failed))
    for scenario, seeds in failed.groupby("input").seed:
        yield Row(f"  {Path(scenario).stem}", f"fails with seed {', '.join(map(str, seeds))}")


def _impacts(runs: Any) -> str:
    hits = runs[runs.status != "passed"]
    mean = f", {3.6 * hits.impact_speed_m_per_s.mean():.0f} km/h" if len(hits) else ""
    return f"{len(hits)} of {len(runs)}{mean}"
