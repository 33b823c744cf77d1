"""A plugin that reads every value of the `lap` adapter's reports, and says how they come."""

from statistics import median

from fusion_core import DataContainer, Plugin, every, on
from rig.lap import OWN_MESSAGES
from rig.threads import say

_OTHERS = ("imu", "steering", "radar", "camera", "lane", "gnss")


class Watcher(Plugin):
    def init(self) -> None:
        self.others = [*_OTHERS, *(f"own_{number}" for number in range(OWN_MESSAGES))]
        self.numbers: dict[str, int] = {}
        self.ages_s: dict[str, list[float]] = {"laser": [], "wheels": []}
        self.count = self.missing = self.last_speed_ns = 0

    @on("laser")
    def on_laser(self, report: DataContainer) -> None:
        self.time(report)

    @on("wheels")
    def on_wheels(self, report: DataContainer) -> None:
        """A frame that was lost before it became a report has no number, but leaves a gap."""
        self.time(report)
        if self.last_speed_ns:
            self.missing += round((report.stamp_ns - self.last_speed_ns) / 1e7) - 1
        self.last_speed_ns = report.stamp_ns

    @every(0.1)
    def read_the_others(self) -> None:
        for sensor in self.others:
            for report in self.system.unread(sensor):
                self.read(report)

    @every(1.0)
    def tell(self) -> None:
        if all(self.ages_s.values()):
            say("seen", self.count, self.missing, *map(median, self.ages_s.values()))
            self.ages_s = {sensor: [] for sensor in self.ages_s}

    def time(self, report: DataContainer) -> None:
        self.ages_s[report.sensor].append((self.system.now_ns() - report.stamp_ns) / 1e9)
        self.read(report)

    def read(self, report: DataContainer) -> None:
        for _ in report.values():
            pass
        number = report.origin.sensor_sequence
        self.missing += number - self.numbers.get(report.sensor, number - 1) - 1
        self.numbers[report.sensor] = number
        self.count += 1
