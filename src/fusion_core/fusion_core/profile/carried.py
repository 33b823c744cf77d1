"""The profile as a bag carries it: what goes into the bag, and what is taken from one.

Both directions list what passes. A bag goes to other people, and comes from them: it holds no
secret, and never makes code run, a device open or a file get written that the user did not name.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import BaseModel

from fusion_core import discovery
from fusion_core.profile.actuators import Actuator
from fusion_core.profile.document import Document
from fusion_core.profile.fields import CarriedText
from fusion_core.profile.model import PluginEntry, Sensor
from fusion_core.profile.plugin_entries import entry_for
from fusion_core.profile.profile import Profile

Description = dict[str, Any]

# Stands for an adapter's or a back end's own settings, any of which may be a secret.
_WITHHELD = {"settings": "not carried"}
_SECRET_NAME = re.compile(r"secret|passw|passphrase|token|credential|(api|access|private)_?key")
# The keys of a sensor's adapter that say how its values were made, for `fusion diff`.
_MAPPING_KEYS = ("topic", "keys", "when")
# These have done their work on the reports in a bag, and must not do it again.
_INTAKE_KEYS = ("from", "stamps", "delay")
_SECTIONS_OF_NAMES = ("adapters", "sensors", "plugins", "actuators", "results")


def is_secret(parameter: str, value: Any) -> bool:
    return isinstance(value, str) and bool(_SECRET_NAME.search(parameter.lower()))


def withheld(parameter: str, value: Any) -> Any:
    """The value, as a bag or a report may show it."""
    return "withheld" if is_secret(parameter, value) else value


def describe(profile: Profile) -> Description:
    """The profile with all that it extends, as written, and without secrets or local paths."""
    if profile.description is not None:
        return profile.description
    data = profile.document.data
    kept = {
        "adapters": ("type",),
        "sensors": (*_keys_of(Sensor), *_MAPPING_KEYS),
        "actuators": _keys_of(Actuator),
        "results": ("to",),
    }
    description = _only(data, ("vehicle", "keep", "stamps"))
    for section, keys in kept.items():
        entries = data.get(section, {})
        description[section] = {name: _marked(each, keys) for name, each in entries.items()}
    if "store" in data:
        description["store"] = {"type": profile.store.type}
    return description | {"plugins": _plugins(profile.plugins)}


def with_plugins(profile: Profile, plugins: Mapping[str, PluginEntry]) -> Profile:
    """The same profile, but a bag will say that these plugins ran."""
    changed = copy(profile)
    changed.description = describe(profile) | {"plugins": _plugins(plugins)}
    return changed


def is_well_formed(description: Any) -> bool:
    """Whether its sections are mappings of mappings. `read_back` checks what is in them."""
    return isinstance(description, dict) and all(
        isinstance(entries, dict) and all(isinstance(each, dict) for each in entries.values())
        for entries in (description.get(section, {}) for section in _SECTIONS_OF_NAMES)
    )


def read_back(
    name: str, description: Description, bag: Path, plugin_files: Sequence[Path] = ()
) -> Profile:
    """The truck of a bag: dimensions, sensors, limits and plugins. Raises UserError.

    It has the default profile's adapters if the bag was made with just those, and else none.
    """
    data = _only(description, ("vehicle", "keep"))
    for section, keys in (
        ("sensors", set(_keys_of(Sensor)) - set(_INTAKE_KEYS)),
        ("actuators", set(_keys_of(Actuator)) - {"to"}),
    ):
        data[section] = {n: _only(each, keys) for n, each in description.get(section, {}).items()}
    usual = Profile().document.data["adapters"]
    if (
        description.get("adapters") == usual
        and description.get("sensors", {}) == data["sensors"]
        and description.get("stamps", "source") == "source"
    ):
        data["adapters"] = usual
    data["plugins"] = {
        plugin: runnable
        for plugin, entry in description.get("plugins", {}).items()
        if (runnable := _runnable(plugin, entry, plugin_files)) is not None
    }
    profile = Profile(Document(bag, data=data))
    profile.name, profile.description = name, description
    return profile


def left_out(profile: Profile, option: str, running: Collection[str] = ()) -> list[str]:
    """A sentence for each plugin that ran when the bag was made, and does not now.

    `option` is how the user names a plugin's file.
    """
    said = []
    for name, entry in (profile.description or {}).get("plugins", {}).items():
        if name in profile.plugins or name in running:
            continue
        if "file" in entry:
            why = f"a bag runs no file. To run it, name your {entry['file']} with {option}"
        else:
            why = f"it is not installed. Install it, or name its file with {option}"
        said.append(f"The bag was made with the plugin '{name}', which is left out: {why}.")
    return said


def _plugins(entries: Mapping[str, PluginEntry]) -> dict[str, Any]:
    return {name: _plugin(name, entry) for name, entry in entries.items()}


def _plugin(name: str, entry: PluginEntry) -> dict[str, Any]:
    origin = entry if entry.file else entry_for(entry.type or name)[1]
    parameters = {key: each for key, each in entry.parameters.items() if not is_secret(key, each)}
    said = {
        "type": origin.type if origin.file or origin.type != name else None,
        "file": origin.file and origin.file.name,
        "parameters": parameters,
        **entry.model_dump(exclude={"type", "file", "parameters"}),
    }
    return {key: value for key, value in said.items() if value}


def _runnable(name: str, entry: dict[str, Any], files: Sequence[Path]) -> dict[str, Any] | None:
    """The entry if its code is installed, or in a file of the same name that the user has named."""
    kind = str(entry.get("type") or name)
    if isinstance(given := entry.get("parameters"), dict):
        marked = {k: CarriedText(v) if isinstance(v, str) else v for k, v in given.items()}
        entry = entry | {"parameters": marked}
    if "file" not in entry and kind in discovery.installed(discovery.PLUGINS):
        return entry
    wanted = PureWindowsPath(str(entry.get("file", f"{kind}.py"))).name
    file = next((each for each in files if each.name == wanted), None)
    if file is None:
        return None
    return entry | {"file": file, "type": entry.get("type") if "file" in entry else None}


def _keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _only(entry: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key in keys}


def _marked(entry: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    kept = _only(entry, keys)
    return kept if len(kept) == len(entry) else kept | _WITHHELD
