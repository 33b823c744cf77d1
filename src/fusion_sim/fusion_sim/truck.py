"""The dynamics of a loaded truck: how it responds to its pedals and steering wheel."""

from collections import deque

from fusion_sim.road import Pose

STEP_S = 0.01
POWER_W = 340_000.0
# In the low gears, comfort and the clutch limit the acceleration, not the power.
MAX_ACCELERATION = 1.2
MAX_DECELERATION = 6.5
# Rolling resistance in m/s², and air drag in N at 1 m/s.
ROLLING_DECELERATION = 0.06
DRAG_N = 3.6
# Air needs this long to reach the brakes at all. The rest are time constants.
BRAKE_DELAY_S = 0.15
BRAKE_LAG_S = 0.25
ENGINE_LAG_S = 0.4
STEERING_LAG_S = 0.3


class Truck:
    """The truck's true state at the rear axle's centre, with lagging actuators."""

    def __init__(self, pose: Pose, speed: float, curvature: float, mass_kg: float) -> None:
        self.pose = pose
        self.speed = speed
        self.curvature = curvature
        self.acceleration = 0.0
        self._mass_kg = mass_kg
        self._driving, self._braking = self.resistance, 0.0
        self._brake_delay_line = deque([0.0] * round(BRAKE_DELAY_S / STEP_S))

    @property
    def yaw_rate(self) -> float:
        return self.speed * self.curvature

    @property
    def resistance(self) -> float:
        """The deceleration from rolling resistance and air drag."""
        return ROLLING_DECELERATION + DRAG_N * self.speed**2 / self._mass_kg

    def step(self, acceleration: float, curvature: float) -> None:
        """Advances by STEP_S, following the demands as far as it can."""
        resistance = self.resistance
        limit = min(MAX_ACCELERATION + resistance, POWER_W / self._mass_kg / max(self.speed, 1.0))
        driving = min(max(acceleration + resistance, 0.0), limit)
        self._brake_delay_line.append(min(max(-acceleration - resistance, 0.0), MAX_DECELERATION))
        self._driving += (driving - self._driving) * STEP_S / ENGINE_LAG_S
        self._braking += (self._brake_delay_line.popleft() - self._braking) * STEP_S / BRAKE_LAG_S
        self.acceleration = max(self._driving - self._braking - resistance, -self.speed / STEP_S)
        self.curvature += (curvature - self.curvature) * STEP_S / STEERING_LAG_S
        self.pose = self.pose.along(self.speed * STEP_S, self.curvature)
        self.speed = max(self.speed + self.acceleration * STEP_S, 0.0)
