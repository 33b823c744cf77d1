"""What the tracker assumes of a sensor: its errors, its view, and the worth of its word."""

import cmath
import math
from collections.abc import Mapping
from typing import Any

from fusion_plugins.tracking.kernels import records

ROLES = {
    "radar": records.RADAR,
    "camera": records.CAMERA,
    "objects": records.OBJECTS,
}
_ERRORS = ("along_m", "along_share", "across_m", "across_rad", "speed", "speed_share")
_ERRORS_BY_ROLE = {
    # It times an echo and hears its Doppler shift, but the reflection wanders over the object.
    "radar": (0.3, 0.002, 0.25, math.radians(0.45), 0.15, 0.0),
    # It sees a bearing to the pixel, and guesses the range from the object's size.
    "camera": (0.3, 0.07, 0.08, math.radians(0.1), 0.5, 0.02),
    # Boxes fitted to a lidar's points, or another tracker's output.
    "objects": (0.2, 0.002, 0.1, math.radians(0.1), 0.5, 0.0),
}
_WORTH = ("kind_weight", "neutral_log_odds", "cross_miss")
_WORTH_BY_ROLE = {"radar": (1.0, 2.6, 0.0), "camera": (5.0, 1.0, 1.0), "objects": (3.0, 2.6, 3.0)}
# Without a field of view, a sensor is taken to see at least this far to each side of its axis.
_NARROW_HALF_ANGLE = math.radians(15)
_USUAL_PERIOD_S = 0.1


def describe(
    sensor: Any,
    role: str,
    mount: complex,
    yaw: float,
    view: tuple[float, float] | None,
    noise: Mapping[str, float],
) -> None:
    """Fills in a SENSOR record. `view` is the range and the whole opening, if they are known.

    `noise` may replace the role's figures for `range`, `bearing`, `range_rate`, `x`, `y` and `vx`.
    """
    values: dict[str, Any] = dict(zip(_ERRORS, _ERRORS_BY_ROLE[role], strict=True))
    values |= zip(_WORTH, _WORTH_BY_ROLE[role], strict=True)
    if along := noise.get("range", noise.get("x")):
        values |= {"along_m": along, "along_share": 0.0}
    if "bearing" in noise or "y" in noise:
        values |= {"across_m": noise.get("y", 0.1), "across_rad": noise.get("bearing", 0.0)}
    if speed := noise.get("range_rate", noise.get("vx")):
        values |= {"speed": speed, "speed_share": 0.0}
    reach, opening = view or (0.0, 0.0)
    half_angle = opening / 2 if view else _NARROW_HALF_ANGLE
    values |= {
        "role": ROLES[role],
        "mount": mount,
        "facing": cmath.rect(1.0, yaw),
        "reach": reach,
        "half_angle": opening / 2,
        "is_view_known": bool(view),
        "looks_ahead": abs(math.remainder(yaw, math.tau)) <= 0.9 * half_angle,
        "period_s": _USUAL_PERIOD_S,
        "scanned_s": -math.inf,
        "best_log_odds": -math.inf,
    }
    for key, value in values.items():
        sensor[key] = value
