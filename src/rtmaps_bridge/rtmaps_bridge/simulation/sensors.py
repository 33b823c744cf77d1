"""Simulated sensors: each has a rate, a delay, noise, a bias and a resolution."""

import math
from abc import ABC, abstractmethod
from random import Random
from typing import ClassVar

import pymap3d

from fusion_core import DataContainer
from fusion_core.data.roles import ROLE_UNITS
from rtmaps_bridge.simulation.truck import Truck

MILLISECOND_NS = 1_000_000


def rounded(value: float, resolution: float) -> float:
    return round(value / resolution) * resolution


class SimulatedSensor(ABC):
    name: ClassVar[str]
    period_ns: ClassVar[int]
    delay_ns: ClassVar[int]

    def __init__(self, seed: int) -> None:
        # A generator of its own, so that adding a sensor changes no other's noise.
        self.random = Random(f"{seed} {self.name}")

    @abstractmethod
    def measure(self, truck: Truck) -> dict[str, float]: ...

    def report(self, truck: Truck, stamp_ns: int) -> DataContainer:
        return DataContainer(self.name, stamp_ns, self.measure(truck), ROLE_UNITS[self.name])


class Wheels(SimulatedSensor):
    """Resolutions here and for the IMU are J1939's."""

    name = "wheels"
    period_ns = 20 * MILLISECOND_NS
    delay_ns = 4 * MILLISECOND_NS
    # Worn tyres turn faster.
    SCALE = 1.006
    NOISE = 0.02

    def measure(self, truck: Truck) -> dict[str, float]:
        noise = self.random.gauss(0.0, self.NOISE) if truck.speed else 0.0
        return {"speed": rounded(max(truck.speed * self.SCALE + noise, 0.0), 1 / 256 / 3.6)}


class Imu(SimulatedSensor):
    name = "imu"
    period_ns = 20 * MILLISECOND_NS
    delay_ns = 6 * MILLISECOND_NS
    # What is left after a stability control's own offset correction.
    YAW_RATE_BIAS = math.radians(0.02)
    YAW_RATE_NOISE = math.radians(0.15)
    ACCELERATION_BIAS = 0.04
    ACCELERATION_NOISE = 0.08

    def measure(self, truck: Truck) -> dict[str, float]:
        gauss = self.random.gauss
        yaw_rate = truck.yaw_rate + gauss(self.YAW_RATE_BIAS, self.YAW_RATE_NOISE)
        along, across = (
            true + gauss(self.ACCELERATION_BIAS, self.ACCELERATION_NOISE)
            for true in (truck.acceleration, truck.speed * truck.yaw_rate)
        )
        return {
            "yaw_rate": rounded(yaw_rate, 1 / 8192),
            "accel_x": rounded(along, 0.1),
            "accel_y": rounded(across, 1 / 2048),
        }


class Steering(SimulatedSensor):
    name = "steering"
    period_ns = 100 * MILLISECOND_NS
    delay_ns = 6 * MILLISECOND_NS
    BIAS = math.radians(1.5)
    NOISE = math.radians(0.2)

    def __init__(self, seed: int, wheelbase: float, steering_ratio: float) -> None:
        super().__init__(seed)
        self._wheelbase = wheelbase
        self._ratio = steering_ratio

    def measure(self, truck: Truck) -> dict[str, float]:
        angle = math.atan(truck.curvature * self._wheelbase) * self._ratio
        return {"angle": rounded(angle + self.random.gauss(self.BIAS, self.NOISE), 1 / 1024)}


class Gnss(SimulatedSensor):
    name = "gnss"
    period_ns = 200 * MILLISECOND_NS
    delay_ns = 80 * MILLISECOND_NS
    # Most of a receiver's error wanders slowly; little of it is white.
    WANDER_M = 1.0
    WANDER_S = 60.0
    NOISE_M = 0.15

    def __init__(self, seed: int, latitude: float, longitude: float) -> None:
        super().__init__(seed)
        self._origin = (latitude, longitude, 0.0)
        self._wander = [self.random.gauss(0.0, self.WANDER_M) for _ in "xy"]

    def measure(self, truck: Truck) -> dict[str, float]:
        gauss = self.random.gauss
        kept = math.exp(-self.period_ns / 1e9 / self.WANDER_S)
        fresh = self.WANDER_M * math.sqrt(1 - kept**2)
        self._wander = [kept * error + gauss(0.0, fresh) for error in self._wander]
        east = truck.place.x + gauss(self._wander[0], self.NOISE_M)
        north = truck.place.y + gauss(self._wander[1], self.NOISE_M)
        latitude, longitude, _ = pymap3d.enu2geodetic(east, north, 0.0, *self._origin)
        return {
            "latitude": rounded(float(latitude), 1e-7),
            "longitude": rounded(float(longitude), 1e-7),
            "accuracy": self.WANDER_M,
        }
