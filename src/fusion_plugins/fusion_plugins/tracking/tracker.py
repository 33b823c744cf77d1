"""From the scans of any number of sensors to tracks. Knows nothing of plugins."""

import math
from collections.abc import Callable, Mapping
from itertools import compress, count
from typing import Any, NamedTuple

import numpy as np
from lap import lapjv

from fusion_plugins.motion.ego import Motion
from fusion_plugins.tracking.evidence import Evidence, weight_of
from fusion_plugins.tracking.kinematics import Comparison, Kinematics, squared_sigmas
from fusion_plugins.tracking.sensor_model import Array, SensorModel

KEYS = ("x", "y", "vx", "vy", "kind", "score")
# A scan that is later than this says little of the present.
MOST_DELAY_S = 1.0
# Of a longer scan, the nearest objects are tracked.
MOST_OBJECTS = 256
# What is further off is a sensor's code for nothing.
_FARTHEST_M = 2000.0
# In squared sigmas. One true detection in some thousand lies outside.
_GATE = 18.0
# What it costs to leave a track and a detection without each other.
_UNPAIRED_COST = 2 * _GATE
# In doubt, a detection belongs to a confirmed track.
_TENTATIVE_COST = 4.0
# Returns that are this near each other, in x, y, vx and vy, come from one object.
_SAME_OBJECT = np.diag([1.0, 0.5, 0.7, 1.5]) ** 2
_SAME_GATE = 4.0
_SAME_WITHIN_M = 2.0
# A sensor that has not reported for this many of its periods, and its delay, has died.
_VOUCHES_PERIODS = 1.5
_USUAL_DELAY_S = 0.25
_USUAL_PERIOD_S = 0.1
# No track outlasts a pause of this length.
_LONGEST_PAUSE_S = 5.0


class Tracks(NamedTuple):
    time_s: float
    ids: list[int]
    states: Array
    """Rows of x, y, vx, vy."""
    kinds: list[int]


class _Pair(NamedTuple):
    row: int
    column: int
    misfit: float | None


