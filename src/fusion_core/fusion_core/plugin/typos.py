"""Finds names that a plugin asks for in vain, and that are close to real ones."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.plugin.names import Names
from fusion_core.store.dcdb import DCDB

# Close enough for a slip of the finger, but not for `vx` against `x`.
_SIMILARITY = 0.8


class Typos:
    def __init__(self, names: Names, handled: Iterable[str]) -> None:
        self._names = names
        # A sensor or role as the plugin's code names it, and a key or "".
        self._suspects = dict.fromkeys((name, "") for name in handled)

    def missed(self, sensor: str, key: str = "") -> None:
        if len(self._suspects) < MAX_SENSORS:
            self._suspects[sensor, key] = None

    def found(self, store: DCDB, newest: Mapping[str, DataContainer | None]) -> list[str]:
        found = []
        for name, key in list(self._suspects):
            sensors = [sensor for sensor in newest if self._names.matches(name, sensor)]
            if not sensors:
                found.append(_hint("no sensor", self._names.renamed(name), newest))
            elif key and not any(store.newest_with(sensor, key) for sensor in sensors):
                keys = [each for sensor in sensors for each in newest[sensor] or ()]
                found.append(_hint(f"'{name}' has no key", key, keys))
            else:
                del self._suspects[name, key]
        stored = self._names.stored.copy()
        for old in sorted(self._names.results.keys() - stored):
            found.append(_hint("the profile renames, but it has no result", old, stored))
        return [each for each in dict.fromkeys(found) if each]


def nearest(name: str, known: Iterable[str]) -> str:
    """The name that this one may be a typo of, or nothing."""
    return "".join(get_close_matches(name, list(known), n=1, cutoff=_SIMILARITY))


def _hint(problem: str, name: str, known: Iterable[str]) -> str:
    meant = nearest(name, known)
    return f"{problem} '{name}'. Did you mean '{meant}'?" if meant else ""
