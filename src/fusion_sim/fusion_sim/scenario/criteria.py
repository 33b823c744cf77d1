"""The schema of a scenario's criteria."""

import math
from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from fusion_core.adapters import Settings, choices, in_unit, number
from fusion_sim.judging.measures import MEASURES

Time = Annotated[float, in_unit("s"), Field(ge=0)]

CONDITIONS = ("always", "never", "at_some_time")
_KINDS = ("measure", *CONDITIONS, "function")
# The keys that only some kinds of criterion take.
_ONLY_WITH = {
    "at_least": ("measure", "function"),
    "at_most": ("measure", "function"),
    "cause": ("measure",),
    "lasting": ("never", "at_some_time"),
    "since": ("measure", *CONDITIONS),
    "until": ("measure", *CONDITIONS),
}


class Criterion(Settings):
    """What must be true of a run, or of a part: a bound, a condition, or a function's word."""

    measure: str | None = None
    always: str | None = None
    never: str | None = None
    at_some_time: str | None = None
    function: Any = None
    at_least: float | None = None
    at_most: float | None = None
    cause: str | None = None
    """Only warnings of this cause count."""
    lasting: Time = Field(default=0.0, alias="for")
    since: Time = Field(default=0.0, alias="from")
    until: Time = math.inf

    @property
    def kind(self) -> str:
        return next(each for each in _KINDS if getattr(self, each) is not None)

    def covers(self, time_s: float) -> bool:
        return self.since <= time_s <= self.until

    @field_validator("function")
    @classmethod
    def _names_file_and_function(cls, given: Any) -> Any:
        file, _, name = str(given).rpartition(":")
        if not (isinstance(given, str) and file and name.isidentifier()):
            raise ValueError("give a file and a function in it, like checks.py:is_smooth")
        return given

    @model_validator(mode="before")
    @classmethod
    def _in_its_unit(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("measure") is None:
            return given
        name = str(given["measure"])
        if name not in MEASURES:
            hint = f"For a key, write it like '{{always: {name} > 0}}'." if "." in name else ""
            raise ValueError(f"unknown measure '{name}'. {hint or choices(name, MEASURES)}")
        bounds = {key: given.get(key) for key in ("at_least", "at_most")}
        unit = MEASURES[name].unit
        return given | {k: number(v, unit) for k, v in bounds.items() if isinstance(v, str)}

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "Criterion":
        if sum(getattr(self, each) is not None for each in _KINDS) != 1:
            raise ValueError(f"give one of {', '.join(_KINDS)}")
        for key, kinds in _ONLY_WITH.items():
            if key in self.model_fields_set and self.kind not in kinds:
                written = type(self).model_fields[key].alias or key
                raise ValueError(f"'{written}' goes only with {' or '.join(kinds)}")
        if self.measure and self.at_least is None and self.at_most is None:
            raise ValueError("give at_least, at_most or both")
        if self.measure and self.cause and not MEASURES[self.measure].warnings:
            raise ValueError("'cause' goes only with a measure of warnings")
        return self
