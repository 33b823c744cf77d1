"""Makes a run of 46 minutes in little time, by repeating one replay of the bundled lap."""

import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from fusion_core.analysis.run_reader import Recorded, read_run
from fusion_core.bags.bag_files import METADATA
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.bags.notes import notes_in
from fusion_core.data.container import with_stamp
from fusion_core.data.origin import Cause, cause_of
from fusion_core.installation import data_folder

FUSION = [sys.executable, "-c", "from fusion_core.cli.main import main; main()"]
LAPS = 10
# Each lap starts on a multiple of this, so that the plugins' timers keep their beat.
_BEAT_NS = 100_000_000


def long_run(folder: Path) -> Path:
    """Gives the run's bag, which is `folder`, and makes it unless it is there.

    Times and numbers go on from lap to lap, so it can be replayed and explained like any run.
    """
    if (folder / METADATA).exists():
        return folder
    with TemporaryDirectory() as out:
        command = [*FUSION, "replay", str(data_folder("bags") / "test_track"), "--out", out]
        subprocess.run(command, capture_output=True, check=True)
        lap, notes = list(read_run(Path(out))), notes_in(Path(out))
    with BagWriter(folder, notes) as bag:
        _repeat(lap, bag)
    return folder


def _repeat(lap: list[Recorded], bag: BagWriter) -> None:
    lap_ns = ((lap[-1][1] - lap[0][1]) // _BEAT_NS + 1) * _BEAT_NS
    by_sender = Counter((topic, report.source) for topic, _, report in lap)
    by_sensor = Counter((report.sensor, report.source) for _, _, report in lap)
    sources = dict(by_sensor.keys())

    def later(cause: Cause, winner: str, laps: int) -> Cause:
        sensor, first_ns, first, last_ns, last = cause
        shift_ns, more = laps * lap_ns, laps * by_sensor[sensor, winner or sources[sensor]]
        return cause_of(
            (sensor, first_ns + shift_ns, first + more, last_ns + shift_ns, last + more)
        )

    for laps in range(LAPS):
        shift_ns = laps * lap_ns
        for topic, arrival_ns, report in lap:
            source, run_id, sequence, sensor_sequence, expires_ns, causes = report.origin
            origin = (
                source,
                run_id,
                sequence + laps * by_sender[topic, source],
                sensor_sequence + laps * by_sensor[report.sensor, source],
                expires_ns and expires_ns + shift_ns,
                tuple([later(each, report.get("winner", ""), laps) for each in causes]),
            )
            shifted = with_stamp(report, report.stamp_ns + shift_ns)
            bag.write(topic, arrival_ns + shift_ns, shifted, origin)
