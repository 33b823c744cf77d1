"""Finds what a plugin asks for in vain, where that looks like a slip."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_SENSORS
from fusion_core.data.roles import ROLE_UNITS
from fusion_core.errors import choices
from fusion_core.plugin.names import Names
from fusion_core.store.dcdb import DCDB

# Close enough for a slip of the finger, but not for `vx` against `x`.
_SIMILARITY = 0.8
_TRIES_IN_VAIN = 10


class Typos:
    """Notes the queries that found nothing, and suggests what may have been meant."""

    def __init__(self, names: Names, handled: Iterable[str]) -> None:
        self._names = names
        # A sensor or role as the plugin's code names it, and a key or "".
        self._suspects = dict.fromkeys((name, "") for name in handled)
        # How often `at` was asked ahead of the data; -1 once it has given a value.
        self._too_early: dict[tuple[str, str], int] = {}

    def missed(self, sensor: str, key: str = "") -> None:
        if len(self._suspects) < MAX_SENSORS:
            self._suspects[sensor, key] = None

    def interpolated(self, sensor: str, key: str, *, is_too_early: bool) -> None:
        count = self._too_early.get((sensor, key), 0)
        if len(self._too_early) < MAX_SENSORS:
            self._too_early[sensor, key] = count + 1 if is_too_early and count >= 0 else -1

    def found(self, store: DCDB, newest: Mapping[str, DataContainer | None]) -> list[str]:
        found = []
        for name, key in list(self._suspects):
            sensors = [sensor for sensor in newest if self._names.matches(name, sensor)]
            if not sensors:
                found.append(_hint("no sensor", self._names.renamed(name), newest))
            elif key and not any(store.newest_with(sensor, key) for sensor in sensors):
                keys = [each for sensor in sensors for each in newest[sensor] or ()]
                found.append(self._no_key(name, key, keys, sensors[0]))
            else:
                del self._suspects[name, key]
        found += [
            f"at('{name}', '{key}') was only asked for times after the newest report, and gave "
            "None. Use value(), or trigger on that sensor and read the other with at()."
            for (name, key), count in self._too_early.copy().items()
            if count >= _TRIES_IN_VAIN
        ]
        stored = self._names.stored.copy()
        for old in sorted(self._names.results.keys() - stored):
            found.append(_hint("the profile renames, but it has no result", old, stored))
        return [each for each in dict.fromkeys(found) if each]

    def _no_key(self, name: str, key: str, keys: list[str], sensor: str) -> str:
        # A key that its role knows of is just not fitted to this truck.
        if key in ROLE_UNITS.get(self._names.role_of(sensor) or "", ()):
            return ""
        return _hint(f"'{name}' has no key", key, keys) or (
            f"'{name}' has no key '{key}'. {choices(key, keys)}"
        )


def nearest(name: str, known: Iterable[str]) -> str:
    """The name that this one may be a typo of, or nothing."""
    return "".join(get_close_matches(name, list(known), n=1, cutoff=_SIMILARITY))


def _hint(problem: str, name: str, known: Iterable[str]) -> str:
    meant = nearest(name, known)
    return f"{problem} '{name}'. Did you mean '{meant}'?" if meant else ""
