"""Reads CAN logs and tables of signals, beside the bare loop of each format's library."""

import csv
import gzip
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import can
import numpy as np
from asammdf import MDF, Signal

from fusion_core.adapters.findings import Findings
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.profile.profile import Profile
from rtmaps_bridge.can.logs.formats import open_log
from speed.table import Row, interleaved

COUNT = 20_000
# Both lengths span several of the blocks that asammdf reads at a time.
MEMORY_COUNTS = (50_000, 500_000)
START_S = 1_700_000_000
UNITS = {"speed": "m/s", "yaw_rate": "rad/s", "accel_x": "m/s^2", "accel_y": "m/s^2"}
# They make a row as long as a logger's, and are not read.
SPARE = [f"spare_{number}" for number in range(16)]
PROFILE = """\
adapters: {logger: {type: table}}
sensors:
  motion:
    from: logger
    keys: {speed: speed, yaw_rate: yaw_rate, accel_x: accel_x, accel_y: accel_y}
"""
_REC_HEADER = """\
RTMaps Runtime Release v4.5.3 (build 1) for Win64
Launched at 12:00:00.000 (01/01/2026)
[STDB v2.0]
[Data]
00:00.500000 @ Record Car.speed(Decoder.out[0x4,,,16,1]) as tabbed_text
"""
# In a process of its own, whose peak does not count this one's memory.
_PEAK = """
import sys
from pathlib import Path
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.profile.profile import Profile
for _ in RecordedInput([Path(sys.argv[1])], Profile(sys.argv[2])):
    pass
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def _write_log(path: Path, count: int) -> Path:
    with can.Logger(path) as log:
        for number in range(count):
            data = number.to_bytes(8, "little")
            log(can.Message(START_S + number / 1000, 0x18FEBF0B, data=data, channel="can0"))
    return path


def _write_table(path: Path, count: int) -> Path:
    times = np.arange(count) / 100
    values = np.round(np.sin(times) + 2, 4)
    units = UNITS | dict.fromkeys(SPARE, "V")
    if path.suffix == ".mf4":
        with MDF() as mdf:
            mdf.append([Signal(values, times, unit, name) for name, unit in units.items()])
            mdf.save(path)
        return path
    with path.open("w") as file:
        file.write(",".join(["time [s]", *(f"{name} [{u}]" for name, u in units.items())]) + "\n")
        for seconds, value in zip(times.tolist(), values.tolist(), strict=True):
            file.write(f"{seconds:.2f}" + f",{value}" * len(units) + "\n")
    return path


def _write_rec(path: Path) -> Path:
    with path.open("w") as file:
        file.write(_REC_HEADER)
        for number in range(COUNT):
            minutes, seconds = divmod(1 + number / 100, 60)
            when = f"{minutes:02.0f}:{seconds:09.6f}"
            file.write(f"{when} / Car.speed#{number}@{when}={number % 97}.5\n")
    return path


def _split(path: Path) -> Iterator[float]:
    with path.open() as file:
        yield from (float(line.rpartition("=")[2]) for line in file if " / " in line)


def _our_frames(path: Path) -> Iterable[float]:
    return (frame.data[0] for frame in open_log(path, Findings()))


def _python_cans_frames(path: Path) -> Iterator[float]:
    with can.LogReader(path) as log:
        yield from (message.data[0] for message in log)


def _our_rows(profile: Profile, path: Path) -> Iterable[float]:
    return (sum(report.values()) for _, report in RecordedInput([path], profile))


def _csv_rows(path: Path) -> Iterator[float]:
    with path.open(newline="") as file:
        reader = csv.reader(file)
        next(reader)
        for row in reader:
            _, *values = map(float, row[: 1 + len(UNITS)])
            yield sum(values)


def _asammdfs_rows(path: Path) -> Iterator[float]:
    with MDF(path) as mdf:
        signals = mdf.select(list(UNITS))
        columns = [signals[0].timestamps.tolist(), *(each.samples.tolist() for each in signals)]
        yield from (sum(values) for _, *values in zip(*columns, strict=True))


def _timed(read: Callable[[Path], Iterable[float]], path: Path, count: int) -> tuple[float, float]:
    start = time.perf_counter()
    total = sum(read(path))
    return (time.perf_counter() - start) / count, total


def _row(work: str, path: Path, count: int, *readers: Any, most: float | None = None) -> Row:
    ours, bare = interleaved(*(partial(_timed, read, path, count) for read in readers))
    return Row(work, ours, bare, "µs", most=most)


def peak_bytes(path: Path, profile: Path) -> int:
    command = [sys.executable, "-c", _PEAK, str(path), str(profile)]
    return 1024 * int(subprocess.run(command, capture_output=True, check=True).stdout)


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        frames = (_our_frames, _python_cans_frames)
        packed = folder / "drive.log.gz"
        packed.write_bytes(gzip.compress(_write_log(folder / "drive.log", COUNT).read_bytes()))
        yield _row("A frame of a gzipped candump log, beside python-can", packed, COUNT, *frames)
        for suffix in (".log", ".asc", ".blf", ".trc"):
            log = _write_log(folder / f"frames{suffix}", COUNT)
            yield _row(f"A frame of a {suffix} log, beside python-can", log, COUNT, *frames)
        # python-can writes these slowly.
        raw = _write_log(folder / "frames.mf4", COUNT // 4)
        yield _row("A frame of an MF4 log, beside python-can", raw, COUNT // 4, *frames, most=1)

        profile = folder / "vehicle.yaml"
        profile.write_text(PROFILE)
        ours = partial(_our_rows, Profile(str(profile)))
        formats = (("CSV", ".csv", "csv", _csv_rows), ("MF4", ".mf4", "asammdf", _asammdfs_rows))
        for kind, suffix, library, bare in formats:
            table = _write_table(folder / f"table{suffix}", COUNT)
            work = f"A report of four keys from {kind}, beside the numbers from {library}"
            yield _row(work, table, COUNT, ours, bare)
        rec, any_stream = _write_rec(folder / "drive.rec"), partial(_our_rows, Profile())
        yield _row("A sample of an RTMaps recording, beside split", rec, COUNT, any_stream, _split)
        for kind, suffix, _, _ in formats:
            short, long = (
                peak_bytes(_write_table(folder / f"{count}{suffix}", count), profile)
                for count in MEMORY_COUNTS
            )
            yield Row(f"Peak memory for {kind} of ten times the length", long, short, "MiB", 1.05)
