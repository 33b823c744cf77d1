"""The base of sensors that look at the truck's surroundings from a mount."""

import cmath
import math
from typing import Any, ClassVar

import numpy as np

from fusion_sim.sensors.sensor import Fitting, SimulatedSensor
from fusion_sim.sensors.view import View
from fusion_sim.world.geometry import Pose
from fusion_sim.world.world import World

Array = np.ndarray[Any, Any]

# A power of two, so that a bag of it compresses well.
RESOLUTION = 1 / 64
MIN_RANGE_M = 0.3


class PerceptionSensor(SimulatedSensor):
    """Has a mount, a field of view and false returns. It works in its own true axes.

    It reports as if it sat where the profile says, which is what a misalignment falsifies.
    """

    VIEW: ClassVar[tuple[float, float]]
    IS_OPTICAL: ClassVar[bool] = True
    """Whether fog blinds it."""
    BIAS_UNIT, FAULTS = "m", ("range", "misalignment")

    def __init__(self, fitting: Fitting, seed: int) -> None:
        super().__init__(fitting, seed)
        view, mount = self.sensor.field_of_view, self.sensor.mount
        self.nominal_reach_m, opening = (view.range, view.angle) if view else self.VIEW
        fog_m = fitting.visibility if self.IS_OPTICAL else math.inf
        self.reach_m = min(self.nominal_reach_m, self.entry.range or math.inf, fog_m)
        self.half_angle = opening / 2
        self.mount, self.facing = complex(mount.x, mount.y), cmath.rect(1.0, mount.yaw)
        self._true_facing = cmath.rect(1.0, mount.yaw + self.entry.misalignment)

    def pose(self, world: World) -> Pose:
        position, axis = world.truck.pose
        return Pose(position + self.mount * axis, self._true_facing * axis)

    def own_velocity(self, world: World) -> complex:
        """Returns its velocity over the ground, in its own axes."""
        truck = world.truck
        return truck.speed * (1 + 1j * truck.curvature * self.mount) / self._true_facing

    def view(self, world: World, pose: Pose) -> View:
        return View(world.sensed_bodies(), pose, self.sensor.mount.z, self.reach_m, self.half_angle)

    def sees(self, point: complex) -> bool:
        """Returns whether a point lies within the field of view."""
        return (
            MIN_RANGE_M < abs(point) <= self.reach_m and abs(cmath.phase(point)) <= self.half_angle
        )

    def false_positions(self) -> list[complex]:
        """Draws this scan's false returns."""
        count = int(self.false_returns) + (self.random.random() < self.false_returns % 1)
        uniform, half = self.random.uniform, self.half_angle
        return [cmath.rect(uniform(1.0, self.reach_m), uniform(-half, half)) for _ in range(count)]


def columns(keys: tuple[str, ...], rows: list[tuple[float, ...]]) -> dict[str, Any]:
    """Turns a row for each object into a quantised array for each key."""
    if not rows:
        return dict.fromkeys(keys, _NOTHING)
    return dict(zip(keys, quantised_all(np.array(sorted(rows)).T), strict=True))


def quantised_all(values: Array) -> Array:
    rounded: Array = np.rint(values / RESOLUTION) * RESOLUTION
    return rounded


_NOTHING = np.zeros(0)
