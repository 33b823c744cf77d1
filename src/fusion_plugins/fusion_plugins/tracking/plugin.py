"""Feeds the tracker, and stores the tracks and the lead."""

import math

from fusion_core import DataContainer, Input, Plugin, every, on
from fusion_plugins.motion.ego import EgoMotion
from fusion_plugins.tracking.lead import LeadSelector
from fusion_plugins.tracking.path import Path
from fusion_plugins.tracking.scan import MAX_OBJECTS, most_relevant, objects_in
from fusion_plugins.tracking.sensor_model import SensorModel
from fusion_plugins.tracking.track import Track
from fusion_plugins.tracking.tracker import MAX_DELAY_S, Tracker

TRACK_KEYS = ("id", "x", "y", "vx", "vy", "kind")
_NO_TRACKS = [()] * len(TRACK_KEYS)
TRACK_UNITS = {"x": "m", "y": "m", "vx": "m/s", "vy": "m/s"}
BOX_UNITS = {"length": "m", "width": "m", "yaw": "rad"}
_UNITS = TRACK_UNITS | BOX_UNITS
_MOUNT_KEYS = ("mount_x", "mount_y", "mount_yaw")
_NO_BOX = (math.nan,) * len(BOX_UNITS)
LEAD_UNITS = {
    "gap": "m",
    "closing_speed": "m/s",
    "time_to_collision": "s",
    "speed": "m/s",
    "acceleration": "m/s^2",
    "seen_for": "s",
}
# The path's curvature is that of this much of the past: longer than a twitch of the wheel.
_CURVATURE_S = 0.6
# The lead stays one through a dropout this long, though `tracks` may not show it.
_LEAD_HELD_S = 0.5


class ObjectTracker(Plugin):
    """Fuses all radars, cameras and object lists into tracks, and names the one in the path."""

    lane = Input("lane", max_age_s=0.5, required=False)
    turn_signal = Input("driver", "turn_signal", max_age_s=1.0, required=False)

    def init(self) -> None:
        self.started: tuple[EgoMotion, Tracker] | None = None
        self.models: dict[str, SensorModel] = {}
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
            self.started[0].refresh()

    def add_scan(self, report: DataContainer, role: str) -> None:
        """Feeds one scan to the tracker, and stores the tracks and the lead."""
        objects = objects_in(report, self.system.vehicle.height)
        if objects is None:
            self.warn_once(
                f"'{report.sensor}' is skipped: it needs arrays x and y, all of one length."
            )
            return
        if self.started is None:
            # Counted from a stamp, times round alike in a live run and in its replay.
            ego = EgoMotion(self.system, report.stamp_ns)
            self.started, vehicle = (ego, Tracker(ego.between)), self.system.vehicle
            self.lead_selector = LeadSelector(vehicle.width, vehicle.bumper, self.started[1])
        ego, tracker = self.started
        ego.update()
        (name, model), time_s = self.model_of(report, role), ego.seconds(report.stamp_ns)
        if len(objects) > MAX_OBJECTS:
            self.dropped += len(objects) - MAX_OBJECTS
            self.warn_once(
                f"Of the objects of '{report.sensor}', the {MAX_OBJECTS} most relevant count."
            )
            paths = [self.path(ego, time_s), Path()]
            objects = most_relevant(objects, paths, ego.speed_at(time_s) or 0.0)
        if not tracker.add(name, model, time_s, objects):
            self.warn_once(f"'{report.sensor}' is skipped while it is over {MAX_DELAY_S:g} s late.")
            return
        self.newest_ns = max(self.newest_ns, report.stamp_ns)
        published = [track for track in tracker.tracks if track.is_published]
        rows = [
            (
                t.id,
                (m := t.filter).position.real,
                m.position.imag,
                m.velocity.real,
                m.velocity.imag,
                t.kind,
            )
            for t in published
        ]
        columns = zip(*rows, strict=True) if rows else _NO_TRACKS
        values: dict[str, object] = dict(zip(TRACK_KEYS, columns, strict=True))
        if any(track.box for track in published):
            sizes = [
                (b.length or math.nan, b.width or math.nan, b.yaw) if (b := t.box) else _NO_BOX
                for t in published
            ]
            values |= zip(BOX_UNITS, zip(*sizes, strict=True), strict=True)
        if self.dropped:
            values["dropped"] = self.dropped
        self.system.store("tracks", values, self.newest_ns, _UNITS)
        # To a radar that looks aside, the road ahead is always empty.
        if model.looks_ahead:
            self.store_lead(published, ego, tracker)

    def store_lead(self, published: list[Track], ego: EgoMotion, tracker: Tracker) -> None:
        time_s, before = tracker.time_s, self.lead_selector.lead
        if before and all(track.id != before.id for track in published):
            held = [t for t in tracker.tracks if t.id == before.id]
            published += [track for track in held if time_s - track.seen_s <= _LEAD_HELD_S]
        lead = self.lead_selector.select(
            time_s, published, self.path(ego, time_s), ego.speed_at(time_s)
        )
        values = {"present": True, **lead._asdict()} if lead else {"present": False}
        self.system.store("lead", values, self.newest_ns, LEAD_UNITS)

    def path(self, ego: EgoMotion, time_s: float) -> Path:
        """Returns the predicted path: along the lane if it is known, and else by the yaw rate."""
        lane = self.lane
        path = Path.of_lane(lane, self.turn_signal or 0) if lane else None
        if path is None or not path.is_lane:
            own = Path.of_motion(ego.between(time_s - _CURVATURE_S, time_s))
            path = path._replace(curvature=own.curvature) if path else own
        return path

    def model_of(self, report: DataContainer, role: str) -> tuple[str, SensorModel]:
        """Returns a name and a model for the sensor that made this scan.

        A scan that went through tf says where its sensor sits, since several may share one topic.
        """
        name = report.sensor
        if "mount_yaw" in report:
            name += "".join(f" {round(report.get(key, 0.0))}" for key in _MOUNT_KEYS)
        if model := self.models.get(name):
            return name, model
        sensor = self.system.sensor(report.sensor)
        mount, view = sensor.mount, sensor.field_of_view
        model = self.models[name] = SensorModel(
            role,
            complex(report.get("mount_x", mount.x), report.get("mount_y", mount.y)),
            report.get("mount_yaw", mount.pose.facing(role)),
            (view.range, view.angle) if view else None,
            sensor.noise,
        )
        return name, model

    def warn_once(self, text: str) -> None:
        if text not in self.logged:
            self.logged.add(text)
            self.system.log.warning("%s", text)
