"""Times the whole `fusion replay` command, its start and its report included."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fusion_core.installation import data_folder
from speed.table import ROUNDS, Row

# The peak that Linux gives a parent counts the parent's own memory at the fork. This one does not.
_PROGRAM = """
import atexit
from fusion_core.cli.main import main
atexit.register(lambda: print(open("/proc/self/status").read()))
main()
"""


class Replayed(NamedTuple):
    seconds: float
    recorded_s: float
    peak_bytes: int


def replayed(*arguments: object) -> Replayed:
    with TemporaryDirectory() as out:
        command = [sys.executable, "-c", _PROGRAM, "replay", *map(str, arguments), "--out", out]
        start = time.perf_counter()
        said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        seconds = time.perf_counter() - start
    (recorded,), (peak,) = (
        re.findall(r"Replayed (\S+) s", said),
        re.findall(r"VmHWM:\s+(\d+)", said),
    )
    return Replayed(seconds, float(recorded.replace(",", "")), 1024 * int(peak))


def replay_row(work: str, goal: float, *arguments: object) -> Row:
    rounds = [replayed(*arguments) for _ in range(ROUNDS)]
    return Row(work, median(e.seconds for e in rounds), rounds[0].recorded_s, "s", least=goal)


def rows() -> Iterator[Row]:
    yield replay_row(
        "Replay of test_track with every plugin", 40, data_folder("bags") / "test_track"
    )
    if folder := os.environ.get("FUSION_RECORDINGS"):
        bag = Path(folder, "town_drive", "bag")
        yield replay_row(
            "Replay of town_drive with localization", 200, bag, "--only", "localization"
        )
    else:
        print("town_drive is left out, since FUSION_RECORDINGS is not set.")
