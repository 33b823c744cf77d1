"""Feeds the tracker, and stores the tracks, the obstacles and the lead."""

import math
from typing import Any, NamedTuple

from fusion_core import DataContainer, Input, Plugin, every, on
from fusion_plugins.motion.ego import EgoMotion
from fusion_plugins.tracking import scan, sensor_model
from fusion_plugins.tracking.kernels import publishing, threats
from fusion_plugins.tracking.path import PathPredictor
from fusion_plugins.tracking.tracker import MAX_DELAY_S, MAX_SENSORS, Tracker

TRACK_UNITS = {
    **{"x": "m", "y": "m", "vx": "m/s", "vy": "m/s", "rcs": "dBsm"},
    **{"length": "m", "width": "m", "yaw": "rad"},
}
LEAD_UNITS = {
    "gap": "m",
    "closing_speed": "m/s",
    "time_to_collision": "s",
    "speed": "m/s",
    "acceleration": "m/s^2",
    "seen_for": "s",
}
OBSTACLE_UNITS = LEAD_UNITS | {"missed_for": "s", "x": "m", "y": "m", "offset": "m", "overlap": "m"}
_MOUNT_KEYS = ("mount_x", "mount_y", "mount_yaw")
# The path's curvature is that of this much of the past: longer than a twitch of the wheel.
_CURVATURE_S = 0.4
# A radar that is surely turned by more than this needs a workshop.
_LARGE_YAW, _SURE_YAW = math.radians(1.5), math.radians(0.3)


class _Source(NamedTuple):
    """One sensor whose scans are tracked."""

    name: str
    number: int
    model: Any
    stuck_check: scan.StuckCheck


