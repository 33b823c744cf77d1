"""A radar that gives its clusters untracked: several for a road user, and many for the roadside."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fusion_core import Kind
from fusion_sim.sensors.perception import MIN_RANGE_M, Array, quantised_all
from fusion_sim.sensors.radar import BEAM_SLOPE, EDGE_LOSS_DB, KEYS, Echo, Radar
from fusion_sim.sensors.sensor import Fitting
from fusion_sim.sensors.view import Sighting, View
from fusion_sim.world.geometry import Pose
from fusion_sim.world.roadside import SIGN_HEIGHT_M
from fusion_sim.world.world import World

# A road user gives a further cluster for each such width that shows, and fewer beyond this range.
_CLUSTER_M, _RESOLVED_TO_M, _MAX_CLUSTERS = 1.0, 25.0, 12
# Some come from the axles, behind the outline.
_DEPTH_M = 0.3
# Arms, legs and pedals move at other speeds than the body.
_LIMBS_SPEED = {Kind.PEDESTRIAN: 0.4, Kind.BICYCLE: 0.3, Kind.ANIMAL: 0.4}
# From a vehicle this near, the echo may bounce off the truck and come again, as from twice as far.
_BOUNCES_WITHIN_M, _BOUNCE_RATE, _BOUNCE_LOSS_DB = 20.0, 0.15, 12.0
_REFLECTOR_HEIGHT_M = 0.7


class ClusterRadar(Radar):
    """Its clutter is fitted to the nuScenes drives, by benchmarks/clutter.py."""

    DETECTION_RATE, MIRRORED_SHARE, FALSE_RETURNS = 0.9, 0.25, 1.0
    # A fixed reflector shows for this share of its period near by, and for half that at this range.
    NEAR_DUTY, HALF_DUTY_M, DUTY_POWER = 0.4, 67.0, 6.0
    CLUTTER_DETECTION_RATE = 0.85

    def __init__(self, fitting: Fitting, seed: int) -> None:
        super().__init__(fitting, seed)
        self._generator = np.random.default_rng(self.random.getrandbits(64))
        # Each radar sees the fading from a place of its own.
        self._fading_s = self.random.uniform(0.0, 1000.0)

    def measure(self, world: World) -> dict[str, Any]:
        pose, own = self.pose(world), self.own_velocity(world)
        view, echoes = self.view(world, pose), self.false_echoes(world)
        for each in view.sightings:
            echoes += self._clusters(each, pose, own)
            echoes += self.mirrored(each, world, pose, own)
        rows = np.array(list(map(self.row, echoes))).reshape(-1, len(KEYS))
        table = np.concatenate([rows.T, self._clutter(world, pose, view, own)], axis=1)
        return dict(zip(KEYS, quantised_all(table[:, table[0].argsort()]), strict=True))

    def _clusters(self, sighting: Sighting, pose: Pose, own: complex) -> Iterator[Echo]:
        random, build = self.random, sighting.body.build
        resolved_m = sighting.visible_m * min(_RESOLVED_TO_M / sighting.distance, 1.0)
        count = min(1 + int(resolved_m / _CLUSTER_M + random.random()), _MAX_CLUSTERS)
        widths = [high - low for low, high in sighting.visible]
        for number, part in enumerate(random.choices(sighting.visible, widths, k=count)):
            if random.random() >= self.DETECTION_RATE * sighting.clearness:
                continue
            point = sighting.point_at(random.uniform(*part))
            point *= 1 + min(random.expovariate(1 / _DEPTH_M), build.width) / (abs(point) or 1.0)
            for _, velocity, rcs in self.echo(sighting, point, pose, own):
                limbs = self.noise(_LIMBS_SPEED.get(build.kind, 0.0)) * point / abs(point)
                yield Echo(point, velocity + limbs, rcs - 5 * math.log10(count))
                is_near = number == 0 and abs(point) < _BOUNCES_WITHIN_M and rcs >= 10
                if is_near and random.random() < _BOUNCE_RATE and self.sees(2 * point):
                    yield Echo(2 * point, 2 * velocity, rcs - _BOUNCE_LOSS_DB)

    def _clutter(self, world: World, pose: Pose, view: View, own: complex) -> Array:
        """Returns the values of KEYS for what stands still, a row for each key."""
        fixed = world.roadside.reflectors(world.station, self.reach_m + abs(self.mount))
        points = (fixed.position - pose.position) / pose.axis
        ranges = np.abs(points)
        nearest_m = np.maximum((fixed.height - self.sensor.mount.z) / BEAM_SLOPE, MIN_RANGE_M)
        is_ahead = points.real >= ranges * math.cos(min(self.half_angle, math.pi))
        seen = np.flatnonzero(is_ahead & (ranges > nearest_m) & (ranges <= self.reach_m))
        duty = self.NEAR_DUTY / (1 + (ranges[seen] / self.HALF_DUTY_M) ** self.DUTY_POWER)
        cycles = fixed.pulsation[seen] * (world.time_s + self._fading_s) + fixed.phase[seen]
        is_on = cycles / math.tau % 1 < duty * fixed.duty[seen]
        seen = seen[is_on & (self._generator.random(len(seen)) < self.CLUTTER_DETECTION_RATE)]
        if view.sightings:
            heights = np.maximum(fixed.height[seen], _REFLECTOR_HEIGHT_M).tolist()
            seen = seen[~np.array(list(map(view.hides, points[seen].tolist(), heights)), bool)]
        points, ranges = points[seen], ranges[seen]
        errors = self._generator.normal(0.0, self.entry.noise, (4, len(seen)))
        rates = (-own * ranges / points).real + self.SPEED * errors[0]
        turns = np.hypot(self.BEARING, self.WANDER_M / np.maximum(ranges, 3.0)) * errors[1]
        sights = points / ranges * np.exp(1j * turns) * self.facing
        positions = self.mount + (ranges + self.bias + self.RANGE_M * errors[2]) * sights
        is_overhead = fixed.height[seen] >= SIGN_HEIGHT_M
        rcs = fixed.rcs[seen] - is_overhead * EDGE_LOSS_DB * (nearest_m[seen] / ranges) ** 2
        rcs = np.rint(2 * (rcs + self.RCS_DB * errors[3])) / 2
        velocities = rates * sights
        return np.array([positions.real, positions.imag, velocities.real, velocities.imag, rcs])
