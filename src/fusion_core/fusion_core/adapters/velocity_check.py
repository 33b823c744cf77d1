"""Finds out whether the velocities in a sensor's scans agree with how its objects move."""

import cmath
import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from fusion_core.data.container import DataContainer

Array = np.ndarray[Any, Any]

# Scans this far apart are compared, and this many comparisons in a row decide.
_MIN_INTERVAL_S, _MAX_INTERVAL_S, _VOTES_NEEDED = 0.29, 1.1, 3
# While nothing speaks for another hypothesis, it rests this long between two comparisons.
_PAUSE_NS = 1_000_000_000
# A radar measures along its line of sight, so only objects near the x axis say much of `vx`.
_MAX_SLOPE = 0.45
# At the edge of a camera's image, the point of a long vehicle slides along its side.
_MAX_SLOPES = {"camera": 0.15}
_MAX_OBJECTS, _MAX_CANDIDATES = 48, 512
# An object is where it should be within this, and a share of its travel and of its range.
_TOLERANCE_M, _TRAVEL_SHARE, _LATERAL_M = 0.6, 0.1, 1.0
_RANGE_SHARES = {"camera": 0.1}
_USUAL_RANGE_SHARE = 0.005
_MAX_SPEED, _STATIONARY_SPEED = 70.0, 1.5
# A hypothesis explains the scan if it finds this share of the objects, and this
# many more than another hypothesis does.
_MIN_MATCHED_SHARE, _MIN_LEAD_SHARE = 0.6, 0.4
# Among dense returns any hypothesis finds many by chance. Over this many comparisons, one must
# alone find this many times as many as the other alone does, and lead by this many sigmas.
_DENSE_COMPARISONS, _DENSE_TIMES, _DENSE_SIGMAS = 8, 3.0, 6.0

# Each other way to read `vx`, with what to say of it. `{}` is the sensor's name.
_HYPOTHESES = {
    "ground": "They fit speeds over the ground. If so, give '{}' the key 'velocity: ground'.",
    "relative": "They fit speeds relative to the truck. If so, give '{}' 'velocity: relative'.",
    "sign": "They fit with the other sign. If so, give '{}' the key 'velocity: opposite'.",
    "km/h": "They fit km/h. If so, map the velocity of '{}' with 'unit: km/h'.",
    "other": "They move steadily at other speeds. Mend that, or give '{}' 'velocity: ignored'.",
}


class _Scan(NamedTuple):
    """The objects of one report, with positions as x + y * 1j."""

    stamp_ns: int
    positions: Array
    vx: Array
    vy: Array
    is_from_ground: bool
    observed_vx: Array
    """The velocity from the displacement since the last scan, where the match is unique."""


