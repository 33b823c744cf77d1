"""Times the Python API, the bench, and each bundled plugin's steps."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from rosbags.highlevel import AnyReader

from fusion_core import api
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.engine.loading.plugin_choice import PluginChoice
from fusion_core.engine.replay import Options, Replay
from fusion_core.engine.stall_watch import PATIENCE_S
from fusion_core.installation import data_folder
from fusion_core.profile.profile import Profile
from fusion_core.testing import Bench
from speed.table import Row, interleaved

_BAG = data_folder("bags") / "test_track"
_BENCH_S = (1, 600)


def _timed(call: Callable[[], float]) -> tuple[float, float]:
    start = time.perf_counter()
    total = call()
    return time.perf_counter() - start, total


def _our_frame(bag: Path) -> float:
    return float(api.read(bag).frame("wheels")["speed"].sum())


def _rosbags_frame(bag: Path) -> float:
    with AnyReader([bag]) as reader:
        wanted = [each for each in reader.connections if each.topic == "/fusion/data"]
        messages = (reader.deserialize(data, e.msgtype) for e, _, data in reader.messages(wanted))
        rows = [{e.key: e.number for e in m.values} for m in messages if m.sensor == "wheels"]  # type: ignore[attr-defined]
    return float(pd.DataFrame(rows)["speed"].sum())


def _bench(duration_s: float) -> float:
    with Bench("emergency_braking") as bench:
        bench.stream("wheels", {"speed": 20.0})
        bench.stream("lead", {"present": False})
        bench.advance(duration_s)
        return len(bench.results("emergency_braking"))


def _api_rows(short: Path) -> Iterator[Row]:
    for name, bag in ("1 s", short), ("274 s", _BAG):
        sides = (partial(_timed, partial(read, bag)) for read in (_our_frame, _rosbags_frame))
        ours, theirs = interleaved(*sides)
        yield Row(f"frame of a speed, {name}, beside rosbags", ours, theirs, "ms", least=2)
    calls: dict[str, Callable[[], float]] = {
        "replay, 1 s": lambda: len(api.replay(short).sensors),
        "replay, 274 s": lambda: len(api.replay(_BAG).sensors),
        "simulate slow_target": lambda: len(api.simulate("slow_target").criteria),
        **{f"Bench, {each} s": partial(_bench, each) for each in _BENCH_S},
    }
    for name, call in calls.items():
        yield Row(name, interleaved(partial(_timed, call))[0], None, "ms")


def _plugin_rows(name: str, bag: Path, profile: Profile) -> Iterator[Row]:
    plugins = PluginChoice.of(None, None, None, None).load(profile, PATIENCE_S)
    run = Replay(RecordedInput([bag], profile), profile, plugins, (), Options())
    run.play()
    for plugin, runner in run.host.runners.items():
        meter = runner.meter
        work = f"{name}: a step of {plugin}, of {meter.steps:,}"
        yield Row(work, meter.total_s / meter.steps, None, "µs")


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        api.replay(_BAG, to_s=1, out=folder)
        yield from _api_rows(Path(folder))
    yield from _plugin_rows("test_track", _BAG, Profile("simulated"))
    if recordings := os.environ.get("FUSION_RECORDINGS"):
        drive = Path(recordings, "radarscenes", "105")
        yield from _plugin_rows("radarscenes", drive / "bag", Profile(str(drive / "vehicle.yaml")))
