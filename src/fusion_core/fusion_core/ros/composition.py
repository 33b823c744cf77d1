"""The three services through which launch_ros and `ros2 component` talk to a container."""

import logging
from array import array
from collections.abc import Callable
from itertools import count
from typing import Any

from composition_interfaces.srv import ListNodes, LoadNode, UnloadNode
from rclpy.node import Node
from rclpy.parameter import Parameter

from fusion_core.errors import UserError
from fusion_core.plugin.host import Host
from fusion_core.plugin.spec import PluginSpec, find_plugin

log = logging.getLogger("fusion")


class Composition:
    def __init__(self, node: Node, host: Host, add: Callable[[PluginSpec], None]) -> None:
        self._host = host
        self._add = add
        self._namespace: str = node.get_namespace()
        self._ids = count(1)
        # For each id, the plugin's name and its full name.
        self._loaded = {next(self._ids): self._names(name, "") for name in host.runners}
        node.create_service(LoadNode, "~/_container/load_node", self._load)
        node.create_service(UnloadNode, "~/_container/unload_node", self._unload)
        node.create_service(ListNodes, "~/_container/list_nodes", self._list)

    def _load(self, request: Any, response: Any) -> Any:
        try:
            spec = _spec(request)
            self._add(spec)
        except (UserError, ValueError) as error:
            log.error("%s was not loaded: %s", request.plugin_name, error)
            response.error_message = str(error)
            return response
        response.success, response.unique_id = True, next(self._ids)
        self._loaded[response.unique_id] = self._names(spec.name, request.node_namespace)
        response.full_node_name = self._loaded[response.unique_id][1]
        return response

    def _unload(self, request: Any, response: Any) -> Any:
        if request.unique_id in self._loaded:
            self._host.remove(self._loaded.pop(request.unique_id)[0])
            response.success = True
        else:
            response.error_message = f"No plugin has the id {request.unique_id}."
        return response

    def _list(self, request: Any, response: Any) -> Any:
        response.unique_ids = list(self._loaded)
        response.full_node_names = [full_name for _, full_name in self._loaded.values()]
        return response

    def _names(self, name: str, namespace: str) -> tuple[str, str]:
        return name, f"{(namespace or self._namespace).rstrip('/')}/{name}"


def _spec(request: Any) -> PluginSpec:
    wanted = request.plugin_name
    if "::" not in wanted and ".py" not in wanted and wanted[:1].isupper():
        wanted = f"{request.package_name}::{wanted}"
    name, cls = find_plugin(wanted)
    parameters = {}
    for message in request.parameters:
        value = Parameter.from_parameter_msg(message).value
        parameters[message.name] = list(value) if isinstance(value, array) else value
    # Launch files give this to every node. A plugin always has its container's clock.
    parameters.pop("use_sim_time", None)
    renames = {}
    for rule in request.remap_rules:
        old, _, new = rule.partition(":=")
        if not old or not new:
            raise UserError(f"The remap rule '{rule}' should be like 'imu:=rear_imu'.")
        renames[old] = new
    return PluginSpec(request.node_name or name, cls, parameters, renames, renames)
