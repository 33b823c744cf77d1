"""An extended Kalman filter of the pose, and of what is wrong with the sensors."""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np

from fusion_plugins.localization import model
from fusion_plugins.localization.earth import Place
from fusion_plugins.localization.model import (
    EAST,
    NORTH,
    STATE_COUNT,
    WANDER_EAST,
    WANDER_NORTH,
    YAW,
)
from fusion_plugins.motion.odometry import Odometry, Piece, Turning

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
_DOUBTED, _REJECTED = 6.0, 30.0

_IDENTITY = np.eye(STATE_COUNT)
_DRIFT = np.array([model.PRIORS.get(n, (0, 0, 0.0))[2] for n in range(STATE_COUNT)]) ** 2


class Residual(NamedTuple):
    """A fix less its prediction."""

    offset: complex
    velocity: complex
    yaw: float
    by_state: Array


class PoseFilter:
    """It runs only forward. A fix of another time is compared with where the truck was then.

    The position is kept as a place on the earth, and the states EAST and NORTH are its error.
    """

    def __init__(self, odometry: Odometry, time_s: float, antenna: complex) -> None:
        self.time_s = time_s
        self.place = Place(0.0, 0.0)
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
        for piece in self._odometry.pieces(self.time_s, max(to_s, self.time_s)):
            self._predict(piece, is_standing=self._learns_standing(piece))
        self.time_s = max(to_s, self.time_s)

    def travel_to(self, time_s: float) -> model.Travel:
        return model.travel(self.state, self._odometry.pieces(self.time_s, time_s))

    def antenna_on_path(self, stamp_s: float) -> complex:
        travel = self.travel_to(stamp_s - self.state[model.GNSS_DELAY])
        offset = travel.offset + self.antenna * cmath.rect(1.0, travel.yaw)
        return self.path + offset * cmath.rect(1.0, self.path_yaw - self.state[YAW])

    def residual(self, stamp_s: float, fix: Place) -> Residual:
        state = self.state
        time_s = stamp_s - state[model.GNSS_DELAY]
        travel = self.travel_to(time_s)
        heading = cmath.rect(1.0, travel.yaw)
        velocity = model.true_speed(state, self._odometry.speed.at(time_s)[0]) * heading
        by_state = np.zeros(STATE_COUNT, complex)
        by_state[list(travel.offset_by)] = list(travel.offset_by.values())
        by_state[YAW] += 1j * self.antenna * heading
        by_state[[EAST, NORTH, WANDER_EAST, WANDER_NORTH, model.GNSS_DELAY]] = (
            1,
            1j,
            1,
            1j,
            -velocity,
        )
        wander = complex(state[WANDER_EAST], state[WANDER_NORTH])
        offset = self.place.offset_to(fix) - travel.offset - self.antenna * heading - wander
        return Residual(offset, velocity, travel.yaw, np.array([by_state.real, by_state.imag]))

    def correct(self, residual: Residual, scatter_m: float) -> bool:
        """False if the fix is an outlier."""
        offset = np.array([residual.offset.real, residual.offset.imag])
        jitter = np.array([residual.velocity.real, residual.velocity.imag]) * _JITTER_S
        shared = self.covariance @ residual.by_state.T
        spread = residual.by_state @ shared + np.outer(jitter, jitter)
        spread.flat[::3] += scatter_m**2
        weight = np.linalg.inv(spread)
        surprise = offset @ weight @ offset
        if not surprise <= _REJECTED:
            return False
        self._update(shared, weight * min(1.0, _DOUBTED / (surprise or 1.0)), offset)
        return True

    def move_to(self, stamp_s: float, fix: Place, scatter_m: float) -> None:
        """Forgets the position, and takes the fix's."""
        position = [EAST, NORTH, WANDER_EAST, WANDER_NORTH]
        self._forget(position)
        self.place = fix
        self.place = fix.moved(self.residual(stamp_s, fix).offset)
        # Whatever the wander is, the position is wrong by as much the other way.
        wander, by_state = self.wander_m**2, self.residual(stamp_s, fix).by_state
        self.covariance[WANDER_EAST, WANDER_EAST] = wander
        self.covariance[WANDER_NORTH, WANDER_NORTH] = wander
        change = _IDENTITY.copy()
        change[[EAST, NORTH]] -= by_state
        self.covariance = change @ self.covariance @ change.T
        self.covariance[[EAST, NORTH], [EAST, NORTH]] += scatter_m**2

    def turn_to(self, yaw: float, sigma: float) -> None:
        """Forgets the heading, and takes this one."""
        self._forget([YAW])
        self.state[YAW], self.covariance[YAW, YAW] = yaw, sigma**2

    def doubt(self, index: int, sigma: float) -> None:
        self.covariance[index, index] = max(self.covariance[index, index], sigma**2)

    def accuracy_m(self) -> float:
        """One sigma, in the direction in which it is largest."""
        (east, both), (_, north) = self.covariance[:2, :2].tolist()
        return math.sqrt((east + north) / 2 + math.hypot((east - north) / 2, both))

    def _learns_standing(self, piece: Piece) -> bool:
        if piece.length or not piece.has_speed or piece.turning is not Turning.GYRO:
            return False
        rate = piece.turn / piece.duration_s - self.state[model.GYRO_BIAS]
        shared = self.covariance[:, [model.GYRO_BIAS]]
        spread = shared[model.GYRO_BIAS, 0] + _STANDING_NOISE**2 / piece.duration_s
        if rate**2 > _STANDING_GATE * spread:
            return False
        self._update(shared, np.array([[1 / spread]]), np.array([rate]))
        return True

    def _predict(self, piece: Piece, *, is_standing: bool) -> None:
        state = self.state
        travel = model.travel(state, () if is_standing else (piece,))
        change, kept = _IDENTITY.copy(), math.exp(-piece.duration_s / _WANDER_S)
        for index, share in travel.offset_by.items():
            change[EAST, index], change[NORTH, index] = share.real, share.imag
        for index, turn in travel.yaw_by.items():
            change[YAW, index] = turn
        change[WANDER_EAST, WANDER_EAST] = change[WANDER_NORTH, WANDER_NORTH] = kept
        self.covariance = change @ self.covariance @ change.T
        turn = travel.yaw - state[YAW]
        self._add_noise(piece, turn, self.wander_m**2 * (1 - kept**2), is_standing=is_standing)
        self.path += travel.offset * cmath.rect(1.0, self.path_yaw - state[YAW])
        self.path_yaw += turn
        state[WANDER_EAST] *= kept
        state[WANDER_NORTH] *= kept
        state[YAW] = travel.yaw - self.place.east_turns(travel.offset)
        self.place = self.place.moved(travel.offset)

    def _add_noise(self, piece: Piece, turn: float, wander: float, *, is_standing: bool) -> None:
        metres, variances = abs(piece.length), _DRIFT * piece.duration_s
        blind = 0.0 if piece.has_speed else _BLIND_SPEED_NOISE**2 * piece.duration_s
        along, across = _ALONG_NOISE**2 * metres + blind, _ACROSS_NOISE**2 * metres
        cosine, sine = math.cos(self.state[YAW]), math.sin(self.state[YAW])
        variances[EAST] = along * cosine**2 + across * sine**2
        variances[NORTH] = along * sine**2 + across * cosine**2
        variances[WANDER_EAST] = variances[WANDER_NORTH] = wander
        if piece.turning is Turning.GYRO:
            variances[YAW] = 0.0 if is_standing else _GYRO_NOISE**2 * piece.duration_s
        else:
            is_steered = piece.turning is Turning.STEERING
            variances[YAW] = (_STEERING_NOISE if is_steered else _BLIND_TURN_NOISE) ** 2 * metres
        variances[YAW] += _TURN_NOISE**2 * abs(turn)
        self.covariance.flat[:: STATE_COUNT + 1] += variances
        self.covariance[EAST, NORTH] += (along - across) * cosine * sine
        self.covariance[NORTH, EAST] = self.covariance[EAST, NORTH]

    def _update(self, shared: Array, weight: Array, residual: Array) -> None:
        gain = shared @ weight
        covariance = self.covariance - gain @ shared.T
        self.covariance = (covariance + covariance.T) / 2
        state = self.state = (self.state + gain @ residual).tolist()
        self.place = self.place.moved(complex(state[EAST], state[NORTH]))
        state[EAST] = state[NORTH] = 0.0

    def _forget(self, indices: list[int]) -> None:
        self.covariance[indices, :] = self.covariance[:, indices] = 0.0
        for index in indices:
            self.state[index] = 0.0
