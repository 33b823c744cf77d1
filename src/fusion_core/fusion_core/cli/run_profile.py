"""Chooses the profile for a command that runs plugins, and the one that its bag will carry."""

import logging
from collections.abc import Sequence
from pathlib import Path

from fusion_core.bags.notes import profile_to_run
from fusion_core.engine.loading.choice import choose_entries
from fusion_core.engine.loading.folder import Folder
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile import carried
from fusion_core.profile.model import PluginEntry
from fusion_core.profile.plugin_entries import entry_for
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")


def choose_profile(
    inputs: Sequence[Path],
    vehicle: str | None,
    added: list[str] | None,
    only: list[str] | None,
    plugin_dir: Path | None,
) -> Profile:
    """Chooses the profile, and logs if it is a bag's and which of that bag's plugins do not run."""
    named = dict(map(entry_for, [*(only or ()), *(added or ())]))
    files = [entry.file for entry in named.values() if entry.file]
    files += Folder(plugin_dir).plugin_files() if plugin_dir else []
    profile = profile_to_run(inputs, vehicle, files)
    if profile.description is not None:
        log.info("Using the bag's profile, '%s'.", profile.name)
    for sentence in () if only else carried.left_out(profile, "--plugin", named):
        log.warning("%s", sentence)
    return profile


def as_run(
    profile: Profile,
    plugins: Sequence[PluginSpec],
    added: list[str] | None,
    only: list[str] | None,
    plugin_dir: Path | None,
    settings: list[str] | None,
) -> Profile:
    """Adds the command line's plugins and parameters to the profile that the new bag carries.

    Replaying that bag then gives the same result.
    """
    folder = Folder(plugin_dir) if plugin_dir else None
    chosen = choose_entries(profile, added or (), only or (), folder)
    changed = {setting.partition("=")[0] for setting in settings or ()}
    entries = {}
    for spec in plugins:
        entry = chosen.get(spec.name) or PluginEntry(file=Path(spec.file))
        values = {k: each for k, each in spec.parameters.items() if f"{spec.name}.{k}" in changed}
        entries[spec.name] = entry.model_copy(update={"parameters": entry.parameters | values})
    return carried.with_plugins(profile, entries)
