"""A cached evaluation equals an uncached one, as random plugins that feed one another change."""

import json
import os
import random
from contextlib import closing
from dataclasses import replace

import pytest
from commands import START_NS

from fusion_core import DataContainer
from fusion_core.analysis.cache.folder import CacheFolder
from fusion_core.analysis.drives import DriveFile
from fusion_core.analysis.evaluation.job import Job
from fusion_core.analysis.evaluation.workers import Workers
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.engine.loading.plugin_choice import PluginChoice

# All that a node sees goes into its state, and that into its results and the peaks of its pulses.
NODES = """\
from zlib import crc32
from fusion_core import Parameter, Plugin, every, on

class Node:
    name = Parameter("")
    salt = Parameter(0)
    salted_from_s = Parameter(0.0)
    period_s = Parameter(0.5)
    also = Parameter("")
    actuator = Parameter("")

    def init(self):
        self.state, self.start_ns, self.pulse_ns = 0, self.system.now_ns(), 0
        self.times = []

    def work(self, *seen):
        system, now_ns = self.system, self.system.now_ns()
        # Twice at most, or feedback would keep the clock from moving.
        self.times = [*self.times[-2:], now_ns]
        if self.times == [now_ns] * 3:
            return
        is_salted = now_ns - self.start_ns >= self.salted_from_s * 1e9
        seen = (*seen, system.latest("b", 2), self.salt * is_salted, now_ns)
        if self.also and is_salted:
            seen += (system.unread(self.also), system.history(self.also)[-1:])
        self.state = crc32(repr(seen).encode(), self.state)
        if self.state % 3:
            system.store("out", {"state": self.state % 7}, now_ns)
        if now_ns >= self.pulse_ns + 700_000_000:
            self.pulse_ns = now_ns
            system.command(self.name, {"value_": float(self.state % 9973)})
        if self.actuator and self.state % 2:
            key = {"acceleration": "demand", "warning": "level"}[self.actuator]
            system.command(self.actuator, {key: float(self.state % 5 - 4 * (key == "demand") + 1)})

class Timer(Node, Plugin):
    @every(Node.period_s)
    def tick(self):
        self.work(self.system.latest("a"))

class Handler(Node, Plugin):
    @on("a")
    def take(self, report):
        self.work(report)

class Loop(Node, Plugin):
    def run(self):
        while True:
            after_ns = max([self.system.now_ns(), *(e.stamp_ns for e in self.system.latest("a"))])
            self.work(self.system.wait_for("a", 1, after_ns, self.period_s))
"""
ALL_REPORTS = """\
from zlib import crc32

def everything(run):
    return crc32(repr([[(e, e.origin) for e in run.reports(n)] for n in run.sensors]).encode())
"""
NAMES = ["n0", "n1", "n2", "n3"]
SENSORS = [
    *("wheels", "imu", "driver", "gnss", "absent", "actuator.warning", "actuator.acceleration"),
    *(f"{name}_out" for name in NAMES * 2),
]


def uneven_drive(path, chance):
    """With late and early stamps, common instants, and a driver who brakes."""
    reports = []
    for step in range(130):
        at_ns = START_NS + step * 200_000_000
        values = {
            "wheels": {"speed": 10 + chance.random()},
            "imu": {"yaw_rate": chance.random() / 10},
            "driver": {"brake": step % 40 > 35, "cruise_engaged": step % 20 > 2},
        }
        for sensor in chance.sample(list(values), chance.randint(2, 3)):
            lead_ns = chance.choice([0, 0, 0, -300_000_000, 1_500_000_000]) * (sensor == "imu")
            reports.append((at_ns + chance.choice([0, 0, 1000]), sensor, lead_ns, values[sensor]))
    with BagWriter(path, {}) as bag:
        for at_ns, sensor, lead_ns, values in sorted(reports, key=lambda each: each[0]):
            bag.write("/fusion/data", at_ns, DataContainer(sensor, at_ns + lead_ns, values))
    return path


def random_node(name, chance, file):
    others = [each for each in SENSORS if each != f"{name}_out"]
    return {
        "file": str(file),
        "type": chance.choice(["Timer", "Handler", "Loop"]),
        "inputs": {"a": chance.choice(others), "b": chance.choice(SENSORS)},
        "results": {"out": f"{name}_out"},
        "parameters": {"name": name, "actuator": chance.choice(["", "warning", "acceleration"])},
    }


def change(nodes, chance, file):
    name = chance.choice(list(nodes))
    parameters, kind = nodes[name]["parameters"], chance.randrange(8)
    if kind < 4:
        parameters |= {"salt": chance.randrange(3), "salted_from_s": chance.choice([0, 11, 20])}
    elif kind == 4:
        parameters["also"] = chance.choice(SENSORS)
    elif kind == 5:
        parameters["period_s"] = chance.choice([0.2, 0.3, 0.5])
    elif kind == 6:
        nodes[name] = random_node(name, chance, file)
    else:
        nodes[name] = nodes.pop(name)


def without_hints(outcome):
    """A plugin that did not run suggests one of the names that there were when it did."""
    warnings = [each for each in outcome.warnings if "Did you mean" not in each]
    return outcome.model_dump() | {"warnings": warnings}


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUSION_TEST_SEEDS", 2))))
def test_cached_equals_uncached_as_plugins_with_feedback_change(tmp_path, seed):
    chance, file = random.Random(seed), tmp_path / "nodes.py"
    file.write_text(NODES)
    bag, cache = uneven_drive(tmp_path / "bag", chance), CacheFolder(tmp_path / "cache")
    nodes, recalled = {name: random_node(name, chance, file) for name in NAMES}, 0
    actuators = {name: {"keys": {"value_": ""}} for name in NAMES}
    figures = (tmp_path / "figures.py",)
    figures[0].write_text(ALL_REPORTS)
    with closing(Workers(1)) as workers:
        for step in range(14):
            vehicle = tmp_path / "vehicle.yaml"
            vehicle.write_text(json.dumps({"plugins": nodes, "actuators": actuators}))
            # A worker reads a drive's profile once.
            drive_file = DriveFile(f"drive {step}", bag, str(vehicle))
            job = Job(drive_file, None, PluginChoice(), 600, cache, tmp_path)
            job = replace(job, figures=figures if step % 4 == 3 else ())
            cached, plain = (workers.carry_out(e) for e in (job, replace(job, cache=None)))
            assert (plain.outcome.problem, plain.recalled, cached.doubts) == ("", [], {})
            assert plain.outcome.interventions
            assert without_hints(cached.outcome) == without_hints(plain.outcome), (step, nodes)
            recalled += len(cached.recalled) if cached.ran else 0
            change(nodes, chance, file)
    assert recalled
