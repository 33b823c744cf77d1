"""Makes shapes of the truck itself: its body, its path, and the warning in its cab."""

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
# A warning stands this far to the left of the cab, where it hides nothing in the lane.
_WARNING_ASIDE_M = 5.0


def body(vehicle: Vehicle) -> list[Drawable]:
    """Draws the truck as a box of the profile's dimensions."""
    middle = vehicle.bumper - vehicle.length / 2
    return [Box(middle, 0.0, vehicle.length, vehicle.width, colour=colours.TRUCK)]


def path(vehicle: Vehicle, speed: float, curvature: float) -> list[Drawable]:
    """Draws the strip that the truck drives over if it keeps its speed and its curvature."""
    if not (speed >= MIN_SPEED and math.isfinite(curvature)):
        return []
    length = min(vehicle.bumper + speed * _PATH_S, _MAX_PATH_M)
    along = _PATH_SHARES * (min(length, _MAX_TURN_RAD / abs(curvature)) if curvature else length)
    half_turn = np.exp(0.5j * curvature * along)
    # A chord of the arc, in a form that holds for a straight line too.
    middle = along * np.sinc(curvature * along / math.tau) * half_turn
    left = 0.5j * vehicle.width * half_turn**2
    outline = np.concatenate([middle + left, (middle - left)[::-1]])
    return [Polygon(outline.view(float).reshape(-1, 2), colours.PATH)]


def warning(vehicle: Vehicle, decision: DataContainer) -> list[Drawable]:
    """Writes a warning's cause and level beside the cab, and nothing after a release."""
    if not decision.get("winner"):
        return []
    words = f"{decision.get('cause') or decision['winner']} ({decision['value']:g})"
    return [Text(vehicle.bumper, _WARNING_ASIDE_M, words, colours.WARNING)]
