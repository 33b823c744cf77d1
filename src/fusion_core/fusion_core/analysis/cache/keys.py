"""Makes the keys under which the cache keeps an input, each plugin's traces and a whole run."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from fusion_core.analysis.cache import signatures
from fusion_core.analysis.cache.code import code_of, is_unchanged
from fusion_core.analysis.cache.folder import digest_of
from fusion_core.bags import parts
from fusion_core.engine.loading.choice import Entries, not_running, parse_setting
from fusion_core.profile.fields import Text
from fusion_core.profile.profile import Profile

# SQLite keeps what it has not yet merged beside its file.
_BESIDE = ("", "-wal", "-journal")


class Software(NamedTuple):
    """The framework and the libraries, as they were when this process first looked."""

    times: list[tuple[int, int]]
    framework: str
    libraries: str


@cache
def software() -> Software:
    times = signatures.framework_times()
    return Software(times, signatures.framework_version(), signatures.libraries_version())


class Keys:
    """The keys of one run, from all that is known before it. Raises UserError for a setting.

    `story` is what else decides the input, such as a scenario's seed.
    """

    def __init__(
        self, path: Path, story: object, profile: Profile, entries: Entries, settings: Sequence[str]
    ) -> None:
        self._path, self._entries = path, entries
        self._settings: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for setting in settings:
            name, changes = parse_setting(setting)
            if name not in entries:
                raise not_running(setting, name, entries)
            self._settings[name] |= changes
        self.codes = {name: code_of(name, entry) for name, entry in entries.items()}
        self._files = self._input_files()
        truck = {key: each for key, each in profile.document.data.items() if key != "plugins"}
        self.input = digest_of(software()[1:], str(path), self._files, story, _placed(truck))
        self._plugins = {name: self._key_of(name) for name in entries}
        self.run = digest_of("run", self.input, profile.name, list(self._plugins.values()))

    def traces(self, plugin: str) -> str:
        return digest_of("traces", self.input, self._plugins[plugin])

    def asked(self, plugin: str) -> str:
        return digest_of("asked", self.input, plugin)

    def gate(self) -> str:
        return digest_of("gate", self.input)

    def holds_for_input(self) -> bool:
        """After the run: whether the framework and the input are still what the key says."""
        return (
            signatures.framework_times() == software().times and self._input_files() == self._files
        )

    def holds_for(self, plugin: str) -> bool:
        """The same for a plugin's code, and the files that it names."""
        is_same = self._key_of(plugin) == self._plugins[plugin]
        return is_same and is_unchanged(plugin, self._entries[plugin])

    def _key_of(self, plugin: str) -> str:
        return self.codes[plugin].key(plugin, self._entries[plugin], self._settings[plugin])

    def _input_files(self) -> list[tuple[str, str]]:
        path = self._path
        if not path.exists():
            # Its name may end in a shift of its clock.
            path = path.with_name(path.name.rpartition("@")[0] or path.name)
        if path.is_dir():
            folders = {path, parts.drives(path)[0]}
            files = sorted(str(e) for each in folders for e in each.iterdir() if not e.is_dir())
        else:
            files = [f"{path}{end}" for end in _BESIDE]
        return [(each, signatures.signature(each)) for each in files]


def _placed(data: Any) -> Any:
    """A profile's data, with what makes each text the path of one file and not another."""
    if isinstance(data, Text):
        return str(data), str(data.folder), os.path.expanduser(os.path.expandvars(data))
    if isinstance(data, Mapping):
        return [(key, _placed(each)) for key, each in data.items()]
    return list(map(_placed, data)) if isinstance(data, list) else data
