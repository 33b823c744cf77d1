"""Feeds the tracker, and stores the tracks and the lead."""

import math

from fusion_core import DataContainer, Input, Plugin, every, on
from fusion_plugins.motion.ego import Ego
from fusion_plugins.tracking.lead import LeadChooser
from fusion_plugins.tracking.path import Path
from fusion_plugins.tracking.scan import MOST_OBJECTS, most_relevant, objects_in
from fusion_plugins.tracking.sensor_model import SensorModel
from fusion_plugins.tracking.track import Track
from fusion_plugins.tracking.tracker import MOST_DELAY_S, Tracker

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
        self.started: tuple[Ego, Tracker] | None = None
        self.models: dict[str, SensorModel] = {}
        self.newest_ns = -(2**63)
        self.dropped = 0
        self.told: set[str] = set()

    @on("radar")
    def on_radar(self, report: DataContainer) -> None:
        self.take(report, "radar")

    @on("camera")
    def on_camera(self, report: DataContainer) -> None:
        self.take(report, "camera")

    @on("objects")
    def on_objects(self, report: DataContainer) -> None:
        self.take(report, "objects")

    @every(1.0)
    def tidy(self) -> None:
        if self.started:
            self.started[0].tidy()

    def take(self, report: DataContainer, role: str) -> None:
        found = objects_in(report, self.system.vehicle.height)
        if found is None:
            self.tell(f"'{report.sensor}' is skipped: it needs arrays x and y, all of one length.")
            return
        if self.started is None:
            # Counted from a stamp, times round alike in a live run and in its replay.
            ego = Ego(self.system, report.stamp_ns)
            self.started, vehicle = (ego, Tracker(ego.between)), self.system.vehicle
            self.chooser = LeadChooser(vehicle.width, vehicle.bumper, self.started[1])
        ego, tracker = self.started
        ego.update()
        (name, model), time_s = self.model_of(report, role), ego.seconds(report.stamp_ns)
        if len(found) > MOST_OBJECTS:
            self.dropped += len(found) - MOST_OBJECTS
            self.tell(
                f"Of the objects of '{report.sensor}', the {MOST_OBJECTS} most relevant count."
            )
            paths = [self.path(ego, time_s), Path()]
            found = most_relevant(found, paths, ego.speed_at(time_s) or 0.0)
        if not tracker.add(name, model, time_s, found):
            self.tell(f"'{report.sensor}' is skipped while it is over {MOST_DELAY_S:g} s late.")
            return
        self.newest_ns = max(self.newest_ns, report.stamp_ns)
        shown = [track for track in tracker.tracks if track.is_shown]
        rows = [
            (
                t.id,
                (m := t.motion).place.real,
                m.place.imag,
                m.velocity.real,
                m.velocity.imag,
                t.kind,
            )
            for t in shown
        ]
        columns = zip(*rows, strict=True) if rows else _NO_TRACKS
        values: dict[str, object] = dict(zip(TRACK_KEYS, columns, strict=True))
        if any(track.box for track in shown):
            sizes = [
                (b.length or math.nan, b.width or math.nan, b.yaw) if (b := t.box) else _NO_BOX
                for t in shown
            ]
            values |= zip(BOX_UNITS, zip(*sizes, strict=True), strict=True)
        if self.dropped:
            values["dropped"] = self.dropped
        self.system.store("tracks", values, self.newest_ns, _UNITS)
        # To a radar that looks aside, the road ahead is always empty.
        if model.looks_ahead:
            self.store_lead(shown, ego, tracker)

    def store_lead(self, shown: list[Track], ego: Ego, tracker: Tracker) -> None:
        time_s, before = tracker.time_s, self.chooser.lead
        if before and all(track.id != before.id for track in shown):
            held = [t for t in tracker.tracks if t.id == before.id]
            shown += [track for track in held if time_s - track.seen_s <= _LEAD_HELD_S]
        lead = self.chooser.choose(time_s, shown, self.path(ego, time_s), ego.speed_at(time_s))
        values = {"present": True, **lead._asdict()} if lead else {"present": False}
        self.system.store("lead", values, self.newest_ns, LEAD_UNITS)

    def path(self, ego: Ego, time_s: float) -> Path:
        lane = self.lane
        path = Path.of_lane(lane, self.turn_signal or 0) if lane else None
        if path is None or not path.is_lane:
            own = Path.of_motion(ego.between(time_s - _CURVATURE_S, time_s))
            path = path._replace(curvature=own.curvature) if path else own
        return path

    def model_of(self, report: DataContainer, role: str) -> tuple[str, SensorModel]:
        """A scan that tf has placed says where its sensor sits. Several may share one topic."""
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

    def tell(self, text: str) -> None:
        if text not in self.told:
            self.told.add(text)
            self.system.log.warning("%s", text)
