"""Reads what is in the truck's way from `obstacles`, or from a tracker that stores only `lead`."""

import math
from typing import NamedTuple

from fusion_core import DataContainer
from fusion_plugins.functions.approach import Approach

# Of a `lead` that nothing else vouches for: a radar's ghost is gone sooner than this.
MIN_SEEN_S = 0.5
# From this probability on, the truck is taken to hit an obstacle.
LIKELY = 0.84
# A smoothed acceleration is noise below this, in m/s².
_MIN_DECELERATION = 1.2


class Obstacle(NamedTuple):
    """One row of `obstacles`, and its stamp."""

    id: float
    gap: float
    closing_speed: float
    acceleration: float
    seen_for: float
    missed_for: float
    overlap: float
    probability: float
    is_confirmed: bool
    is_in_path: bool
    stamp_ns: int

    def approach(self, speed: float, deceleration: float, now_ns: int) -> Approach:
        """Predicts it for the present, given the truck's speed and deceleration."""
        age_s = max(now_ns - self.stamp_ns, 0) / 1e9
        speed_then = speed + deceleration * age_s
        braking = -self.acceleration if -self.acceleration > _MIN_DECELERATION else 0.0
        then = Approach(
            self.gap, speed_then, speed_then - self.closing_speed, deceleration, braking
        )
        return then.after(age_s)


_KEYS = Obstacle._fields[:-1]


def obstacles_of(lead: DataContainer | None, obstacles: DataContainer | None) -> list[Obstacle]:
    """Returns them, the nearest first."""
    if obstacles is not None:
        if not len(obstacles["id"]):
            return []
        rows = zip(*[obstacles[key].tolist() for key in _KEYS], strict=True)
        return sorted((Obstacle._make((*row, obstacles.stamp_ns)) for row in rows), key=_gap_of)
    if lead is None or not lead["present"]:
        return []
    gap, closing, seen_s = (lead.get(key, math.inf) for key in ("gap", "closing_speed", "seen_for"))
    if not math.isfinite(gap + closing):
        return []
    probability, acceleration = float(seen_s >= MIN_SEEN_S), lead.get("acceleration", 0.0)
    seen = lead.get("id", 0), gap, closing, acceleration, seen_s, 0.0
    return [Obstacle(*seen, math.inf, probability, True, True, lead.stamp_ns)]


def _gap_of(obstacle: Obstacle) -> float:
    return obstacle.gap
