"""The strip that the truck is predicted to sweep, and how wrong that prediction may be."""

import cmath
import math
from typing import Annotated, Any

import numpy as np

from fusion_core import compiled_part
from fusion_plugins.tracking.kernels.shape import clamped

# A lane camera's curvature is that of the road about this far ahead, and it sees no further than
# this.
LANE_CURVATURE_AT_M, _LANE_PREVIEW_M = 25, 45.0
_STEP_M, _STEPS = 2.5, 100
# Nobody keeps turning: after this angle the wheel is taken to be straight.
_MAX_TURN = math.radians(70)
# In m/s², as one sigma: how the driver, or the road beyond the camera's sight, may swerve from it.
_STEERING, _UNSEEN_BEND, _HINTED_BEND = 0.12, 0.12, 1.3
# Below these speeds drivers weave round what is parked. A row of things in the way is a bend's
# edge.
_TOWN_SPEEDS, _TOWN_STEERING, _ROW_BEND = (8.0, 14.0), 0.35, 0.5
# A road's bend mostly goes on, but a turn as sharp as this may well end. One that is tightening or
# opening may go on doing so.
_BEND_SHARE, _TURN_SHARE, _SHARP_CURVATURE, _CHANGE_SHARE = 0.08, 0.4, 0.05, 0.6
# The camera blurs where a bend begins or ends, by this much.
_BEND_START_M = 7.0
# A lane that bends more sharply than this turns at a junction, and one curvature fits it badly.
_ROAD_CURVATURE = 0.008

PATH = np.dtype(
    [
        # The line's start beside the rear axle, its heading there, and its curvature for each metre
        # ahead. The last holds from there on.
        ("offset", float),
        ("heading", float),
        ("curvatures", float, LANE_CURVATURE_AT_M + 1),
        # Whether it is a lane's middle, and not the arc of the present yaw rate.
        ("is_lane", bool),
        # By how much the curvature has lately changed.
        ("change", float),
        # The truck moves sideways from the line at this speed, until it is at this offset from it.
        ("drift", float),
        ("drifts_to", float),
        # The variances of the radars' yaw and of the gyro's bias.
        ("yaw_variance", float),
        ("bias_variance", float),
        ("speed", float),
        ("is_speed_known", bool),
        ("half_width", float),
        ("bumper", float),
    ],
    align=True,
)
Path = Annotated[Any, PATH, 0]
# For each step along the line: its point, and its direction.
Line = Annotated[Any, complex, 2]


@compiled_part
def line_of(path: Path) -> Line:
    line, point, heading = np.empty((_STEPS, 2), np.complex128), 1j * path.offset, path.heading
    for step in range(_STEPS):
        line[step, 0], line[step, 1] = point, cmath.rect(1.0, heading)
        turn = _STEP_M * path.curvatures[min(int((step + 0.5) * _STEP_M), LANE_CURVATURE_AT_M)]
        turn = clamped(heading + turn, -_MAX_TURN, _MAX_TURN) - heading
        point += cmath.rect(_STEP_M, heading + turn / 2)
        heading += turn
    return line


@compiled_part
def locate(line: Line, point: complex) -> tuple[float, float, complex]:
    """Returns a point's distance along the line and to its left, and the line's direction there."""
    step, own = 0, 0j
    for _ in range(6):
        own = (point - line[step, 0]) * line[step, 1].conjugate()
        nearer = int(clamped(step + own.real / _STEP_M + 0.5, 0, _STEPS - 1))
        if nearer == step:
            break
        step = nearer
    own = (point - line[step, 0]) * line[step, 1].conjugate()
    return step * _STEP_M + own.real, own.imag, line[step, 1]


@compiled_part
def own_offset(path: Path, time_s: float) -> float:
    """Returns how far to the left of the line the truck's front will be after this time."""
    present = -path.offset - path.heading * path.bumper if path.is_lane else 0.0
    low, high = min(present, path.drifts_to), max(present, path.drifts_to)
    # In a turn the front swings out beyond the rear axle's track.
    swing = clamped(path.curvatures[0] * path.bumper**2 / 2, -2.0, 2.0)
    return clamped(present + path.drift * time_s, low, high) - swing


@compiled_part
def path_sigma(path: Path, along: float, has_hint: bool) -> float:
    """Returns the doubt of where the line lies, at a distance. A hint suggests an unseen bend."""
    speed, ahead = max(abs(path.speed), 3.0), max(along - path.bumper, 0.0)
    if path.is_lane:
        unseen_s = max(along - _LANE_PREVIEW_M, 0.0) / speed
        unseen = (_HINTED_BEND if has_hint else _UNSEEN_BEND) * unseen_s**2 / 2
        bending = _CHANGE_SHARE * abs(path.change) * max(along - LANE_CURVATURE_AT_M, 0.0) ** 2 / 2
        bending += (
            _BEND_START_M * abs(path.curvatures[LANE_CURVATURE_AT_M] - path.curvatures[0]) * ahead
        )
        sharpest = max(abs(path.curvatures[0]), abs(path.curvatures[LANE_CURVATURE_AT_M]))
        bending += max(sharpest - _ROAD_CURVATURE, 0.0) * ahead * (ahead + path.bumper) / 2
        return math.sqrt(0.05**2 + (0.001 * along) ** 2 + unseen**2 + bending**2)
    town = clamped((_TOWN_SPEEDS[1] - speed) / (_TOWN_SPEEDS[1] - _TOWN_SPEEDS[0]), 0.0, 1.0)
    swerve = _STEERING + (_TOWN_STEERING - _STEERING) * town + _ROW_BEND * has_hint
    own = abs(path.curvatures[0])
    turning = own * (_BEND_SHARE + (_TURN_SHARE - _BEND_SHARE) * min(own / _SHARP_CURVATURE, 1.0))
    turning += _CHANGE_SHARE * abs(path.change)
    curvature = swerve / speed**2 + math.sqrt(path.bias_variance) / speed
    # A change of the turn also swings the front, which is ahead of the rear axle.
    spread: float = curvature * ahead**2 / 2 + turning * ahead * (ahead + path.bumper) / 2
    return 0.08 + spread
