"""Which plugins a run has: the profile's, those named, and those of a folder."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from fusion_core import discovery
from fusion_core.errors import UserError
from fusion_core.loading.folder import Folder
from fusion_core.loading.source import NoPluginError, class_in_file, version_of
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.model import PluginEntry
from fusion_core.profile.profile import Profile

Entries = dict[str, PluginEntry]


def choose_plugins(
    profile: Profile,
    added: Sequence[str] = (),
    only: Sequence[str] = (),
    folder: Folder | None = None,
) -> list[PluginSpec]:
    """For a run whose plugins never change."""
    entries = choose_entries(profile, added, only, folder)
    specs = [spec_in_profile(profile, name, entry) for name, entry in entries.items()]
    for file in folder.plugin_files() if folder else ():
        for name, entry in entries_of(file, profile_entries(profile, folder) | entries).items():
            if name not in entries:
                with suppress(NoPluginError):
                    specs.append(spec_in_profile(profile, name, entry))
    return specs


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
        same = [n for n, each in known.items() if _is_same_plugin(each, entry)]
        if same and wanted not in known:
            name, entry = same[0], known[same[0]]
        elif name in chosen:
            raise UserError(f"Two plugins would be named '{name}'. Rename {wanted}.")
        chosen[name] = entry
    return chosen


def profile_entries(profile: Profile, folder: Folder | None) -> Entries:
    """An entry that names nothing installed stands for the folder's file of that name."""
    entries = dict(profile.plugins)
    for name, entry in entries.items():
        wanted = entry.type or name
        is_plain = not entry.file and "::" not in wanted and ".py" not in wanted
        if folder and is_plain and wanted not in discovery.installed(discovery.PLUGINS):
            entries[name] = entry.model_copy(update={"file": folder.file_of(wanted), "type": None})
    return entries


def entries_of(file: Path, known: Mapping[str, PluginEntry]) -> Entries:
    """The plugins that a folder's file stands for. Raises UserError."""
    own = {name: each for name, each in known.items() if _is_same_file(each.file, file)}
    if not own and file.stem in known:
        raise UserError(f"{file}: another plugin is named '{file.stem}'. Rename the file.")
    return own or {file.stem: PluginEntry(file=file)}


def entry_for(wanted: str) -> tuple[str, PluginEntry]:
    """The default name and entry for `name`, `package::Class`, `file.py` or `file.py:Class`."""
    file, is_file, class_name = wanted.rpartition(".py")
    if is_file and (not class_name or class_name.startswith(":")):
        path = Path(file + ".py").expanduser()
        return class_name[1:] or path.stem, PluginEntry(file=path, type=class_name[1:] or None)
    for name, point in discovery.installed(discovery.PLUGINS).items():
        if wanted == f"{point.module.partition('.')[0]}::{point.attr}":
            wanted = name
    return wanted, PluginEntry(type=wanted)


def make_spec(name: str, entry: PluginEntry, version: str | None = None) -> PluginSpec:
    """Runs the plugin's file, if it has one. Raises UserError."""
    origin = entry if entry.file else entry_for(entry.type or name)[1]
    if origin.file:
        file_version, cls = version_of(origin.file), class_in_file(origin.file, origin.type)
    else:
        cls = discovery.load(discovery.PLUGINS, origin.type or name)
        module = import_module(getattr(cls, "__module__", __name__))
        file_version = version_of(module.__file__)
    settings = entry.parameters, entry.inputs, entry.results
    return PluginSpec(name, cls, *settings, version=version or file_version)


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


def _is_same_plugin(known: PluginEntry, wanted: PluginEntry) -> bool:
    return _is_same_file(known.file, wanted.file) and wanted.type in (None, known.type)


def _is_same_file(one: Path | None, other: Path | None) -> bool:
    return one is not None and other is not None and one.resolve() == other.resolve()
