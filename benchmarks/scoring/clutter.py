"""Describes a radar's clutter by the same few figures, whether it is real or simulated."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fusion_core import DataContainer
from fusion_core.adapters import SECOND_NS, Profile

Array = np.ndarray[Any, Any]

# A return stands if its speed over the ground, along the line of sight, is below this.
STANDING_SPEED = 1.0
# It is the same as an earlier one that lay this near on the ground, at most this long before.
SAME_WITHIN_M, SAME_WITHIN_S = 1.0, 0.25
# The path is the strip that the vehicle goes on to drive over, up to this far.
PATH_M = 50.0
# What is this near its middle is at the kerb.
KERB_M = 3.0


class Returns(NamedTuple):
    """The returns of one drive, as an array for each property."""

    counts: Array
    """For each scan, as are the next two, which count what stands, and are NaN near the end."""
    in_path: Array
    at_kerb: Array
    ranges: Array
    rcs: Array
    lives: Array
    """For each standing return: for how long its place gives returns, before and after."""
    lives_in_path: Array


def returns_of(reports: Iterable[DataContainer], profile: Profile) -> Returns:
    by_sensor: dict[str, list[DataContainer]] = {"radar": [], "wheels": [], "imu": []}
    for each in reports:
        by_sensor.get(each.sensor, []).append(each)
    scans, mount = by_sensor["radar"], profile.sensors["radar"].mount.x
    seconds, speeds, distances, positions, yaws = _odometry(by_sensor["wheels"], by_sensor["imu"])
    ranges, standing, in_path, at_kerb, is_in_path = [], [], [], [], []
    for scan in scans:
        time_s = scan.stamp_ns / SECOND_NS
        speed, distance, position, yaw = (
            np.interp(time_s, seconds, each) for each in (speeds, distances, positions, yaws)
        )
        sights = scan["x"] - mount + 1j * scan["y"]
        ranges.append(np.abs(sights))
        over_ground = (scan["vx"] + speed + 1j * scan["vy"]) * np.abs(sights) / sights
        stands = np.abs(over_ground.real) < STANDING_SPEED
        points = position + (sights[stands] + mount) * np.exp(1j * yaw)
        standing.append((time_s, points))
        ahead = distance + mount + np.arange(1.0, PATH_M, 0.5)
        apart = np.abs(points[:, None] - np.interp(ahead, distances, positions)).min(axis=1)
        is_known = ahead[-1] <= distances[-1]
        is_in_path.append((apart < profile.vehicle.width / 2) & is_known)
        in_path.append(is_in_path[-1].sum() if is_known else np.nan)
        at_kerb.append((apart < KERB_M).sum() if is_known else np.nan)
    lives = _lives(standing)
    return Returns(
        np.array([len(each["x"]) for each in scans]),
        np.array(in_path),
        np.array(at_kerb),
        np.concatenate(ranges),
        np.concatenate([each["rcs"] for each in scans]),
        lives,
        lives[np.concatenate(is_in_path)],
    )


def figures_of(drives: Sequence[Returns]) -> dict[str, tuple[float, ...]]:
    counts, in_path, at_kerb, ranges, rcs, lives, lives_in_path = map(
        np.concatenate, zip(*drives, strict=True)
    )
    thirds = 10, 50, 90
    return {
        "Returns a scan: 10th, 50th, 90th percentile": tuple(np.percentile(counts, thirds)),
        "Their range in m, likewise": tuple(np.percentile(ranges, thirds)),
        "Their rcs in dBsm, likewise": tuple(np.percentile(rcs, thirds)),
        "The life in s of those that stand, likewise": tuple(np.percentile(lives, thirds)),
        "Standing returns a scan within 3 m of the path's middle": (np.nanmean(at_kerb),),
        "Standing returns a scan in the path": (np.nanmean(in_path),),
        "Their life in s: 10th, 50th, 90th percentile": tuple(np.percentile(lives_in_path, thirds)),
    }


def _odometry(wheels: list[DataContainer], imu: list[DataContainer]) -> tuple[Array, ...]:
    """Returns times, and for each the speed, the distance driven, the position and the yaw."""
    seconds, speeds = np.array([(e.stamp_ns / SECOND_NS, e["speed"]) for e in wheels]).T
    turning = np.array([(e.stamp_ns / SECOND_NS, e["yaw_rate"]) for e in imu]).T
    steps_s = np.diff(seconds, prepend=seconds[0])
    yaws = np.cumsum(np.interp(seconds, *turning) * steps_s)
    steps_m = speeds * steps_s
    return seconds, speeds, np.cumsum(steps_m), np.cumsum(steps_m * np.exp(1j * yaws)), yaws


def _lives(scans: Sequence[tuple[float, Array]]) -> Array:
    """Chains each return to the nearest recent one, and gives each the length of its chain."""
    first_s: list[float] = []
    last_s: list[float] = []
    chains: list[int] = []
    recent: dict[int, complex] = {}
    for time_s, points in scans:
        recent = {n: each for n, each in recent.items() if time_s - last_s[n] <= SAME_WITHIN_S}
        numbers, taken = list(recent), set()
        apart = np.abs(points[:, None] - np.array(list(recent.values())))
        chain_of: dict[int, int] = {}
        near = np.argwhere(apart < SAME_WITHIN_M)
        for new, old in near[apart[near[:, 0], near[:, 1]].argsort()].tolist():
            if new not in chain_of and old not in taken:
                chain_of[new] = numbers[old]
                taken.add(old)
        for new, point in enumerate(points.tolist()):
            number = chain_of.get(new, len(first_s))
            if new not in chain_of:
                first_s.append(time_s)
                last_s.append(time_s)
            last_s[number], recent[number] = time_s, point
            chains.append(number)
    lives: Array = (np.array(last_s) - np.array(first_s))[chains]
    return lives
