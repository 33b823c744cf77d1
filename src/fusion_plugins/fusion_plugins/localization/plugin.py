"""Feeds the localizer, and stores what it finds."""

import math
from pathlib import Path

from fusion_core import DataContainer, Parameter, Plugin, every
from fusion_plugins.localization import model
from fusion_plugins.localization.geodesy import GeoPosition
from fusion_plugins.localization.localizer import Fix, Localizer
from fusion_plugins.localization.road_results import RoadResults
from fusion_plugins.motion.ego import EgoMotion

POSE_UNITS = {
    "latitude": "deg",
    "longitude": "deg",
    "x": "m",
    "y": "m",
    "yaw": "rad",
    "speed": "m/s",
    "accuracy": "m",
    "yaw_accuracy": "rad",
}
CALIBRATION_UNITS = {"gyro_bias": "rad/s", "gnss_delay": "s"}
# It learns from this much of the stored past, so that it has a heading at once after a reload.
_PAST_S = 30.0
_ROAD_PERIOD_NS = 500_000_000


class Localization(Plugin):
    """Fuses wheels, gyro, GNSS and a road map into a pose that carries on through outages."""

    rests_in_pauses = True

    period_s = Parameter(0.1, unit="s", minimum=0.01, maximum=1.0, doc="Time between two poses.")
    map = Parameter("", is_file=True, doc="An OpenStreetMap file whose roads hold the pose.")

    def init(self) -> None:
        self.ego = EgoMotion(self.system)
        self.gnss = self.system.sensor("gnss")
        antenna = complex(self.gnss.mount.x, self.gnss.mount.y)
        self.roads = RoadResults(self.system, Path(self.map)) if self.map else None
        matcher = self.roads.matcher if self.roads else None
        self.localizer = Localizer(self.ego.odometry, -_PAST_S, antenna, matcher)
        self.road_due_ns = 0
        self.jumps_logged = 0

    @every(period_s)
    def store_pose(self) -> None:
        self.ego.update()
        for report in self.system.unread("gnss"):
            if report.sensor == self.gnss.name and (fix := self.fix_in(report)):
                if "mount_x" in report:
                    self.localizer.antenna = complex(report["mount_x"], report.get("mount_y", 0))
                self.localizer.add(fix)
        now_ns = self.system.now_ns()
        estimate, origin = self.localizer.estimate(self.ego.seconds(now_ns)), self.localizer.origin
        if estimate and origin:
            offset = origin.offset_to(estimate.position)
            values = (
                *map(math.degrees, estimate.position),
                offset.real,
                offset.imag,
                *estimate[1:],
            )
            self.system.store("pose", zip(POSE_UNITS, values, strict=True), now_ns, POSE_UNITS)
            if self.roads and now_ns >= self.road_due_ns:
                self.road_due_ns = now_ns + _ROAD_PERIOD_NS
                self.roads.store(self.localizer.candidates, estimate.position)

    @every(1.0)
    def store_calibration(self) -> None:
        localizer, state = self.localizer, self.localizer.filter.state
        if localizer.jumps > self.jumps_logged:
            self.jumps_logged = localizer.jumps
            self.system.log.warning("The fixes have stayed apart from the pose, which joins them.")
        learnt: dict[str, object] = {}
        if localizer.origin:
            learnt |= {
                "gyro_bias": state[model.GYRO_BIAS],
                "speed_scale": state[model.SPEED_SCALE],
                "gnss_delay": state[model.GNSS_DELAY],
                "rejected_fixes": localizer.rejected,
            }
        yaws = {key: yaw for each in self.system.latest("alignment") for key, yaw in each.items()}
        if learnt or yaws:
            units = CALIBRATION_UNITS | dict.fromkeys(yaws, "rad")
            self.system.store("calibration", learnt | yaws, units=units)

    def fix_in(self, report: DataContainer) -> Fix | None:
        """Returns the report's fix, or None for the zeros or nonsense that mean no fix."""
        latitude, longitude = report.get("latitude", math.nan), report.get("longitude", math.nan)
        if not (abs(latitude) < 90 and abs(longitude) <= 360 and (latitude or longitude)):
            return None
        accuracy = report.get("accuracy", math.nan)
        accuracy = accuracy if accuracy > 0 else self.gnss.noise.get("accuracy")
        position = GeoPosition(math.radians(latitude), math.radians(longitude))
        return Fix(self.ego.seconds(report.stamp_ns), position, accuracy)
