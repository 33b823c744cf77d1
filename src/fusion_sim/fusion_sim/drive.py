"""One scenario's closed loop: the sensors report, and the truck obeys the gate."""

import heapq
import math
from collections.abc import Iterator
from itertools import count

from fusion_core import DataContainer
from fusion_core.adapters import (
    ACTUATOR_PREFIX,
    SECOND_NS,
    Arrival,
    Drive,
    Profile,
    Sensor,
    Verdict,
    choices,
)
from fusion_sim import perception_sensors, vehicle_sensors
from fusion_sim.measures import MEASURES, SAMPLE_PERIOD_S, Sample
from fusion_sim.scenario import Criterion, SensorEntry, load_scenario
from fusion_sim.sensor import SimulatedSensor
from fusion_sim.truck import STEP_S
from fusion_sim.world import Commands, World

# Made up: the first second of 2026.
START_NS = 1_767_225_600 * SECOND_NS
STEP_NS = round(STEP_S * SECOND_NS)

_BY_ROLE: dict[str, type[SimulatedSensor]] = {
    "wheels": vehicle_sensors.Wheels,
    "imu": vehicle_sensors.Imu,
    "steering": vehicle_sensors.Steering,
    "driver": vehicle_sensors.Controls,
    "engine": vehicle_sensors.Engine,
    "gearbox": vehicle_sensors.Gearbox,
    "gnss": vehicle_sensors.Gnss,
    "radar": perception_sensors.Radar,
    "camera": perception_sensors.Camera,
    "lane": perception_sensors.LaneCamera,
    "laser": perception_sensors.Laser,
    "objects": perception_sensors.ObjectList,
}
# Fitted at the bumper, unless the profile has a sensor of that role.
_AT_THE_BUMPER = ("radar", "camera", "laser")
_ONLY_IF_DECLARED = ("objects",)
_ACTUATORS = (("acceleration", "demand"), ("steer", "curvature"), ("warning", "level"))


class SimulatedDrive(Drive):
    """Steps the world through one scenario, yields its sensors' reports, and judges the run."""

    def __init__(self, scenario: str, profile: Profile, seed: int) -> None:
        self.scenario, document = load_scenario(scenario)
        super().__init__(document.path, self.scenario.description, self.scenario.needs)
        self.world = World(self.scenario, profile.vehicle)
        self._profile = profile
        self._seed = seed
        self._installed_sensors = _installed_sensors(profile)
        self.sensors = set(self._installed_sensors)
        self._decisions: dict[str, DataContainer] = {}
        self._samples: list[Sample] = []
        known = {
            *self._installed_sensors,
            *(each.role or "" for each in self._installed_sensors.values()),
        }
        for name in self.scenario.sensors.keys() - known:
            problem = f"this truck has no such sensor or role. {choices(name, sorted(known))}"
            raise document.error(("sensors", name), problem)
        for name, entry in self.scenario.traffic.items():
            if entry.appears >= self.scenario.duration:
                raise document.error(("traffic", name, "appears"), "that is after the duration")
        for number, each in enumerate(self.scenario.criteria):
            if not each.since < min(each.until, self.scenario.duration):
                raise document.error(("criteria", number), "its time lies outside the duration")

    def obey(self, decision: DataContainer) -> None:
        self._decisions[decision.sensor] = decision

    def __iter__(self) -> Iterator[Arrival]:
        """Yields the reports in the order in which they arrive, each after its sensor's delay."""
        world = self.world = World(self.scenario, self._profile.vehicle)
        self._decisions, self._samples = {}, []
        sensors, order = list(map(self._make, self._installed_sensors.values())), count()
        in_transit: list[tuple[int, int, DataContainer]] = []
        steps = round(self.scenario.duration / STEP_S)
        for step in range(steps + 1):
            now_ns, self.progress = START_NS + step * STEP_NS, step / (steps or 1)
            while in_transit and in_transit[0][0] <= now_ns:
                arrival_ns, _, arrived = heapq.heappop(in_transit)
                yield arrival_ns, arrived
            for sensor in sensors:
                is_due = step % sensor.period_steps == sensor.first_step
                if is_due and (report := sensor.report(world, now_ns)):
                    heapq.heappush(in_transit, (now_ns + sensor.delay_ns, next(order), report))
            commands = self._commands(now_ns)
            if step % round(SAMPLE_PERIOD_S / STEP_S) == 0:
                self._samples.append(world.sample(commands))
            world.step(commands)

    def verdicts(self) -> list[Verdict]:
        return [verdict for each in self.scenario.criteria for verdict in self._judge(each)]

    def _judge(self, criterion: Criterion) -> Iterator[Verdict]:
        measure, until_s = MEASURES[criterion.measure], criterion.until
        samples = [each for each in self._samples if criterion.since <= each.time_s <= until_s]
        value, name = measure.of(samples) if samples else None, criterion.measure
        name += f" from {criterion.since:g} s" if criterion.since else ""
        name += f" until {until_s:g} s" if until_s < math.inf else ""
        for bound, is_minimum in ((criterion.at_least, True), (criterion.at_most, False)):
            if bound is not None:
                yield Verdict(name, value, bound, is_minimum, measure.unit)

    def _commands(self, now_ns: int) -> Commands:
        """Returns the commands in force. One that is not renewed expires, as at any actuator."""
        values = []
        for actuator, key in _ACTUATORS:
            decision = self._decisions.get(ACTUATOR_PREFIX + actuator)
            is_in_force = decision and decision["winner"] and now_ns < decision.origin.expires_ns
            values.append(decision[key] if decision and is_in_force else None)
        decision = self._decisions.get(ACTUATOR_PREFIX + "acceleration")
        is_wanted = decision and (decision["winner"] or decision["override"] == "accelerator")
        is_asked = bool(decision and is_wanted and now_ns < decision.origin.expires_ns)
        demand, curvature, warning = values
        return Commands(demand, curvature, warning, is_asked)

    def _make(self, sensor: Sensor) -> SimulatedSensor:
        entries, role = self.scenario.sensors, sensor.role or ""
        entry = entries.get(sensor.name) or entries.get(role) or SensorEntry()
        return _BY_ROLE[role](sensor, entry, self._seed)


def _installed_sensors(profile: Profile) -> dict[str, Sensor]:
    """The profile's sensors that have a role, and a usual one for each other role."""
    installed = {name: each for name, each in profile.sensors.items() if each.role in _BY_ROLE}
    for role in _BY_ROLE:
        if not (profile.with_role(role) or role in profile.sensors or role in _ONLY_IF_DECLARED):
            mount = {"x": profile.vehicle.bumper if role in _AT_THE_BUMPER else 0.0}
            installed[role] = Sensor.model_validate({"name": role, "mount": mount})
    return installed
