"""From the scans of any number of sensors to tracks. Knows nothing of plugins."""

import math
from collections.abc import Callable, Mapping
from itertools import count, repeat
from typing import Any

from fusion_plugins.motion.ego import Motion
from fusion_plugins.tracking.kinematics import Kinematics, Step
from fusion_plugins.tracking.pairing import best_pairs, doubles
from fusion_plugins.tracking.sensor_model import SensorModel
from fusion_plugins.tracking.track import Track, weight_of

KEYS = ("x", "y", "vx", "vy", "kind", "score")
# A scan that is later than this says little of the present.
MOST_DELAY_S = 1.0
# Of a longer scan, the nearest objects are tracked.
MOST_OBJECTS = 256
# What is further off is a sensor's code for nothing.
_FARTHEST_M = 2000.0
# A sensor that has not reported for this many of its periods, and its delay, has died.
_VOUCHES_PERIODS = 1.5
_USUAL_DELAY_S = 0.25
_USUAL_PERIOD_S = 0.1
# No track outlasts a pause of this length.
_LONGEST_PAUSE_S = 5.0
_ABSENT = repeat(math.nan)

# One object's values, in the order of KEYS. What the sensor does not give is NaN.
Found = tuple[float, ...]


def objects_in(report: Mapping[str, Any]) -> list[Found] | None:
    """Those that have a position. None if the report is no scan."""
    try:
        columns = [_ABSENT if (each := report.get(key)) is None else each.tolist() for key in KEYS]
    except AttributeError:
        return None
    if _ABSENT in columns[:2] or len({len(each) for each in columns if each is not _ABSENT}) > 1:  # type: ignore[arg-type]
        return None
    found = [e for e in zip(*columns, strict=False) if math.hypot(e[0], e[1]) < _FARTHEST_M]
    if len(found) > MOST_OBJECTS:
        return sorted(found, key=lambda each: math.hypot(each[0], each[1]))[:MOST_OBJECTS]
    return found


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
        step, yaw_rate = Step(motion), motion.yaw_rate
        detections = [model.detection(complex(e[0], e[1]), e[2], e[3], yaw_rate) for e in found]
        if is_late := time_s < self.time_s:
            # It is compared with where the tracks were then.
            detections = list(map(step.blurred, detections))
            for track in self.tracks:
                track.motion.rewind(step)
        else:
            self.time_s, self.tracks = time_s, [t for t in self.tracks if not t.is_lost(time_s)]
            for track in self.tracks:
                track.motion.predict(step)
        missed, new = dict(enumerate(self.tracks)), dict(enumerate(detections))
        for row, column, misfit in best_pairs(self.tracks, detections):
            track = missed.pop(row)
            track.motion.correct(new.pop(column))
            self._count_hit(track, name, model, time_s, found[column], misfit)
        for track in missed.values():
            self._count_miss(track, name, model, time_s)
        for column, detection in new.items():
            self.tracks.append(track := Track(time_s, Kinematics(detection)))
            self._count_hit(track, name, model, time_s, found[column], None)
        for track in self.tracks if is_late else ():
            track.motion.predict(step, is_sure=True)
        if detections:
            self._merge()
        return True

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
        kind, score = found[4:]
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

    def _merge(self) -> None:
        """Of two tracks of one object, the one that was confirmed first stays."""
        tracks, gone = self.tracks, set[int]()
        for pair in doubles(tracks):
            kept, other = sorted(pair, key=lambda row: (tracks[row].id or math.inf, row))
            if gone.isdisjoint(pair):
                tracks[kept].absorb(tracks[other])
                gone.add(other)
        if gone:
            self.tracks = [track for row, track in enumerate(tracks) if row not in gone]
