"""Times the whole commands that judge a change: `fusion evaluate` and `fusion clip`."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from fusion_core.analysis.run_reader import RunReader
from fusion_core.clock import SECOND_NS
from fusion_core.installation import data_folder
from speed.long_run import FUSION, LAPS, long_run
from speed.table import Row

LAP_S, VALUES, ROUNDS = 274.0, 20, 3
# The least and the greatest value. The second changes when it brakes, and the first how hard.
SWEPT = {"deceleration": (4.0, 8.0), "latest_s": (1.0, 3.0)}
# Into the first lap and the last: the truck drifts onto a marking.
CLIPPED_S = 35, 45
_MEMORY_SLACK = 1.1
_LOOK_EVERY_S = 0.25


def _run(folder: Path, *arguments: object) -> tuple[float, int]:
    """The command's seconds, and the most memory that it and its workers have held together."""
    command = [*FUSION, *map(str, arguments), "--out", str(folder / "out"), "--overwrite"]
    environment = os.environ | {"FUSION_CACHE": str(folder / "cache")}
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while True:
        try:
            if status := process.wait(_LOOK_EVERY_S):
                raise RuntimeError(f"{command} ended with status {status}")
            return time.perf_counter() - start, peak
        except psutil.TimeoutExpired:
            peak = max(peak, sum(map(_memory, [process, *process.children(recursive=True)])))


def _memory(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.Error:
        return 0


def _sweeps(folder: Path) -> Iterator[Row]:
    lap = data_folder("bags") / "test_track"
    _run(folder, "evaluate", lap)
    for name, (low, high) in SWEPT.items():
        rounds = []
        for number in range(ROUNDS):
            values = (low + (high - low) * (n + (number + 1) / 7) / VALUES for n in range(VALUES))
            sweep = f"emergency_braking.{name}={','.join(f'{each:.4f}' for each in values)}"
            rounds.append(_run(folder, "evaluate", lap, "--sweep", sweep)[0])
        yield Row(
            f"evaluate: {VALUES} new values of {name}, against real time",
            median(rounds),
            VALUES * LAP_S,
            "s",
            least=700,
        )


def _growth(folder: Path) -> Iterator[Row]:
    """Each is 12 s of the bundled lap with every plugin, and none is in the cache."""
    lap, stretch = data_folder("bags") / "test_track", ("--from", 256, "--to", 268)
    _run(folder / "drive", "replay", lap, *stretch)
    figures = []
    for count in (10, 100):
        for number in range(count):
            shutil.copytree(folder / "drive/out", folder / f"{count}/drives/{number}")
        figures.append(_run(folder / f"{count}", "evaluate", folder / f"{count}/drives"))
    (few_s, few_bytes), (many_s, many_bytes) = figures
    yield Row("evaluate: 100 recordings, against 10", many_s, few_s, "s", most=11)
    yield Row("  peak memory", many_bytes, few_bytes, "MiB", most=_MEMORY_SLACK)


def _clips(folder: Path) -> Row:
    run = long_run(folder / "long")
    span = RunReader(run).span
    last_lap_s = round((span.end_ns - span.origin_ns) / SECOND_NS * (LAPS - 1) / LAPS)
    rounds = [
        [
            _run(folder, "clip", run, "--from", lap_s + CLIPPED_S[0], "--to", lap_s + CLIPPED_S[1])[
                0
            ]
            for lap_s in (last_lap_s, 0)
        ]
        for _ in range(ROUNDS)
    ]
    end_s, start_s = map(median, zip(*rounds, strict=True))
    return Row(
        "clip near the end of 46 minutes, against near the start", end_s, start_s, "s", most=1.5
    )


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        yield from _sweeps(Path(folder, "sweeps"))
        yield from _growth(Path(folder, "growth"))
        yield _clips(Path(folder, "clips"))
