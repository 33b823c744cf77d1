"""Turns a plugin as the user names it into an entry of the profile."""

from pathlib import Path

from fusion_core import discovery
from fusion_core.profile.model import PluginEntry


def entry_for(wanted: str) -> tuple[str, PluginEntry]:
    """The default name and entry for `name`, `package::Class`, `file.py` or `file.py:Class`."""
    file, is_file, class_name = wanted.rpartition(".py")
    if is_file and (not class_name or class_name.startswith(":")):
        path = Path(file + ".py").expanduser().absolute()
        return class_name[1:] or path.stem, PluginEntry(file=path, type=class_name[1:] or None)
    for name, point in discovery.installed(discovery.PLUGINS).items():
        if wanted == f"{point.module.partition('.')[0]}::{point.attr}":
            wanted = name
    return wanted, PluginEntry(type=wanted)
