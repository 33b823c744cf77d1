"""Lays out the truck's surroundings at one moment, seen from above, for report.html.

x is ahead and y to the left.
"""

import math
from typing import NamedTuple

from fusion_core.analysis.geometry import lane_lines, object_positions, track_outlines
from fusion_core.analysis.recent_reports import RecentReports
from fusion_core.clock import SECOND_NS
from fusion_core.data.container import DataContainer
from fusion_core.data.roles import OBJECT_ROLES
from fusion_core.profile.profile import Profile

_MAX_AGE_NS = SECOND_NS // 2


class Box(NamedTuple):
    """A rectangle for the truck or a track. `style` is its CSS class on the page."""

    rear: float
    y: float
    length: float
    width: float
    style: str
    label: str
    yaw_deg: float = 0.0


class BirdsEye(NamedTuple):
    """The shapes of one picture from above."""

    boxes: list[Box]
    lines: list[str]
    """As SVG lists of points."""
    free_area: str
    dots: list[tuple[float, float, str]]
    """x, y and the sensor's role."""


def birds_eye(recent: RecentReports, profile: Profile, at_ns: int) -> BirdsEye | None:
    """Collects the shapes that were current at `at_ns`, or gives None if no sensor saw any."""

    def fresh(sensor: str) -> DataContainer | None:
        report = next(recent.until(sensor, at_ns), None)
        return report if report and at_ns - report.stamp_ns < _MAX_AGE_NS else None

    vehicle, area, tracks, lead = (
        profile.vehicle,
        fresh("free_space"),
        fresh("tracks"),
        fresh("lead"),
    )
    sensed = [
        (profile.role_of(name) or "", each) for name in recent.names("") if (each := fresh(name))
    ]
    lines = [_points(line) for role, each in sensed if role == "lane" for line in lane_lines(each)]
    dots = [
        (position.real, position.imag, role)
        for role, scan in sensed
        if role in OBJECT_ROLES
        for position in object_positions(scan).tolist()
    ]
    if not (lines or dots or tracks or area):
        return None
    boxes = [Box(vehicle.bumper - vehicle.length, 0.0, vehicle.length, vehicle.width, "truck", "")]
    boxes += _tracks(tracks, lead) if tracks else []
    return BirdsEye(boxes, lines, _points(object_positions(area).tolist()) if area else "", dots)


def _tracks(tracks: DataContainer, lead: DataContainer | None) -> list[Box]:
    lead_id = lead and lead.get("id")
    return [
        Box(
            each.centre.real - each.length / 2,
            each.centre.imag,
            round(each.length, 2),
            round(each.width, 2),
            "lead" if each.id == lead_id else "track",
            str(each.id).removesuffix(".0"),
            math.degrees(each.yaw),
        )
        for each in track_outlines(tracks)
    ]


def _points(positions: list[complex]) -> str:
    return " ".join(f"{each.real:.1f},{-each.imag:.2f}" for each in positions)
