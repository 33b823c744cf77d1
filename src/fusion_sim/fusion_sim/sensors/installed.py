"""Decides which sensors the simulated truck has, from the profile and the scenario."""

import math
from collections.abc import Collection
from difflib import get_close_matches

from fusion_core.adapters import (
    ACTUATOR_PREFIX,
    OBJECT_ROLES,
    REQUEST_PREFIX,
    ROLE_UNITS,
    TRUTH_SENSOR,
    Document,
    Profile,
    Sensor,
    choices,
    number,
)
from fusion_sim.scenario.checks import Key
from fusion_sim.scenario.schema import Scenario, SensorEntry
from fusion_sim.sensors import cameras, vehicle
from fusion_sim.sensors.cluster_radar import ClusterRadar
from fusion_sim.sensors.laser import Laser
from fusion_sim.sensors.radar import Radar
from fusion_sim.sensors.script import Step, read_value
from fusion_sim.sensors.sensor import Fitting, ScriptedSensor, SimulatedSensor

_BY_ROLE: dict[str | None, type[SimulatedSensor]] = {
    "wheels": vehicle.Wheels,
    "imu": vehicle.Imu,
    "steering": vehicle.Steering,
    "driver": vehicle.Controls,
    "engine": vehicle.Engine,
    "gearbox": vehicle.Gearbox,
    "gnss": vehicle.Gnss,
    "radar": Radar,
    "camera": cameras.Camera,
    "lane": cameras.LaneCamera,
    "laser": Laser,
    "objects": cameras.ObjectList,
}
# Fitted at the bumper, unless the profile has a sensor of that role.
_AT_THE_BUMPER = ("radar", "camera", "laser")
_ONLY_IF_DECLARED = ("objects",)
# A scripted key this like one of its role's is taken for a slip of the pen.
_SLIP_LIKENESS = 0.88


def model_of(sensor: Sensor) -> type[SimulatedSensor]:
    if sensor.output == "clusters":
        return ClusterRadar
    return _BY_ROLE.get(sensor.role, ScriptedSensor)


def fittings(
    profile: Profile, scenario: Scenario, document: Document, road_users: Collection[str]
) -> list[Fitting]:
    """The profile's sensors that have a role, a usual one for each other role, and the scripted.

    Raises UserError.
    """
    sensors = {name: each for name, each in profile.sensors.items() if each.role in _BY_ROLE}
    for role in filter(None, _BY_ROLE):
        if not (profile.with_role(role) or role in profile.sensors or role in _ONLY_IF_DECLARED):
            mount = {"x": profile.vehicle.bumper if role in _AT_THE_BUMPER else 0.0}
            sensors[role] = Sensor.model_validate({"name": role, "mount": mount})
    known = {*sensors, *(each.role or "" for each in sensors.values())}
    for name, entry in scenario.sensors.items():
        if name.partition(".")[0] == TRUTH_SENSOR:
            raise document.error(("sensors", name), "that name is the ground truth's")
        if name.startswith((ACTUATOR_PREFIX, REQUEST_PREFIX)):
            raise document.error(("sensors", name), "that name is the gate's")
        if name not in known and not entry.reports:
            problem = f"this truck has no such sensor or role. {choices(name, sorted(known))}"
            raise document.error(("sensors", name), f"{problem} A new one needs 'reports'.")
        if name not in known:
            sensors[name] = profile.sensors.get(name) or Sensor.model_validate({"name": name})
    return [_fitting(each, scenario, document, road_users) for each in sensors.values()]


def _fitting(
    sensor: Sensor, scenario: Scenario, document: Document, road_users: Collection[str]
) -> Fitting:
    name = sensor.name if sensor.name in scenario.sensors else sensor.role or ""
    entry, model, at = (
        scenario.sensors.get(name, SensorEntry()),
        model_of(sensor),
        ("sensors", name),
    )
    possible = {*model.FAULTS, *(["bias"] if model.BIAS_UNIT else [])}
    for fault in sorted(entry.model_fields_set & {"range", "misalignment", "bias"} - possible):
        raise document.error((*at, fault), f"'{sensor.name}' has no {fault}")
    try:
        bias = 0.0 if entry.bias is None else number(entry.bias, model.BIAS_UNIT or "")
        if not math.isfinite(bias):
            raise ValueError("should be a finite number")
    except ValueError as error:
        raise document.error((*at, "bias"), str(error)) from None
    script = _script(sensor, entry, document, at, road_users)
    return Fitting(sensor, entry, bias, scenario.visibility or math.inf, script)


def _script(
    sensor: Sensor, entry: SensorEntry, document: Document, at: Key, road_users: Collection[str]
) -> list[Step]:
    script, units = [], dict(ROLE_UNITS.get(sensor.role or "", {}))
    for position, given in enumerate(entry.reports):
        key, read = (*at, "reports", position, "values"), {}
        for each, value in given.values.items():
            try:
                _check_key(sensor, each, value)
                read[each] = read_value(value, units.get(each), road_users)
            except ValueError as error:
                raise document.error((*key, each), str(error)) from None
        # A key has one unit in all of a sensor's reports.
        units |= {each: unit for each, (_, unit) in read.items() if unit}
        lengths = {
            len(value) if isinstance(value, list) else None for value in given.values.values()
        }
        if sensor.role in OBJECT_ROLES and (len(lengths) > 1 or None in lengths):
            raise document.error(key, "give an object list a list for each key, all of one length")
        script.append(Step.of(given, read))
    return script


def _check_key(sensor: Sensor, key: str, value: object) -> None:
    """Raises ValueError for a value that would not take the place of the role's own."""
    keys = ROLE_UNITS.get(sensor.role or "", {})
    if key not in keys:
        if meant := get_close_matches(key, keys, 1, _SLIP_LIKENESS):
            raise ValueError(f"'{sensor.name}' has no such key. Did you mean '{meant[0]}'?")
    elif isinstance(value, list) and sensor.role not in (*OBJECT_ROLES, "laser"):
        raise ValueError("that is one value, and no list")
