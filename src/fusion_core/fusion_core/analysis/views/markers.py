"""Builds rviz markers in base_link for the truck, lanes, detections, tracks and warnings."""

import math
from collections.abc import Iterable

from fusion_core.analysis.geometry import lane_lines, object_positions, track_outlines
from fusion_core.analysis.views.messages import Fields, duration, header, point, pose
from fusion_core.data.container import DataContainer
from fusion_core.data.roles import Kind
from fusion_core.profile.model import Vehicle

_CUBE, _LINE_STRIP, _SPHERE_LIST, _TEXT = 1, 4, 7, 9
_CLEAR: Fields = {"action": 3}
# What is not renewed vanishes, so a dead sensor leaves no ghosts.
_LIFETIME_NS = 700_000_000
_HEIGHT_M = 1.5

Colour = tuple[float, float, float, float]
_TRUCK: Colour = (0.55, 0.6, 0.65, 0.9)
_WHITE: Colour = (1.0, 1.0, 1.0, 1.0)
_TRACK: Colour = (0.0, 0.45, 0.7, 0.8)
_LEAD: Colour = (0.84, 0.37, 0.0, 0.9)
_FREE: Colour = (0.0, 0.62, 0.45, 1.0)
_WARNING: Colour = (1.0, 0.2, 0.15, 1.0)
_BY_ROLE: dict[str, Colour] = {
    "radar": (0.94, 0.89, 0.26, 1.0),
    "camera": (0.8, 0.47, 0.65, 1.0),
    "objects": (0.34, 0.71, 0.91, 1.0),
}


def truck(stamp_ns: int, vehicle: Vehicle) -> list[Fields]:
    """Draws the truck as a box of the profile's dimensions."""
    centre = complex(vehicle.bumper - vehicle.length / 2)
    size = vehicle.length, vehicle.width, 2 * _HEIGHT_M
    return [_marker(stamp_ns, "truck", _CUBE, _TRUCK, size, pose=pose(centre, z=_HEIGHT_M))]


def lanes(lane: DataContainer) -> list[Fields]:
    """Draws a line for each lane marking."""
    return [
        _line(lane.stamp_ns, lane.sensor, _WHITE, line) | {"id": number}
        for number, line in enumerate(lane_lines(lane))
    ]


def free_space(area: DataContainer) -> list[Fields]:
    """Draws the free area as a closed outline."""
    corners = object_positions(area).tolist()
    return [_line(area.stamp_ns, area.sensor, _FREE, corners + corners[:1])] if corners else []


def detections(scan: DataContainer, role: str) -> list[Fields]:
    """Draws a dot for each object of a scan, in the colour of the sensor's role."""
    points = [point(each, _HEIGHT_M + 0.3) for each in object_positions(scan).tolist()]
    dots = _marker(scan.stamp_ns, scan.sensor, _SPHERE_LIST, _BY_ROLE[role], (0.6, 0.6, 0.6))
    return [dots | {"points": points}] if points else []


def tracks(report: DataContainer, lead_id: object) -> list[Fields]:
    """Replaces all earlier tracks by a labelled box for each, with the lead highlighted."""
    markers = [_CLEAR]
    for row, (number, kind, centre, length, width, yaw) in enumerate(track_outlines(report)):
        colour = _LEAD if number == lead_id else _TRACK
        box = _marker(report.stamp_ns, "boxes", _CUBE, colour, (length, width, _HEIGHT_M), id=row)
        name = Kind(int(kind)).name.lower() if kind in list(Kind)[1:] else ""
        label = _text(report.stamp_ns, "ids", f"{number:.0f} {name}".strip(), centre, _WHITE, 1.2)
        markers += [box | {"pose": pose(centre, yaw, _HEIGHT_M / 2)}, label | {"id": row}]
    return markers


def warning(decision: DataContainer, vehicle: Vehicle) -> list[Fields]:
    """Shows the warning as text above the cab, or clears it after a release."""
    if not decision.get("winner"):
        return [_CLEAR]
    words = f"{decision.get('cause') or decision['winner']} ({decision['value']:g})"
    return [_text(decision.stamp_ns, "warning", words, complex(vehicle.bumper), _WARNING, 2.5)]


def _text(stamp_ns: int, name: str, text: str, at: complex, colour: Colour, size: float) -> Fields:
    above = pose(at, z=_HEIGHT_M + 1.5 * size)
    return _marker(stamp_ns, name, _TEXT, colour, (0.0, 0.0, size), text=text, pose=above)


def _line(stamp_ns: int, name: str, colour: Colour, positions: Iterable[complex]) -> Fields:
    points = [point(each) for each in positions if math.isfinite(abs(each))]
    return _marker(stamp_ns, name, _LINE_STRIP, colour, (0.15, 0.0, 0.0), points=points)


def _marker(
    stamp_ns: int, name: str, kind: int, colour: Colour, size: tuple[float, ...], **more: object
) -> Fields:
    return {
        "header": header(stamp_ns, "base_link"),
        "ns": name,
        "type": kind,
        "pose": pose(0j),
        "scale": dict(zip("xyz", size, strict=True)),
        "color": dict(zip("rgba", colour, strict=True)),
        "lifetime": duration(_LIFETIME_NS),
        "frame_locked": True,
        **more,
    }
