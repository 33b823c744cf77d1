"""Times the whole commands that look into a run of 46 minutes: export, diff and explain."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from fusion_core.analysis.run_reader import RunReader
from fusion_core.clock import SECOND_NS
from speed.long_run import FUSION, long_run
from speed.table import ROUNDS, Row

SLOW_SENSOR = "gearbox"
_NEAR_S = 10.0

# The plain ways, which decode every message. They start up as the command does.
_PLAIN_EXPORT = """
import sys
from pathlib import Path
import fusion_core.cli.main
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.bags.notes import profile_for
from fusion_core.cli.export_formats import write_jsonl

paths = [Path(sys.argv[1])]
source = RecordedInput(paths, profile_for(paths, None), outputs=True)
write_jsonl((report for _, report in source if report.sensor == sys.argv[2]), sys.stdout)
"""
_PLAIN_DIFF = """
import sys
from pathlib import Path
import fusion_core.cli.main
from fusion_core.analysis.comparison import Comparison, Tolerances
from fusion_core.analysis.run_reader import read_run

one, other = (((*each, b"") for each in read_run(Path(path))) for path in sys.argv[1:])
comparison = Comparison(one, other, Tolerances([("*", 1e-6)], 0))
count = sum(each.compared for each in comparison.streams.values())
assert not comparison.diverging()
print(f"No difference in {count:,} results, requests and commands.")
"""


def _timed(*command: object) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout


def _against_plain(work: str, goal: float, ours: list[object], plain: list[object]) -> Row:
    """The plain way takes so long that it runs only once."""
    rounds = [_timed(*FUSION, *ours) for _ in range(3)]
    baseline_s, expected = _timed(sys.executable, "-c", *plain)
    if any(said != expected for _, said in rounds):
        raise RuntimeError("the two sides printed different things")
    return Row(work, median(seconds for seconds, _ in rounds), baseline_s, "s", least=goal)


def _explain(run: Path) -> Row:
    span = RunReader(run).span
    times_s = (span.end_ns - span.origin_ns) / SECOND_NS - _NEAR_S, _NEAR_S
    rounds = [
        [_timed(*FUSION, "explain", run, "--at", at)[0] for at in times_s] for _ in range(ROUNDS)
    ]
    end_s, start_s = map(median, zip(*rounds, strict=True))
    return Row(
        "explain near the end of 46 minutes, against near the start", end_s, start_s, "s", most=1.5
    )


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        run = long_run(Path(folder, "long"))
        yield _against_plain(
            "export of a 2 Hz sensor from 46 minutes, against decoding all",
            5,
            ["export", run, "--sensor", SLOW_SENSOR],
            [_PLAIN_EXPORT, run, SLOW_SENSOR],
        )
        yield _against_plain(
            "diff of two equal runs of 46 minutes, against decoding all",
            3,
            ["diff", run, run],
            [_PLAIN_DIFF, run, run],
        )
        yield _explain(run)
