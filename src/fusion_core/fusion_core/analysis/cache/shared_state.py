"""Finds the plugins that may tell each other something through a module that they both import."""

import logging
import re
import sys
import types
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import PurePath
from typing import Any

import numpy as np

from fusion_core.analysis.cache.code import Code
from fusion_core.analysis.cache.folder import digest_of
from fusion_core.analysis.cache.traces import Shared
from fusion_core.plugin.input import Input
from fusion_core.plugin.parameter import Parameter

_VALUES = (types.NoneType, bool, int, float, complex, str, bytes, range, PurePath, np.generic, Enum)
_FIXED = (
    *(types.ModuleType, types.BuiltinFunctionType, types.UnionType, types.GenericAlias),
    *(re.Pattern, logging.Logger, np.ufunc, np.dtype, Input, Parameter),
)
# A container that is empty is there to be filled.
_CONTAINERS = (list, set, dict)


class _StateError(Exception):
    """It has a variable that may change unseen."""


class SharedModules:
    """Looks at the modules that several plugins import: when it is made, and after the run."""

    def __init__(self, codes: Mapping[str, Code]) -> None:
        importers: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for plugin, code in codes.items():
            for module in code.modules.items():
                importers[module].append(plugin)
        self._codes = codes
        self._importers = {module: names for module, names in importers.items() if names[1:]}
        self._before = {
            name: _constants(name) for name, _ in self._importers if name in sys.modules
        }

    def of(self, plugin: str) -> dict[str, Shared]:
        """After the run: how each module of a plugin that has run has been left."""
        return {
            name: Shared(constants=digest_of(_constants(name)), others=self._others(plugin, name))
            for name in self._codes[plugin].modules
            if name in sys.modules
        }

    def are_as(self, plugin: str, then: Mapping[str, Shared]) -> bool:
        """Whether a plugin that has not run would have found its modules as it did then.

        Another may change one as it is imported, which is before the first look.
        """
        return all(
            digest_of(_constants(name)) == each.constants
            if name in sys.modules
            else set(each.others) <= set(self._others(plugin, name))
            for name, each in then.items()
        )

    def _others(self, plugin: str, module: str) -> list[str]:
        importers = self._importers.get((module, self._codes[plugin].modules.get(module, "")), ())
        return [self._codes[each].digest for each in importers if each != plugin]

    def coupled(self) -> dict[str, str]:
        """Each plugin that shares a module with a state, and that module."""
        found: dict[str, str] = {}
        for (name, file), plugins in self._importers.items():
            now = _constants(name)
            keeps_state = self._codes[plugins[0]].facts[file].keeps_state
            if keeps_state or now is None or self._before.get(name, now) != now:
                found |= dict.fromkeys(plugins, name)
        return found


def _constants(name: str) -> list[object] | None:
    """The values of the module's variables, if all look like constants."""
    try:
        return _members(sys.modules[name], name) if name in sys.modules else []
    except (_StateError, RecursionError):
        return None


def _members(owner: object, module: str) -> list[object]:
    return [
        (name, _frozen(value, module))
        for name, value in vars(owner).items()
        if not (name.startswith("__") or name.endswith("_") or name in _BOOKKEEPING)
        # A package gains its modules as they are imported.
        and not isinstance(value, types.ModuleType)
    ]


_BOOKKEEPING = ("_abc_impl", "_field_defaults", "_triggers")


def _frozen(value: Any, module: str) -> object:
    """The same in any process."""
    if isinstance(value, _VALUES):
        return repr(value)
    if isinstance(value, np.ndarray):
        return digest_of(value.tobytes().hex())
    if isinstance(value, tuple | frozenset) or (type(value) in _CONTAINERS and value):
        parts = [_frozen(e, module) for e in (value.items() if type(value) is dict else value)]
        return sorted(parts, key=repr) if isinstance(value, set | frozenset) else parts
    if isinstance(value, type):
        return _members(value, module) if value.__module__ == module else value.__qualname__
    if isinstance(value, types.FunctionType):
        own = value.__module__ == module and (
            _members(value, module),
            _frozen(value.__defaults__, module),
        )
        return value.__qualname__, own
    if is_dataclass(value) and type(value).__dataclass_params__.frozen:  # type: ignore[union-attr]
        return [_frozen(getattr(value, each.name), module) for each in fields(value)]
    # A cached function hands the same object to all who call it.
    is_descriptor = hasattr(type(value), "__get__") and not hasattr(value, "cache_info")
    if isinstance(value, _FIXED) or is_descriptor or type(value).__module__ == "typing":
        return type(value).__qualname__
    raise _StateError