class ObjectTracker(Plugin):
    """Fuses all radars, cameras and object lists into tracks, and judges which are in the way."""

    rests_in_pauses = True

    lane = Input("lane", max_age_s=0.5, required=False)
    turn_signal = Input("driver", "turn_signal", max_age_s=1.0, required=False)

    def init(self) -> None:
        self.started: tuple[EgoMotion, Tracker] | None = None
        self.predictor = PathPredictor(self.system.vehicle.width, self.system.vehicle.bumper)
        self.sources: dict[str, _Source] = {}
        self.newest_ns = -(2**63)
        self.dropped = 0
        self.logged: set[str] = set()

    @on("radar")
    def on_radar(self, report: DataContainer) -> None:
        self.add_scan(report, "radar")

    @on("camera")
    def on_camera(self, report: DataContainer) -> None:
        self.add_scan(report, "camera")

    @on("objects")
    def on_objects(self, report: DataContainer) -> None:
        self.add_scan(report, "objects")

    @every(1.0)
    def refresh(self) -> None:
        if self.started:
            ego, tracker = self.started
            ego.refresh()
            tracker.alignment.wander()
            self.store_alignment(tracker)

    def add_scan(self, report: DataContainer, role: str) -> None:
        """Feeds one scan to the tracker, and stores what it then knows."""
        if (objects := scan.matrix_of(report)) is None:
            self.warn_once(
                f"'{report.sensor}' is skipped: it needs arrays x and y, all of one length."
            )
            return
        if self.started is None:
            # Counted from a stamp, times round alike in a live run and in its replay.
            ego, vehicle = EgoMotion(self.system, report.stamp_ns), self.system.vehicle
            self.started = ego, Tracker(ego.between, vehicle.bumper, vehicle.height)
        ego, tracker = self.started
        ego.update()
        source, time_s = self.source_of(report, role, tracker), ego.seconds(report.stamp_ns)
        if source is None:
            self.warn_once(f"It takes {MAX_SENSORS} sensors, and skips the others.")
            return
        if scan.is_garbled(objects):
            self.warn_once(f"'{report.sensor}' is skipped while its positions are no numbers.")
            return
        if source.stuck_check.is_stuck(objects, time_s):
            self.warn_once(f"'{report.sensor}' is skipped while it repeats one scan.")
            return
        if (excess := objects.shape[1] - scan.MAX_OBJECTS) > 0:
            self.dropped += excess
            limit = scan.MAX_OBJECTS
            self.warn_once(f"Of the objects of '{report.sensor}', the {limit} most relevant count.")
            objects = scan.most_relevant(objects, self.predictor.curvature, tracker.speed)
        if not tracker.add(source.number, source.model, time_s, objects):
            self.warn_once(f"'{report.sensor}' is skipped while it is over {MAX_DELAY_S:g} s late.")
            return
        self.newest_ns = max(self.newest_ns, report.stamp_ns)
        table, has_box = publishing.table_of(tracker.tracks, tracker.speed)
        keys = publishing.KEYS if has_box else publishing.KEYS_WITHOUT_BOX
        values: dict[str, object] = dict(zip(keys, table, strict=False))
        if self.dropped:
            values["dropped"] = self.dropped
        self.system.store("tracks", values, self.newest_ns, TRACK_UNITS)
        # To a radar that looks aside, the road ahead is always empty.
        if source.model["looks_ahead"]:
            self.predict_path(ego, tracker, source.model)
            self.store_obstacles(tracker)

    def predict_path(self, ego: EgoMotion, tracker: Tracker, model: Any) -> None:
        predictor, lane, time_s = self.predictor, self.lane, tracker.time_s
        ego.gyro_bias = tracker.alignment.gyro_bias(ego.calibrated_bias)
        signal = self.turn_signal or 0
        if not (lane and predictor.follow_lane(lane, signal, tracker.speed, tracker.driven_m)):
            before_s = time_s - _CURVATURE_S
            predictor.follow_turn(
                ego.between(before_s, time_s), ego.between(before_s - _CURVATURE_S, before_s)
            )
            predictor.path["bias_variance"] = tracker.alignment.bias_variance
        path, tracker.road_curvature = predictor.path, predictor.curvature
        path["speed"], path["is_speed_known"] = tracker.speed, tracker.is_speed_known
        if yaw_variance := model["yaw_variance"]:
            path["yaw_variance"] = yaw_variance

    def store_obstacles(self, tracker: Tracker) -> None:
        table = threats.assess(tracker.tracks, self.predictor.path, tracker.sensors, tracker.time_s)
        obstacles = dict(zip(threats.KEYS, table, strict=True))
        self.system.store("obstacles", obstacles, self.newest_ns, OBSTACLE_UNITS)
        lead: dict[str, object] = {"present": False}
        if in_path := [each for each in table.T.tolist() if each[-1]]:
            number, gap, closing, speed, acceleration, seen_s, *_ = min(in_path, key=lambda e: e[1])
            values = (
                gap,
                closing,
                gap / closing if closing > 0 else math.inf,
                speed,
                acceleration,
                seen_s,
            )
            lead = {
                "present": True,
                "id": int(number),
                **dict(zip(LEAD_UNITS, values, strict=True)),
            }
        self.system.store("lead", lead, self.newest_ns, LEAD_UNITS)

    def store_alignment(self, tracker: Tracker) -> None:
        """Stores each radar's yaw once it is known, and reports one that is far off."""
        yaws = {
            f"{each.name}_yaw": (each.name, float(each.model["yaw"]))
            for each in self.sources.values()
            if 0 < each.model["yaw_variance"] < _SURE_YAW**2
        }
        if yaws:
            values = {key: yaw for key, (_, yaw) in yaws.items()}
            self.system.store("alignment", values, units=dict.fromkeys(values, "rad"))
        for name, yaw in yaws.values():
            if abs(yaw) > _LARGE_YAW:
                side = "left" if yaw > 0 else "right"
                self.warn_once(
                    f"'{name}' looks {abs(math.degrees(yaw)):.1f}° further {side} than its mount "
                    "says. That is allowed for, but align it, or correct the mount's yaw.",
                    about=name,
                )

    def source_of(self, report: DataContainer, role: str, tracker: Tracker) -> _Source | None:
        """A scan that went through tf says where its sensor sits. Several may share a topic."""
        name = report.sensor
        if "mount_yaw" in report:
            name += "".join(f"_{round(report.get(key, 0.0))}" for key in _MOUNT_KEYS)
        if name not in self.sources and (model := tracker.new_sensor()) is not None:
            sensor, number = self.system.sensor(report.sensor), len(self.sources)
            field = sensor.field_of_view
            view = (field.range, field.angle) if field else None
            sensor_model.describe(model, role, *self.mount_of(report, role), view, sensor.noise)
            tracker.alignment.add_sensor(number, model)
            is_first = all(each.name != report.sensor for each in self.sources.values())
            shown = report.sensor if is_first else name
            self.sources[name] = _Source(shown, number, model, scan.StuckCheck())
        return self.sources.get(name)

    def mount_of(self, report: DataContainer, role: str) -> tuple[complex, float]:
        mount = self.system.sensor(report.sensor).mount
        position = complex(report.get("mount_x", mount.x), report.get("mount_y", mount.y))
        return position, report.get("mount_yaw", mount.pose.facing(role))

    def warn_once(self, text: str, about: str = "") -> None:
        if (about or text) not in self.logged:
            self.logged.add(about or text)
            self.system.log.warning("%s", text)
