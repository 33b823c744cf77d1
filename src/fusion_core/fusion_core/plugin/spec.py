"""A plugin's class, with its settled parameters."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from os.path import isabs, isfile
from types import ModuleType
from typing import Any

from fusion_core.errors import UserError, choices
from fusion_core.plugin.base import (
    MIN_PERIOD_S,
    Plugin,
    check_class,
    parameters_of,
    period_parameters,
)
from fusion_core.profile.fields import CarriedText

log = logging.getLogger("fusion")


@dataclass(frozen=True)
class PluginSpec:
    """All that is needed to make the plugin, again and again."""

    name: str
    cls: type[Plugin]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)
    results: Mapping[str, str] = field(default_factory=dict)
    version: str = ""
    """A digest of the file that the class stands in."""
    file: str = ""
    shadow: bool = False
    code: Mapping[str, object] = field(default_factory=dict)
    """Tells the code that was imported from any other, for a run that notes its steps."""
    module: ModuleType | None = None
    """For a plugin from a file: that file's module, which this version has to itself."""

    def __post_init__(self) -> None:
        if not (isinstance(self.cls, type) and issubclass(self.cls, Plugin)):
            raise UserError(f"The plugin '{self.name}' is no subclass of fusion_core.Plugin.")
        try:
            check_class(self.cls)
        except ValueError as error:
            raise UserError(f"{error}.") from None
        declared = parameters_of(self.cls)
        period_names = period_parameters(self.cls)
        values = {name: parameter.default for name, parameter in declared.items()}
        for name, value in {**values, **self.parameters}.items():
            if name not in declared:
                raise UserError(f"{self.name} has no parameter '{name}'. {choices(name, declared)}")
            if declared[name].is_file and _is_elsewhere(value):
                log.warning(
                    "The bag was made with %s.%s = %s, which is not here and is left out. "
                    "Name your copy with --set.",
                    *(self.name, name, value),
                )
                continue
            try:
                values[name] = declared[name].check(value)
                if name in period_names and values[name] < MIN_PERIOD_S:
                    raise ValueError(f"a period should be at least {MIN_PERIOD_S} s")
            except ValueError as error:
                raise UserError(f"The parameter '{name}' of {self.name}: {error}.") from None
        object.__setattr__(self, "parameters", values)


def _is_elsewhere(file: object) -> bool:
    return isinstance(file, CarriedText) and bool(file) and not (isabs(file) and isfile(file))