class Tracker:
    """`motion_between` gives the truck's own motion between two times."""

    def __init__(
        self,
        motion_between: Callable[[float, float], Motion] = lambda a, b: Motion(b - a),
    ) -> None:
        self.time_s = -math.inf
        self._motion_between = motion_between
        self._kinematics = Kinematics()
        self._evidence: list[Evidence] = []
        self._ids = count(1)
        self._scanned_s: dict[str, float] = {}
        self._cameras: dict[str, SensorModel] = {}
        self._periods_s: dict[str, float] = {}

    def add(self, name: str, model: SensorModel, time_s: float, report: Mapping[str, Any]) -> bool:
        """False if the scan is too late to be used."""
        if time_s < self.time_s - MOST_DELAY_S:
            return False
        self._note_period(name, time_s)
        if model.role == "camera":
            self._cameras[name] = model
        is_late = time_s < self.time_s
        start_s = max(min(time_s, self.time_s), time_s - _LONGEST_PAUSE_S)
        motion = self._motion_between(start_s, max(time_s, self.time_s))
        if not is_late:
            self._kinematics.predict(motion)
            self.time_s = time_s
            self._drop([not each.is_lost(time_s) for each in self._evidence])
        found = _usable(report)
        scan = model.scan(found["x"], found["y"], found.get("vx"), found.get("vy"), motion.yaw_rate)
        comparison = self._kinematics.compare(scan, motion if is_late else None)
        pairs = self._assign(comparison)
        rows, columns = [each.row for each in pairs], [each.column for each in pairs]
        self._count_misses(name, model, time_s, rows)
        if pairs:
            comparison.correct(rows, columns)
        if new := sorted(set(range(len(scan.states))).difference(columns)):
            comparison.start(new)
            pairs += [_Pair(len(self._evidence) + n, column, None) for n, column in enumerate(new)]
            self._evidence += [Evidence(time_s) for _ in new]
        self._count_hits(name, model, time_s, found, pairs)
        self._merge()
        for each in self._evidence:
            if not each.id and each.is_convincing:
                each.id = next(self._ids)
        return True

    def tracks(self) -> Tracks:
        rows = [row for row, each in enumerate(self._evidence) if each.is_shown]
        shown = [self._evidence[row] for row in rows]
        states = self._kinematics.states.take(rows, axis=0)
        return Tracks(self.time_s, [e.id for e in shown], states, [e.kind for e in shown])

    def speed_sigma(self, number: int) -> float:
        """How well a track's vx is known."""
        return math.sqrt(self._kinematics.covariances[self._row_of(number), 2, 2])

    def evidence_of(self, number: int) -> Evidence:
        return self._evidence[self._row_of(number)]

    def cameras_that_miss(self, number: int) -> list[bool]:
        """Of a track that no camera has ever seen: whether it is in each one's range.

        Only cameras count that are alive and look its way.
        """
        row = self._row_of(number)
        if self._cameras.keys() & self._evidence[row].sensors.keys():
            return []
        place = complex(*self._kinematics.states[row, :2])
        return [
            not camera.view or abs(place - camera.mount) <= camera.view[0]
            for name, camera in self._cameras.items()
            if self.time_s - self._scanned_s[name] < MOST_DELAY_S and camera.faces(place)
        ]

    def held(self, number: int, most_s: float) -> list[float] | None:
        """The state of a track that is not shown, if it was seen this recently."""
        for row, each in enumerate(self._evidence):
            if each.id == number and self.time_s - each.seen_s <= most_s:
                state: list[float] = self._kinematics.states[row].tolist()
                return state
        return None

    def _row_of(self, number: int) -> int:
        return next(row for row, each in enumerate(self._evidence) if each.id == number)

    def _note_period(self, name: str, time_s: float) -> None:
        before_s = self._scanned_s.get(name, time_s - _USUAL_PERIOD_S)
        if time_s > before_s:
            self._scanned_s[name] = time_s
            self._periods_s[name] = min(time_s - before_s, MOST_DELAY_S)

    def _assign(self, comparison: Comparison) -> list[_Pair]:
        if not len(comparison.scan.states) or not self._evidence:
            return []
        distances, blurs = comparison.distances()
        misfits = distances + blurs
        handicaps = np.array([0.0 if each.id else _TENTATIVE_COST for each in self._evidence])
        costs = np.where(distances <= _GATE, misfits + handicaps[:, None], 2 * _UNPAIRED_COST)
        columns, _ = lapjv(costs, extend_cost=True, cost_limit=_UNPAIRED_COST, return_cost=False)
        return [
            _Pair(row, column, misfits.item(row, column))
            for row, column in enumerate(columns.tolist())
            if column >= 0
        ]

    def _count_misses(self, name: str, model: SensorModel, time_s: float, hit: list[int]) -> None:
        states = self._kinematics.states
        for row in set(range(len(self._evidence))).difference(hit):
            evidence = self._evidence[row]
            is_in_view = model.sees(complex(states.item(row, 0), states.item(row, 1)))
            # Without a field of view, a sensor is expected to see only what it has seen before.
            is_expected = is_in_view if model.view else name in evidence.sensors
            if is_expected and not self._is_vouched_for(evidence, name, time_s):
                evidence.miss(time_s, self._periods_s[name], has_left=not is_in_view)

    def _is_vouched_for(self, evidence: Evidence, but: str, time_s: float) -> bool:
        """Whether another sensor that is alive saw it in its last scan."""
        return any(
            seen_s >= self._scanned_s[name]
            and time_s - seen_s < _VOUCHES_PERIODS * self._periods_s[name] + _USUAL_DELAY_S
            for name, seen_s in evidence.sensors.items()
            if name != but
        )

    def _count_hits(
        self,
        name: str,
        model: SensorModel,
        time_s: float,
        found: dict[str, Array],
        pairs: list[_Pair],
    ) -> None:
        scores = found["score"].tolist() if "score" in found else None
        kinds = found["kind"].tolist() if "kind" in found else None
        for row, column, misfit in pairs:
            evidence = self._evidence[row]
            evidence.hit(name, time_s, weight_of(scores[column], misfit) if scores else 1.0)
            if kinds and 0 < kinds[column] < math.inf:
                evidence.vote(int(kinds[column]), model.noise.kind_weight)

    def _merge(self) -> None:
        """Of two tracks of one object, the one that was confirmed first stays."""
        states, evidence = self._kinematics.states, self._evidence
        near = _neighbours(states[:, :2].tolist())
        if not near:
            return
        firsts, seconds = np.array(near).T
        covariances = self._kinematics.covariances
        errors = states[firsts] - states[seconds]
        spreads = covariances[firsts] + covariances[seconds]
        spreads[:, :2, :2] = 0.0
        spreads += _SAME_OBJECT
        distances = squared_sigmas(errors, spreads, 0)[0] + squared_sigmas(errors, spreads, 2)[0]
        are_kept = [True] * len(evidence)
        for pair in compress(near, distances < _SAME_GATE):
            kept, gone = sorted(pair, key=lambda row: (evidence[row].id or math.inf, row))
            if are_kept[kept] and are_kept[gone]:
                evidence[kept].absorb(evidence[gone])
                are_kept[gone] = False
        self._drop(are_kept)

    def _drop(self, are_kept: list[bool]) -> None:
        if not all(are_kept):
            rows = [row for row, is_kept in enumerate(are_kept) if is_kept]
            self._kinematics.keep(rows)
            self._evidence = [self._evidence[row] for row in rows]


def _neighbours(places: list[list[float]]) -> list[tuple[int, int]]:
    ordered, near = sorted((x, y, row) for row, (x, y) in enumerate(places)), []
    for position, (x, y, row) in enumerate(ordered):
        for other_x, other_y, other in ordered[position + 1 :]:
            if other_x - x >= _SAME_WITHIN_M:
                break
            if abs(other_y - y) < _SAME_WITHIN_M:
                near.append((row, other))
    return near


def _usable(report: Mapping[str, Any]) -> dict[str, Array]:
    """The objects that have a position."""
    found = {key: report[key] for key in KEYS if key in report}
    x, y = found["x"], found["y"]
    if len(x) <= MOST_OBJECTS and math.hypot(*x.tolist(), *y.tolist()) < _FARTHEST_M:
        return found
    distances = np.hypot(x, y)
    rows = np.argsort(distances)[: min(MOST_OBJECTS, (distances < _FARTHEST_M).sum())]
    return {key: values[rows] for key, values in found.items()}
