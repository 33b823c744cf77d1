"""From the scans of any number of sensors to tracks. Knows nothing of plugins."""

import math
from collections.abc import Callable
from itertools import count

from fusion_plugins.motion.ego import Motion
from fusion_plugins.tracking.box import Box
from fusion_plugins.tracking.kinematics import Kinematics, Step
from fusion_plugins.tracking.pairing import best_pairs, doubles
from fusion_plugins.tracking.scan import Found
from fusion_plugins.tracking.sensor_model import SensorModel
from fusion_plugins.tracking.track import Track, weight_of

# A scan that is later than this says little of the present.
MOST_DELAY_S = 1.0
# A sensor that has not reported for this many of its periods, and its delay, has died.
_VOUCHES_PERIODS = 1.5
_USUAL_DELAY_S = 0.25
_USUAL_PERIOD_S = 0.1
# No track outlasts a pause of this length.
_LONGEST_PAUSE_S = 5.0


class Tracker:
    """`motion_between` gives the truck's own motion between two times."""

    def __init__(self, motion_between: Callable[[float, float], Motion]) -> None:
        self.time_s = -math.inf
        self.tracks: list[Track] = []
        """Confirmed or not."""
        self._motion_between = motion_between
        self._ids = count(1)
        self._scanned_s: dict[str, float] = {}
        self._cameras: dict[str, SensorModel] = {}
        self._periods_s: dict[str, float] = {}

    def add(self, name: str, model: SensorModel, time_s: float, found: list[Found]) -> bool:
        """False if the scan is too late to be used."""
        if time_s < self.time_s - MOST_DELAY_S:
            return False
        self._note_period(name, time_s)
        if model.role == "camera":
            self._cameras[name] = model
        start_s = max(min(time_s, self.time_s), time_s - _LONGEST_PAUSE_S)
        motion = self._motion_between(start_s, max(time_s, self.time_s))
        step, is_late = Step(motion), time_s < self.time_s
        if is_late:
            # It is compared with where the tracks were then.
            for track in self.tracks:
                track.motion.rewind(step)
        else:
            self.time_s, self.tracks = time_s, [t for t in self.tracks if not t.is_lost(time_s)]
            for track in self.tracks:
                track.motion.predict(step)
                if track.box:
                    track.box = track.box.turned(-motion.turn)
        self._correct(name, model, time_s, found, motion.yaw_rate, step if is_late else None)
        for track in self.tracks if is_late else ():
            track.motion.predict(step, is_sure=True)
        if found:
            self._merge(model)
        return True

    def _correct(
        self,
        name: str,
        model: SensorModel,
        time_s: float,
        found: list[Found],
        yaw_rate: float,
        since: Step | None,
    ) -> None:
        """A point is an object's face, so where points meet boxes, faces are compared."""
        places = [complex(each[0], each[1]) for each in found]
        boxes = [Box.of(*each[6:9]) if each[6] > 0 or each[7] > 0 else None for each in found]
        faces: dict[Track, complex] = {}
        to_faces = [0j] * len(found)
        if _is_mixed([*boxes, *(track.box for track in self.tracks)]):
            faces = self._move_to_faces(model.mount)
            to_faces = [
                box.to_face(place - model.mount) if box else 0j
                for place, box in zip(places, boxes, strict=True)
            ]
        detections = [
            model.detection(place + to_face, each[2], each[3], yaw_rate)
            for place, to_face, each in zip(places, to_faces, found, strict=True)
        ]
        if since:
            detections = list(map(since.blurred, detections))
        missed, new = dict(enumerate(self.tracks)), dict(enumerate(detections))
        hits: list[tuple[Track, int, float | None]] = []
        for row, column, misfit in best_pairs(self.tracks, detections):
            missed[row].motion.correct(new.pop(column))
            hits.append((missed.pop(row), column, misfit))
        for column, detection in new.items():
            self.tracks.append(track := Track(time_s, Kinematics(detection)))
            hits.append((track, column, None))
        for track, column, fit in hits:
            self._count_hit(track, name, model, time_s, found[column], fit)
            if box := boxes[column]:
                track.box = track.box.updated(box) if track.box else box
                if to_faces[column]:
                    faces[track] = track.box.to_face(places[column] - model.mount)
        for track in missed.values():
            self._count_miss(track, name, model, time_s)
        _move_back(faces)

    def _move_to_faces(self, mount: complex) -> dict[Track, complex]:
        faces = {t: t.box.to_face(t.motion.place - mount) for t in self.tracks if t.box}
        for track, to_face in faces.items():
            track.motion.place += to_face
        return faces

    def cameras_that_miss(self, track: Track) -> list[bool]:
        """Of a track that no camera has ever seen: whether it is in each one's range.

        Only cameras count that are alive and look its way.
        """
        if self._cameras.keys() & track.sensors.keys():
            return []
        place = track.motion.place
        return [
            not camera.view or abs(place - camera.mount) <= camera.view[0]
            for name, camera in self._cameras.items()
            if self.time_s - self._scanned_s[name] < MOST_DELAY_S and camera.faces(place)
        ]

    def _note_period(self, name: str, time_s: float) -> None:
        before_s = self._scanned_s.get(name, time_s - _USUAL_PERIOD_S)
        if time_s > before_s:
            self._scanned_s[name] = time_s
            self._periods_s[name] = min(time_s - before_s, MOST_DELAY_S)

    def _count_hit(
        self,
        track: Track,
        name: str,
        model: SensorModel,
        time_s: float,
        found: Found,
        misfit: float | None,
    ) -> None:
        kind, score = found[4:6]
        track.hit(name, time_s, weight_of(score, misfit))
        if 0 < kind < math.inf:
            track.vote(int(kind), model.noise.kind_weight)
        if not track.id and track.is_convincing:
            track.id = next(self._ids)

    def _count_miss(self, track: Track, name: str, model: SensorModel, time_s: float) -> None:
        is_in_view = model.sees(track.motion.place)
        # Without a field of view, a sensor is expected to see only what it has seen before.
        is_expected = is_in_view if model.view else name in track.sensors
        if is_expected and not self._is_vouched_for(track, name, time_s):
            track.miss(time_s, self._periods_s[name], has_left=not is_in_view)

    def _is_vouched_for(self, track: Track, but: str, time_s: float) -> bool:
        """Whether another sensor that is alive saw it in its last scan."""
        for name, seen_s in track.sensors.items():
            is_newest = name != but and seen_s >= self._scanned_s[name]
            if (
                is_newest
                and time_s - seen_s < _VOUCHES_PERIODS * self._periods_s[name] + _USUAL_DELAY_S
            ):
                return True
        return False

    def _merge(self, model: SensorModel) -> None:
        """Of two tracks of one object, the one that was confirmed first stays."""
        tracks, gone = self.tracks, set[int]()
        is_mixed = _is_mixed([track.box for track in tracks])
        faces = self._move_to_faces(model.mount) if is_mixed else {}
        for pair in doubles(tracks):
            kept, other = sorted(pair, key=lambda row: (tracks[row].id or math.inf, row))
            if gone.isdisjoint(pair):
                if not tracks[kept].box and tracks[other] in faces:
                    faces[tracks[kept]] = faces[tracks[other]]
                tracks[kept].absorb(tracks[other])
                gone.add(other)
        _move_back(faces)
        if gone:
            self.tracks = [track for row, track in enumerate(tracks) if row not in gone]


def _is_mixed(boxes: list[Box | None]) -> bool:
    return any(boxes) and not all(boxes)


def _move_back(faces: dict[Track, complex]) -> None:
    for track, to_face in faces.items():
        track.motion.place -= to_face
