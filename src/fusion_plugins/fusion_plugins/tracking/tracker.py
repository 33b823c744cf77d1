"""Tracks objects through the scans of any number of sensors."""

import math
from collections.abc import Callable
from itertools import count

from fusion_plugins.motion.ego import Motion
from fusion_plugins.tracking.association import associate, duplicate_tracks
from fusion_plugins.tracking.box import Box
from fusion_plugins.tracking.scan import RawObject
from fusion_plugins.tracking.sensor_model import SensorModel
from fusion_plugins.tracking.track import Track, evidence_of
from fusion_plugins.tracking.track_filter import TrackFilter, Transition

# A scan that is later than this says little of the present.
MAX_DELAY_S = 1.0
# A sensor that has not reported for this many of its periods, and its delay, has died.
_ALIVE_PERIODS = 1.5
_USUAL_DELAY_S = 0.25
_USUAL_PERIOD_S = 0.1
# No track outlasts a pause of this length.
_MAX_PAUSE_S = 5.0


class Tracker:
    """Predicts, associates, updates and merges tracks, one scan at a time.

    `motion_between` gives the truck's own motion between two times.
    """

    def __init__(self, motion_between: Callable[[float, float], Motion]) -> None:
        self.time_s = -math.inf
        self.tracks: list[Track] = []
        """Confirmed or not."""
        self._motion_between = motion_between
        self._ids = count(1)
        self._scanned_s: dict[str, float] = {}
        self._cameras: dict[str, SensorModel] = {}
        self._periods_s: dict[str, float] = {}

    def add(self, name: str, model: SensorModel, time_s: float, objects: list[RawObject]) -> bool:
        """Updates the tracks with one scan. Returns False if it is too late to be used."""
        if time_s < self.time_s - MAX_DELAY_S:
            return False
        self._note_period(name, time_s)
        if model.role == "camera":
            self._cameras[name] = model
        start_s = max(min(time_s, self.time_s), time_s - _MAX_PAUSE_S)
        motion = self._motion_between(start_s, max(time_s, self.time_s))
        step, is_late = Transition(motion), time_s < self.time_s
        if is_late:
            # It is compared with where the tracks were then.
            for track in self.tracks:
                track.filter.rewind(step)
        else:
            self.time_s, self.tracks = time_s, [t for t in self.tracks if not t.is_lost(time_s)]
            for track in self.tracks:
                track.filter.predict(step)
                if track.box:
                    track.box = track.box.turned(-motion.turn)
        self._correct(name, model, time_s, objects, motion.yaw_rate, step if is_late else None)
        for track in self.tracks if is_late else ():
            track.filter.predict(step, without_noise=True)
        if objects:
            self._merge(model)
        return True

    def _correct(
        self,
        name: str,
        model: SensorModel,
        time_s: float,
        objects: list[RawObject],
        yaw_rate: float,
        since: Transition | None,
    ) -> None:
        """Associates a scan with the tracks, updates them, and starts new ones.

        A point is an object's face, so where points meet boxes, faces are compared.
        """
        positions = [complex(each[0], each[1]) for each in objects]
        boxes = [Box.of(*each[6:9]) if each[6] > 0 or each[7] > 0 else None for each in objects]
        faces: dict[Track, complex] = {}
        to_faces = [0j] * len(objects)
        if _is_mixed([*boxes, *(track.box for track in self.tracks)]):
            faces = self._move_to_faces(model.mount)
            to_faces = [
                box.to_face(position - model.mount) if box else 0j
                for position, box in zip(positions, boxes, strict=True)
            ]
        detections = [
            model.detection(position + to_face, each[2], each[3], yaw_rate)
            for position, to_face, each in zip(positions, to_faces, objects, strict=True)
        ]
        if since:
            detections = list(map(since.with_process_noise, detections))
        missed, new = dict(enumerate(self.tracks)), dict(enumerate(detections))
        hits: list[tuple[Track, int, float | None]] = []
        for row, column, association_cost in associate(self.tracks, detections):
            missed[row].filter.correct(new.pop(column))
            hits.append((missed.pop(row), column, association_cost))
        for column, detection in new.items():
            self.tracks.append(track := Track(time_s, TrackFilter(detection)))
            hits.append((track, column, None))
        for track, column, cost in hits:
            self._count_hit(track, name, model, time_s, objects[column], cost)
            if box := boxes[column]:
                track.box = track.box.updated(box) if track.box else box
                if to_faces[column]:
                    faces[track] = track.box.to_face(positions[column] - model.mount)
        for track in missed.values():
            self._count_miss(track, name, model, time_s)
        _move_back(faces)

    def _move_to_faces(self, mount: complex) -> dict[Track, complex]:
        faces = {t: t.box.to_face(t.filter.position - mount) for t in self.tracks if t.box}
        for track, to_face in faces.items():
            track.filter.position += to_face
        return faces

    def cameras_without_detection(self, track: Track) -> list[bool]:
        """For a track that no camera has seen, returns whether it is in each one's range.

        Only cameras count that are alive and look its way.
        """
        if self._cameras.keys() & track.sensors.keys():
            return []
        position = track.filter.position
        return [
            not camera.view or abs(position - camera.mount) <= camera.view[0]
            for name, camera in self._cameras.items()
            if self.time_s - self._scanned_s[name] < MAX_DELAY_S and camera.faces(position)
        ]

    def _note_period(self, name: str, time_s: float) -> None:
        before_s = self._scanned_s.get(name, time_s - _USUAL_PERIOD_S)
        if time_s > before_s:
            self._scanned_s[name] = time_s
            self._periods_s[name] = min(time_s - before_s, MAX_DELAY_S)

    def _count_hit(
        self,
        track: Track,
        name: str,
        model: SensorModel,
        time_s: float,
        objects: RawObject,
        association_cost: float | None,
    ) -> None:
        kind, score = objects[4:6]
        track.hit(name, time_s, evidence_of(score, association_cost))
        if 0 < kind < math.inf:
            track.vote(int(kind), model.noise.kind_weight)
        if not track.id and track.is_confirmable:
            track.id = next(self._ids)

    def _count_miss(self, track: Track, name: str, model: SensorModel, time_s: float) -> None:
        is_in_view = model.sees(track.filter.position)
        # Without a field of view, a sensor is expected to see only what it has seen before.
        is_expected = is_in_view if model.view else name in track.sensors
        if is_expected and not self._is_seen_by_another(track, name, time_s):
            track.miss(time_s, self._periods_s[name], has_left=not is_in_view)

    def _is_seen_by_another(self, track: Track, except_sensor: str, time_s: float) -> bool:
        """Whether another sensor that is alive saw it in its last scan."""
        for name, seen_s in track.sensors.items():
            is_newest = name != except_sensor and seen_s >= self._scanned_s[name]
            if (
                is_newest
                and time_s - seen_s < _ALIVE_PERIODS * self._periods_s[name] + _USUAL_DELAY_S
            ):
                return True
        return False

    def _merge(self, model: SensorModel) -> None:
        """Of two tracks of one object, the one that was confirmed first stays."""
        tracks, merged = self.tracks, set[int]()
        is_mixed = _is_mixed([track.box for track in tracks])
        faces = self._move_to_faces(model.mount) if is_mixed else {}
        for pair in duplicate_tracks(tracks):
            kept, other = sorted(pair, key=lambda row: (tracks[row].id or math.inf, row))
            if merged.isdisjoint(pair):
                if not tracks[kept].box and tracks[other] in faces:
                    faces[tracks[kept]] = faces[tracks[other]]
                tracks[kept].absorb(tracks[other])
                merged.add(other)
        _move_back(faces)
        if merged:
            self.tracks = [track for row, track in enumerate(tracks) if row not in merged]


def _is_mixed(boxes: list[Box | None]) -> bool:
    return any(boxes) and not all(boxes)


def _move_back(faces: dict[Track, complex]) -> None:
    for track, to_face in faces.items():
        track.filter.position -= to_face
