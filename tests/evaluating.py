"""Small drives and plugins for the tests of `fusion evaluate`."""

import csv

from commands import START_NS, write_bag

from fusion_core import DataContainer

OVERSPEED = """\
from fusion_core import Input, Parameter, Plugin, every

class Overspeed(Plugin):
    speed = Input("wheels", "speed", max_age_s=0.5)
    limit = Parameter(20.0, unit="m/s", maximum=50.0)
    cause = Parameter("fast")

    @every(0.1)
    def check(self):
        if (self.speed or 0.0) > self.limit:
            self.system.command("warning", {"level": 1, "cause": self.cause})
"""


def drive(path, speed, duration_s=20, hz=10):
    """`speed` gives the speed at each second, or None where the sensor is silent."""

    def reports():
        for step in range(duration_s * hz + 1):
            stamp_ns = START_NS + step * 10**9 // hz
            yield DataContainer("imu", stamp_ns, {"yaw_rate": 0.0})
            if (value := speed(step / hz)) is not None:
                yield DataContainer("wheels", stamp_ns, {"speed": float(value)}, {"speed": "m/s"})

    return write_bag(path, reports())


def fast_from(start_s, end_s):
    return lambda time_s: 25 if start_s <= time_s < end_s else 10


def table(file):
    with file.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))
