"""Finds people just ahead of the cab, where the driver cannot see them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from fusion_core import Kind, SystemFunctions

# UN R159's zone ends this far ahead of the bumper, and this far beyond each side.
AHEAD_M, BESIDE_M = 3.7, 0.5
# Who walks into it within this time counts already.
_SOON_S = 1.0
PEOPLE = (Kind.PEDESTRIAN, Kind.BICYCLE, Kind.ANIMAL)
# In a laser's scan, a person is this wide at most, and stands this far before all else.
_MAX_WIDTH_M, _STANDS_OUT_M, _SEARCHED_M = 1.0, 0.6, 8.0
_MAX_AGE_S = 0.5


def is_somebody_ahead(system: SystemFunctions, tracks: Mapping[str, Any] | None) -> bool:
    """Whether the tracks or a laser show a person in the zone."""
    bumper, half = system.vehicle.bumper, system.vehicle.width / 2 + BESIDE_M
    if tracks is not None:
        for row in np.flatnonzero(np.abs(tracks["x"] - bumper - AHEAD_M / 2) < AHEAD_M / 2 + 0.3):
            y = tracks["y"][row]
            later = y + _SOON_S * tracks["vy"][row]
            if tracks["kind"][row] in PEOPLE and min(y, later) < half and max(y, later) > -half:
                return True
    return any(
        0 < each.real - bumper < AHEAD_M and abs(each.imag) < half
        for points in laser_points(system, _SEARCHED_M)
        for each in _narrow_things(points)
    )


def laser_points(system: SystemFunctions, within_m: float) -> Iterator[np.ndarray[Any, Any]]:
    """Yields each working laser's returns in base_link as x + y * 1j, beam by beam."""
    for sensor in system.sensors("laser"):
        ranges, first, step = (
            system.value(sensor.name, key, _MAX_AGE_S)
            for key in ("ranges", "angle_min", "angle_increment")
        )
        if isinstance(ranges, np.ndarray) and first is not None and step is not None:
            beams, mount = np.flatnonzero((ranges > 0) & (ranges < within_m)), sensor.mount
            (scan,) = system.latest(sensor.name, 1)
            place = complex(scan.get("mount_x", mount.x), scan.get("mount_y", mount.y))
            if len(beams):
                bearings = scan.get("mount_yaw", mount.yaw) + first + step * beams
                yield place + ranges[beams] * np.exp(1j * bearings)


def _narrow_things(points: np.ndarray[Any, Any]) -> Iterator[complex]:
    """A single return may be rain, and what is wide is a vehicle or a wall."""
    for group in np.split(points, np.flatnonzero(np.abs(np.diff(points)) > _STANDS_OUT_M) + 1):
        if len(group) > 1 and abs(group[-1] - group[0]) < _MAX_WIDTH_M:
            yield group.mean()
