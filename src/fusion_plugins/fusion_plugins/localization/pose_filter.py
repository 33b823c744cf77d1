"""An extended Kalman filter of the pose, and of the sensors' and the map's errors."""

import cmath
import math
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from fusion_plugins.localization import model
from fusion_plugins.localization.geodesy import GeoPosition
from fusion_plugins.localization.model import (
    EAST,
    GYRO_BIAS,
    LANE_OFFSET,
    MAP_EAST,
    MAP_NORTH,
    NORTH,
    STATE_COUNT,
    WANDER_EAST,
    WANDER_NORTH,
    YAW,
)
from fusion_plugins.motion.odometry import Odometry, Segment, TurnSource

Array = np.ndarray[Any, Any]

# What the model leaves out, as random walks. Position: in m over one metre of driving.
_ALONG_NOISE = 0.03
_ACROSS_NOISE = 0.015
# Heading: in rad over one second, over one radian of turning, and over one metre.
_GYRO_NOISE = 3e-4
_TURN_NOISE = 0.005
_STEERING_NOISE = 1e-3
_STEERED_TURN_NOISE = 0.03
# With no sensor of the turn, the truck may hold this curvature in 1/m, as far as this
# sideways acceleration in m/s² allows, for this many seconds.
_BLIND_CURVATURE, _BLIND_ACCELERATION, _BLIND_BEND_S = 0.05, 1.5, 5.0
# Without wheels the last speed holds. The true one leaves it at this rate, by up to this much.
_BLIND_CHANGE, _BLIND_SPEED = 1.5, 6.0
# A standing truck's gyro reads its bias, but for the engine's shaking. In rad/s over one second.
_STANDING_NOISE = 1.5e-3
# Wheels read zero a little before the truck has come to rest.
_SETTLING_S = 1.0
# Beyond three sigma it is really turning, as on a ferry.
_STANDING_GATE = 9.0
# Fixes that are stamped on arrival vary in their delay.
JITTER_S = 0.04
# In squared sigmas: from the first on a fix counts for less, and from the second on for nothing.
_SOFT_GATE, OUTLIER_GATE = 6.0, 30.0
# The map's error changes over the first distance. The place in the road changes over the second,
# or in a turn of so many rad.
_MAP_ERROR_M, _LANE_M, _LANE_TURN = 3000.0, 150.0, 1.0

_IDENTITY = np.eye(STATE_COUNT)
_DRIFT = np.array([model.PRIORS.get(n, (0, 0, 0.0))[2] for n in range(STATE_COUNT)]) ** 2
_MAP_VARIANCE = model.PRIORS[MAP_EAST].sigma ** 2
_GYRO, _STEERING = TurnSource.GYRO, TurnSource.STEERING


class Residual(NamedTuple):
    """A fix less its prediction, with the measurement's Jacobian."""

    offset: complex
    velocity: complex
    yaw: float
    jacobian: Array


class Noise(NamedTuple):
    """The errors that are learnt on the way, as one sigma each."""

    wander_m: float
    wander_s: float
    """Over this time the receiver's wander changes."""
    gyro_drift: float


