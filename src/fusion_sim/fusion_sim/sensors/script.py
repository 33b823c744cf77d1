"""A sensor's scripted values, such as those of a V2V message: constants, or keys of the truth."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from fusion_core.adapters import OBJECT_ROLES, TRUTH_SENSOR, choices, number, si_unit
from fusion_sim.scenario.schema import Action, ScriptedReport
from fusion_sim.world import truth
from fusion_sim.world.script import Script
from fusion_sim.world.world import World

_QUANTITY = re.compile(r"\s*[-+]?[\d.]+(?:[eE][-+]?\d+)?\s*(?P<unit>\S+)\s*")


class _TrueValue(NamedTuple):
    """A key of a road user's truth or, without a name, of the truck's."""

    name: str
    key: str

    def of(self, world: World) -> float | None:
        if not self.name:
            return truth.truck_values(world, truth.sample_of(world))[self.key]
        body = next((each for each in world.bodies() if each.name == self.name), None)
        return truth.road_user_values(world, body)[self.key] if body else None


class Step(Action):
    """A step of a sensor's script, with its values as a report has them."""

    values: dict[str, Any]
    units: dict[str, str]
    until: Any

    @classmethod
    def of(cls, given: ScriptedReport, read: Mapping[str, tuple[Any, str]]) -> "Step":
        values = {key: value for key, (value, _) in read.items()}
        units = {key: unit for key, (_, unit) in read.items() if unit}
        return cls.model_validate(dict(given) | {"values": values, "units": units})


class ReportScript:
    """Holds the values that a sensor's script has given so far."""

    def __init__(self, steps: list[Step], role: str | None) -> None:
        self.units = {key: unit for each in steps for key, unit in each.units.items()}
        self._script = Script(steps)
        self._begun: list[Step] = []
        # An object list's arrays belong together.
        self._is_whole = role in OBJECT_ROLES

    def advance(self, world: World) -> None:
        if world.time_s >= self._script.next_s:
            self._begun += self._script.due(world)

    def forget(self) -> None:
        self._begun.clear()

    def over(self, measured: dict[str, Any] | None, world: World) -> dict[str, Any] | None:
        """Returns a report's values, with the scripted ones in place of the measured."""
        values = dict(measured or {})
        for step in self._begun:
            if world.time_s < step.until:
                values = dict(step.values) if self._is_whole else values | step.values
        values = {k: v.of(world) if isinstance(v, _TrueValue) else v for k, v in values.items()}
        # A road user that is not there sends nothing.
        return None if any(each is None for each in values.values()) else values


def read_value(given: Any, unit: str | None, road_users: Collection[str]) -> tuple[Any, str]:
    """Returns a scripted value and its unit. `unit` is its key's, if known. Raises ValueError."""
    if isinstance(given, list):
        read = [read_value(each, unit, road_users) for each in given]
        if not all(isinstance(value, int | float) for value, _ in read):
            raise ValueError("a list may only have numbers")
        if len(units := {each for _, each in read}) > 1:
            raise ValueError("give all of a list's numbers a unit of one quantity, or none")
        return np.array([value for value, _ in read], float), units.pop() if read else unit or ""
    if isinstance(given, str):
        return _read_text(str(given), unit, road_users)
    if isinstance(given, bool):
        return given, ""
    if isinstance(given, int) and not -(2**63) <= given < 2**63:
        raise ValueError("that does not fit a 64-bit integer")
    if isinstance(given, int | float):
        return int(given) if isinstance(given, int) and not unit else float(given), unit or ""
    raise ValueError("should be a number, a text, true or false, a list of numbers, or truth.KEY")


def _read_text(text: str, unit: str | None, road_users: Collection[str]) -> tuple[Any, str]:
    if text.startswith(f"{TRUTH_SENSOR}."):
        name, _, key = text.removeprefix(f"{TRUTH_SENSOR}.").rpartition(".")
        units = truth.ROAD_USER_UNITS if name else truth.TRUCK_UNITS
        if name and name not in road_users:
            raise ValueError(f"there is no road user '{name}'. {choices(name, road_users)}")
        if key not in units:
            raise ValueError(f"the truth has no key '{key}'. {choices(key, units)}")
        if unit and unit != units[key]:
            raise ValueError(f"{text} is in {units[key]}, and this key in {unit}")
        return _TrueValue(name, key), units[key]
    if unit:
        return number(text, unit), unit
    match = _QUANTITY.fullmatch(text)
    try:
        unit = si_unit(match["unit"]) if match and not match["unit"].isdigit() else ""
        # With a unit that is none, as in '3 trucks', it is text.
        number(f"1 {unit}", f"{unit} ")
        return (number(text, unit), unit) if unit else (text, "")
    except ValueError:
        return text, ""
