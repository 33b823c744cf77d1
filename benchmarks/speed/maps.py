"""Times `localization` with a map: a real one, and a generated one of a million segments."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import osmium

from speed.replay import replay_row
from speed.table import ROUNDS, Row

# A grid of streets, with a node every 50 m, and a way for each five segments.
_LARGE, _SMALL, _SPACING, _SEGMENTS_OF_WAY = 710, 60, 0.00045, 5
# Drives 2 km north along a street, with fixes for the first 200 m.
_PROGRAM = """
import json, resource, sys, time
from fusion_core.testing import Bench
import fusion_plugins.localization.plugin
start = time.perf_counter()
bench = Bench("localization", parameters={"map": sys.argv[1]})
bench.stream("wheels", {"speed": 10.0}, period_s=0.1)
bench.stream("imu", {"yaw_rate": 0.0}, period_s=0.1)
ready_s = time.perf_counter() - start
for second in range(20):
    bench.feed("gnss", {"latitude": 1.001 + second * 10 / 110_574, "longitude": 1.0135})
    bench.advance(1.0)
start = time.perf_counter()
bench.advance(180.0)
step_s = (time.perf_counter() - start) / 1800
assert bench.results("road")[-1]["present"]
own = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
peak = 1024 * (own + resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
print(json.dumps({"ready_s": ready_s, "step_s": step_s, "peak": peak}))
"""


def write_grid(file: Path, side: int) -> Path:
    mutable = osmium.osm.mutable
    with osmium.SimpleWriter(file) as writer:
        for n in range(side * side):
            place = 1 + n % side * _SPACING, 1 + n // side * _SPACING
            writer.add_node(mutable.Node(id=n + 1, location=place))
        ways = (
            [
                1 + street * across + n * along
                for n in range(first, first + _SEGMENTS_OF_WAY + 1)
                if n < side
            ]
            for across, along in ((side, 1), (1, side))
            for street in range(side)
            for first in range(0, side - 1, _SEGMENTS_OF_WAY)
        )
        for n, nodes in enumerate(ways, 1):
            tags = {"highway": "residential", "name": f"Street {n}", "maxspeed": "50"}
            writer.add_way(mutable.Way(id=n, nodes=nodes, tags=tags))
    return file


def _driven(file: Path, cache: Path) -> Any:
    environment = os.environ | {"FUSION_CACHE": str(cache)}
    return json.loads(
        subprocess.check_output([sys.executable, "-c", _PROGRAM, file], env=environment)
    )


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        cache, small = Path(scratch, "cache"), write_grid(Path(scratch, "small.osm"), _SMALL)
        for kind in ("osm", "pbf"):
            large = write_grid(Path(scratch, f"large.{kind}"), _LARGE)
            first = _driven(large, cache)
            yield Row(
                f"A million segments as .{kind}: ready at first", first["ready_s"], None, "s", 10
            )
            yield Row("  Peak memory of both processes", first["peak"], None, "MiB", 500 * 2**20)
            rounds = [(_driven(large, cache), _driven(small, cache)) for _ in range(ROUNDS)]
            yield Row("  Ready after that", median(e["ready_s"] for e, _ in rounds), None, "s", 1)
            ours, theirs = (median(each[side]["step_s"] for each in rounds) for side in (0, 1))
            yield Row("  A step, beside one on 7,000 segments", ours, theirs, "µs", 1.1)
    if folder := os.environ.get("FUSION_RECORDINGS"):
        drive = Path(folder, "maps", "kitti_00")
        setting = f"localization.map={drive / 'map.osm'}"
        yield replay_row("Replay of kitti_00 with its map", 100, drive / "bag", "--set", setting)
