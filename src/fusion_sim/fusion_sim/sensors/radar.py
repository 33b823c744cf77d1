"""A radar that gives one object for each thing that it sees, and what all radars have in common."""

import cmath
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from fusion_sim.sensors.perception import PerceptionSensor, columns
from fusion_sim.sensors.sensor import Fitting
from fusion_sim.sensors.view import Sighting, View
from fusion_sim.world.geometry import Pose
from fusion_sim.world.roadside import POST_RCS, SIGN_HEIGHT_M, SIGN_RCS
from fusion_sim.world.world import World

KEYS = ("x", "y", "vx", "vy", "rcs")
# What reflects this well, in dBsm, is seen to the full range. The echo falls with its fourth power.
_FULL_RANGE_RCS = 5.0
# The beam opens this far upwards, so what hangs overhead vanishes as the truck comes near.
BEAM_SLOPE = math.tan(math.radians(8))
# Towards that edge of the beam an echo fades by this much, there and back, as in a Gaussian beam.
EDGE_LOSS_DB = 24.0
_POST_HEIGHT_M = 0.7
_FALSE_RCS = -5.0
# A barrier mirrors what drives this near to it, at this loss, and for a while in each such period.
_MIRRORED_WITHIN_M, _MIRROR_LOSS_DB, _MIRROR_PERIOD_S = 8.0, 10.0, 5.3


class Echo(NamedTuple):
    """A point in the radar's axes, its velocity relative to the radar, and its cross-section."""

    point: complex
    velocity: complex
    rcs: float


class Radar(PerceptionSensor):
    """Measures range, bearing and the Doppler speed along the line of sight, but no height."""

    RATE_HZ, DELAY_S, DROPOUTS, IS_OPTICAL = 20.0, 0.06, 0.01, False
    VIEW, FALSE_RETURNS = (180.0, math.radians(40)), 0.5
    RANGE_M, BEARING, WANDER_M, SPEED, RCS_DB = 0.2, math.radians(0.4), 0.15, 0.1, 3.0
    DETECTION_RATE, POST_DETECTION_RATE = 0.95, 0.7
    MIRRORED_SHARE = 0.1

    def __init__(self, fitting: Fitting, seed: int) -> None:
        super().__init__(fitting, seed)
        self._mirror_phase = self.random.random()

    def measure(self, world: World) -> dict[str, Any]:
        pose, own, chance = self.pose(world), self.own_velocity(world), self.random.random
        view, echoes = self.view(world, pose), self.false_echoes(world)
        for each in view.sightings:
            if chance() < self.DETECTION_RATE * each.clearness:
                echoes += self.echo(each, each.point(), pose, own)
            echoes += self.mirrored(each, world, pose, own)
        position, axis = pose
        for post in world.roadside.posts(world.station, self.reach_m + abs(self.mount)):
            point = (post - position) / axis
            is_heard = self.sees(point) and chance() < self.POST_DETECTION_RATE
            if is_heard and not view.hides(point, _POST_HEIGHT_M):
                echoes.append(Echo(point, -own, POST_RCS))
        echoes += self._signs(world, pose, view, own)
        return columns(KEYS, list(map(self.row, echoes)))

    def echo(self, sighting: Sighting, point: complex, pose: Pose, own: complex) -> list[Echo]:
        """Returns the echo from a point of a road user, if that is strong enough."""
        body = sighting.body
        echo = Echo(point, body.velocity / pose.axis - own, body.build.rcs)
        return [echo] if self._hears(echo) else []

    def mirrored(self, sighting: Sighting, world: World, pose: Pose, own: complex) -> list[Echo]:
        """Returns a road user's ghosts, which seem to drive behind the barriers."""
        body, ghosts = sighting.body, []
        for side, barrier in enumerate(world.stage.barriers):
            cycles = (
                world.time_s / _MIRROR_PERIOD_S + self._mirror_phase + 0.37 * body.id + side / 2
            )
            if cycles % 1 >= self.MIRRORED_SHARE:
                continue
            is_between = (barrier - body.offset) * (barrier - world.offset) > 0
            if is_between and abs(barrier - body.offset) < _MIRRORED_WITHIN_M:
                mirror = world.road.pose(body.station).beside(barrier)
                seen = mirror.sight_of(pose.position + sighting.point() * pose.axis)
                point = pose.sight_of(mirror.position + seen.conjugate() * mirror.axis)
                velocity = (body.velocity / mirror.axis).conjugate() * mirror.axis / pose.axis
                ghosts.append(Echo(point, velocity - own, body.build.rcs - _MIRROR_LOSS_DB))
        return [e for e in ghosts if self._hears(e) and self.random.random() < self.DETECTION_RATE]

    def false_echoes(self, world: World) -> list[Echo]:
        fastest = abs(world.truck.speed) + 5
        return [
            Echo(point, self.random.uniform(-fastest, 5) / self.facing, _FALSE_RCS)
            for point in self.false_positions()
        ]

    def row(self, echo: Echo) -> tuple[float, ...]:
        """Returns the values of KEYS, with the radar's errors."""
        noise, (distance, bearing) = self.noise, cmath.polar(echo.point)
        rate = (echo.velocity * distance / echo.point).real + noise(self.SPEED)
        bearing += noise(math.hypot(self.BEARING, self.WANDER_M / max(distance, 3.0)))
        sight = cmath.rect(1.0, bearing) * self.facing
        position = self.mount + (distance + self.bias + noise(self.RANGE_M)) * sight
        rcs = round(2 * (echo.rcs + noise(self.RCS_DB))) / 2
        return position.real, position.imag, rate * sight.real, rate * sight.imag, rcs

    def _hears(self, echo: Echo) -> bool:
        reach_m = self.nominal_reach_m * 10 ** (min(echo.rcs - _FULL_RANGE_RCS, 0.0) / 40)
        return abs(echo.point) <= reach_m and self.sees(echo.point)

    def _signs(self, world: World, pose: Pose, view: View, own: complex) -> Iterator[Echo]:
        nearest_m = (SIGN_HEIGHT_M - self.sensor.mount.z) / BEAM_SLOPE
        for sign in world.roadside.signs(world.station, self.reach_m + abs(self.mount)):
            point = pose.sight_of(sign)
            is_in_beam = abs(point) > nearest_m and self.sees(point)
            is_seen = is_in_beam and not view.hides(point, SIGN_HEIGHT_M)
            if is_seen and self.random.random() < self.DETECTION_RATE:
                yield Echo(point, -own, SIGN_RCS - EDGE_LOSS_DB * (nearest_m / abs(point)) ** 2)
