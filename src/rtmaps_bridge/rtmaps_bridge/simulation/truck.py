"""How a loaded truck answers its pedals and steering wheel."""

from dataclasses import dataclass

from rtmaps_bridge.simulation.road import Place

MASS_KG = 26_000.0
POWER_W = 340_000.0
# In the low gears, comfort and the clutch limit the acceleration, not the power.
MOST_ACCELERATION = 1.2
MOST_DECELERATION = 6.5
# Rolling resistance in m/s², and air drag in N at 1 m/s.
ROLLING_DECELERATION = 0.06
DRAG_N = 3.6
# Time constants: air brakes and a turbo diesel both need a while, and so does the tyres' grip.
DRIVE_LAG_S = 0.4
STEERING_LAG_S = 0.3


@dataclass
class Truck:
    """The true state, at the rear axle's centre."""

    place: Place
    speed: float = 0.0
    acceleration: float = 0.0
    curvature: float = 0.0

    @property
    def yaw_rate(self) -> float:
        return self.speed * self.curvature

    def step(self, acceleration: float, curvature: float, duration_s: float) -> None:
        """Follows the demands as far as it can."""
        resistance = ROLLING_DECELERATION + DRAG_N * self.speed**2 / MASS_KG
        most = min(MOST_ACCELERATION, POWER_W / MASS_KG / max(self.speed, 1.0) - resistance)
        possible = max(-MOST_DECELERATION, min(acceleration, most))
        self.acceleration += (possible - self.acceleration) * duration_s / DRIVE_LAG_S
        self.acceleration = max(self.acceleration, -self.speed / duration_s)
        self.curvature += (curvature - self.curvature) * duration_s / STEERING_LAG_S
        self.place = self.place.along(self.speed * duration_s, self.curvature)
        self.speed = max(self.speed + self.acceleration * duration_s, 0.0)
