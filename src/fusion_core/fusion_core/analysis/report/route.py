"""Lays dead-reckoned routes over the GNSS route. Points are east + north * 1j, in metres."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymap3d

from fusion_core.analysis.map_roads import MapRoads, placed
from fusion_core.analysis.report.trace import Trace

Array = np.ndarray[Any, Any]

# The start heading is fitted over this much driving: long against GNSS noise, short against drift.
ALIGN_OVER_M = 40.0
# With less than this, noise would decide the heading.
_MIN_DRIVEN_M = 3.0


@dataclass(frozen=True)
class Line:
    """A named route: its points and their times."""

    name: str
    seconds: Array
    points: Array


def gnss_lines(fixes: dict[str, Trace]) -> list[Line]:
    """Projects each sensor's fixes into one plane, which touches the earth at the first fix."""
    lines, origin = [], None
    for name, trace in fixes.items():
        seconds, latitude, longitude = trace.columns()
        latitude = np.clip(latitude, -90, 90)
        origin = origin or (latitude[0], longitude[0], 0.0)
        east, north, _ = pymap3d.geodetic2enu(latitude, longitude, 0.0, *origin)
        lines.append(Line(name, seconds, np.atleast_1d(east + 1j * north)))
    return lines


def road_lines(roads: MapRoads, fixes: dict[str, Trace]) -> Array:
    """Projects the map's segments into the plane of `gnss_lines`, each as its ends' x and y."""
    if not (roads.segments and fixes):
        return np.zeros((0, 2, 2))
    _, latitude, longitude = next(iter(fixes.values())).columns()
    return placed(np.array(list(roads.segments)), (np.clip(latitude[0], -90, 90), longitude[0]))


def route_line(name: str, trace: Trace) -> Line:
    """Makes a line of a dead-reckoned trace, in that trace's own frame."""
    seconds, x, y, *_ = trace.columns()
    return Line(name, seconds, x + 1j * y)


def aligned(route: Line, gnss: Line) -> Line | None:
    """Shifts and turns a route, without scaling it, so that its start lies on the GNSS route.

    Gives None if the two share no driving.
    """
    shared = (gnss.seconds >= route.seconds[0]) & (gnss.seconds <= route.seconds[-1])
    fixes = gnss.points[shared]
    own = np.interp(gnss.seconds[shared], route.seconds, route.points)
    if len(own) < 2:
        return None
    driven = np.concatenate([[0.0], np.cumsum(np.abs(np.diff(own)))])
    if driven[-1] < _MIN_DRIVEN_M:
        return None
    count = int(np.searchsorted(driven, ALIGN_OVER_M)) + 1
    own, fixes = own[:count], fixes[:count]
    turn = np.exp(1j * np.angle(np.vdot(own - own.mean(), fixes - fixes.mean())))
    return Line(route.name, route.seconds, (route.points - own[0]) * turn + fixes[0])


def final_error_m(route: Line, gnss: Line) -> float:
    """Measures the distance between two routes at the last time that both cover."""
    end = min(route.seconds[-1], gnss.seconds[-1])
    here, there = (np.interp(end, line.seconds, line.points) for line in (route, gnss))
    return float(abs(here - there))
