"""Times whole commands on a real J1939 log, repeated to two million frames."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import rtmaps_bridge
from speed.table import Row

_FRAMES, _ROUNDS = 2_000_000, 3
_FUSION = Path(sys.executable).with_name("fusion")
# It decodes each frame of a message in our database, whoever sends it, and keeps nothing.
_BARE_LOOP = """
import sys, can, cantools
database = cantools.database.load_file(sys.argv[2])
messages = {each.frame_id >> 8 & 0x3FFFF: each for each in database.messages}
for frame in can.LogReader(sys.argv[1]):
    if message := messages.get(frame.arbitration_id >> 8 & 0x3FFFF):
        message.decode(frame.data, decode_choices=False, allow_truncated=True)
"""


def _write_repeated(source: Path, file: Path) -> Path:
    lines = [each[1:].split(")", 1) for each in source.read_text().splitlines()]
    length_s = float(lines[-1][0]) - float(lines[0][0]) + 0.01
    with file.open("w") as log:
        for number in range(_FRAMES):
            lap, line = divmod(number, len(lines))
            log.write(f"({float(lines[line][0]) + lap * length_s:.6f}){lines[line][1]}\n")
    return file


def _seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def rows() -> Iterator[Row]:
    if not (folder := os.environ.get("FUSION_RECORDINGS")):
        print("The J1939 log is left out, since FUSION_RECORDINGS is not set.")
        return
    database = Path(rtmaps_bridge.__file__).with_name("j1939") / "j1939.dbc"
    with TemporaryDirectory() as scratch:
        log = _write_repeated(Path(folder, "j1939", "truck.log"), Path(scratch, "long.log"))
        commands = (
            (sys.executable, "-c", _BARE_LOOP, log, database),
            (_FUSION, "export", log, "--sensor", "wheels"),
            (_FUSION, "replay", log, "--out", Path(scratch, "out"), "--overwrite"),
        )
        rounds = [[_seconds(*each) for each in commands] for _ in range(_ROUNDS)]
    bare, export, replay = map(median, zip(*rounds, strict=True))
    yield Row("Two million J1939 frames: export of the speed", export, bare, "s", least=1)
    yield Row("The same: a default replay", replay, bare, "s", least=0.5)
