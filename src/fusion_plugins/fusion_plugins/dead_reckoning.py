"""The `dead_reckoning` plugin, which estimates the route without GNSS."""

import math

from fusion_core import DataContainer, Parameter, Plugin, every, on
from fusion_plugins.motion.route import SPEED, YAW_RATE, RouteIntegrator

PERIOD_NS = 100_000_000
# How late a report may come and still be integrated: longer than any bus or recorder takes.
MAX_DELAY_NS = 2_000_000_000
# Sensors start one after the other, so for this long a missing one is no news.
START_NS = 2_000_000_000

UNITS = {"x": "m", "y": "m", "yaw": "rad", "distance": "m"}
NAMES = {SPEED: "wheels.speed", YAW_RATE: "imu.yaw_rate"}


class DeadReckoning(Plugin):
    """Integrates wheel speed and yaw rate into a route that starts at zero."""

    rests_in_pauses = True

    max_age_s = Parameter(
        0.6,
        unit="s",
        minimum=0.001,
        maximum=60.0,
        doc="How long a speed or yaw rate holds. The default suits a 2 Hz diagnostic poll.",
    )

    def init(self) -> None:
        self.max_age_ns = round(self.max_age_s * 1e9)
        self.route = RouteIntegrator(self.max_age_ns, MAX_DELAY_NS)
        self.started_ns = self.system.now_ns()
        self.newest_ns: dict[int, int] = {}
        # Results lie on the stamps' 100 ms grid, so they do not depend on when the plugin runs.
        self.next_ns = -(2**63)
        self.missing: set[int] = set()
        self.too_late = 0
        # A trailer's IMU must not mix with the truck's.
        self.main_sensors = {self.system.sensor(role).name for role in ("wheels", "imu")}

    @on("wheels")
    def on_wheels(self, report: DataContainer) -> None:
        self.add_reading(report, SPEED, "speed")

    @on("imu")
    def on_imu(self, report: DataContainer) -> None:
        self.add_reading(report, YAW_RATE, "yaw_rate")

    def add_reading(self, report: DataContainer, quantity: int, key: str) -> None:
        """Adds a report's speed or yaw rate to the route."""
        stamp_ns, value = report.stamp_ns, report.get(key)
        if value is None or not math.isfinite(value) or report.sensor not in self.main_sensors:
            return
        if not self.route.add(stamp_ns, quantity, value):
            self.too_late += 1
            if self.too_late == 1:
                self.system.log.warning("%s came too late to be integrated.", NAMES[quantity])
            return
        self.newest_ns[quantity] = max(stamp_ns, self.newest_ns.get(quantity, stamp_ns))
        if stamp_ns >= self.next_ns:
            self.store_route()

    @every(0.1)
    def watch_inputs(self) -> None:
        """Logs when an input goes missing or stale, and when it is back."""
        self.store_route()
        now_ns, log = self.system.now_ns(), self.system.log
        for quantity, name in NAMES.items():
            newest_ns = self.newest_ns.get(quantity)
            if newest_ns is None:
                is_missing, how = now_ns - self.started_ns > START_NS, "missing"
            else:
                is_missing, how = now_ns - newest_ns > self.max_age_ns, "stale"
            if is_missing and quantity not in self.missing:
                self.missing.add(quantity)
                log.warning("%s is %s, so the route is not up to date.", name, how)
            elif quantity in self.missing and not is_missing:
                self.missing.remove(quantity)
                log.warning("%s is there now. A stretch without it is not in the route.", name)

    def store_route(self) -> None:
        """Stores the poses on the 100 ms grid that have become known."""
        if not self.newest_ns:
            return
        # On a played clock, a report may come just before its tick.
        until_ns = min(max(self.newest_ns.values()), self.system.now_ns() + PERIOD_NS)
        # A point without a pose stays open for as long as a late report could still give it one.
        self.next_ns = max(self.next_ns, (until_ns - MAX_DELAY_NS) // PERIOD_NS * PERIOD_NS)
        for stamp_ns in range(self.next_ns, until_ns + 1, PERIOD_NS):
            pose = self.route.pose_at(stamp_ns)
            if pose is not None:
                self.system.store("dead_reckoning", pose._asdict(), stamp_ns, UNITS)
                self.next_ns = stamp_ns + PERIOD_NS
        self.route.forget_before(self.next_ns)

    def stop(self) -> None:
        if self.too_late > 1:
            self.system.log.warning("%d reports in all came too late.", self.too_late)
