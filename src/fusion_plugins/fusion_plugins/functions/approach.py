"""The arithmetic of closing in on the vehicle ahead."""

import math
from typing import NamedTuple


class Approach(NamedTuple):
    """The gap, speeds and decelerations of the truck and its lead, for predicting a collision.

    Decelerations are positive, and last until standstill.
    """

    gap: float
    speed: float
    lead_speed: float
    deceleration: float = 0.0
    lead_deceleration: float = 0.0

    @property
    def closing_speed(self) -> float:
        return self.speed - self.lead_speed

    def after(self, duration_s: float) -> "Approach":
        """Predicts the state after this time."""
        own_m, speed = _driven(self.speed, self.deceleration, duration_s)
        lead_m, lead_speed = _driven(self.lead_speed, self.lead_deceleration, duration_s)
        return self._replace(gap=self.gap + lead_m - own_m, speed=speed, lead_speed=lead_speed)

    def needed_deceleration(self, margin_m: float) -> float:
        """Returns the least deceleration that keeps this much distance from now on."""
        room, closing, braking = self.gap - margin_m, self.closing_speed, self.lead_deceleration
        if room <= 0:
            return math.inf if closing > 0 else braking
        if not braking or self.lead_speed <= 0:
            return max(closing, 0.0) ** 2 / (2 * room)
        # The nearest point comes while the lead still rolls, or else when both stand.
        if closing > 0 and 2 * room / closing < self.lead_speed / braking:
            return braking + closing**2 / (2 * room)
        return self.speed**2 / (2 * room + self.lead_speed**2 / braking)


def _driven(speed: float, deceleration: float, duration_s: float) -> tuple[float, float]:
    if deceleration <= 0 or speed <= 0:
        return speed * duration_s, speed
    duration_s = min(duration_s, speed / deceleration)
    return (speed - deceleration * duration_s / 2) * duration_s, speed - deceleration * duration_s
