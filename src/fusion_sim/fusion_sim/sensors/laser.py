"""A planar laser scanner, whose beams hit the barriers and the traffic."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from fusion_sim.sensors.perception import PerceptionSensor, quantised_all
from fusion_sim.sensors.sensor import Fitting
from fusion_sim.world.world import World

# A barrier in a bend is made of straight pieces of this length.
_PIECE_M = 4.0


class Laser(PerceptionSensor):
    """Gives a range for each beam: infinite without a return, and NaN if it is invalid."""

    RATE_HZ, DELAY_S, DROPOUTS = 5.0, 0.03, 0.005
    VIEW, FALSE_RETURNS = (40.0, math.pi), 0.05
    STEP, RANGE_M, INVALID = math.radians(1.0), 0.02, 0.002

    def __init__(self, fitting: Fitting, seed: int) -> None:
        super().__init__(fitting, seed)
        bearings = self.STEP * np.arange(round(2 * self.half_angle / self.STEP) + 1)
        self._cos, self._sin = (f(bearings - self.half_angle) for f in (np.cos, np.sin))
        self._generator = np.random.default_rng(self.random.getrandbits(64))

    def measure(self, world: World) -> dict[str, Any]:
        pose, count = self.pose(world), len(self._cos)
        walls = (
            np.array(self._walls(world), complex).reshape(-1, 2, 1) - pose.position
        ) / pose.axis
        start, span = walls[:, 0], walls[:, 1] - walls[:, 0]
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = self._cos * span.imag - self._sin * span.real
            distances = (start.conj() * span).imag / crossing
            shares = (start.real * self._sin - start.imag * self._cos) / crossing
        is_hit = (distances > 0) & (shares >= 0) & (shares <= 1)
        ranges = distances.min(axis=0, initial=np.inf, where=is_hit)
        ranges += self._generator.normal(self.bias, self.RANGE_M * self.entry.noise, count)
        for position in self.false_positions():
            beam = self.random.randrange(count)
            ranges[beam] = min(ranges[beam], abs(position))
        ranges[ranges > self.reach_m] = np.inf
        ranges[self._generator.random(count) < self.INVALID] = np.nan
        return {
            "angle_min": -self.half_angle,
            "angle_increment": self.STEP,
            "range_max": self.nominal_reach_m,
            "ranges": quantised_all(ranges),
            "mount_x": self.mount.real,
            "mount_y": self.mount.imag,
            "mount_yaw": self.sensor.mount.yaw,
        }

    def _walls(self, world: World) -> list[tuple[complex, complex]]:
        road, reach_m = world.road, self.reach_m + abs(self.mount) + _PIECE_M
        first, last = (round((world.station + each) / _PIECE_M) for each in (-reach_m, reach_m))
        is_bent = any(road.bends(first * _PIECE_M, last * _PIECE_M))
        numbers = range(first, last + 1, 1 if is_bent else last - first)
        line = [road.pose(each * _PIECE_M) for each in numbers] if world.stage.barriers else []
        walls: list[tuple[complex, complex]] = []
        for offset in world.stage.barriers:
            walls += pairwise([position + 1j * offset * axis for position, axis in line])
        for outline in (each.outline for each in world.sensed_bodies()):
            if abs(outline.centre - world.truck.pose.position) < reach_m + outline.half_length:
                corners = outline.corners()
                walls += pairwise((*corners, corners[0]))
        return walls
