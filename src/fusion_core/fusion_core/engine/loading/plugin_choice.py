"""What a user has said of a run's plugins, beyond its profile."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fusion_core import discovery
from fusion_core.bags.notes import profile_to_run
from fusion_core.engine.loading.choice import (
    Entries,
    choose_entries,
    choose_plugins,
    entries_to_run,
    parse_setting,
)
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.loading.source import forget_neighbours
from fusion_core.engine.stall_watch import import_watched
from fusion_core.errors import UserError
from fusion_core.plugin.base import parameters_of
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile import carried
from fusion_core.profile.model import PluginEntry
from fusion_core.profile.plugin_entries import entry_for
from fusion_core.profile.profile import Profile


@dataclass(frozen=True)
class PluginChoice:
    """The values of `--plugin`, `--only`, `--plugin-dir` and `--set`. Methods raise UserError."""

    added: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    folder: Path | None = None
    settings: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        added: Sequence[object] | None,
        only: Sequence[object] | None,
        folder: os.PathLike[str] | str | None,
        settings: Sequence[str] | None = None,
    ) -> "PluginChoice":
        """From options that may not have been given."""
        names = (tuple(map(str, each or ())) for each in (added, only))
        return cls(
            next(names), next(names), Path(folder) if folder else None, tuple(settings or ())
        )

    def __bool__(self) -> bool:
        return bool(self.added or self.only or self.folder or self.settings)

    def profile(self, inputs: Sequence[Path], vehicle: str | None) -> Profile:
        """The one that is given, or else the bags' own, with the plugin files that are named."""
        files = [entry.file for entry in self._named().values() if entry.file]
        files += Folder(self.folder).plugin_files() if self.folder else []
        return profile_to_run(inputs, vehicle, files)

    def check_files(self) -> None:
        """Refuses a file or folder that is not there, or is no Python, without running anything."""
        self._folder()
        for file in filter(None, (each.file for each in self._named().values())):
            if not file.is_file():
                raise UserError(f"There is no plugin file {file}.")
            try:
                compile(file.read_bytes(), file, "exec", dont_inherit=True)
            except SyntaxError as error:
                raise UserError(f"{file}, line {error.lineno}: SyntaxError: {error.msg}") from None

    def not_installed(self) -> list[str]:
        """The plugins that are named, and that only a profile or the folder can give."""
        installed = discovery.installed(discovery.PLUGINS)
        return [n for n, e in self._named().items() if not e.file and e.type not in installed]

    def left_out(self, profile: Profile) -> list[str]:
        """A sentence for each plugin that ran when the profile's bag was made, and does not now."""
        return [] if self.only else carried.left_out(profile, "--plugin", self._named())

    def entries(self, profile: Profile) -> tuple[Entries, set[str]]:
        """As `entries_to_run`."""
        return entries_to_run(profile, self.added, self.only, self._folder())

    def load(self, profile: Profile, patience_s: float) -> list[PluginSpec]:
        """Imports the plugins and their own modules as they are now. Raises StuckError too."""
        forget_neighbours()
        parts = self.added, self.only, self._folder(), self.settings
        return import_watched(lambda: choose_plugins(profile, *parts), patience_s)

    def as_run(self, profile: Profile, plugins: Sequence[PluginSpec]) -> Profile:
        """The profile for a new bag to carry, so that replaying that gives the same result."""
        chosen = choose_entries(profile, self.added, self.only, self._folder())
        changed = {setting.partition("=")[0] for setting in self.settings}
        entries = {}
        for spec in plugins:
            entry = chosen.get(spec.name) or PluginEntry(file=Path(spec.file))
            declared = parameters_of(spec.cls)
            # A file's path is carried in full, as the bag lies elsewhere than the profile.
            values = {
                name: value
                for name, value in spec.parameters.items()
                if f"{spec.name}.{name}" in changed or (declared[name].is_file and value)
            }
            entries[spec.name] = entry.model_copy(update={"parameters": entry.parameters | values})
        return carried.with_plugins(profile, entries)

    def as_options(self) -> list[str]:
        """The words for another command, which hold in any folder. They give no secret away."""
        given = [
            *(("--plugin", _anywhere(each)) for each in self.added),
            *(("--only", _anywhere(each)) for each in self.only),
            *([("--plugin-dir", str(self.folder.absolute()))] if self.folder else []),
            *(("--set", shown_setting(each)) for each in self.settings),
        ]
        return [word for pair in given for word in pair]

    def _named(self) -> Entries:
        return dict(map(entry_for, [*self.only, *self.added]))

    def _folder(self) -> Folder | None:
        return Folder(self.folder) if self.folder else None


def shown_setting(setting: str) -> str:
    """A 'PLUGIN.PARAMETER=VALUE' as a table or a report may show it."""
    ((parameter, value),) = parse_setting(setting)[1].items()
    is_secret = carried.is_secret(parameter, value)
    return (
        f"{setting.partition('=')[0]}={carried.withheld(parameter, value)}"
        if is_secret
        else setting
    )


def _anywhere(plugin: str) -> str:
    entry = entry_for(plugin)[1]
    return f"{entry.file}{f':{entry.type}' if entry.type else ''}" if entry.file else plugin
