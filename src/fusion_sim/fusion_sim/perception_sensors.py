"""Simulated radar, cameras, object list and laser. Positions are x + y * 1j."""

import cmath
import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fusion_core import Kind
from fusion_core.adapters import Sensor
from fusion_sim.road import BARRIERS_M, LANE_WIDTH_M, Pose, lane_at
from fusion_sim.scenario import SensorEntry
from fusion_sim.sensor import SimulatedSensor, quantised
from fusion_sim.world import World

Array = np.ndarray[Any, Any]

# A power of two, so that a bag of it compresses well.
_RESOLUTION = 1 / 64
# The right-hand barrier has a post that reflects well this often.
_POSTS_EVERY_M = 50.0
_MIN_RANGE_M = 0.3


class Target(NamedTuple):
    """An object's true position and velocity relative to a sensor, in the truck's axes."""

    sight: complex
    velocity: complex
    kind: Kind


class _PerceptionSensor(SimulatedSensor):
    """The base of sensors that have a mount, a field of view and false returns."""

    VIEW: ClassVar[tuple[float, float]]
    FALSE_RETURNS: ClassVar[float]

    def __init__(self, sensor: Sensor, entry: SensorEntry, seed: int) -> None:
        super().__init__(sensor, entry, seed)
        view = sensor.field_of_view
        self.reach_m, self.opening = (view.range, view.angle) if view else self.VIEW
        self.mount, self.facing = complex(sensor.mount.x, sensor.mount.y), sensor.mount.yaw
        self._false_returns = (
            self.FALSE_RETURNS if entry.false_returns is None else entry.false_returns
        )

    def sight(self, world: World, pose: Pose) -> complex:
        """Returns the vector from the sensor to a point, in the truck's axes."""
        return complex(*pose.seen_from(world.truck.pose)) - self.mount

    def sees(self, sight: complex) -> bool:
        """Returns whether a line of sight ends within the field of view."""
        bearing = math.remainder(cmath.phase(sight) - self.facing, math.tau)
        return _MIN_RANGE_M < abs(sight) <= self.reach_m and abs(bearing) <= self.opening / 2

    def traffic(self, world: World) -> Iterator[Target]:
        """Yields every road user relative to the sensor, in view or not."""
        truck = world.truck
        own = truck.speed + 1j * truck.yaw_rate * self.mount
        for each in world.traffic:
            velocity = each.velocity * cmath.rect(1.0, -truck.pose.yaw) - own
            yield Target(self.sight(world, each.pose), velocity, each.kind)

    def false_positions(self) -> list[complex]:
        """Draws this scan's false returns, relative to the sensor."""
        count = int(self._false_returns) + (self.random.random() < self._false_returns % 1)
        uniform, half = self.random.uniform, self.opening / 2
        return [
            cmath.rect(uniform(1.0, self.reach_m), self.facing + uniform(-half, half))
            for _ in range(count)
        ]

    def columns(self, keys: tuple[str, ...], rows: list[tuple[float, ...]]) -> dict[str, Any]:
        """Turns a row for each object into a quantised array for each key."""
        table = np.round(np.array(sorted(rows)).reshape(-1, len(keys)) / _RESOLUTION) * _RESOLUTION
        return dict(zip(keys, table.T, strict=True))


class Radar(_PerceptionSensor):
    """A radar, which measures range, bearing and the Doppler speed along the line of sight."""

    RATE_HZ, DELAY_S, DROPOUTS = 20.0, 0.06, 0.01
    VIEW, FALSE_RETURNS = (180.0, math.radians(40)), 0.5
    RANGE_M, BEARING, WANDER_M, SPEED = 0.2, math.radians(0.4), 0.15, 0.1
    DETECTION_RATE, POST_DETECTION_RATE = 0.95, 0.7

    def measure(self, world: World) -> dict[str, Any]:
        chance, speed = self.random.random, world.truck.speed
        targets = [each for each in self.traffic(world) if chance() < self.DETECTION_RATE]
        targets += [each for each in self._posts(world) if chance() < self.POST_DETECTION_RATE]
        targets += [
            Target(position, self.random.uniform(-speed - 5, 5), Kind.UNKNOWN)
            for position in self.false_positions()
        ]
        rows: list[tuple[float, ...]] = []
        for sight, velocity, _ in filter(lambda each: self.sees(each.sight), targets):
            distance, bearing = cmath.polar(sight)
            rate = (velocity * cmath.rect(1.0, -bearing)).real + self.noise(self.SPEED)
            bearing += self.noise(math.hypot(self.BEARING, self.WANDER_M / max(distance, 3.0)))
            position = self.mount + cmath.rect(distance + self.noise(self.RANGE_M), bearing)
            rows.append(
                (position.real, position.imag, rate * math.cos(bearing), rate * math.sin(bearing))
            )
        return self.columns(("x", "y", "vx", "vy"), rows)

    def _posts(self, world: World) -> Iterator[Target]:
        truck, middle = world.truck, round(world.station / _POSTS_EVERY_M)
        own, count = (
            truck.speed + 1j * truck.yaw_rate * self.mount,
            int(self.reach_m / _POSTS_EVERY_M),
        )
        for number in range(middle - count - 1, middle + count + 2):
            post = world.road.pose(number * _POSTS_EVERY_M).beside(BARRIERS_M[0])
            yield Target(self.sight(world, post), -own, Kind.UNKNOWN)


