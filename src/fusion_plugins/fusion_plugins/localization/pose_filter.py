"""An extended Kalman filter of the pose, and of the sensors' calibration errors."""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np

from fusion_plugins.localization import model
from fusion_plugins.localization.geodesy import GeoPosition
from fusion_plugins.localization.model import (
    EAST,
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
_TURN_NOISE = 0.007
_STEERING_NOISE = 1e-3
_BLIND_TURN_NOISE = 0.03
# Without wheels the last speed holds, and position is lost this fast. In m over one second.
_BLIND_SPEED_NOISE = 5.0
# A standing truck's gyro reads its bias, but for the engine's shaking. In rad/s over one second.
_STANDING_NOISE = 1.5e-3
# Beyond three sigma it is really turning, as on a ferry.
_STANDING_GATE = 9.0
# Most of a receiver's error changes this slowly, as satellites and reflections do.
_WANDER_S = 60.0
# Fixes that are stamped on arrival vary in their delay.
_JITTER_S = 0.04
# In squared sigmas: from the first on a fix counts for less, and from the second on for nothing.
_SOFT_GATE, _OUTLIER_GATE = 6.0, 30.0

_IDENTITY = np.eye(STATE_COUNT)
_DRIFT = np.array([model.PRIORS.get(n, (0, 0, 0.0))[2] for n in range(STATE_COUNT)]) ** 2


class Residual(NamedTuple):
    """A fix less its prediction, with the measurement's Jacobian."""

    offset: complex
    velocity: complex
    yaw: float
    jacobian: Array


class PoseFilter:
    """Predicts the pose from odometry, and corrects it with GNSS fixes.

    It runs only forward: a fix of another time is compared with where the truck was then. The
    position is kept as latitude and longitude, and the states EAST and NORTH are its error.
    """

    def __init__(self, odometry: Odometry, time_s: float, antenna: complex) -> None:
        self.time_s = time_s
        self.position = GeoPosition(0.0, 0.0)
        self.state = [model.PRIORS.get(n, (0.0,))[0] for n in range(STATE_COUNT)]
        self.covariance = np.diag(
            [model.PRIORS.get(n, (0, 0.0))[1] ** 2 for n in range(STATE_COUNT)]
        )
        self.wander_m = 0.0
        self.path, self.path_yaw = 0j, 0.0
        """The same driving in a frame of its own, which no fix moves."""
        self._odometry = odometry
        self.antenna = antenna

    def advance(self, to_s: float) -> None:
        """Runs the prediction step up to this time."""
        for segment in self._odometry.segments(self.time_s, max(to_s, self.time_s)):
            self._predict(segment, is_standing=self._update_at_standstill(segment))
        self.time_s = max(to_s, self.time_s)

    def travel_to(self, time_s: float) -> model.Travel:
        """Returns the motion from the filter's time to another, without changing the state."""
        return model.travel(self.state, self._odometry.segments(self.time_s, time_s))

    def antenna_on_path(self, stamp_s: float) -> complex:
        """Returns where the antenna was for a fix with this stamp, in the frame of `path`."""
        travel = self.travel_to(stamp_s - self.state[model.GNSS_DELAY])
        offset = travel.offset + self.antenna * cmath.rect(1.0, travel.yaw)
        return self.path + offset * cmath.rect(1.0, self.path_yaw - self.state[YAW])

    def residual(self, stamp_s: float, fix: GeoPosition) -> Residual:
        """Compares a fix with the antenna's predicted position at its time."""
        state = self.state
        time_s = stamp_s - state[model.GNSS_DELAY]
        travel = self.travel_to(time_s)
        heading = cmath.rect(1.0, travel.yaw)
        velocity = model.true_speed(state, self._odometry.speed.at(time_s)[0]) * heading
        jacobian = np.zeros(STATE_COUNT, complex)
        jacobian[list(travel.offset_jacobian)] = list(travel.offset_jacobian.values())
        jacobian[YAW] += 1j * self.antenna * heading
        jacobian[[EAST, NORTH, WANDER_EAST, WANDER_NORTH, model.GNSS_DELAY]] = (
            1,
            1j,
            1,
            1j,
            -velocity,
        )
        wander = complex(state[WANDER_EAST], state[WANDER_NORTH])
        offset = self.position.offset_to(fix) - travel.offset - self.antenna * heading - wander
        return Residual(offset, velocity, travel.yaw, np.array([jacobian.real, jacobian.imag]))

    def correct(self, residual: Residual, scatter_m: float) -> bool:
        """Runs the update step. Returns False, and changes nothing, for an outlier."""
        offset = np.array([residual.offset.real, residual.offset.imag])
        jitter = np.array([residual.velocity.real, residual.velocity.imag]) * _JITTER_S
        cross_covariance = self.covariance @ residual.jacobian.T
        innovation_covariance = residual.jacobian @ cross_covariance + np.outer(jitter, jitter)
        innovation_covariance.flat[::3] += scatter_m**2
        information = np.linalg.inv(innovation_covariance)
        squared_distance = offset @ information @ offset
        if not squared_distance <= _OUTLIER_GATE:
            return False
        self._update(
            cross_covariance, information * min(1.0, _SOFT_GATE / (squared_distance or 1.0)), offset
        )
        return True

    def reset_position(self, stamp_s: float, fix: GeoPosition, scatter_m: float) -> None:
        """Resets the position to that of a fix."""
        position = [EAST, NORTH, WANDER_EAST, WANDER_NORTH]
        self._reset_states(position)
        self.position = fix
        self.position = fix.moved(self.residual(stamp_s, fix).offset)
        # Whatever the wander is, the position is wrong by as much the other way.
        wander, jacobian = self.wander_m**2, self.residual(stamp_s, fix).jacobian
        self.covariance[WANDER_EAST, WANDER_EAST] = wander
        self.covariance[WANDER_NORTH, WANDER_NORTH] = wander
        transition = _IDENTITY.copy()
        transition[[EAST, NORTH]] -= jacobian
        self.covariance = transition @ self.covariance @ transition.T
        self.covariance[[EAST, NORTH], [EAST, NORTH]] += scatter_m**2

    def reset_heading(self, yaw: float, sigma: float) -> None:
        """Resets the heading to this one."""
        self._reset_states([YAW])
        self.state[YAW], self.covariance[YAW, YAW] = yaw, sigma**2

    def inflate_variance(self, index: int, sigma: float) -> None:
        """Increases a state's standard deviation to at least `sigma`."""
        self.covariance[index, index] = max(self.covariance[index, index], sigma**2)

    def accuracy_m(self) -> float:
        """Returns one sigma of the position, in the direction in which it is largest."""
        (east, both), (_, north) = self.covariance[:2, :2].tolist()
        return math.sqrt((east + north) / 2 + math.hypot((east - north) / 2, both))

    def _update_at_standstill(self, segment: Segment) -> bool:
        if segment.length or not segment.has_speed or segment.turn_source is not TurnSource.GYRO:
            return False
        rate = segment.turn / segment.duration_s - self.state[model.GYRO_BIAS]
        cross_covariance = self.covariance[:, [model.GYRO_BIAS]]
        innovation_covariance = (
            cross_covariance[model.GYRO_BIAS, 0] + _STANDING_NOISE**2 / segment.duration_s
        )
        if rate**2 > _STANDING_GATE * innovation_covariance:
            return False
        self._update(cross_covariance, np.array([[1 / innovation_covariance]]), np.array([rate]))
        return True

    def _predict(self, segment: Segment, *, is_standing: bool) -> None:
        state = self.state
        travel = model.travel(state, () if is_standing else (segment,))
        transition, decay = _IDENTITY.copy(), math.exp(-segment.duration_s / _WANDER_S)
        for index, share in travel.offset_jacobian.items():
            transition[EAST, index], transition[NORTH, index] = share.real, share.imag
        for index, turn in travel.yaw_jacobian.items():
            transition[YAW, index] = turn
        transition[WANDER_EAST, WANDER_EAST] = transition[WANDER_NORTH, WANDER_NORTH] = decay
        self.covariance = transition @ self.covariance @ transition.T
        turn = travel.yaw - state[YAW]
        self._add_noise(segment, turn, self.wander_m**2 * (1 - decay**2), is_standing=is_standing)
        self.path += travel.offset * cmath.rect(1.0, self.path_yaw - state[YAW])
        self.path_yaw += turn
        state[WANDER_EAST] *= decay
        state[WANDER_NORTH] *= decay
        state[YAW] = travel.yaw - self.position.meridian_convergence(travel.offset)
        self.position = self.position.moved(travel.offset)

    def _add_noise(
        self, segment: Segment, turn: float, wander: float, *, is_standing: bool
    ) -> None:
        metres, variances = abs(segment.length), _DRIFT * segment.duration_s
        blind = 0.0 if segment.has_speed else _BLIND_SPEED_NOISE**2 * segment.duration_s
        along, across = _ALONG_NOISE**2 * metres + blind, _ACROSS_NOISE**2 * metres
        cosine, sine = math.cos(self.state[YAW]), math.sin(self.state[YAW])
        variances[EAST] = along * cosine**2 + across * sine**2
        variances[NORTH] = along * sine**2 + across * cosine**2
        variances[WANDER_EAST] = variances[WANDER_NORTH] = wander
        if segment.turn_source is TurnSource.GYRO:
            variances[YAW] = 0.0 if is_standing else _GYRO_NOISE**2 * segment.duration_s
        else:
            is_steered = segment.turn_source is TurnSource.STEERING
            variances[YAW] = (_STEERING_NOISE if is_steered else _BLIND_TURN_NOISE) ** 2 * metres
        variances[YAW] += _TURN_NOISE**2 * abs(turn)
        self.covariance.flat[:: STATE_COUNT + 1] += variances
        self.covariance[EAST, NORTH] += (along - across) * cosine * sine
        self.covariance[NORTH, EAST] = self.covariance[EAST, NORTH]

    def _update(self, cross_covariance: Array, information: Array, residual: Array) -> None:
        gain = cross_covariance @ information
        covariance = self.covariance - gain @ cross_covariance.T
        self.covariance = (covariance + covariance.T) / 2
        state = self.state = (self.state + gain @ residual).tolist()
        self.position = self.position.moved(complex(state[EAST], state[NORTH]))
        state[EAST] = state[NORTH] = 0.0

    def _reset_states(self, indices: list[int]) -> None:
        self.covariance[indices, :] = self.covariance[:, indices] = 0.0
        for index in indices:
            self.state[index] = 0.0