class PoseFilter:
    """Predicts the pose from odometry, and corrects it with GNSS fixes and roads.

    It runs only forward: a fix of another time is compared with where the truck was then. The
    position is kept as latitude and longitude, and the states EAST and NORTH are its error.
    """

    def __init__(self, odometry: Odometry, time_s: float) -> None:
        self.time_s = time_s
        self.position = GeoPosition(0.0, 0.0)
        self.state = [model.PRIORS.get(n, (0.0,))[0] for n in range(STATE_COUNT)]
        self.covariance = np.diag(
            [model.PRIORS.get(n, (0, 0.0))[1] ** 2 for n in range(STATE_COUNT)]
        )
        self.is_reversed = False
        """Whether the truck goes against the sign of its speed."""
        self.lane_sigma_m = model.PRIORS[LANE_OFFSET].sigma
        self._odometry = odometry
        self._blind_s = 0.0

    def copy(self) -> "PoseFilter":
        other = copy(self)
        other.state, other.covariance = list(self.state), self.covariance.copy()
        return other

    @property
    def wander(self) -> complex:
        """The slowly changing part of the receiver's error."""
        return complex(self.state[WANDER_EAST], self.state[WANDER_NORTH])

    @wander.setter
    def wander(self, offset: complex) -> None:
        self.state[WANDER_EAST], self.state[WANDER_NORTH] = offset.real, offset.imag

    def predict(self, segment: Segment, noise: Noise) -> None:
        """Runs the prediction step over the odometry that follows the filter's time."""
        segment = model.in_reverse(segment) if self.is_reversed else segment
        self._predict(segment, noise, is_standing=self._update_at_standstill(segment))
        self.time_s += segment.duration_s

    def travel_to(self, time_s: float) -> model.Travel:
        """Returns the motion from the filter's time to another, without changing the state."""
        segments = self._odometry.segments(self.time_s, time_s)
        return model.travel(
            self.state, map(model.in_reverse, segments) if self.is_reversed else segments
        )

    def speed_at(self, time_s: float) -> float:
        measured = self._odometry.speed.at(time_s)[0]
        return model.true_speed(self.state, -measured if self.is_reversed else measured)

    def residual(self, stamp_s: float, fix: GeoPosition, antenna: complex) -> Residual:
        """Compares a fix with the antenna's predicted position at its time."""
        time_s = stamp_s - self.state[model.GNSS_DELAY]
        travel = self.travel_to(time_s)
        heading = cmath.rect(1.0, travel.yaw)
        velocity = self.speed_at(time_s) * heading
        jacobian = [0j] * STATE_COUNT
        for index, change in travel.offset_jacobian.items():
            jacobian[index] = change
        jacobian[YAW] += 1j * antenna * heading
        jacobian[EAST] = jacobian[WANDER_EAST] = 1
        jacobian[NORTH] = jacobian[WANDER_NORTH] = 1j
        jacobian[model.GNSS_DELAY] = -velocity
        offset = self.position.offset_to(fix) - travel.offset - antenna * heading - self.wander
        rows = np.array(jacobian).view(float).reshape(STATE_COUNT, 2).T
        return Residual(offset, velocity, travel.yaw, rows)

    def weigh(self, residual: Residual, scatter_m: float) -> tuple[float, Array]:
        """Returns a residual's squared Mahalanobis distance, and its inverse covariance."""
        jitter, offset = residual.velocity * JITTER_S, residual.offset
        (east, both), (_, north) = (
            residual.jacobian @ self.covariance @ residual.jacobian.T
        ).tolist()
        east, north = east + scatter_m**2 + jitter.real**2, north + scatter_m**2 + jitter.imag**2
        both += jitter.real * jitter.imag
        determinant, x, y = east * north - both**2, offset.real, offset.imag
        squared = (north * x * x - 2 * both * x * y + east * y * y) / determinant
        return squared, np.array([[north, -both], [-both, east]]) / determinant

    def correct(self, residual: Residual, scatter_m: float) -> tuple[bool, float]:
        """Runs the update step, unless the fix is an outlier.

        Returns whether it was used, and its log likelihood.
        """
        squared, information = self.weigh(residual, scatter_m)
        (east, both), (_, north) = information.tolist()
        # Beyond the soft gate the tail is that of a Laplace distribution, and then nearly flat.
        cost = squared
        if squared > _SOFT_GATE:
            cost = 2 * math.sqrt(_SOFT_GATE * min(squared, OUTLIER_GATE)) - _SOFT_GATE
            cost += 2 * math.log(max(squared / OUTLIER_GATE, 1.0))
        if is_used := squared <= OUTLIER_GATE:
            self._update(
                self.covariance @ residual.jacobian.T,
                information * min(1.0, _SOFT_GATE / (squared or 1.0)),
                np.array([residual.offset.real, residual.offset.imag]),
            )
        return is_used, (math.log(east * north - both**2) - cost) / 2

    def correct_by_road(
        self, jacobian: Array, residual: float, variance: float, *, moves_pose: bool
    ) -> None:
        """Runs the update step for a distance to a road, whose innovation has this variance.

        Unless it `moves_pose`, only the map's states learn, as in a Schmidt-Kalman filter.
        """
        own = slice(model.MAP_STATES.start)
        before = self.state[own], self.covariance[own, own].copy(), self.position
        cross_covariance = self.covariance @ jacobian[:, None]
        self._update(cross_covariance, np.array([[1 / variance]]), np.array([residual]))
        if not moves_pose:
            self.state[own], self.covariance[own, own], self.position = before

    def reset_position(
        self, stamp_s: float, fix: GeoPosition, antenna: complex, wander_m: float, scatter_m: float
    ) -> None:
        """Resets the position to that of a fix."""
        for index in (EAST, NORTH):
            self.reset_state(index, 0.0, 0.0)
        for index in (WANDER_EAST, WANDER_NORTH):
            self.reset_state(index, 0.0, wander_m)
        self.position = fix
        residual = self.residual(stamp_s, fix, antenna)
        self.position = fix.moved(residual.offset)
        # Whatever the wander is, the position is wrong by as much the other way.
        transition = _IDENTITY.copy()
        transition[[EAST, NORTH]] -= residual.jacobian
        self.covariance = transition @ self.covariance @ transition.T
        self.covariance[[EAST, NORTH], [EAST, NORTH]] += scatter_m**2

    def reset_state(self, index: int, mean: float, sigma: float) -> None:
        self.covariance[index, :] = self.covariance[:, index] = 0.0
        self.state[index], self.covariance[index, index] = mean, sigma**2

    def doubt_past_fixes(self, variance: float) -> None:
        """Allows for all fixes so far having shared an error, and so the position too."""
        for position, wander in ((EAST, WANDER_EAST), (NORTH, WANDER_NORTH)):
            shared = _IDENTITY[position] - _IDENTITY[wander]
            self.covariance += variance * np.outer(shared, shared)

    def position_covariance(self) -> tuple[float, float, float]:
        """Returns the variance to the east, the covariance, and the variance to the north."""
        (east, both), (_, north) = self.covariance[:2, :2].tolist()
        return east, both, north

    def _update_at_standstill(self, segment: Segment) -> bool:
        if segment.length or not segment.has_speed or segment.turn_source is not _GYRO:
            return False
        if self._odometry.speed.at(self.time_s - _SETTLING_S)[0]:
            return False
        rate = segment.turn / segment.duration_s - self.state[GYRO_BIAS]
        cross_covariance = self.covariance[:, [GYRO_BIAS]]
        variance = cross_covariance[GYRO_BIAS, 0] + _STANDING_NOISE**2 / segment.duration_s
        if rate**2 > _STANDING_GATE * variance:
            return False
        self._update(cross_covariance, np.array([[1 / variance]]), np.array([rate]))
        return True

    def _predict(self, segment: Segment, noise: Noise, *, is_standing: bool) -> None:
        state = self.state
        travel = model.travel(state, () if is_standing else (segment,))
        transition, variances = _IDENTITY.copy(), _DRIFT * segment.duration_s
        for index, share in travel.offset_jacobian.items():
            transition[EAST, index], transition[NORTH, index] = share.real, share.imag
        for index, turn in travel.yaw_jacobian.items():
            transition[YAW, index] = turn
        metres, turn = abs(segment.length), abs(travel.yaw - state[YAW])
        # These errors are Gauss-Markov processes: they forget their past, and keep their spread.
        for indices, age, variance in (
            ((WANDER_EAST, WANDER_NORTH), segment.duration_s / noise.wander_s, noise.wander_m**2),
            ((MAP_EAST, MAP_NORTH), metres / _MAP_ERROR_M, _MAP_VARIANCE),
            ((LANE_OFFSET,), metres / _LANE_M + turn / _LANE_TURN, self.lane_sigma_m**2),
        ):
            decay = math.exp(-age)
            for index in indices:
                transition[index, index], variances[index] = decay, variance * (1 - decay**2)
                state[index] *= decay
        variances[GYRO_BIAS] = noise.gyro_drift**2 * segment.duration_s
        variances[YAW] = 0.0 if is_standing else _heading_variance(segment, turn)
        blind_s = self._blind_s = 0.0 if segment.has_speed else self._blind_s + segment.duration_s
        blind = 2 * min(_BLIND_CHANGE * blind_s, _BLIND_SPEED) ** 2 * blind_s * segment.duration_s
        along, across = _ALONG_NOISE**2 * metres + blind, _ACROSS_NOISE**2 * metres
        cosine, sine = math.cos(state[YAW]), math.sin(state[YAW])
        variances[EAST] = along * cosine**2 + across * sine**2
        variances[NORTH] = along * sine**2 + across * cosine**2
        covariance = self.covariance = transition @ self.covariance @ transition.T
        covariance.flat[:: STATE_COUNT + 1] += variances
        covariance[EAST, NORTH] += (along - across) * cosine * sine
        covariance[NORTH, EAST] = covariance[EAST, NORTH]
        state[YAW] = travel.yaw - self.position.meridian_convergence(travel.offset)
        self.position = self.position.moved(travel.offset)

    def _update(self, cross_covariance: Array, information: Array, residual: Array) -> None:
        gain = cross_covariance @ information
        covariance = self.covariance - gain @ cross_covariance.T
        self.covariance = (covariance + covariance.T) / 2
        state = self.state = (self.state + gain @ residual).tolist()
        self.position = self.position.moved(complex(state[EAST], state[NORTH]))
        state[EAST] = state[NORTH] = 0.0


def _heading_variance(segment: Segment, turn: float) -> float:
    metres = abs(segment.length)
    if segment.turn_source is _GYRO:
        return _GYRO_NOISE**2 * segment.duration_s + _TURN_NOISE**2 * turn
    if segment.turn_source is _STEERING:
        return _STEERING_NOISE**2 * metres + _STEERED_TURN_NOISE**2 * turn
    speed = metres / segment.duration_s
    curvature = min(_BLIND_CURVATURE, _BLIND_ACCELERATION / (speed**2 or 1.0))
    return (curvature * speed) ** 2 * _BLIND_BEND_S * segment.duration_s
