"""Makes shapes of the truck itself: its body, its path, and the warning in its cab."""

import cmath
import math

import numpy as np

from fusion_core.analysis.scene import colours
from fusion_core.data.container import DataContainer
from fusion_core.plugin.shapes import Box, Drawable, Polygon, Text
from fusion_core.profile.model import Vehicle

# The path is what the truck drives in this time, which is about when a collision warning comes.
_PATH_S = 4.0
_MAX_PATH_M = 200.0
# In a tight turn the driver soon straightens the wheel.
_MAX_TURN_RAD = math.pi / 2
_PATH_SHARES = np.linspace(0.0, 1.0, 13)
# Below this speed, a yaw rate says nothing of the curvature.
MIN_SPEED = 0.5
# With more than this behind the rear axle, it has a semi-trailer. That has its axles at this share
# of its length, reaches this far ahead of the coupling, and keeps this gap to the cab.
_RIGID_TAIL_M, _TRAILER_AXLES_SHARE, _TRAILER_NOSE_M, _CAB_GAP_M = 6.0, 2 / 3, 1.6, 0.6
# A warning stands this far to the left of the cab, where it hides nothing in the lane.
_WARNING_ASIDE_M = 12.0
# UN R131 calls it emergency braking from here on, in m/s².
_HARD_BRAKING = -4.0


def trailer_wheelbase(vehicle: Vehicle) -> float:
    """Gives zero for a vehicle that is too short to have a trailer."""
    tail = vehicle.length - vehicle.bumper
    return tail * _TRAILER_AXLES_SHARE if tail > _RIGID_TAIL_M else 0.0


def body(vehicle: Vehicle, articulation: float = 0.0, speed: float = math.nan) -> list[Drawable]:
    """Draws the truck by the profile's dimensions: one box, or the tractor and its trailer."""
    bumper, tail, width = vehicle.bumper, vehicle.length - vehicle.bumper, vehicle.width
    label = f"{abs(speed) * 3.6:.0f} km/h" * math.isfinite(speed)
    if not trailer_wheelbase(vehicle):
        return [Box((bumper - tail) / 2, 0.0, vehicle.length, width, 0.0, label, colours.TRUCK)]
    nose = min(_TRAILER_NOSE_M, bumper / 2)
    middle, cab = cmath.rect((nose - tail) / 2, -articulation), bumper - nose - _CAB_GAP_M
    return [
        Box(bumper - cab / 2, 0.0, cab, width, 0.0, label, colours.TRUCK),
        Box(middle.real, middle.imag, nose + tail, width, -articulation, colour=colours.TRUCK),
    ]


def path(vehicle: Vehicle, speed: float, curvature: float, heading: float = 0.0) -> list[Drawable]:
    """Draws the strip that the truck drives over if it keeps its speed and its curvature."""
    if not (speed >= MIN_SPEED and math.isfinite(curvature)):
        return []
    length = min(vehicle.bumper + speed * _PATH_S, _MAX_PATH_M)
    along = _PATH_SHARES * (min(length, _MAX_TURN_RAD / abs(curvature)) if curvature else length)
    half_turn = np.exp(0.5j * curvature * along)
    # A chord of the arc, in a form that holds for a straight line too.
    middle = along * np.sinc(curvature * along / math.tau) * half_turn
    left = 0.5j * vehicle.width * half_turn**2
    outline = np.concatenate([middle + left, (middle - left)[::-1]]) * cmath.rect(1.0, heading)
    return [Polygon(outline.view(float).reshape(-1, 2), colours.PATH)]


def warning(
    vehicle: Vehicle, decision: DataContainer, acceleration: DataContainer | None
) -> list[Drawable]:
    """Writes a warning's cause and level beside the cab, or that the truck brakes hard."""
    if not decision.get("winner"):
        return []
    cause = str(decision.get("cause") or decision["winner"]).replace("_", " ")
    words = f"{cause} warning, level {decision['value']:g}"
    if acceleration and acceleration.get("winner") and acceleration["value"] <= _HARD_BRAKING:
        words = f"EMERGENCY BRAKING: {cause}"
    return [Text(vehicle.bumper, _WARNING_ASIDE_M, words, colours.WARNING)]
