"""Finds plugins, adapters, recording formats and store back ends through entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from fusion_core.errors import UserError, choices

PLUGINS = "fusion.plugins"
ADAPTERS = "fusion.adapters"
RECORDINGS = "fusion.recordings"
STORES = "fusion.stores"

_NOUNS = {
    PLUGINS: "plugin",
    ADAPTERS: "adapter type",
    RECORDINGS: "recording format",
    STORES: "store back end",
}


@cache
def installed(group: str) -> dict[str, EntryPoint]:
    """Lists a group's entry points by name, without importing them."""
    return {entry.name: entry for entry in sorted(entry_points(group=group), key=lambda e: e.name)}


def load(group: str, name: str) -> Any:
    """Imports what an entry point offers. Raises UserError if it is missing or fails to import."""
    entry = installed(group).get(name)
    if entry is None:
        raise UserError(
            f"No {_NOUNS[group]} '{name}' is installed. {choices(name, installed(group))} "
            f"A package offers one as an entry point in the group '{group}'."
        )
    try:
        return entry.load()
    except Exception as error:
        raise UserError(
            f"The {_NOUNS[group]} '{name}' ({entry.value}) cannot be imported: {error!r}"
        ) from error
