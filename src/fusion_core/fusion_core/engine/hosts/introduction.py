"""Tells a recording which version of a plugin is at work, and with what parameters."""

import json

from fusion_core.data.container import DataContainer
from fusion_core.data.limits import MAX_NAME_LENGTH
from fusion_core.data.topics import PLUGIN_PREFIX
from fusion_core.plugin.base import parameters_of
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.carried import withheld


def introduction(spec: PluginSpec) -> DataContainer:
    """A report of a plugin's class, version and parameters.

    Each parameter is a key after 'parameter.', with its unit; a list is JSON.
    """
    declared = parameters_of(spec.cls)
    values: dict[str, object] = {"class": spec.cls.__name__, "version": spec.version}
    for name, given in spec.parameters.items():
        value = withheld(name, given)
        is_plain = isinstance(value, bool | float) or (
            isinstance(value, int) and abs(value) < 2**63
        )
        values[f"parameter.{name}"] = value if is_plain else json.dumps(value, default=str)
    units = {f"parameter.{name}": each.unit for name, each in declared.items()}
    return DataContainer((PLUGIN_PREFIX + spec.name)[:MAX_NAME_LENGTH], 0, values, units)
