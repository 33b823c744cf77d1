"""The simulated object camera, lidar object list and lane camera."""

import cmath
import math
from typing import Any

from fusion_core import Kind
from fusion_sim.sensors.perception import PerceptionSensor, columns
from fusion_sim.sensors.sensor import Fitting, SimulatedSensor, quantised
from fusion_sim.world.stage import LANE_PREVIEW_M
from fusion_sim.world.world import World


class Camera(PerceptionSensor):
    """An object camera: sharp in bearing and sure of the kind, but rough in range and speed."""

    RATE_HZ, DELAY_S, DROPOUTS = 10.0, 0.1, 0.02
    VIEW, FALSE_RETURNS = (120.0, math.radians(50)), 0.03
    RANGE_SHARE, BEARING, SPEED, SPEED_SHARE = 0.03, math.radians(0.08), 0.3, 0.015
    DETECTION_RATE, CLASSIFICATION_RATE = 0.95, 0.97

    def measure(self, world: World) -> dict[str, Any]:
        pose, own, chance = self.pose(world), self.own_velocity(world), self.random.random
        targets = [
            (each.point(), each.body.velocity / pose.axis - own, each.body.build.kind)
            for each in self.view(world, pose).sightings
            if chance() < self.DETECTION_RATE * each.clearness
        ]
        targets += [(point, 0j, Kind.CAR) for point in self.false_positions()]
        rows: list[tuple[float, ...]] = []
        for point, velocity, kind in targets:
            if not self.sees(point):
                continue
            distance, bearing = cmath.polar(point)
            guess = distance + self.bias + self.noise(0.1 + self.RANGE_SHARE * distance)
            sight = cmath.rect(guess, bearing + self.noise(self.BEARING))
            position = self.mount + sight * self.facing
            speed = (velocity * self.facing).real
            speed += self.noise(self.SPEED + self.SPEED_SHARE * distance)
            is_classified = chance() < self.CLASSIFICATION_RATE
            rows.append((position.real, position.imag, speed, kind * is_classified))
        return columns(("x", "y", "vx", "kind"), rows)


class ObjectList(Camera):
    """A lidar's list of objects, all round the truck."""

    VIEW, FALSE_RETURNS = (80.0, math.tau), 0.1
    RANGE_SHARE, SPEED_SHARE = 0.001, 0.0


class LaneCamera(SimulatedSensor):
    """A camera that measures the lane's markings, heading and curvature."""

    RATE_HZ, DELAY_S, DROPOUTS = 20.0, 0.08, 0.02
    BIAS_UNIT, FAULTS = "m", ("range", "misalignment")
    # Now and then it takes a seam in the road for a marking.
    FALSE_RETURNS, FALSE_M = 0.002, 0.5

    def __init__(self, fitting: Fitting, seed: int) -> None:
        super().__init__(fitting, seed)
        self._reach_m = min(self.entry.range or math.inf, fitting.visibility, LANE_PREVIEW_M[-1])

    def measure(self, world: World) -> dict[str, Any]:
        lane = world.stage.lane(world) if self._reach_m >= LANE_PREVIEW_M[0] else None
        if lane is None:
            return dict.fromkeys(("left", "right", "heading", "curvature"), math.nan)
        # A fit to a shorter piece of the lane is rougher.
        roughness = LANE_PREVIEW_M[-1] / self._reach_m
        left, right = self._marking(lane.left), self._marking(lane.right)
        heading = lane.heading - self.entry.misalignment + self.noise(0.001 * roughness)
        return {
            "left": left,
            "right": right,
            "heading": quantised(heading, 2**-14),
            "curvature": quantised(lane.curvature + self.noise(3e-5 * roughness**2), 2**-18),
        }

    def _marking(self, offset: float) -> float:
        error = self.noise(self.FALSE_M if self.random.random() < self.false_returns else 0.02)
        return offset if math.isnan(offset) else quantised(offset + self.bias + error, 1 / 256)
