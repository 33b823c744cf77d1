"""Which plugins a run has: the profile's, those named, and those of a folder."""

import os
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from fusion_core import discovery
from fusion_core.engine.loading.code_digest import code_of_file, code_of_installed
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.loading.source import (
    NoPluginError,
    as_imported,
    class_in,
    import_file,
    version_of,
)
from fusion_core.errors import UserError, choices
from fusion_core.plugin.base import Plugin
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.model import PluginEntry
from fusion_core.profile.plugin_entries import entry_for
from fusion_core.profile.profile import Profile

Entries = dict[str, PluginEntry]


def choose_plugins(
    profile: Profile,
    added: Sequence[str] = (),
    only: Sequence[str] = (),
    folder: Folder | None = None,
    settings: Sequence[str] = (),
) -> list[PluginSpec]:
    """Loads the plugins of a run in which they never change.

    A setting is 'PLUGIN.PARAMETER=VALUE'.
    """
    entries, candidates = entries_to_run(profile, added, only, folder)
    return with_settings(load_specs(profile, entries, candidates), settings)


def entries_to_run(
    profile: Profile, added: Sequence[str], only: Sequence[str], folder: Folder | None
) -> tuple[Entries, set[str]]:
    """A run's plugins in their order, without importing any.

    The second is the names of the folder's files among them, which may turn out to hold no plugin.
    """
    chosen, of_folder = choose_entries(profile, added, only, folder), Entries()
    if folder and not folder.plugin_files():
        raise UserError(f"No plugin's file lies directly in {folder.path}.")
    for file in folder.plugin_files() if folder else ():
        known = profile_entries(profile, folder) | chosen
        of_folder |= {
            name: each for name, each in entries_of(file, known).items() if name not in chosen
        }
    return chosen | of_folder, set(of_folder)


def load_specs(profile: Profile, entries: Entries, candidates: Container[str]) -> list[PluginSpec]:
    """Imports the plugins. Of `candidates`, a file without one is left out. Raises UserError."""
    specs = []
    for name, entry in entries.items():
        with suppress(NoPluginError) if name in candidates else nullcontext():
            specs.append(spec_in_profile(profile, name, entry))
    return specs


def with_settings(specs: Sequence[PluginSpec], settings: Sequence[str]) -> list[PluginSpec]:
    """Applies each 'PLUGIN.PARAMETER=VALUE'. Raises UserError."""
    by_name = {spec.name: spec for spec in specs}
    for setting in settings:
        name, changes = parse_setting(setting)
        if name not in by_name:
            raise not_running(setting, name, by_name)
        by_name[name] = replace(by_name[name], parameters={**by_name[name].parameters, **changes})
    return list(by_name.values())


def not_running(setting: str, name: str, running: Iterable[str]) -> UserError:
    return UserError(f"{setting}: no plugin '{name}' runs. {choices(name, running)}")


def choose_entries(
    profile: Profile,
    added: Sequence[str] = (),
    only: Sequence[str] = (),
    folder: Folder | None = None,
) -> Entries:
    """The profile's plugins, or `only` these, and `added`. Each keeps the profile's settings."""
    known, chosen = profile_entries(profile, folder), Entries()
    for wanted in dict.fromkeys([*(only or known), *added]):
        name, entry = (wanted, known[wanted]) if wanted in known else entry_for(wanted)
        if folder and _awaits_file(name, entry) and folder.file_of(name).is_file():
            entry = PluginEntry(file=folder.file_of(name))
        same = [n for n, each in known.items() if _is_same_plugin(each, entry)]
        if same and wanted not in known:
            name, entry = same[0], known[same[0]]
        elif entry.file and _awaits_file(name, known.get(name)):
            entry = known[name].model_copy(update={"file": entry.file, "type": entry.type})
        elif name in chosen:
            raise UserError(f"Two plugins would be named '{name}'. Rename {wanted}.")
        chosen[name] = entry
    return chosen


