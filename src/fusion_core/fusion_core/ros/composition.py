"""The three services through which launch_ros and `ros2 component` talk to a container."""

import logging
from typing import Any

from composition_interfaces.srv import ListNodes, LoadNode, UnloadNode
from rclpy.parameter import Parameter

from fusion_core.data.topics import plugin_node_name
from fusion_core.engine.loading.loader import PluginLoader
from fusion_core.errors import UserError
from fusion_core.profile.model import PluginEntry
from fusion_core.profile.plugin_entries import entry_for
from fusion_core.ros.log import ros_text
from fusion_core.ros.parameter_overrides import plain_value
from fusion_core.ros.process import Process

log = logging.getLogger("fusion")


class Composition:
    """Loads, unloads and lists plugins as components."""

    def __init__(self, process: Process, loader: PluginLoader) -> None:
        self._process = process
        self._loader = loader
        loader.ids()
        node = process.node
        node.create_service(LoadNode, "~/_container/load_node", self._load)
        node.create_service(UnloadNode, "~/_container/unload_node", self._unload)
        node.create_service(ListNodes, "~/_container/list_nodes", self._list)

    async def _load(self, request: Any, response: Any) -> Any:
        try:
            name, entry = _entry(request)
            await self._process.aside(lambda: self._loader.load(name, entry))
        except (UserError, ValueError) as error:
            log.error("%s was not loaded: %s", request.plugin_name, error)
            response.error_message = ros_text(str(error))
            return response
        response.success, response.unique_id = True, self._loader.ids().get(name, 0)
        response.full_node_name = self._full_name(name)
        return response

    async def _unload(self, request: Any, response: Any) -> Any:
        names = [name for name, number in self._loader.ids().items() if number == request.unique_id]
        if names:
            await self._process.aside(lambda: self._loader.unload(names[0]))
            response.success = True
        else:
            response.error_message = f"No plugin has the id {request.unique_id}."
        return response

    def _list(self, request: Any, response: Any) -> Any:
        loaded = self._loader.ids()
        response.unique_ids = list(loaded.values())
        response.full_node_names = list(map(self._full_name, loaded))
        return response

    def _full_name(self, plugin: str) -> str:
        return f"{self._process.node.get_namespace()}/{plugin_node_name(plugin)}"


def _entry(request: Any) -> tuple[str, PluginEntry]:
    wanted = request.plugin_name
    if "::" not in wanted and ".py" not in wanted and wanted[:1].isupper():
        wanted = f"{request.package_name}::{wanted}"
    name, entry = entry_for(wanted)
    parameters = {
        message.name: plain_value(Parameter.from_parameter_msg(message))
        for message in request.parameters
    }
    # Launch files give this to every node. A plugin always has its container's clock.
    parameters.pop("use_sim_time", None)
    renames = {}
    for rule in request.remap_rules:
        old, _, new = rule.partition(":=")
        if not old or not new:
            raise UserError(f"The remap rule '{rule}' should be like 'imu:=rear_imu'.")
        renames[old] = new
    entry = PluginEntry(
        type=entry.type, file=entry.file, parameters=parameters, inputs=renames, results=renames
    )
    return request.node_name or name, entry
