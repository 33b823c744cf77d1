"""Makes shapes of what sensors and fusion plugins report: lanes, objects, scans and free space."""

import math
from collections.abc import Container, Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from fusion_core.analysis.geometry import Array
from fusion_core.analysis.scene import colours
from fusion_core.data.container import DataContainer
from fusion_core.data.roles import Kind
from fusion_core.plugin.drawing import MAX_DISTANCE_M
from fusion_core.plugin.shapes import Box, Drawable, Line, Points, Polygon

_LANE_AHEAD_M = np.arange(-20.0, 121.0, 10.0)
# Length, width and height. A track that has none is drawn as usual for its kind.
_SIZES: dict[float, tuple[float, float, float]] = {
    Kind.CAR: (4.5, 1.8, 1.5),
    Kind.TRUCK: (16.5, 2.55, 4.0),
    Kind.BUS: (12.0, 2.55, 3.2),
    Kind.MOTORCYCLE: (2.2, 0.8, 1.5),
    Kind.BICYCLE: (1.8, 0.6, 1.8),
    Kind.PEDESTRIAN: (0.6, 0.6, 1.8),
}
_STRAIGHT_RAD = 0.02
_DEFAULT_SIZE = (1.0, 1.0, 1.0)
_KIND_NAMES: dict[float, str] = {kind: kind.name.lower() for kind in list(Kind)[1:]}
# Below this speed over the ground a track may stand, and below the second it is said to.
_MOVING_SPEED, _NOISE_SPEED = 1.5, 0.6
# Of what has no kind, one that may well not exist is drawn as clutter, as is one that stands.
_LEAST_EXISTENCE = 0.5


class TrackOutline(NamedTuple):
    """One row of `tracks`, by its centre, with what it lacks filled in."""

    id: float
    kind: str
    x: float
    y: float
    yaw: float
    length: float
    width: float
    height: float
    velocity: complex
    """Relative to the truck."""
    existence: float


def number(report: DataContainer | None, key: str, otherwise: float = math.nan) -> float:
    """Gives a key's value if it is a finite number."""
    value = report.get(key) if report else None
    return value if isinstance(value, float | int) and math.isfinite(value) else otherwise


def lane_markings(lane: DataContainer) -> list[Drawable]:
    """Draws the left and the right marking, as far as each is known."""
    x = _LANE_AHEAD_M
    bend = math.tan(number(lane, "heading", 0.0)) * x + number(lane, "curvature", 0.0) * x**2 / 2
    offsets = [number(lane, side) for side in ("left", "right")]
    return [Line(_pairs(x, each + bend), colours.LANE) for each in offsets if not math.isnan(each)]


def detections(scan: DataContainer, role: str) -> list[Drawable]:
    """Draws a dot for each object of a scan, in the colour of the sensor's role."""
    points = _positions(scan)
    return [Points(points, colours.OF_ROLE[role])] if len(points) else []


def laser_returns(scan: DataContainer) -> list[Drawable]:
    """Draws a dot for each beam that has hit something."""
    ranges = scan["ranges"]
    hits = np.flatnonzero((ranges > 0) & (ranges < number(scan, "range_max", math.inf)))
    angles = number(scan, "mount_yaw", 0.0) + scan["angle_min"] + scan["angle_increment"] * hits
    x = number(scan, "mount_x", 0.0) + ranges[hits] * np.cos(angles)
    y = number(scan, "mount_y", 0.0) + ranges[hits] * np.sin(angles)
    return [Points(_pairs(x, y), colours.OF_ROLE["laser"])] if len(hits) else []


def free_area(area: DataContainer) -> list[Drawable]:
    """Draws the outline of `free_space`."""
    corners = _positions(area)
    return [Polygon(corners, colours.FREE_SPACE)] if len(corners) else []


def track_outlines(tracks: DataContainer) -> Iterator[TrackOutline]:
    """The position of a track without a length is its nearer end."""
    keys = ("x", "y", "id", "kind", "length", "width", "yaw", "vx", "vy", "existence")
    columns = [tracks.get(key) for key in keys]
    if not all(isinstance(each, np.ndarray) for each in columns[:2]):
        return
    listed = [each.tolist() if isinstance(each, np.ndarray) else repeat(0.0) for each in columns]
    for x, y, number, kind, length, width, yaw, vx, vy, existence in zip(*listed, strict=False):
        if not abs(x) + abs(y) <= MAX_DISTANCE_M:
            continue
        usual_length, usual_width, height = _SIZES.get(kind, _DEFAULT_SIZE)
        if not 0 < length <= MAX_DISTANCE_M:
            x, length = x + math.copysign(usual_length / 2, x), usual_length
        width = width if 0 < width <= MAX_DISTANCE_M else usual_width
        place, size = (x, y, yaw if math.isfinite(yaw) else 0.0), (length, width, height)
        name = _KIND_NAMES.get(kind, "")
        yield TrackOutline(number, name, *place, *size, complex(vx, vy), existence or 1.0)


def track_boxes(
    tracks: DataContainer, own_speed: float, lead_id: float, threats: Container[float]
) -> list[Drawable]:
    """Draws a box for each track, labelled with its id, its kind and its speed over the ground."""
    boxes: list[Drawable] = []
    for each in track_outlines(tracks):
        speed = abs(each.velocity + own_speed)
        speed = 0.0 if speed < _NOISE_SPEED else speed
        is_doubtful = speed < _MOVING_SPEED or each.existence < _LEAST_EXISTENCE
        colour = colours.CLUTTER if is_doubtful and not each.kind else colours.TRACK
        colour = colours.LEAD if each.id == lead_id else colour
        colour = colours.THREAT if each.id in threats else colour
        what = f"{each.kind} {speed * 3.6:.0f} km/h".strip() if math.isfinite(speed) else each.kind
        # Without the colon, track 4 at 0 km/h would read as 40 km/h.
        label = f"{each.id:.0f}: {what}" if what else f"{each.id:.0f}"
        boxes.append(Box(each.x, each.y, each.length, each.width, each.yaw, label, colour))
    return boxes


def true_boxes(truth: DataContainer) -> list[Drawable]:
    """Draws a simulator's road users where they really are, and the trailer if it has swung."""
    keys = ("x", "y", "length", "width", "yaw")
    boxes = list(zip(*(truth[key].tolist() for key in keys), strict=True))
    if abs(number(truth, "trailer_yaw", 0.0)) > _STRAIGHT_RAD:
        boxes.append(tuple(number(truth, f"trailer_{key}") for key in keys))
    return [
        Box(x, y, length, width, yaw, colour=colours.TRUTH)
        for x, y, length, width, yaw in boxes
        if abs(x) + abs(y) + abs(length) + abs(width) + abs(yaw) <= MAX_DISTANCE_M
    ]


def _positions(report: DataContainer) -> Array:
    x, y = report.get("x"), report.get("y")
    is_list = isinstance(x, np.ndarray) and isinstance(y, np.ndarray) and len(x) == len(y)
    return _pairs(x, y) if is_list else np.zeros((0, 2))


def _pairs(x: Array, y: Array) -> Array:
    """Leaves out the points that are nowhere."""
    points = np.empty((len(x), 2))
    points[:, 0], points[:, 1] = x, y
    if not len(points) or np.abs(points).max() <= MAX_DISTANCE_M:
        return points
    near: Array = points[(np.abs(points) <= MAX_DISTANCE_M).all(axis=1)]
    return near
