"""Notes what a process's store takes in, and which plugins it makes."""

from collections.abc import Mapping
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from fusion_core.data.container import DataContainer
from fusion_core.engine.steps.format import Entry
from fusion_core.engine.steps.log import LogSetup, StepLog
from fusion_core.plugin.base import parameters_of
from fusion_core.plugin.instance import Binding
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.carried import is_secret
from fusion_core.store.dcdb import DCDB, Taker


class PluginLog(StepLog):
    """The log of a process's plugins. It listens to the store, and shares its lock."""

    def __init__(self, setup: LogSetup, store: DCDB) -> None:
        super().__init__(setup, "plugins", store.lock)
        self._codes: WeakKeyDictionary[type, int] = WeakKeyDictionary()
        self._bindings: WeakKeyDictionary[Binding, int] = WeakKeyDictionary()
        self._next_code, self._next_instance = count().__next__, count().__next__
        store.listen(self)

    def takers(self, sensor: str) -> list[Taker]:
        return [self.note_stored]

    def restarted(self) -> None:
        self.note(Entry.LAP)

    def note_stored(self, report: DataContainer) -> None:
        self.note(Entry.STORED, *self.reference(report))

    def note_instance(self, spec: PluginSpec, binding: Binding) -> int:
        """Notes a new instance, and gives its number."""
        if spec.cls not in self._codes:
            self._codes[spec.cls] = self._next_code()
            self.note_json(Entry.CODE, {"class": spec.cls.__name__, **spec.code})
        number, declared = self._next_instance(), parameters_of(spec.cls)
        # A default may hold what JSON cannot.
        given = {k: v for k, v in spec.parameters.items() if repr(v) != repr(declared[k].default)}
        facts = {
            "name": spec.name,
            "code": self._codes[spec.cls],
            "binding": self._bindings.setdefault(binding, number),
            "parameters": without_secrets(given),
            "inputs": dict(spec.inputs),
            "results": dict(spec.results),
            "shadow": spec.shadow,
        }
        self.note_json(Entry.INSTANCE, facts)
        return number


def without_secrets(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters with None, which none can have, in place of each secret."""
    return {key: None if is_secret(key, value) else value for key, value in parameters.items()}
