"""Tells a recording which version of a plugin is at work, with what parameters and inputs."""

import json
from collections.abc import Iterator
from inspect import unwrap
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_NAME_LENGTH
from fusion_core.data.topics import PLUGIN_PREFIX
from fusion_core.plugin.base import inputs_of, parameters_of
from fusion_core.plugin.instance import Binding
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.carried import withheld

PARAMETER_PREFIX = "parameter."
# A result with one of these keys says what its plugin is doing.
STATUS_KEYS = ("state", "reason")
# A plugin may make up names without end, and nobody reads so long a list.
_MAX_NAMES = 64


class Read(NamedTuple):
    """Something that a plugin reads. Only a declared input has the fields from `key` on."""

    name: str
    """The sensor or role, as the plugin's code names it."""
    ages_ns: dict[str, int | None]
    """For each sensor that this may mean, the age of its newest report at the introduction.

    With it, a report from long ago is found by seeking.
    """
    key: str = ""
    max_age_s: float | None = None
    by_period: bool = False
    unit: str | None = None


class Introducer:
    """Makes the reports that introduce one version of a plugin.

    Each parameter is a key after 'parameter.', with its unit; a list is JSON. So are `reads`, which
    has the fields of each `Read`; `results`; and `statuses`, which has the ages of those results
    that have a state or a reason.
    """

    def __init__(self, spec: PluginSpec, binding: Binding) -> None:
        self.spec = spec
        self.ended = ""
        """How it has ended by itself, if it has."""
        self._names = binding.names
        self._store = binding.store
        self._commands = any("command" in code.co_names for code in _code_of(spec.cls))
        self._names_told = 0
        # The store forgets.
        self._stamps_ns: dict[tuple[str, str], int] = {}

    @property
    def has_news(self) -> bool:
        """Whether the plugin has used a new name since the last report."""
        told, names = self._names_told, self._names
        return told != len(names.asked) + len(names.stored) and told < _MAX_NAMES

    def report(self, now_ns: int) -> DataContainer:
        spec, names = self.spec, self._names
        self._names_told = len(names.asked) + len(names.stored)
        values: dict[str, object] = {"class": spec.cls.__name__, "version": spec.version}
        for name, given in spec.parameters.items():
            value = withheld(name, given)
            is_plain = isinstance(value, bool | float) or (
                isinstance(value, int) and abs(value) < 2**63
            )
            values[PARAMETER_PREFIX + name] = value if is_plain else json.dumps(value, default=str)
        results = [names.result(each) for each in _listed(names.stored)]
        statuses = {
            sensor: age_ns
            for key in reversed(STATUS_KEYS)
            for sensor in results
            if (age_ns := self._age_ns(sensor, key, now_ns)) is not None
        }
        values |= {
            "reads": json.dumps([each._asdict() for each in self._reads(now_ns)]),
            "results": json.dumps(results),
            "statuses": json.dumps(statuses),
            "commands": self._commands,
            "from_file": spec.module is not None,
            "ended": self.ended,
        }
        units = {PARAMETER_PREFIX + n: each.unit for n, each in parameters_of(spec.cls).items()}
        return DataContainer((PLUGIN_PREFIX + spec.name)[:MAX_NAME_LENGTH], now_ns, values, units)

    def _reads(self, now_ns: int) -> Iterator[Read]:
        def ages_ns(name: str, key: str = "") -> dict[str, int | None]:
            sensors = sorted(self._names.sensors_of(name))
            return {sensor: self._age_ns(sensor, key, now_ns) for sensor in sensors}

        declared = inputs_of(self.spec.cls).values()
        for each in declared:
            # JSON has no infinity.
            max_age_s = min(float(each.max_age_s), 1e9)
            ages = ages_ns(each.sensor, each.key)
            yield Read(each.sensor, ages, each.key, max_age_s, bool(each.by_period), each.unit)
        for name in _listed(self._names.asked - {each.sensor for each in declared}):
            yield Read(name, ages_ns(name))

    def _age_ns(self, sensor: str, key: str, now_ns: int) -> int | None:
        if report := self._store.newest_with(sensor, key):
            self._stamps_ns[sensor, key] = report.stamp_ns
        stamp_ns = self._stamps_ns.get((sensor, key))
        return None if stamp_ns is None else now_ns - stamp_ns


def _listed(names: set[Any]) -> list[str]:
    """A plugin may ask for anything."""
    usable = (e for e in names.copy() if isinstance(e, str) and len(e) <= MAX_NAME_LENGTH)
    return sorted(usable)[:_MAX_NAMES]


def _code_of(cls: type) -> Iterator[CodeType]:
    """The code of a class's methods, which shows before it runs whether it may command."""
    members = [each for base in cls.__mro__ for each in vars(base).values()]
    methods = [unwrap(each) for each in members if isinstance(each, FunctionType)]
    waiting = [each.__code__ for each in methods if isinstance(each, FunctionType)]
    while waiting:
        yield (code := waiting.pop())
        waiting += [each for each in code.co_consts if isinstance(each, CodeType)]
