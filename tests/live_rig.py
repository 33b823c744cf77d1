"""Runs an engine on the wall clock and records it, for tests of the exact replay."""

import threading
import time
from contextlib import contextmanager

from commands import until

from fusion_core import Clock, DataContainer
from fusion_core.adapters import Findings
from fusion_core.bags.bag import Bag
from fusion_core.bags.notes import run_notes
from fusion_core.engine.engine import Engine
from fusion_core.engine.hosts.runner import State
from fusion_core.engine.loading.choice import choose_entries
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.scheduling.scheduler import Scheduler
from fusion_core.profile.profile import Profile
from fusion_core.wire.codec import Codec


class Live:
    """An engine on the wall clock, which records, and which a thread feeds 500 times a second."""

    def __init__(self, folder, profile):
        (folder.parent / "v.yaml").write_text(profile)
        profile, plugins = Profile(str(folder.parent / "v.yaml")), Folder(folder)
        self.engine, self.sent = Engine(profile, Scheduler(Clock())), []
        self.engine.send_to(lambda _, report: self.sent.append(report))
        self.engine.add_recorder(folder.parent / "run", run_notes(profile, []))
        self.engine.add_step_notes("run")
        self.engine.add_gate()
        self.stop = threading.Event()
        self.loader = self.engine.add_loader(self.stop, plugins)
        self.loader.start(choose_entries(profile, folder=plugins))
        runners = self.loader.host.runners.values()
        until(lambda: all(each.state not in (State.WAITING, State.STARTING) for each in runners))
        self.feeder = threading.Thread(target=self.feed)
        self.feeder.start()

    def feed(self):
        number = 0
        while not self.stop.wait(0.002):
            number += 1
            late_ns = 30_000_000 * (number % 7 == 0)
            self.engine.feed(
                DataContainer("wheels", time.time_ns() - late_ns, {"speed": number / 9})
            )
            self.engine.feed(DataContainer("imu", time.time_ns(), {"yaw_rate": number / 1e5}))
            self.engine.feed(
                DataContainer("driver", time.time_ns(), {"steering_torque": number % 9})
            )

    def goes_on(self, sensor, count=20, where=lambda report: True):
        start = len(self.sent)
        until(lambda: sum(e.sensor == sensor and where(e) for e in self.sent[start:]) >= count)

    def health(self, plugin):
        return next(each.values for each in self.engine.health() if each.name == plugin)


@contextmanager
def running(folder, profile="keep: 0.2 s"):
    live = Live(folder, profile)
    try:
        yield live
    finally:
        live.stop.set()
        live.feeder.join()
        live.engine.close()


def messages_in(run):
    bag, decode = Bag(run, Findings()), Codec().decode
    return [(c.topic, time_ns, decode(data)) for c, time_ns, data in bag.messages(bag.channels)]
