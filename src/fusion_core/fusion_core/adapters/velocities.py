"""Finds out whether the velocities in a sensor's scans agree with how its objects move."""

import cmath
import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from fusion_core.data.container import DataContainer

Array = np.ndarray[Any, Any]

# Scans this far apart are compared, and this many comparisons in a row decide.
_APART_S, _MOST_APART_S, _IN_A_ROW = 0.29, 1.1, 3
# While nothing speaks for another reading, it rests this long between two comparisons.
_REST_NS = 1_000_000_000
# A radar measures along its line of sight, so only objects near the x axis say much of `vx`.
_MOST_SLOPE = 0.45
_MOST_OBJECTS, _MOST_CANDIDATES = 48, 512
# An object is where it should be within this, and a share of its way and of its distance.
_WITHIN_M, _WAY_SHARE, _ASIDE_M = 0.6, 0.1, 1.0
_RANGE_SHARES = {"camera": 0.1}
_USUAL_RANGE_SHARE = 0.005
_FASTEST, _STANDS = 70.0, 1.5
# A reading of the velocities explains the scan if it finds this share of the objects, and this
# many more than another reading does.
_EXPLAINS, _BETTER = 0.6, 0.4
# Among dense returns any reading finds many by chance. There, over this many comparisons, one must
# alone find this many times as many as the other alone does, and lead by this many sigmas.
_DENSE_COMPARISONS, _DENSE_TIMES, _DENSE_SIGMAS = 8, 3.0, 6.0

# Each other way to read `vx`, with what to say of it. `{}` is the sensor's name.
_READINGS = {
    "ground": "They fit speeds over the ground. If so, give '{}' the key 'velocity: ground'.",
    "relative": "They fit speeds relative to the truck. If so, give '{}' 'velocity: relative'.",
    "sign": "They fit with the other sign. If so, give '{}' the key 'velocity: opposite'.",
    "km/h": "They fit km/h. If so, map the velocity of '{}' with 'unit: km/h'.",
    "other": "They move steadily at other speeds. Mend that, or give '{}' 'velocity: ignored'.",
}


class _Scan(NamedTuple):
    stamp_ns: int
    places: Array
    vx: Array
    vy: Array
    is_from_ground: bool
    seen_vx: Array
    """What the way from the scan before says, where only one object can have come it."""


