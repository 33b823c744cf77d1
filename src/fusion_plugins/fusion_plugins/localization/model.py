"""The pose filter's states, their priors and its motion model."""

import cmath
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fusion_plugins.motion.odometry import Segment, TurnSource, chord

(
    EAST,
    NORTH,
    YAW,
    WANDER_EAST,
    WANDER_NORTH,
    GNSS_DELAY,
    SPEED_DELAY,
    SPEED_SCALE,
    SPEED_OFFSET,
    WHEEL_OFFSET,
    ANTENNA_AHEAD,
    SLIP,
    GYRO_BIAS,
    GYRO_SCALE,
    STEERING_BIAS,
    STEERING_SCALE,
    UNDERSTEER,
    MAP_EAST,
    MAP_NORTH,
    LANE_OFFSET,
    TRAFFIC_SIDE,
) = range(STATE_COUNT := 21)
MAP_STATES = slice(MAP_EAST, STATE_COUNT)


class Prior(NamedTuple):
    """The initial value and uncertainty of one state."""

    mean: float
    sigma: float
    drift: float
    """Its random walk in one second."""


PRIORS = {
    # Receivers that are stamped on arrival are late, most by little. In s.
    GNSS_DELAY: Prior(0.0, 0.1, 1e-4),
    # A speed that is polled gets a wider prior. In s.
    SPEED_DELAY: Prior(0.0, 0.02, 1e-4),
    # Tyres wear by about 3 %, and grow with heat.
    SPEED_SCALE: Prior(1.0, 0.02, 5e-5),
    # A speed in whole km/h may be rounded down. In m/s, while moving.
    SPEED_OFFSET: Prior(0.0, 0.1, 1e-4),
    # How far the measuring wheel runs to the left of the middle. In m.
    WHEEL_OFFSET: Prior(0.0, 0.5, 1e-3),
    # An antenna ahead of where the profile has it swings into a bend. In m.
    ANTENNA_AHEAD: Prior(0.0, 1.5, 1e-3),
    # Tyres creep outward by about 4° for each g. In rad for each m/s².
    SLIP: Prior(0.007, 0.005, 1e-5),
    # An uncalibrated automotive gyro: half a degree a second. In rad/s.
    GYRO_BIAS: Prior(0.0, 0.01, 1e-5),
    GYRO_SCALE: Prior(1.0, 0.02, 1e-5),
    # As a curvature: about 4° at a truck's steering wheel. In 1/m.
    STEERING_BIAS: Prior(0.0, 1e-3, 1e-5),
    STEERING_SCALE: Prior(1.0, 0.1, 1e-4),
    # The same steering gives half the curvature at about 30 m/s. In s²/m².
    UNDERSTEER: Prior(1e-3, 1e-3, 1e-6),
    # Roads are traced from aerial pictures, which lie a metre or two off. In m.
    MAP_EAST: Prior(0.0, 1.5, 0.0),
    MAP_NORTH: Prior(0.0, 1.5, 0.0),
    # How far the truck is to the left of where traffic usually drives. In m.
    LANE_OFFSET: Prior(0.0, 1.2, 0.0),
    # 1 if it keeps to the middle of a two-way road's left half, and -1 for the right half.
    TRAFFIC_SIDE: Prior(0.0, 0.7, 1e-3),
}
# The delay of a receiver that filters its fixes, or sends them over a slow link. In s.
LATE_RECEIVER = Prior(0.8, 0.6, 1e-4)


class Travel(NamedTuple):
    """A predicted displacement and heading, with their derivatives by each state.

    Offsets are east + north * 1j.
    """

    offset: complex
    yaw: float
    offset_jacobian: dict[int, complex]
    yaw_jacobian: dict[int, float]


def travel(state: Sequence[float], segments: Iterable[Segment]) -> Travel:
    """Integrates the odometry, corrected by the state's calibration."""
    offset, yaw = 0j, state[YAW]
    offset_jacobian: dict[int, complex] = {}
    yaw_jacobian = {YAW: 1.0}
    for segment in segments:
        turn, turn_jacobian = _turn(state, segment)
        move, move_jacobian = _move(state, segment, turn)
        direction = chord(1.0, turn) * cmath.rect(1.0, yaw)
        step = move * direction
        for index, share in yaw_jacobian.items():
            offset_jacobian[index] = offset_jacobian.get(index, 0j) + 1j * step * share
        for index, change in move_jacobian.items():
            offset_jacobian[index] = offset_jacobian.get(index, 0j) + change * direction
        for index, share in turn_jacobian.items():
            offset_jacobian[index] = offset_jacobian.get(index, 0j) + 0.5j * step * share
            yaw_jacobian[index] = yaw_jacobian.get(index, 0.0) + share
        offset, yaw = offset + step, yaw + turn
    return Travel(offset, yaw, offset_jacobian, yaw_jacobian)


def in_reverse(segment: Segment) -> Segment:
    """Returns what a segment was if the truck reversed, and its speed did not say so."""
    duration_s, length, turn, first_speed, last_speed, has_speed, source = segment
    turn = -turn if source is TurnSource.STEERING else turn
    return Segment(duration_s, -length, turn, -first_speed, -last_speed, has_speed, source)


def true_speed(state: Sequence[float], measured: float) -> float:
    """Corrects a measured wheel speed by the estimated scale and offset."""
    return (
        measured
        and measured * state[SPEED_SCALE] + math.copysign(1, measured) * state[SPEED_OFFSET]
    )


def _turn(state: Sequence[float], segment: Segment) -> tuple[float, dict[int, float]]:
    if segment.turn_source is TurnSource.GYRO:
        raw, scale = segment.turn - state[GYRO_BIAS] * segment.duration_s, state[GYRO_SCALE]
        return raw * scale, {GYRO_BIAS: -segment.duration_s * scale, GYRO_SCALE: raw}
    if segment.turn_source is TurnSource.UNKNOWN:
        return 0.0, {}
    speed_squared, scale = (segment.length / segment.duration_s) ** 2, state[STEERING_SCALE]
    loss = 1 + max(state[UNDERSTEER], 0.0) * speed_squared
    raw = (segment.turn - state[STEERING_BIAS] * segment.length) / loss
    return raw * scale, {
        STEERING_BIAS: -segment.length * scale / loss,
        STEERING_SCALE: raw,
        UNDERSTEER: -raw * scale * speed_squared / loss,
    }


def _move(
    state: Sequence[float], segment: Segment, turn: float
) -> tuple[complex, dict[int, complex]]:
    """Returns a segment's displacement as ahead + left * 1j, and its derivatives."""
    speed = segment.length / segment.duration_s
    jacobian: dict[int, complex] = {
        SPEED_SCALE: segment.length,
        SPEED_DELAY: segment.last_speed - segment.first_speed,
        SPEED_OFFSET: speed and math.copysign(1, speed) * segment.duration_s,
        WHEEL_OFFSET: turn,
        ANTENNA_AHEAD: 1j * turn,
        SLIP: -1j * speed**2 * turn,
    }
    return sum([state[index] * change for index, change in jacobian.items()], 0j), jacobian
