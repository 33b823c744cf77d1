"""One track's Kalman filter, of its position and velocity relative to the truck.

A scan has few objects, and for few, plain numbers are several times quicker than arrays. So a
vector is x + y * 1j, and a 2 x 2 matrix is the pair (p, q) that takes z to p * z + q * conj(z). In
a covariance, p is the mean of the two variances, and q is half their difference, turned by twice
the direction of the larger.
"""

import cmath
from typing import NamedTuple

from fusion_plugins.motion.ego import Motion

Matrix = tuple[complex, complex]
Covariance = tuple[float, complex]

# How much a road user's velocity changes unforeseen, in m/s over one second: along and across.
_PROCESS_NOISE = (1.5, 0.7)
# With the truck's own motion unknown, its braking and turning look like the objects'.
_BLIND_PROCESS_NOISE = (2.5, 2.0)
_BLIND_TURN = 0.1
# Of a new object's velocity: it may stand, follow or come towards us, but seldom crosses fast.
_INITIAL_SPEED_SIGMAS = (15.0, 5.0)


def covariance(along: float, across: float, direction: complex = 1) -> Covariance:
    """Builds a covariance from the variances along a unit direction and across it."""
    return (along + across) / 2, (along - across) / 2 * direction * direction


def squared_mahalanobis(error: complex, p: float, q: complex) -> tuple[float, float]:
    """Returns an error's squared Mahalanobis distance, and the covariance's determinant."""
    determinant, mirrored = p * p - abs(q) ** 2, error.conjugate()
    return ((p * error - q * mirrored) * mirrored).real / determinant, determinant


class Detection(NamedTuple):
    """One measured position and velocity, with their covariances."""

    position: complex
    position_covariance: Covariance
    velocity: complex
    velocity_covariance: Covariance | None
    """None if the sensor has not measured it."""


class Transition:
    """The transition and process noise that carry tracks over one motion of the truck."""

    __slots__ = ("blind_turn", "duration_s", "position", "process_noise", "turn", "velocity")

    def __init__(self, motion: Motion) -> None:
        duration_s, is_known, shift, turned, first_speed, last_speed, _ = motion
        turn = self.turn = cmath.rect(1.0, -turned)
        self.duration_s = duration_s
        self.position = (first_speed * duration_s - shift) * turn
        self.velocity = first_speed * turn - last_speed
        self.process_noise = _KNOWN if is_known else _BLIND
        self.blind_turn = 0.0 if is_known else _BLIND_TURN**2 * duration_s / 2

    def with_process_noise(self, detection: Detection) -> Detection:
        """Returns a late detection with this step's process noise added to its covariances."""
        (p, q), (position, (pp, pq), velocity, velocity_covariance) = self.process_noise, detection
        dt = self.duration_s
        if velocity_covariance:
            velocity_covariance = velocity_covariance[0] + p * dt, velocity_covariance[1] + q * dt
        return Detection(
            position, (pp + p * dt**3 / 3, pq + q * dt**3 / 3), velocity, velocity_covariance
        )


