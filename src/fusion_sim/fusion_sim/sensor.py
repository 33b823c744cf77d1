"""The base of simulated sensors: each has a rate, a delay, noise and dropouts."""

import math
from abc import ABC, abstractmethod
from random import Random
from typing import Any, ClassVar

from fusion_core import DataContainer
from fusion_core.adapters import ROLE_UNITS, Sensor
from fusion_sim.scenario import SensorEntry
from fusion_sim.truck import STEP_S
from fusion_sim.world import World


def quantised(value: float, resolution: float) -> float:
    """Quantises a value to a signal's resolution."""
    return round(value / resolution) * resolution


class SimulatedSensor(ABC):
    """Makes one sensor's reports from the ground truth. A subclass gives `measure`."""

    RATE_HZ: ClassVar[float]
    DELAY_S: ClassVar[float]
    DROPOUTS: ClassVar[float] = 0.0

    def __init__(self, sensor: Sensor, entry: SensorEntry, seed: int) -> None:
        self.sensor = sensor
        self.entry = entry
        # A generator of its own, so that adding a sensor changes no other's noise.
        self.random = Random(f"{seed} {sensor.name}")
        self.period_steps = max(round(1 / (entry.rate or self.RATE_HZ) / STEP_S), 1)
        self.first_step = self.random.randrange(self.period_steps)
        self.delay_ns = round((self.DELAY_S if entry.delay is None else entry.delay) * 1e9)
        self._dropouts = self.DROPOUTS if entry.dropouts is None else entry.dropouts
        self._dies_s = math.inf if entry.dies is None else entry.dies
        self._returns_s = math.inf if entry.returns is None else entry.returns

    @abstractmethod
    def measure(self, world: World) -> dict[str, Any]:
        """Returns the values of one report, with the sensor's errors."""

    def noise(self, sigma: float) -> float:
        """Draws Gaussian noise, scaled by the scenario's `noise` for this sensor."""
        return self.random.gauss(0.0, sigma * self.entry.noise)

    def report(self, world: World, stamp_ns: int) -> DataContainer | None:
        """Measures now, or returns None for a dropout or while the sensor is dead."""
        if self._dies_s <= world.time_s < self._returns_s or self.random.random() < self._dropouts:
            return None
        units = ROLE_UNITS[self.sensor.role or ""]
        return DataContainer(self.sensor.name, stamp_ns, self.measure(world), units)