class VelocityCheck:
    """Checks one sensor's velocities against how its objects move from scan to scan.

    It needs no tracks, which wrong velocities would break up.
    """

    def __init__(self, sensor: str, role: str) -> None:
        self.contradiction = ""
        """What is wrong, while the velocities are distrusted."""
        self.is_from_start = False
        """Whether they have never been seen to be right in that respect."""
        self._sensor = sensor
        self._range_share = _RANGE_SHARES.get(role, _USUAL_RANGE_SHARE)
        self._max_slope = _MAX_SLOPES.get(role, _MAX_SLOPE)
        self._previous: _Scan | None = None
        self._paused_ns = -_PAUSE_NS
        self._ruled_out: set[str] = set()
        self._suspected = ""
        self._has_agreed = False
        self._votes: list[str | None] = []
        self._exclusive: deque[dict[str, tuple[int, int]]] = deque(maxlen=_DENSE_COMPARISONS)

    def add(self, report: DataContainer, speed: float | None, yaw_rate: float) -> None:
        """Takes a scan and the truck's own motion, and updates `contradiction`."""
        if 0 <= report.stamp_ns - self._paused_ns < _PAUSE_NS:
            return
        before = self._previous
        interval_s = (report.stamp_ns - before.stamp_ns) / 1e9 if before else math.inf
        if 0 <= interval_s < _MIN_INTERVAL_S:
            return
        self._previous = scan = _scan_of(report)
        if before and scan and 0 < interval_s <= _MAX_INTERVAL_S:
            if found := self._matches(before, scan, interval_s, speed, yaw_rate):
                self._judge(found)
            is_clear = not found or all(
                hypothesis_only <= given_only
                for hypothesis_only, given_only in self._exclusive[-1].values()
            )
            # Only a second comparison in a row can show a steady speed that no hypothesis names.
            is_clear &= not found or self._has_agreed
            if is_clear and not (self._suspected or any(self._votes)):
                self._previous, self._paused_ns = None, report.stamp_ns
        elif not scan:
            self._votes.clear()

    def _matches(
        self, before: _Scan, scan: _Scan, interval_s: float, speed: float | None, yaw_rate: float
    ) -> dict[str, Array]:
        """For each hypothesis, and "" for `vx` as given: which objects are where it predicts."""
        positions, vx = before.positions, before.vx
        rows = np.flatnonzero(
            np.abs(positions.imag) <= self._max_slope * np.abs(positions.real) + _LATERAL_M
        )
        if not len(rows):
            return {}
        rows = rows[:: math.ceil(len(rows) / _MAX_OBJECTS)]
        positions, vx, vy = positions[rows, None], vx[rows, None], before.vy[rows, None]
        displacements = scan.positions * cmath.rect(1.0, yaw_rate * interval_s) - positions
        distances = np.abs(positions)
        is_candidate = np.abs(displacements.imag - vy * interval_s) <= _LATERAL_M + 0.01 * distances
        is_candidate &= np.abs(scan.vx - vx) <= 3.0 + 0.1 * np.abs(vx)
        is_candidate &= np.abs(displacements.real) <= _MAX_SPEED * interval_s
        hypotheses = (
            {}
            if speed is None
            else ({"relative": vx + speed} if scan.is_from_ground else {"ground": vx - speed})
        )
        hypotheses |= {
            "": vx,
            "sign": -vx,
            "km/h": vx / 3.6,
            "other": before.observed_vx[rows, None],
        }
        expected = np.array(list(hypotheses.values())) * interval_s
        within = _TOLERANCE_M + self._range_share * distances + _TRAVEL_SHARE * np.abs(expected)
        is_found = (is_candidate & (np.abs(displacements.real - expected) <= within)).any(axis=2)
        sure, later = np.nonzero(is_candidate & (is_candidate.sum(axis=1, keepdims=True) == 1))
        scan.observed_vx[later] = displacements.real[sure, later] / interval_s
        found = dict(zip(hypotheses, is_found, strict=True))
        # A point may slide along the side of one long vehicle, and so seem slower than it is.
        for name in ("km/h", "other"):
            (alone,) = np.nonzero(found[name] & ~found[""])
            if len(alone) == 1 and abs(positions[alone[0], 0].imag) > _LATERAL_M:
                found[name][alone] = False
        if scan.is_from_ground:
            return found
        # A barrier's reflection slides along with the truck, though its Doppler shift is true.
        is_stationary = (
            vx < -_STATIONARY_SPEED
            if speed is None
            else np.abs(vx + speed) < _STATIONARY_SPEED + 0.1 * abs(speed)
        )
        stays = is_candidate & (
            np.abs(displacements.real) <= _TOLERANCE_M + self._range_share * distances
        )
        counts = found[""] | ~(is_stationary & stays).any(axis=1)
        return {name: each[counts] for name, each in found.items()} if counts.any() else {}

    def _judge(self, found: dict[str, Array]) -> None:
        given, count = found.pop(""), np.count_nonzero
        exclusive = {n: (int(count(f & ~given)), int(count(given & ~f))) for n, f in found.items()}
        self._exclusive.append(exclusive)
        enough, lead = _MIN_MATCHED_SHARE * len(given), _MIN_LEAD_SHARE * len(given)
        self._has_agreed = bool(count(given) >= enough)
        leads, worse = {}, {"other"} if self._has_agreed else set()
        for name, (hypothesis_only, given_only) in exclusive.items():
            sums = [
                sum(each)
                for each in zip(*(e[name] for e in self._exclusive if name in e), strict=True)
            ]
            margin = hypothesis_only - given_only
            if (margin >= lead and count(found[name]) >= enough) or _outnumbers(*sums):
                leads[name] = sums[0] - sums[1] if name != "other" else 0
            elif (-margin >= lead and count(given) >= enough) or _outnumbers(*sums[::-1]):
                worse.add(name)
        self._ruled_out |= worse
        vote = (
            max(leads, key=leads.__getitem__) if leads else "" if self._suspected in worse else None
        )
        self._votes = votes = [*self._votes[1 - _VOTES_NEEDED :], vote]
        if len(votes) < _VOTES_NEEDED:
            return
        if not self._suspected and all(votes):
            self._suspected = str(max(reversed(votes), key=votes.count))
            self.is_from_start = self._suspected not in self._ruled_out
            self.contradiction = (
                f"The velocities of '{self._sensor}' contradict how its objects move. "
                + _HYPOTHESES[self._suspected].format(self._sensor)
            )
        elif votes == [""] * _VOTES_NEEDED:
            self._suspected = self.contradiction = ""


def _outnumbers(one: int, other: int) -> bool:
    return one > _DENSE_TIMES * other and one - other >= _DENSE_SIGMAS * math.sqrt(one + other)


def arrays_of(report: DataContainer, *keys: str) -> list[Array] | None:
    """Returns these keys' values, or None unless all are arrays of one length."""
    arrays = [report.get(key) for key in keys]
    is_sound = all(isinstance(each, np.ndarray) and len(each) == len(arrays[0]) for each in arrays)
    return arrays if is_sound else None


def _scan_of(report: DataContainer) -> _Scan | None:
    if not np.size(report.get("x", ())):
        return None
    arrays = arrays_of(report, "x", "y", "vx", "vy") or arrays_of(report, "x", "y", "vx")
    if not arrays:
        return None
    x, y, vx, *vy = arrays
    with np.errstate(invalid="ignore", over="ignore"):
        (kept,) = np.nonzero(np.abs(x) + np.abs(y) + np.abs(vx) < 1e6)
    if not 0 < len(kept) <= _MAX_CANDIDATES:
        return None
    across = np.nan_to_num(vy[0][kept], posinf=0, neginf=0) if vy else np.zeros(len(kept))
    unseen = np.full(len(kept), math.nan)
    return _Scan(
        report.stamp_ns, x[kept] + 1j * y[kept], vx[kept], across, "ground_vx" in report, unseen
    )