class TrackFilter:
    """A constant-velocity Kalman filter of one object.

    `cross_covariance` is the covariance of the position, by rows, with the velocity.
    """

    __slots__ = (
        "cross_covariance",
        "position",
        "position_covariance",
        "velocity",
        "velocity_covariance",
    )

    def __init__(self, first: Detection) -> None:
        self.position, self.position_covariance = first.position, first.position_covariance
        self.velocity, self.velocity_covariance = 0j, _INITIAL_COVARIANCE
        self.cross_covariance: Matrix = 0j, 0j
        if first.velocity_covariance:
            self._correct_velocity(first.velocity, first.velocity_covariance)

    def predict(self, step: Transition, *, without_noise: bool = False) -> None:
        """Moves the state forward. `without_noise` adds no process noise, as after a `rewind`."""
        (a, aq), (b, bq), (d, dq) = self._covariances()
        dt, turn = step.duration_s, step.turn
        double_turn = turn * turn
        self.position = (self.position + self.velocity * dt) * turn + step.position
        self.velocity = self.velocity * turn + step.velocity
        p, q = (0.0, 0.0) if without_noise else step.process_noise
        p, q, squared = p * dt, q * dt, dt * dt / 3
        swing = 0.0 if without_noise else step.blind_turn * self.position.real**2
        self.position_covariance = (
            a + dt * (2 * b.real + dt * d) + p * squared,
            (aq + dt * (2 * bq + dt * dq)) * double_turn + q * squared,
        )
        self.cross_covariance = b + dt * (d + p / 2), (bq + dt * dq) * double_turn + q * dt / 2
        self.velocity_covariance = d + p + swing, dq * double_turn + q - swing

    def rewind(self, step: Transition) -> None:
        """Moves the state back over a step, to meet a late detection."""
        (a, aq), (b, bq), (d, dq) = self._covariances()
        dt, back = step.duration_s, step.turn.conjugate()
        double_turn = back * back
        self.velocity = (self.velocity - step.velocity) * back
        self.position = (self.position - step.position) * back - self.velocity * dt
        self.position_covariance = (
            a - dt * (2 * b.real - dt * d),
            (aq - dt * (2 * bq - dt * dq)) * double_turn,
        )
        self.cross_covariance = b - dt * d, (bq - dt * dq) * double_turn
        self.velocity_covariance = d, dq * double_turn

    def correct(self, detection: Detection) -> None:
        """Updates the state with a detection."""
        position, noise, velocity, velocity_covariance = detection
        position_change, velocity_change, covariances = _corrected(
            position - self.position, noise, *self._covariances()
        )
        self.position_covariance, self.cross_covariance, self.velocity_covariance = covariances
        self.position += position_change
        self.velocity += velocity_change
        if velocity_covariance:
            self._correct_velocity(velocity, velocity_covariance)

    def _covariances(self) -> tuple[Covariance, Matrix, Covariance]:
        return self.position_covariance, self.cross_covariance, self.velocity_covariance

    def _correct_velocity(self, velocity: complex, noise: Covariance) -> None:
        other, (b, bq), measured = self._covariances()
        velocity_change, position_change, covariances = _corrected(
            velocity - self.velocity, noise, measured, (b.conjugate(), bq), other
        )
        self.velocity_covariance, (b, bq), self.position_covariance = covariances
        self.cross_covariance = b.conjugate(), bq
        self.position += position_change
        self.velocity += velocity_change


def _corrected(
    error: complex,
    noise: Covariance,
    measured: Covariance,
    cross_covariance: Matrix,
    other: Covariance,
) -> tuple[complex, complex, tuple[Covariance, Matrix, Covariance]]:
    """Runs the Kalman update for a measurement of either the position or the velocity.

    Returns the changes of the measured vector and of the other, and the new covariances.
    """
    (a, aq), (b, bq), (d, dq) = measured, cross_covariance, other
    s, sq = a + noise[0], aq + noise[1]
    determinant = s * s - abs(sq) ** 2
    w, wq = s / determinant, -sq / determinant
    b_, bq_, wq_, error_ = b.conjugate(), bq.conjugate(), wq.conjugate(), error.conjugate()
    k, kq = a * w + aq * wq_, a * wq + aq * w
    m, mq = b_ * w + bq * wq_, b_ * wq + bq * w
    covariances = (
        (a - (k * a + kq * aq.conjugate()).real, aq - k * aq - kq * a),
        (b - k * b - kq * bq_, bq - k * bq - kq * b_),
        (d - (m * b + mq * bq_).real, dq - m * bq - mq * b_),
    )
    return k * error + kq * error_, m * error + mq * error_, covariances


_KNOWN, _BLIND, _INITIAL_COVARIANCE = (
    covariance(along**2, across**2)
    for along, across in (_PROCESS_NOISE, _BLIND_PROCESS_NOISE, _INITIAL_SPEED_SIGMAS)
)
