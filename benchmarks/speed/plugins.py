"""One to six live plugins each read a million times, while a million reports are inserted."""

import sys
import threading
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import mean

from fusion_core import DataContainer, Plugin
from fusion_core.clock import Clock
from fusion_core.engine.engine import Engine
from fusion_core.engine.process.collector import calm_collector
from fusion_core.engine.scheduling.scheduler import Scheduler
from fusion_core.engine.scheduling.task import SWITCH_INTERVAL_S
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile
from speed.table import Row
from speed.workload import SENSORS, UNITS, samples

OPERATIONS = 1_000_000
RUNS = 10
COUNTS = range(1, 7)
# Under load the intake inserts in batches too.
_BATCH = 128
CHARTS = Path(__file__).parents[2] / "out" / "benchmarks"


def _run(plugins: int, sensors: list[str]) -> float:
    profile = Profile(str(Path(__file__).with_name("short_history.yaml")))
    engine, (_, _, values) = Engine(profile, Scheduler(Clock())), next(samples(1))
    store, host = engine.store, engine.add_plugins()
    gun, totals = threading.Barrier(plugins + 1), []

    class Reader(Plugin):
        def run(self) -> None:
            total, latest = 0.0, self.system.latest
            gun.wait()
            for _ in range(OPERATIONS):
                total += sum(latest("mine", 1)[0].values())
            totals.append(total)
            gun.wait()

    def insert(names: Iterator[str]) -> None:
        now_ns = time.time_ns()
        store.insert_many([DataContainer(name, now_ns, values, UNITS) for name in names])

    insert(iter(sensors))
    names = cycle(sensors)
    for number in range(plugins):
        host.add(PluginSpec(f"reader_{number}", Reader, {}, {"mine": next(names)}, {}))
    gun.wait()
    start = time.perf_counter()
    for done in range(0, OPERATIONS, _BATCH):
        insert(islice(names, min(_BATCH, OPERATIONS - done)))
    gun.wait()
    seconds = time.perf_counter() - start
    host.stop()
    if [round(each / sum(values.values())) for each in totals] != [OPERATIONS] * plugins:
        raise RuntimeError("a plugin has read other values than were stored")
    return seconds


def _draw(title: str, seconds: list[float], name: str) -> None:
    from fusion_core.analysis.report.svg import COLOURS, as_svg, new_figure

    figure = new_figure(4.6, 3.2)
    axes = figure.add_axes((0.14, 0.15, 0.83, 0.75))
    axes.plot(COUNTS, [seconds[0] * n for n in COUNTS], "--", color="grey", label="linear")
    axes.plot(COUNTS, seconds, "o-", color=COLOURS[0], label=f"mean of {RUNS} runs")
    axes.set(title=title, xlabel="plugins", ylabel="total time (s)", ylim=(0, None))
    axes.legend()
    CHARTS.mkdir(parents=True, exist_ok=True)
    (CHARTS / f"{name}.svg").write_text(as_svg(figure, name), encoding="utf-8")


def rows() -> Iterator[Row]:
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    calm_collector(is_live=True)
    for title, name, is_shared in (
        ("On one sensor", "plugins_one_sensor", True),
        ("On one sensor each", "plugins_own_sensors", False),
    ):
        runs = [[_run(n, SENSORS[: 1 if is_shared else n]) for n in COUNTS] for _ in range(RUNS)]
        seconds = [mean(each) for each in zip(*runs, strict=True)]
        _draw(title, seconds, name)
        for count, each in zip(COUNTS[1:], seconds[1:], strict=True):
            yield Row(f"{title}: {count} plugins beside one", each, seconds[0], "s", most=count)
