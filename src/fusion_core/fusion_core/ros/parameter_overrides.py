"""Reads what parameter files and `-p` on the command line say of a plugin's parameters."""

import sys
from array import array
from collections.abc import Container, Mapping
from contextlib import suppress
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter

from fusion_core.data.topics import NAMESPACE, plugin_node_name
from fusion_core.engine.loading.choice import make_spec
from fusion_core.errors import UserError
from fusion_core.plugin.base import parameters_of
from fusion_core.profile.model import PluginEntry
from fusion_core.ros.names import keeping_name

# No plugin's node has this name, so what it is given is given to every node.
_ANY_NODE = "_any_plugin"
_OF_EVERY_NODE = ("use_sim_time", "start_type_description_service")


def plain_value(parameter: Parameter) -> Any:
    return list(parameter.value) if isinstance(parameter.value, array) else parameter.value


class ParameterOverrides:
    """The values that ROS 2 would give a node of each plugin's name."""

    def __init__(self) -> None:
        self.has_any = not {"-p", "--param", "--params-file"}.isdisjoint(sys.argv)
        self._found: dict[str, dict[str, Any]] = {}

    def of(self, plugin: str, declared: Container[str]) -> dict[str, Any]:
        """Of those for every node, only what it declares. Any other unknown name is a mistake."""
        given = self._given_to(plugin_node_name(plugin))
        return {
            name: value
            for name, value in given.items()
            if name in declared or name not in self._given_to(_ANY_NODE)
        }

    def applied(self, plugins: Mapping[str, PluginEntry]) -> dict[str, PluginEntry]:
        """Gives a profile's plugins as they run, for its bag. This may import them."""
        changed = dict(plugins)
        is_for_all = bool(self._given_to(_ANY_NODE).keys() - set(_OF_EVERY_NODE))
        for name, entry in plugins.items():
            with suppress(UserError):
                declared = parameters_of(make_spec(name, entry).cls) if is_for_all else {}
                values = {**entry.parameters, **self.of(name, declared)}
                changed[name] = entry.model_copy(update={"parameters": values})
        return changed

    def _given_to(self, name: str) -> dict[str, Any]:
        if not self.has_any:
            return {}
        if name not in self._found:
            node = Node(
                name,
                namespace=NAMESPACE,
                cli_args=keeping_name(name),
                enable_rosout=False,
                start_parameter_services=False,
                automatically_declare_parameters_from_overrides=True,
            )
            found = node.get_parameters_by_prefix("")
            self._found[name] = {key: plain_value(each) for key, each in found.items()}
            node.destroy_node()
        return self._found[name]
