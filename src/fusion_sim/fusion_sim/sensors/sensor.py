"""The base of simulated sensors: each has a rate, a delay, noise, faults and perhaps a script."""

import math
from abc import ABC, abstractmethod
from random import Random
from typing import Any, ClassVar, NamedTuple

from fusion_core import DataContainer
from fusion_core.adapters import ROLE_UNITS, Sensor
from fusion_sim.scenario.schema import SensorEntry
from fusion_sim.sensors.script import ReportScript, Step
from fusion_sim.world.truck import STEP_S
from fusion_sim.world.world import World


def quantised(value: float, resolution: float) -> float:
    """Quantises a value to a signal's resolution."""
    return round(value / resolution) * resolution


class Fitting(NamedTuple):
    """One sensor as the profile and the scenario have it."""

    sensor: Sensor
    entry: SensorEntry
    bias: float
    visibility: float
    script: list[Step]


class SimulatedSensor(ABC):
    """Makes one sensor's reports from the ground truth. A subclass gives `measure`."""

    RATE_HZ: ClassVar[float]
    DELAY_S: ClassVar[float]
    DROPOUTS: ClassVar[float] = 0.0
    FALSE_RETURNS: ClassVar[float] = 0.0
    BIAS_UNIT: ClassVar[str | None] = None
    """That of its main value, if it has one."""
    FAULTS: ClassVar[tuple[str, ...]] = ()
    """Which of `range` and `misalignment` it can have."""

    def __init__(self, fitting: Fitting, seed: int) -> None:
        sensor, entry = self.sensor, self.entry = fitting.sensor, fitting.entry
        self.bias = fitting.bias
        # A generator of its own, so that adding a sensor changes no other's noise.
        self.random = Random(f"{seed} {sensor.name}")
        self.period_steps = max(round(1 / (entry.rate or self.RATE_HZ) / STEP_S), 1)
        self.first_step = self.random.randrange(self.period_steps)
        self.delay_ns = round((self.DELAY_S if entry.delay is None else entry.delay) * 1e9)
        self.false_returns = _given(entry.false_returns, self.FALSE_RETURNS)
        self._dropouts = _given(entry.dropouts, self.DROPOUTS)
        self._dies_s, self._stuck_s, self._returns_s = (
            _given(each, math.inf) for each in (entry.dies, entry.stuck, entry.returns)
        )
        self._script = ReportScript(fitting.script, sensor.role) if fitting.script else None
        self._units = ROLE_UNITS.get(sensor.role or "", {})
        self._units = self._units | self._script.units if self._script else self._units
        self._gauss, self._noise = self.random.gauss, entry.noise
        self._last: dict[str, Any] | None = None

    @abstractmethod
    def measure(self, world: World) -> dict[str, Any] | None:
        """Returns the values of one report, with the sensor's errors; None if it has none."""

    def noise(self, sigma: float) -> float:
        """Draws Gaussian noise, scaled by the scenario's `noise` for this sensor."""
        return self._gauss(0.0, sigma * self._noise)

    def report(self, world: World, stamp_ns: int) -> DataContainer | None:
        """Measures now, or returns None for a dropout or while the sensor is dead."""
        time_s, script = world.time_s, self._script
        if script:
            script.advance(world)
        if self._dies_s <= time_s < self._returns_s or self.random.random() < self._dropouts:
            return None
        if not (self._stuck_s <= time_s < self._returns_s and self._last):
            measured = self.measure(world)
            self._last = script.over(measured, world) if script else measured
        if not self._last:
            return None
        return DataContainer(self.sensor.name, stamp_ns, self._last, self._units)


class ScriptedSensor(SimulatedSensor):
    """One that only says what its script says: at its `rate`, or else once for each step."""

    RATE_HZ, DELAY_S = 1 / STEP_S, 0.0

    def measure(self, world: World) -> None:
        return None

    def report(self, world: World, stamp_ns: int) -> DataContainer | None:
        report = super().report(world, stamp_ns)
        if self._script and not self.entry.rate:
            self._script.forget()
            self._last = None
        return report


def _given(value: float | None, otherwise: float) -> float:
    return otherwise if value is None else value
