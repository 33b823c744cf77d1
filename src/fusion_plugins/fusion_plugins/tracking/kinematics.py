"""One track's Kalman filter, of its place and velocity relative to the truck.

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
_MANOEUVRE = (1.5, 0.7)
# With the truck's own motion unknown, its braking and turning look like the objects'.
_BLIND_MANOEUVRE = (2.5, 2.0)
_BLIND_TURN = 0.1
# Of a new object's velocity: it may stand, follow or come towards us, but seldom crosses fast.
_FIRST_SPEEDS = (15.0, 5.0)


def covariance(along: float, across: float, direction: complex = 1) -> Covariance:
    """From the variances along a direction, of length one, and across it."""
    return (along + across) / 2, (along - across) / 2 * direction * direction


def squared_sigmas(error: complex, p: float, q: complex) -> tuple[float, float]:
    """Of an error with this covariance; and the determinant of that."""
    determinant, mirrored = p * p - abs(q) ** 2, error.conjugate()
    return ((p * error - q * mirrored) * mirrored).real / determinant, determinant


class Detection(NamedTuple):
    place: complex
    of_place: Covariance
    velocity: complex
    of_velocity: Covariance | None
    """None if the sensor has not measured it."""


class Step:
    """Carries tracks over a motion of the truck, into its frame at the end."""

    __slots__ = ("blind_turn", "duration_s", "manoeuvre", "place", "turn", "velocity")

    def __init__(self, motion: Motion) -> None:
        duration_s, is_known, shift, turned, first_speed, last_speed, _ = motion
        turn = self.turn = cmath.rect(1.0, -turned)
        self.duration_s = duration_s
        self.place = (first_speed * duration_s - shift) * turn
        self.velocity = first_speed * turn - last_speed
        self.manoeuvre = _KNOWN if is_known else _BLIND
        self.blind_turn = 0.0 if is_known else _BLIND_TURN**2 * duration_s / 2

    def blurred(self, detection: Detection) -> Detection:
        """What a detection at the start still says of the end, after unforeseen manoeuvres."""
        (p, q), (place, (pp, pq), velocity, of_velocity) = self.manoeuvre, detection
        dt = self.duration_s
        if of_velocity:
            of_velocity = of_velocity[0] + p * dt, of_velocity[1] + q * dt
        return Detection(place, (pp + p * dt**3 / 3, pq + q * dt**3 / 3), velocity, of_velocity)


class Kinematics:
    """`between` is the covariance of the place, by rows, with the velocity."""

    __slots__ = ("between", "of_place", "of_velocity", "place", "velocity")

    def __init__(self, first: Detection) -> None:
        self.place, self.of_place = first.place, first.of_place
        self.velocity, self.of_velocity = 0j, _FIRST
        self.between: Matrix = 0j, 0j
        if first.of_velocity:
            self._correct_velocity(first.velocity, first.of_velocity)

    def predict(self, step: Step, *, is_sure: bool = False) -> None:
        """`is_sure` adds no doubt, for a way forward that follows a `rewind`."""
        (a, aq), (b, bq), (d, dq) = self.of_place, self.between, self.of_velocity
        dt, turn = step.duration_s, step.turn
        twice = turn * turn
        self.place = (self.place + self.velocity * dt) * turn + step.place
        self.velocity = self.velocity * turn + step.velocity
        p, q = (0.0, 0.0) if is_sure else step.manoeuvre
        p, q, squared = p * dt, q * dt, dt * dt / 3
        swing = 0.0 if is_sure else step.blind_turn * self.place.real**2
        self.of_place = (
            a + dt * (2 * b.real + dt * d) + p * squared,
            (aq + dt * (2 * bq + dt * dq)) * twice + q * squared,
        )
        self.between = b + dt * (d + p / 2), (bq + dt * dq) * twice + q * dt / 2
        self.of_velocity = d + p + swing, dq * twice + q - swing

    def rewind(self, step: Step) -> None:
        (a, aq), (b, bq), (d, dq) = self.of_place, self.between, self.of_velocity
        dt, back = step.duration_s, step.turn.conjugate()
        twice = back * back
        self.velocity = (self.velocity - step.velocity) * back
        self.place = (self.place - step.place) * back - self.velocity * dt
        self.of_place = a - dt * (2 * b.real - dt * d), (aq - dt * (2 * bq - dt * dq)) * twice
        self.between = b - dt * d, (bq - dt * dq) * twice
        self.of_velocity = d, dq * twice

    def correct(self, detection: Detection) -> None:
        place, noise, velocity, of_velocity = detection
        moved, sped, self.of_place, self.between, self.of_velocity = _corrected(
            place - self.place, noise, self.of_place, self.between, self.of_velocity
        )
        self.place += moved
        self.velocity += sped
        if of_velocity:
            self._correct_velocity(velocity, of_velocity)

    def _correct_velocity(self, velocity: complex, noise: Covariance) -> None:
        b, bq = self.between
        sped, moved, self.of_velocity, (b, bq), self.of_place = _corrected(
            velocity - self.velocity, noise, self.of_velocity, (b.conjugate(), bq), self.of_place
        )
        self.between = b.conjugate(), bq
        self.place += moved
        self.velocity += sped


def _corrected(
    error: complex, noise: Covariance, own: Covariance, between: Matrix, other: Covariance
) -> tuple[complex, complex, Covariance, Matrix, Covariance]:
    """How one of the two vectors, which was measured, and the other change; and the covariances."""
    (a, aq), (b, bq), (d, dq) = own, between, other
    s, sq = a + noise[0], aq + noise[1]
    determinant = s * s - abs(sq) ** 2
    w, wq = s / determinant, -sq / determinant
    b_, bq_, wq_, error_ = b.conjugate(), bq.conjugate(), wq.conjugate(), error.conjugate()
    k, kq = a * w + aq * wq_, a * wq + aq * w
    m, mq = b_ * w + bq * wq_, b_ * wq + bq * w
    return (
        k * error + kq * error_,
        m * error + mq * error_,
        (a - (k * a + kq * aq.conjugate()).real, aq - k * aq - kq * a),
        (b - k * b - kq * bq_, bq - k * bq - kq * b_),
        (d - (m * b + mq * bq_).real, dq - m * bq - mq * b_),
    )


_KNOWN, _BLIND, _FIRST = (
    covariance(along**2, across**2)
    for along, across in (_MANOEUVRE, _BLIND_MANOEUVRE, _FIRST_SPEEDS)
)