class Camera(_PerceptionSensor):
    """An object camera: sharp in bearing and sure of the kind, but rough in range and speed."""

    RATE_HZ, DELAY_S, DROPOUTS = 10.0, 0.1, 0.02
    VIEW, FALSE_RETURNS = (120.0, math.radians(50)), 0.03
    RANGE_SHARE, BEARING, SPEED, SPEED_SHARE = 0.03, math.radians(0.08), 0.3, 0.015
    DETECTION_RATE, CLASSIFICATION_RATE = 0.95, 0.97

    def measure(self, world: World) -> dict[str, Any]:
        chance = self.random.random
        targets = [each for each in self.traffic(world) if chance() < self.DETECTION_RATE]
        targets += [Target(position, 0j, Kind.CAR) for position in self.false_positions()]
        rows: list[tuple[float, ...]] = []
        for sight, velocity, kind in filter(lambda each: self.sees(each.sight), targets):
            distance, bearing = cmath.polar(sight)
            guess = distance + self.noise(0.1 + self.RANGE_SHARE * distance)
            position = self.mount + cmath.rect(guess, bearing + self.noise(self.BEARING))
            speed = velocity.real + self.noise(self.SPEED + self.SPEED_SHARE * distance)
            rows.append(
                (position.real, position.imag, speed, kind * (chance() < self.CLASSIFICATION_RATE))
            )
        return self.columns(("x", "y", "vx", "kind"), rows)


class ObjectList(Camera):
    """A lidar's list of objects, all round the truck."""

    VIEW, FALSE_RETURNS = (80.0, math.tau), 0.1
    RANGE_SHARE, SPEED_SHARE = 0.001, 0.0


class LaneCamera(SimulatedSensor):
    """A camera that measures the lane's markings, heading and curvature."""

    RATE_HZ, DELAY_S, DROPOUTS = 20.0, 0.08, 0.02
    # Now and then it takes a seam in the road for a marking.
    FALSE_RETURNS, FALSE_M = 0.002, 0.5
    # It fits one curvature to the road this far ahead.
    PREVIEW_M = (10.0, 25.0, 40.0)

    def measure(self, world: World) -> dict[str, Any]:
        middle = lane_at(world.offset) * LANE_WIDTH_M - world.offset
        false = self.FALSE_RETURNS if self.entry.false_returns is None else self.entry.false_returns
        left, right = (
            middle + side + self.noise(self.FALSE_M if self.random.random() < false else 0.02)
            for side in (LANE_WIDTH_M / 2, -LANE_WIDTH_M / 2)
        )
        bends = [world.road.curvature(world.station + ahead) for ahead in self.PREVIEW_M]
        return {
            "left": quantised(left, 1 / 256),
            "right": quantised(right, 1 / 256),
            "heading": quantised(self.noise(0.001) - world.heading, 2**-14),
            "curvature": quantised(sum(bends) / len(bends) + self.noise(3e-5), 2**-18),
        }


class Laser(_PerceptionSensor):
    """A planar laser scanner, whose beams hit the barriers and the traffic."""

    RATE_HZ, DELAY_S, DROPOUTS = 5.0, 0.03, 0.005
    VIEW, FALSE_RETURNS = (40.0, math.pi), 0.05
    STEP, RANGE_M, INVALID = math.radians(1.0), 0.02, 0.002
    _BARRIER_PIECE_M = 4.0

    def measure(self, world: World) -> dict[str, Any]:
        count = round(self.opening / self.STEP) + 1
        beams = np.exp(1j * (self.facing - self.opening / 2 + self.STEP * np.arange(count)))[
            :, None
        ]
        starts, ends = (np.array(each) for each in zip(*self._walls(world), strict=True))
        spans = ends - starts
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = (beams.conj() * spans).imag
            distances, shares = (
                (starts.conj() * spans).imag / crossing,
                (starts.conj() * beams).imag / crossing,
            )
        ranges = np.where((distances > 0) & (shares >= 0) & (shares <= 1), distances, np.inf).min(
            axis=1
        )
        noise = np.random.default_rng(self.random.getrandbits(64))
        ranges += noise.normal(0.0, self.RANGE_M * self.entry.noise, count)
        for position in self.false_positions():
            beam = self.random.randrange(count)
            ranges[beam] = min(ranges[beam], abs(position))
        ranges[ranges > self.reach_m] = np.inf
        ranges[noise.random(count) < self.INVALID] = np.nan
        return {
            "angle_min": -self.opening / 2,
            "angle_increment": self.STEP,
            "range_max": self.reach_m,
            "ranges": np.round(ranges / _RESOLUTION) * _RESOLUTION,
            "mount_x": self.mount.real,
            "mount_y": self.mount.imag,
            "mount_yaw": self.facing,
        }

    def _walls(self, world: World) -> Iterator[tuple[complex, complex]]:
        reach = math.ceil((self.reach_m + abs(self.mount)) / self._BARRIER_PIECE_M) + 1
        middle = round(world.station / self._BARRIER_PIECE_M)
        line = [
            world.road.pose(n * self._BARRIER_PIECE_M)
            for n in range(middle - reach, middle + reach)
        ]
        for offset in BARRIERS_M:
            yield from pairwise(self.sight(world, each.beside(offset)) for each in line)
        for each in world.traffic:
            rear, front, half = each.pose, each.pose.along(each.length, 0.0), each.width / 2
            corners = rear.beside(half), front.beside(half), front.beside(-half), rear.beside(-half)
            yield from pairwise(self.sight(world, corner) for corner in (*corners, corners[0]))
