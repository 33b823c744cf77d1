"""Times each whole command on a short and a long run, beside another release's if there is one.

FUSION_RELEASE names that release's `fusion` program. It is given the same inputs.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from fusion_core.installation import data_folder
from speed.table import Row

_FUSION = Path(sys.executable).with_name("fusion")
# A sourced checkout would take the place of the other release's packages.
_ENVIRONMENT = os.environ | {"PYTHONPATH": ""}
_ROUNDS = 3
_LATER_START_S, _REPLAY_GOAL = 0.5, 2.5
# RUN is a replay's result, and OUT a new folder.
_COMMANDS = (
    "replay RUN --vehicle simulated --out OUT",
    "inspect RUN",
    "export RUN --sensor wheels",
    "explain RUN --at 0.5",
    "diff RUN RUN",
    "find RUN --where wheels.speed>-1",
    "clip RUN --from 0.2 --to 0.8 --out OUT",
    "evaluate RUN --out OUT",
)
_WITHOUT_A_RUN = (
    "--help",
    "new overspeed",
    "simulate slow_target",
)


def _seconds(program: Path | str, words: list[str]) -> float:
    """Each call has a folder and a cache of its own."""
    with TemporaryDirectory() as folder:
        command = [program, *(each.replace("OUT", f"{folder}/out") for each in words)]
        environment = _ENVIRONMENT | {"FUSION_CACHE": f"{folder}/cache"}
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start


def _has(program: str, command: str) -> bool:
    listed = subprocess.check_output([program, "--help"], env=_ENVIRONMENT, text=True)
    return f"\n  {command} " in listed


def _timed(command: str, run: Path | None = None) -> tuple[float, float | None]:
    words = [str(run) if each == "RUN" else each for each in command.split()]
    release = os.environ.get("FUSION_RELEASE")
    programs = [_FUSION, release] if release and _has(release, words[0]) else [_FUSION]
    rounds = [[_seconds(str(each), words) for each in programs] for _ in range(_ROUNDS)]
    ours, *theirs = map(median, zip(*rounds, strict=True))
    return ours, next(iter(theirs), None)


def _run(folder: Path, *arguments: str) -> Path:
    bag = data_folder("bags") / "test_track"
    _seconds(_FUSION, ["replay", str(bag), "--out", str(folder), *arguments])
    return folder


def _start_rows(work: str, ours: float, theirs: float | None) -> Iterator[Row]:
    yield Row(work, ours, theirs, "s")
    if theirs:
        yield Row("  longer by", ours - theirs, None, "s", most=_LATER_START_S)


def rows() -> Iterator[Row]:
    for command in _WITHOUT_A_RUN:
        yield from _start_rows(f"fusion {command}", *_timed(command))
    yield Row("fusion simulate test_track", *_timed("simulate test_track"), "s")
    with TemporaryDirectory() as folder:
        short, long = _run(Path(folder, "short"), "--to", "1"), _run(Path(folder, "long"))
        for command in _COMMANDS:
            name = command.split()[0]
            yield from _start_rows(f"fusion {name}, 1 s", *_timed(command, short))
            yield Row(f"fusion {name}, 274 s", *_timed(command, long), "s")
    bag = data_folder("bags") / "test_track"
    ours, theirs = _timed(_COMMANDS[0], bag)
    yield Row("fusion replay bags/test_track", ours, theirs, "s", least=theirs and _REPLAY_GOAL)
