"""What a release reads in this folder's files. Run with release 0.1.0, it prints expected.json."""

import csv
import hashlib
import json
import shutil
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pydantic import BaseModel
from typer.testing import CliRunner

from fusion_core import SimulatedClock
from fusion_core.analysis.run_reader import read_run
from fusion_core.backends.backend import open_backend
from fusion_core.cli.main import app
from fusion_core.profile.actuators import Bounds
from fusion_core.profile.profile import Profile

HERE = Path(__file__).resolve().parent
RECORDINGS, EXAMPLES = HERE / "recordings", HERE / "examples"
RUNS = ("replay", "live", "killed")
# The adapter's example needs its package installed, and has a test of its own.
PROFILES = sorted(
    path.relative_to(HERE).as_posix()
    for path in (*HERE.glob("vehicles/*.yaml"), *EXAMPLES.glob("*_[0-9].yaml"))
)
# Each example plugin, and what it sends.
PLUGINS = {
    "rollover": ("rollover", "actuator.warning"),
    "cornering": ("cornering", "request.warning"),
    "mean_speed": ("mean_speed",),
    "overspeed": ("request.warning",),
}
ORIGIN = ("source", "run_id", "sequence", "sensor_sequence", "expires_ns", "causes")
SECTIONS = ("vehicle", "adapters", "sensors", "plugins", "actuators", "results", "store")


def printed(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def digest(rows):
    text = json.dumps(rows, default=np.ndarray.tolist)
    return f"{len(rows)} reports, sha256 {hashlib.sha256(text.encode()).hexdigest()[:16]}"


def every_field(report):
    values = [(key, value, report.units.get(key, "")) for key, value in report.items()]
    return report.sensor, report.stamp_ns, values, [getattr(report.origin, n) for n in ORIGIN]


def run_contents(name):
    """For each topic and sensor, a digest of its reports, their arrival times and their order."""
    streams = defaultdict(list)
    for position, (topic, arrival_ns, report) in enumerate(read_run(RECORDINGS / name)):
        streams[f"{topic} {report.sensor}"].append((position, arrival_ns, every_field(report)))
    return {stream: digest(rows) for stream, rows in streams.items()}


def store_contents(scratch):
    """The laps, and a digest of each sensor in each. It reads a copy, as opening one writes."""
    for name in ("store.sqlite", "stored.yaml"):
        shutil.copy(RECORDINGS / name, scratch)
    sensors = {report.sensor for _, _, report in read_run(RECORDINGS / "killed")}
    profile, found = Profile(str(scratch / "stored.yaml")), {}
    with closing(open_backend(profile, profile.make_store(SimulatedClock()))) as backend:
        for lap in backend.laps():
            found[f"lap {lap.number}"] = [lap.run_id, lap.first_ns, lap.last_ns]
            for sensor in sorted(sensors):
                answer = backend.between(sensor, lap.first_ns, lap.last_ns, lap.number)
                rows = list(map(every_field, answer))
                found[f"lap {lap.number} {sensor}"] = f"{answer.status.name}, {digest(rows)}"
    exported = printed("export", scratch / "store.sqlite", "--sensor", "radar", "--lap", 1)
    return found | {"export": digest(exported.splitlines())}


def profile_contents(name):
    """Every setting by its dotted key, with the defaults and the inherited ones."""
    profile = Profile(str(HERE / name))
    return dict(pair for each in SECTIONS for pair in _settings(each, getattr(profile, each)))


def _settings(key, value):
    if isinstance(value, BaseModel):
        declared = {name: getattr(value, name) for name in type(value).model_fields}
        yield from _settings(key, declared | (value.model_extra or {}))
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _settings(f"{key}.{name}", inner)
    elif isinstance(value, Bounds):
        yield key, "; ".join("{:g} to {:g}".format(*value.at(speed)) for speed in (0, 10, 20, 30))
    elif isinstance(value, Path):
        yield key, value.relative_to(HERE).as_posix()
    elif value is not None:
        yield key, f"{value:.12g}" if isinstance(value, float) else json.dumps(value)


def plugin_output(name, scratch):
    """A digest of all that an example plugin sends in a replay of the simulated drive."""
    plugin, out = EXAMPLES / f"{name}.py", scratch / name
    printed("replay", RECORDINGS / "simulated", "--only", plugin, "--out", out)
    return {
        sensor: csv_digest(printed("export", out, "--sensor", sensor, "--format", "csv"))
        for sensor in PLUGINS[name]
    }


def csv_digest(text):
    return digest(list(csv.DictReader(text.splitlines())))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        expected = {
            "runs": {name: run_contents(name) for name in RUNS},
            "explanations": {
                name: printed("explain", RECORDINGS / name, "--at", 1).splitlines()
                for name in RUNS[:2]
            },
            "store": store_contents(Path(folder)),
            "plugins": {name: plugin_output(name, Path(folder)) for name in PLUGINS},
            "profiles": {name: profile_contents(name) for name in PROFILES},
        }
    print(json.dumps(expected, indent=1))
