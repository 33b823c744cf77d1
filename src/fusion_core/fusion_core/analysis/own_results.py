"""Tells the plugins that users have written from the bundled ones."""

from fusion_core import discovery
from fusion_core.profile import carried
from fusion_core.profile.profile import Profile

_BUNDLED_PACKAGE = "fusion_plugins."


def bundled_plugins(profile: Profile) -> set[str]:
    """Gives the names under which bundled plugins run, or may run, with this profile."""
    installed = discovery.installed(discovery.PLUGINS)
    types = {name for name, entry in installed.items() if entry.value.startswith(_BUNDLED_PACKAGE)}
    entries: dict[str, dict[str, object]] = carried.describe(profile).get("plugins", {})
    return (types - entries.keys()) | {
        name
        for name, entry in entries.items()
        if "file" not in entry and str(entry.get("type") or name) in types
    }
