"""Kalman filters of all tracks at once. A state is x, y, vx, vy, relative to the truck."""

import cmath
import math

import numpy as np

from fusion_plugins.motion.ego import Motion
from fusion_plugins.tracking.sensor_model import Array, Scan

# How much a road user's velocity changes unforeseen, in m/s over one second: along and across.
_MANOEUVRE = (1.5, 0.7)
# With the truck's own motion unknown, its braking and turning look like the objects'.
_BLIND_MANOEUVRE = (2.5, 2.0)
_BLIND_TURN = 0.1
# Of a new object's velocity: it may stand, follow or come towards us, but seldom crosses fast.
_FIRST_COVARIANCE = np.diag([15.0, 5.0]) ** 2


class Kinematics:
    def __init__(self) -> None:
        self.states = np.zeros((0, 4))
        self.covariances = np.zeros((0, 4, 4))

    def predict(self, motion: Motion) -> None:
        matrix, offset = _transition(motion)
        self.states = self.states @ matrix.T + offset
        self.covariances = matrix @ self.covariances @ matrix.T + _manoeuvres(motion)
        if not motion.is_known:
            self.covariances[:, 3, 3] += (_BLIND_TURN * self.states[:, 0]) ** 2 * motion.duration_s

    def compare(self, scan: Scan, late: Motion | None) -> "Comparison":
        return Comparison(self, scan, late)

    def add(self, states: Array, covariances: Array) -> None:
        self.states = np.concatenate([self.states, states])
        self.covariances = np.concatenate([self.covariances, covariances])

    def keep(self, rows: list[int]) -> None:
        self.states, self.covariances = self.states.take(rows, 0), self.covariances.take(rows, 0)


class Comparison:
    """A scan beside the tracks. One that is `late` is compared with where they were then."""

    def __init__(self, tracks: Kinematics, scan: Scan, late: Motion | None) -> None:
        self._tracks = tracks
        self._late = late
        self.scan = scan
        self._states, self._covariances = tracks.states, tracks.covariances
        if late:
            self._forward, self._offset = _transition(late)
            self._back = np.linalg.inv(self._forward)
            self._drift = _manoeuvres(late)
            self._states = (tracks.states - self._offset) @ self._back.T
            self._covariances = self._back @ (tracks.covariances + self._drift) @ self._back.T

    def distances(self) -> tuple[Array, Array]:
        """For each track and detection: squared sigmas apart, and the log of the track's blur."""
        errors = self._errors = self.scan.states - self._states[:, None]
        spreads = self._spreads = self.scan.covariances + self._covariances[:, None]
        distances, area = squared_sigmas(errors, spreads, 0)
        if self.scan.has_velocity:
            distances = distances + squared_sigmas(errors, spreads, 2)[0]
        return distances, np.log(area / self.scan.determinants)

    def correct(self, rows: list[int], columns: list[int]) -> None:
        tracks, size = self._tracks, 4 if self.scan.has_velocity else 2
        at, pairs = np.array(rows), np.array(rows) * len(self.scan.states) + columns
        own = tracks.covariances.take(at, axis=0)
        shared = (own @ self._back.T if self._late else own)[:, :, :size]
        spreads = self._spreads.reshape(-1, 4, 4).take(pairs, axis=0)[:, :size, :size]
        errors = self._errors.reshape(-1, 4, 1).take(pairs, axis=0)[:, :size]
        gains = shared @ np.linalg.inv(spreads)
        tracks.states[at] += (gains @ errors)[:, :, 0]
        own -= gains @ shared.transpose(0, 2, 1)
        tracks.covariances[at] = (own + own.transpose(0, 2, 1)) / 2

    def start(self, columns: list[int]) -> None:
        """Adds a track for each of these detections."""
        states, covariances = (each.take(columns, axis=0) for each in self.scan[:2])
        if self.scan.has_velocity:
            gains = _FIRST_COVARIANCE @ np.linalg.inv(covariances[:, 2:, 2:] + _FIRST_COVARIANCE)
            states[:, 2:] = (gains @ states[:, 2:, None])[:, :, 0]
            covariances[:, 2:, 2:] = _FIRST_COVARIANCE - gains @ _FIRST_COVARIANCE
        else:
            states[:, 2:], covariances[:, 2:, 2:] = 0.0, _FIRST_COVARIANCE
        if self._late:
            states = states @ self._forward.T + self._offset
            covariances = self._forward @ covariances @ self._forward.T + self._drift
        self._tracks.add(states, covariances)


def squared_sigmas(errors: Array, spreads: Array, at: int) -> tuple[Array, Array]:
    """Of the two entries from `at` on; and the determinant of their covariance."""
    x, y = errors[..., at], errors[..., at + 1]
    xx, xy, yy = spreads[..., at, at], spreads[..., at, at + 1], spreads[..., at + 1, at + 1]
    determinant = xx * yy - xy * xy
    return (x * (x * yy - 2 * y * xy) + y * y * xx) / determinant, determinant


def _transition(motion: Motion) -> tuple[Array, Array]:
    """The matrix and offset that carry a state into the truck's frame at the end."""
    cos, sin, dt = math.cos(motion.turn), math.sin(motion.turn), motion.duration_s
    matrix = np.array(
        [
            [cos, sin, cos * dt, sin * dt],
            [-sin, cos, -sin * dt, cos * dt],
            [0.0, 0.0, cos, sin],
            [0.0, 0.0, -sin, cos],
        ]
    )
    back = cmath.rect(1.0, -motion.turn)
    place = (motion.first_speed * dt - motion.shift) * back
    velocity = motion.first_speed * back - motion.last_speed
    return matrix, np.array([place.real, place.imag, velocity.real, velocity.imag])


def _manoeuvres(motion: Motion) -> Array:
    along, across = (sigma**2 for sigma in (_MANOEUVRE if motion.is_known else _BLIND_MANOEUVRE))
    dt = motion.duration_s
    place, both = dt**3 / 3, dt**2 / 2
    return np.array(
        [
            [along * place, 0.0, along * both, 0.0],
            [0.0, across * place, 0.0, across * both],
            [along * both, 0.0, along * dt, 0.0],
            [0.0, across * both, 0.0, across * dt],
        ]
    )
