"""How a loaded truck answers its pedals and steering wheel."""

from collections import deque

from fusion_sim.road import Place

STEP_S = 0.01
POWER_W = 340_000.0
# In the low gears, comfort and the clutch limit the acceleration, not the power.
MOST_ACCELERATION = 1.2
MOST_DECELERATION = 6.5
# Rolling resistance in m/s², and air drag in N at 1 m/s.
ROLLING_DECELERATION = 0.06
DRAG_N = 3.6
# Air needs this long to reach the brakes at all. The rest are time constants.
BRAKE_DELAY_S = 0.15
BRAKE_LAG_S = 0.25
ENGINE_LAG_S = 0.4
STEERING_LAG_S = 0.3


class Truck:
    """The true state, at the rear axle's centre."""

    def __init__(self, place: Place, speed: float, curvature: float, mass_kg: float) -> None:
        self.place = place
        self.speed = speed
        self.curvature = curvature
        self.acceleration = 0.0
        self._mass_kg = mass_kg
        self._driving, self._braking = self.resistance, 0.0
        self._in_the_lines = deque([0.0] * round(BRAKE_DELAY_S / STEP_S))

    @property
    def yaw_rate(self) -> float:
        return self.speed * self.curvature

    @property
    def resistance(self) -> float:
        return ROLLING_DECELERATION + DRAG_N * self.speed**2 / self._mass_kg

    def step(self, acceleration: float, curvature: float) -> None:
        """Follows the demands as far as it can."""
        resistance = self.resistance
        most = min(MOST_ACCELERATION + resistance, POWER_W / self._mass_kg / max(self.speed, 1.0))
        driving = min(max(acceleration + resistance, 0.0), most)
        self._in_the_lines.append(min(max(-acceleration - resistance, 0.0), MOST_DECELERATION))
        self._driving += (driving - self._driving) * STEP_S / ENGINE_LAG_S
        self._braking += (self._in_the_lines.popleft() - self._braking) * STEP_S / BRAKE_LAG_S
        self.acceleration = max(self._driving - self._braking - resistance, -self.speed / STEP_S)
        self.curvature += (curvature - self.curvature) * STEP_S / STEERING_LAG_S
        self.place = self.place.along(self.speed * STEP_S, self.curvature)
        self.speed = max(self.speed + self.acceleration * STEP_S, 0.0)