class VelocityWatch:
    """One sensor. It needs no tracks, which wrong velocities would break up."""

    def __init__(self, sensor: str, role: str) -> None:
        self.contradiction = ""
        """What is wrong, while the velocities are distrusted."""
        self.is_from_start = False
        """Whether they have never been seen to be right in that respect."""
        self._sensor = sensor
        self._range_share = _RANGE_SHARES.get(role, _USUAL_RANGE_SHARE)
        self._before: _Scan | None = None
        self._rests_from_ns = -_REST_NS
        self._ruled_out: set[str] = set()
        self._blamed = ""
        self._has_agreed = False
        self._votes: list[str | None] = []
        self._alone: deque[dict[str, tuple[int, int]]] = deque(maxlen=_DENSE_COMPARISONS)

    def add(self, report: DataContainer, speed: float | None, yaw_rate: float) -> None:
        if 0 <= report.stamp_ns - self._rests_from_ns < _REST_NS:
            return
        before = self._before
        apart_s = (report.stamp_ns - before.stamp_ns) / 1e9 if before else math.inf
        if 0 <= apart_s < _APART_S:
            return
        self._before = scan = _scan_of(report)
        if before and scan and 0 < apart_s <= _MOST_APART_S:
            if found := self._found(before, scan, apart_s, speed, yaw_rate):
                self._judge(found)
            is_clear = not found or all(own <= givens for own, givens in self._alone[-1].values())
            # Only a second comparison in a row can show a steady speed that no reading names.
            is_clear &= not found or self._has_agreed
            if is_clear and not (self._blamed or any(self._votes)):
                self._before, self._rests_from_ns = None, report.stamp_ns
        elif not scan:
            self._votes.clear()

    def _found(
        self, before: _Scan, scan: _Scan, apart_s: float, speed: float | None, yaw_rate: float
    ) -> dict[str, Array]:
        """For each reading, and "" for the given one: which objects are where it puts them."""
        places, vx = before.places, before.vx
        rows = np.flatnonzero(np.abs(places.imag) <= _MOST_SLOPE * np.abs(places.real) + _ASIDE_M)
        if not len(rows):
            return {}
        rows = rows[:: math.ceil(len(rows) / _MOST_OBJECTS)]
        places, vx, vy = places[rows, None], vx[rows, None], before.vy[rows, None]
        ways = scan.places * cmath.rect(1.0, yaw_rate * apart_s) - places
        distances = np.abs(places)
        is_candidate = np.abs(ways.imag - vy * apart_s) <= _ASIDE_M + 0.01 * distances
        is_candidate &= np.abs(scan.vx - vx) <= 3.0 + 0.1 * np.abs(vx)
        is_candidate &= np.abs(ways.real) <= _FASTEST * apart_s
        readings = (
            {}
            if speed is None
            else ({"relative": vx + speed} if scan.is_from_ground else {"ground": vx - speed})
        )
        readings |= {"": vx, "sign": -vx, "km/h": vx / 3.6, "other": before.seen_vx[rows, None]}
        expected = np.array(list(readings.values())) * apart_s
        within = _WITHIN_M + self._range_share * distances + _WAY_SHARE * np.abs(expected)
        is_found = (is_candidate & (np.abs(ways.real - expected) <= within)).any(axis=2)
        sure, later = np.nonzero(is_candidate & (is_candidate.sum(axis=1, keepdims=True) == 1))
        scan.seen_vx[later] = ways.real[sure, later] / apart_s
        found = dict(zip(readings, is_found, strict=True))
        if scan.is_from_ground:
            return found
        # A barrier's reflection slides along with the truck, though its Doppler shift is true.
        stands = vx < -_STANDS if speed is None else np.abs(vx + speed) < _STANDS + 0.1 * abs(speed)
        stays = is_candidate & (np.abs(ways.real) <= _WITHIN_M + self._range_share * distances)
        counts = found[""] | ~(stands & stays).any(axis=1)
        return {name: each[counts] for name, each in found.items()} if counts.any() else {}

    def _judge(self, found: dict[str, Array]) -> None:
        given, count = found.pop(""), np.count_nonzero
        alone = {n: (int(count(f & ~given)), int(count(given & ~f))) for n, f in found.items()}
        self._alone.append(alone)
        enough, lead = _EXPLAINS * len(given), _BETTER * len(given)
        self._has_agreed = bool(count(given) >= enough)
        leads, worse = {}, {"other"} if self._has_agreed else set()
        for name, (own, givens) in alone.items():
            sums = [
                sum(each) for each in zip(*(e[name] for e in self._alone if name in e), strict=True)
            ]
            if (own - givens >= lead and count(found[name]) >= enough) or _outnumbers(*sums):
                leads[name] = sums[0] - sums[1] if name != "other" else 0
            elif (givens - own >= lead and count(given) >= enough) or _outnumbers(*sums[::-1]):
                worse.add(name)
        self._ruled_out |= worse
        vote = max(leads, key=leads.__getitem__) if leads else "" if self._blamed in worse else None
        self._votes = votes = [*self._votes[1 - _IN_A_ROW :], vote]
        if len(votes) < _IN_A_ROW:
            return
        if not self._blamed and all(votes):
            self._blamed = str(max(reversed(votes), key=votes.count))
            self.is_from_start = self._blamed not in self._ruled_out
            self.contradiction = (
                f"The velocities of '{self._sensor}' contradict how its objects move. "
                + _READINGS[self._blamed].format(self._sensor)
            )
        elif votes == [""] * _IN_A_ROW:
            self._blamed = self.contradiction = ""


def _outnumbers(one: int, other: int) -> bool:
    return one > _DENSE_TIMES * other and one - other >= _DENSE_SIGMAS * math.sqrt(one + other)


def arrays_of(report: DataContainer, *keys: str) -> list[Array] | None:
    """None unless each of these is an array, and all are of one length."""
    arrays = [report.get(key) for key in keys]
    is_sound = all(isinstance(each, np.ndarray) and len(each) == len(arrays[0]) for each in arrays)
    return arrays if is_sound else None


def _scan_of(report: DataContainer) -> _Scan | None:
    arrays = arrays_of(report, "x", "y", "vx", "vy") or arrays_of(report, "x", "y", "vx")
    if not arrays:
        return None
    x, y, vx, *vy = arrays
    with np.errstate(invalid="ignore", over="ignore"):
        (kept,) = np.nonzero(np.abs(x) + np.abs(y) + np.abs(vx) < 1e6)
    if not 0 < len(kept) <= _MOST_CANDIDATES:
        return None
    across = np.nan_to_num(vy[0][kept], posinf=0, neginf=0) if vy else np.zeros(len(kept))
    unseen = np.full(len(kept), math.nan)
    return _Scan(
        report.stamp_ns, x[kept] + 1j * y[kept], vx[kept], across, "ground_vx" in report, unseen
    )