def profile_entries(profile: Profile, folder: Folder | None) -> Entries:
    """The profile's plugins. One that names nothing installed is the folder's file of its name."""
    entries = dict(profile.plugins)
    for name, entry in entries.items():
        if folder and _awaits_file(name, entry):
            file = folder.file_of(entry.type or name)
            entries[name] = entry.model_copy(update={"file": file, "type": None})
    return entries


def entries_of(file: Path, known: Mapping[str, PluginEntry]) -> Entries:
    """The plugins that a folder's file stands for. Raises UserError."""
    own = {name: each for name, each in known.items() if _is_same_file(each.file, file)}
    if not own and file.stem in known:
        raise UserError(f"{file}: another plugin is named '{file.stem}'. Rename the file.")
    return own or {file.stem: PluginEntry(file=file)}


def make_spec(
    name: str, entry: PluginEntry, version: str | None = None, *, is_noted: bool = False
) -> PluginSpec:
    """Runs the plugin's file, if it has one. Raises UserError."""
    origin = entry if entry.file else entry_for(entry.type or name)[1]
    module, code = None, dict[str, object]()
    if origin.file:
        file = str(as_imported(origin.file))
        code = code_of_file(origin.file) if is_noted else code
        file_version, module = version_of(file), import_file(origin.file)
        cls = class_in(module, origin.file, origin.type)
    else:
        code = code_of_installed(origin.type or name) if is_noted else code
        cls = _installed(origin.type or name)
        file = import_module(getattr(cls, "__module__", __name__)).__file__ or ""
        file_version = version_of(file)
    settings = entry.parameters, entry.inputs, entry.results
    return PluginSpec(
        name, cls, *settings, version or file_version, file, entry.shadow, code, module
    )


def spec_in_profile(profile: Profile, name: str, entry: PluginEntry) -> PluginSpec:
    try:
        return make_spec(name, entry)
    except UserError as error:
        raise in_profile(profile, name, error) from None


def in_profile(profile: Profile, name: str, error: UserError) -> UserError:
    """Adds the profile's line to a mistake in one of its plugins."""
    return (
        profile.document.error(("plugins", name), str(error)) if name in profile.plugins else error
    )


def parse_setting(setting: str) -> tuple[str, dict[str, object]]:
    """The plugin's name and the value in 'PLUGIN.PARAMETER=VALUE'. Raises UserError."""
    target, has_value, text = setting.partition("=")
    name, _, parameter = target.rpartition(".")
    try:
        if not (name and has_value):
            raise YAMLError
        return name, {parameter: parse_value(text)}
    except (YAMLError, ValueError):
        raise UserError(f"--set {setting}: write it like 'rollover.limit=0.2 g'.") from None


def parse_value(text: str) -> object:
    """A parameter's value, as a profile would have it. Raises YAMLError."""
    return YAML(typ="safe").load(text)


def _installed(name: str) -> type[Plugin]:
    try:
        cls: type[Plugin] = discovery.load(discovery.PLUGINS, name)
    except UserError as error:
        if os.path.isdir(name):
            raise UserError(
                f"'{name}' is a folder. Give it as the plugin folder instead."
            ) from None
        if name not in discovery.installed(discovery.PLUGINS):
            raise UserError(f"{error} For a file, give its path, with '.py'.") from None
        raise
    return cls


def _awaits_file(name: str, entry: PluginEntry | None) -> bool:
    """Whether the entry gives only settings, for a file of its name."""
    if entry is None or entry.file:
        return False
    wanted = entry.type or name
    is_plain = "::" not in wanted and ".py" not in wanted
    return is_plain and wanted not in discovery.installed(discovery.PLUGINS)


def _is_same_plugin(known: PluginEntry, wanted: PluginEntry) -> bool:
    return _is_same_file(known.file, wanted.file) and wanted.type in (None, known.type)


def _is_same_file(one: Path | None, other: Path | None) -> bool:
    return one is not None and other is not None and one.resolve() == other.resolve()
