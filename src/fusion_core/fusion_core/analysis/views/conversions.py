"""The fields of the standard message for a pose, a fix, a scan, a grid and the tracks."""

import cmath
import math

import numpy as np

from fusion_core.analysis.geometry import Array, grid_cells
from fusion_core.analysis.scene.sensed import track_outlines
from fusion_core.analysis.views.messages import Fields, pose
from fusion_core.data.container import DataContainer

_APPROXIMATED = 1
# The variance of what is not measured on flat ground: height, roll and pitch.
_UNKNOWN = 1e6
# Dead reckoning knows no error of its own, so these are assumed, as one sigma: of the speed, as a
# share and in m/s, and of the yaw rate, in rad/s.
_SPEED_SHARE, _SPEED_SIGMA, _YAW_RATE_SIGMA = 0.02, 0.1, math.radians(0.3)


def odometry(
    report: DataContainer, sigmas: tuple[float, float], speed: float, yaw_rate: float
) -> Fields:
    """Takes a report with x, y and yaw, and one sigma of its position and of its yaw."""
    place = pose(complex(report["x"], report["y"]), report["yaw"])
    twist = {"linear": {"x": speed}, "angular": {"z": yaw_rate}}
    speed_sigma = math.hypot(_SPEED_SIGMA, _SPEED_SHARE * speed)
    return {
        "pose": {"pose": place, "covariance": _covariance(*sigmas)},
        "twist": {"twist": twist, "covariance": _covariance(speed_sigma, _YAW_RATE_SIGMA)},
    }


def dead_reckoning_sigmas(distance: float, moving_s: float) -> tuple[float, float]:
    """Gives one sigma of the position and of the yaw, after so long on the move."""
    yaw = min(_YAW_RATE_SIGMA * max(moving_s, 1.0), math.pi)
    return math.hypot(_SPEED_SIGMA, distance * _SPEED_SHARE, distance * min(yaw / 2, 1.0)), yaw


def _covariance(linear: float, angular: float) -> Array:
    return np.diag([linear**2, linear**2, _UNKNOWN, _UNKNOWN, _UNKNOWN, angular**2]).ravel()


def fix(report: DataContainer) -> Fields:
    variance = report.get("accuracy", 0.0) ** 2
    return {
        "latitude": report["latitude"],
        "longitude": report["longitude"],
        "altitude": math.nan,
        "position_covariance": np.diag([variance, variance, 0.0]).ravel(),
        "position_covariance_type": _APPROXIMATED if variance else 0,
    }


def scan(report: DataContainer) -> Fields:
    first, step, ranges = report["angle_min"], report["angle_increment"], report["ranges"]
    return {
        "angle_min": first,
        "angle_max": first + step * (len(ranges) - 1),
        "angle_increment": step,
        "range_max": report.get("range_max", math.inf),
        "ranges": ranges,
    }


def grid(report: DataContainer, truck: complex, yaw: float) -> Fields:
    """Lays the cells along the axes of the frame in which the truck has this pose.

    Nav2 ignores a grid's rotation.
    """
    cells, step, facing = grid_cells(report), report["resolution"], cmath.rect(1.0, yaw)
    size, corner = len(cells), truck + complex(report["x"], report["y"]) * facing
    axis = facing * cmath.rect(1.0, report["yaw"])
    half = size * step * (1 + 1j) / 2
    origin, steps = corner + half * axis - half, np.arange(size) + 0.5
    own = ((origin - corner) / step + steps + 1j * steps[:, None]) / axis
    # What lies outside falls on a border of unknown cells.
    rows, columns = (
        np.clip(np.floor(e).astype(int) + 1, 0, size + 1) for e in (own.imag, own.real)
    )
    states = np.pad(cells, 1)[rows, columns]
    return {
        "info": {"resolution": step, "width": size, "height": size, "origin": pose(origin)},
        "data": np.array([0, -1, 100], np.int8)[states.ravel() + 1],
    }


def detections(tracks: DataContainer, head: Fields) -> Fields:
    found = []
    for each in track_outlines(tracks):
        centre = pose(complex(each.x, each.y), each.yaw, each.height / 2)
        size = {"x": each.length, "y": each.width, "z": each.height}
        hypothesis = {"class_id": each.kind or "unknown", "score": each.existence}
        found.append(
            {
                "header": head,
                "results": [{"hypothesis": hypothesis, "pose": {"pose": centre}}],
                "bbox": {"center": centre, "size": size},
                "id": f"{each.id:.0f}",
            }
        )
    return {"header": head, "detections": found}
