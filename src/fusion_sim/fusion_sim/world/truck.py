"""The dynamics of a loaded truck: how it responds to its pedals and steering wheel."""

import cmath
import math
from collections import deque
from typing import NamedTuple

from fusion_core.adapters import Vehicle
from fusion_sim.world.geometry import Outline, Pose

STEP_S = 0.01
GRAVITY = 9.81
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
# A semi-trailer's axles lie at this share of its length behind the coupling.
_TRAILER_AXLES_SHARE = 2 / 3
# How far the trailer reaches before the coupling, and the tractor behind it.
_TRAILER_NOSE_M, _TRACTOR_TAIL_M = 1.6, 0.8


class Conditions(NamedTuple):
    """The truck's load, and the road under it."""

    mass_kg: float
    grip: float = math.inf
    """The most that the tyres give, in m/s², in any direction."""
    gradient: float = 0.0


def pull_of(gradient: float) -> float:
    """Returns the share of gravity that acts along a road, in m/s²."""
    return GRAVITY * math.sin(math.atan(gradient))


class Truck:
    """The truck's true state at the rear axle's centre, with lagging actuators and a trailer.

    Its speed is negative in reverse. A demand is negative to brake, in either direction.
    """

    def __init__(
        self, vehicle: Vehicle, conditions: Conditions, pose: Pose, speed: float, curvature: float
    ) -> None:
        self.pose = pose
        self.speed = speed
        self.direction = -1 if speed < 0 else 1
        """As the gear has it. Change it only at standstill."""
        self.curvature = curvature
        self.acceleration = 0.0
        self.slope = pull_of(conditions.gradient)
        """The pull of gravity against the truck's forward direction."""
        self._vehicle = vehicle
        self._mass_kg, self._grip = conditions.mass_kg, conditions.grip
        self._tail_m = vehicle.length - vehicle.bumper
        # No rigid vehicle overhangs by more than its wheelbase.
        has_trailer = self._tail_m > vehicle.wheelbase
        self.trailer_wheelbase = self._tail_m * _TRAILER_AXLES_SHARE if has_trailer else 0.0
        self.articulation = math.asin(min(max(curvature * self.trailer_wheelbase, -0.9), 0.9))
        """The tractor's heading less the trailer's."""
        self.resistance = self._resistance()
        """The deceleration from rolling resistance, air drag and the gradient."""
        self._driving, self._braking = max(self.resistance, 0.0), max(-self.resistance, 0.0)
        self._brake_delay_line = deque([self._braking] * round(BRAKE_DELAY_S / STEP_S))

    @property
    def yaw_rate(self) -> float:
        return self.speed * self.curvature

    @property
    def trailer_axle(self) -> Pose:
        axis = self.pose.axis * cmath.rect(1.0, -self.articulation)
        return Pose(self.pose.position - self.trailer_wheelbase * axis, axis)

    def outlines(self) -> tuple[Outline, ...]:
        """Returns the outline of a rigid truck, or those of the tractor and its trailer."""
        axis, bumper = self.pose.axis, self._vehicle.bumper
        if not self.trailer_wheelbase:
            return (self._outline(axis, bumper, self._tail_m),)
        trailer_axis = axis * cmath.rect(1.0, -self.articulation)
        return (
            self._outline(axis, bumper, _TRACTOR_TAIL_M),
            self._outline(trailer_axis, min(_TRAILER_NOSE_M, bumper), self._tail_m),
        )

    def velocity_at(self, point: complex, *, of_trailer: bool) -> complex:
        """Returns that of a point of the tractor, or of the trailer that swings behind it."""
        yaw_rate = self.yaw_rate
        if of_trailer:
            yaw_rate = self.speed * math.sin(self.articulation) / self.trailer_wheelbase
        return self.speed * self.pose.axis + 1j * yaw_rate * (point - self.pose.position)

    def step(self, demand: float, curvature: float) -> None:
        """Advances by STEP_S, following the demands as far as it can."""
        speed, resistance, grip = abs(self.speed), self.resistance, self._grip
        force = demand + resistance
        if force > 0:
            most = min(MAX_ACCELERATION + resistance, POWER_W / self._mass_kg / max(speed, 1.0))
            driving, braking = max(min(force, most), 0.0), 0.0
        else:
            driving, braking = 0.0, min(-force, MAX_DECELERATION)
        self._brake_delay_line.append(braking)
        self._driving += (driving - self._driving) * STEP_S / ENGINE_LAG_S
        self._braking += (self._brake_delay_line.popleft() - self._braking) * STEP_S / BRAKE_LAG_S
        self.curvature += (curvature - self.curvature) * STEP_S / STEERING_LAG_S
        traction, lateral = self._driving - self._braking, speed * speed * self.curvature
        if traction * traction + lateral * lateral > grip * grip:
            # As under anti-lock brakes, steering comes first.
            if abs(lateral) > grip:
                self.curvature *= grip / abs(lateral)
            traction = math.copysign(math.sqrt(max(grip**2 - lateral**2, 0.0)), traction)
        # At standstill it does not roll back.
        change = max(traction - resistance, -speed / STEP_S)
        distance = self.speed * STEP_S
        self.pose = self.pose.along(distance, self.curvature)
        if self.trailer_wheelbase:
            following = math.sin(self.articulation) / self.trailer_wheelbase
            self.articulation += distance * (self.curvature - following)
        self.acceleration = self.direction * change
        self.speed = self.direction * max(speed + change * STEP_S, 0.0) + 0.0
        self.resistance = self._resistance()

    def _resistance(self) -> float:
        drag = DRAG_N * self.speed * self.speed / self._mass_kg
        return ROLLING_DECELERATION + drag + self.direction * self.slope

    def _outline(self, axis: complex, ahead_m: float, behind_m: float) -> Outline:
        centre = self.pose.position + (ahead_m - behind_m) / 2 * axis
        return Outline(centre, axis, (ahead_m + behind_m) / 2, self._vehicle.width / 2)
