"""Checks whether the truck may move into the lane beside it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fusion_core import Kind

# It must stay clear for the lane change and some more, with this much room at both ends.
CLEAR_FOR_S = 8.0
ROOM_M = 12.0
FAR_M = 120.0
STANDING_SPEED = 1.5
LEAST_EXISTENCE = 0.5
# A track without a length is an object's rear. What is not known to be short may be a truck.
SHORT_KINDS = (Kind.CAR, Kind.MOTORCYCLE, Kind.BICYCLE)
SHORT_M, LONG_M = 5.0, 19.0
# A laser is believed this far. So many returns are no rain.
LASER_M, LASER_RETURNS = 30.0, 4


def is_free(
    tracks: Mapping[str, Any],
    lane: Mapping[str, Any],
    side: int,
    rear: float,
    front: float,
    speed: float,
    least_speed: float,
) -> bool:
    """Returns whether the adjacent lane stays clear of all tracks during a lane change.

    `side` is 1 for the left and -1 for the right. `rear` and `front` are the truck's x.

    What is not far ahead, and slower than `least_speed`, would soon have to be passed.
    """
    x, width = tracks["x"], lane["left"] - lane["right"]
    across = tracks["y"] - _middle(lane, side, x)
    lengths = np.where(np.isin(tracks["kind"], SHORT_KINDS), SHORT_M, LONG_M)
    if "length" in tracks:
        measured = np.fmax(tracks["length"], tracks["width"])
        x, lengths = (
            x - np.nan_to_num(tracks["length"]) / 2,
            np.where(tracks["length"] > 0, measured, lengths),
        )
    later = x + tracks["vx"] * CLEAR_FOR_S
    is_behind = np.maximum(x, later) + lengths < rear - ROOM_M
    is_ahead = np.minimum(x, later) > front + ROOM_M
    ground, is_far = tracks["vx"] + speed, x > front + FAR_M
    is_ahead &= (ground >= least_speed) | is_far
    # That far off, a post beside the road cannot be told from something that stands in the lane.
    is_ahead |= is_far & (np.abs(ground) < STANDING_SPEED)
    # The barrier's posts stand at the lane's edge.
    is_post = (tracks["kind"] == Kind.UNKNOWN) & (np.abs(ground) < STANDING_SPEED)
    is_in_lane = np.abs(across) < width * np.where(is_post, 0.35, 0.65)
    is_there = tracks.get("existence", 1.0) >= LEAST_EXISTENCE
    return not np.any(is_in_lane & is_there & ~is_behind & ~is_ahead)


def beam_ends(scan: Mapping[str, Any]) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
    """Returns how far each valid beam of a scan has got, and which of them met something there.

    The ends are in base_link, as x + y * 1j. They are NaN if the laser's place is not known.
    """
    ranges = scan["ranges"]
    beams, reach = np.flatnonzero(ranges > 0), min(LASER_M, scan.get("range_max", math.inf))
    bearings = scan["mount_yaw"] + scan["angle_min"] + scan["angle_increment"] * beams
    ends = np.minimum(ranges[beams], reach) * np.exp(1j * bearings)
    return complex(scan["mount_x"], scan["mount_y"]) + ends, ranges[beams] < reach


def is_seen(ends: np.ndarray[Any, Any], lane: Mapping[str, Any], side: int, front: float) -> bool:
    """Returns whether a laser's beams cross the middle of the adjacent lane, ahead of `front`."""
    is_across = side * (ends.imag - _middle(lane, side, ends.real)) > 0
    return bool(np.count_nonzero(is_across & (ends.real > front)) >= LASER_RETURNS)


def is_walled_off(points: np.ndarray[Any, Any], lane: Mapping[str, Any], side: int) -> bool:
    """Returns whether a laser's returns, as x + y * 1j, lie in the adjacent lane."""
    across = np.abs(points.imag - _middle(lane, side, points.real))
    return bool(np.count_nonzero(across < (lane["left"] - lane["right"]) / 2) >= LASER_RETURNS)


def _middle(lane: Mapping[str, Any], side: int, x: np.ndarray[Any, Any]) -> Any:
    middle = (lane["left"] + lane["right"]) / 2 + side * (lane["left"] - lane["right"])
    return middle + lane["heading"] * x + lane["curvature"] * x**2 / 2
