"""A replay's host, or a live one with threads, on a clock that the test sets."""

import time

from fusion_core import DataContainer, SimulatedClock
from fusion_core.data import topics
from fusion_core.engine.engine import Engine
from fusion_core.engine.scheduling.lockstep import Lockstep
from fusion_core.engine.scheduling.scheduler import Scheduler
from fusion_core.plugin.spec import PluginSpec

MS = 10**6
PROFILE = """
sensors:
  front: {role: radar, mount: {x: 5}}
  corner: {role: radar}
  axle: {role: wheels}
"""


class Rig:
    def __init__(self, profile, is_live, run=None):
        self.sent = []
        self.lockstep = None if is_live else Lockstep()
        self.engine = Engine(profile, self.lockstep or Scheduler(SimulatedClock()), run)
        self.engine.send_to(self.send)
        self.clock, self.host = self.engine.clock, self.engine.add_plugins()
        self.health = self.engine.plugin_health

    def send(self, topic, report):
        if topic != topics.PLUGINS:
            self.sent.append((topic, report))

    def start(self, *classes, **settings):
        for cls in classes:
            self.host.add(PluginSpec(cls.__name__, cls, **settings))
        self.tick(0)

    def settle(self):
        if self.lockstep:
            self.lockstep.settle()
            return
        # Twice with nothing sent between, since one plugin can wake another that was looked at.
        while True:
            sent = len(self.sent)
            if self.host.is_idle() and self.host.is_idle() and sent == len(self.sent):
                return
            time.sleep(0.0005)

    def tick(self, *times_ms):
        for time_ms in times_ms:
            self.clock.set(time_ms * MS)
            self.settle()

    def report(self, sensor, stamp_ms, **values):
        return DataContainer(sensor, stamp_ms * MS, values)

    def feed(self, sensor, stamp_ms, **values):
        self.host.store.insert(self.report(sensor, stamp_ms, **values))
        self.settle()

    def results(self, sensor):
        return [report for _, report in self.sent if report.sensor == sensor]

    def check(self, name, **options):
        return {each.name: each for each in self.health.look(**options)}[name]


def eventually(condition):
    """The limit only ends a test that has failed."""
    give_up = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < give_up, "never came true"
        time.sleep(0.002)
    return result
