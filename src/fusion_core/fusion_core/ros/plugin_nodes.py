"""A node for each plugin, through which `ros2 param` reads and sets its parameters."""

import math
from contextlib import suppress
from functools import partial
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter

from fusion_core.data.topics import plugin_node_name
from fusion_core.engine.hosts.live_host import LiveHost
from fusion_core.engine.loading.loader import PluginLoader
from fusion_core.errors import UserError
from fusion_core.plugin.base import parameters_of
from fusion_core.plugin.parameter import Parameter
from fusion_core.plugin.spec import PluginSpec
from fusion_core.ros.log import ros_text
from fusion_core.ros.parameter_overrides import plain_value
from fusion_core.ros.process import LONGEST_SPIN_S, Process, end_spin


class PluginNodes:
    """Keeps a node for each running plugin, on a thread: setting may wait for an `init()`."""

    def __init__(self, process: Process, host: LiveHost, loader: PluginLoader) -> None:
        self._process = process
        self._host = host
        self._loader = loader
        self._nodes: dict[str, _PluginNode] = {}
        self._executor = SingleThreadedExecutor()
        loader.on_change = wake = partial(end_spin, self._executor)
        process.start_thread("parameters", self._spin, wake=wake)

    def _spin(self) -> None:
        try:
            while not self._process.stop.is_set():
                self._follow({name: each.spec for name, each in self._host.runners.items()})
                with suppress(InvalidHandle):  # A call has come for a node that has just gone.
                    self._executor.spin_once(timeout_sec=LONGEST_SPIN_S)
        finally:
            self._follow({})

    def _follow(self, specs: dict[str, PluginSpec]) -> None:
        for name in self._nodes.keys() - specs.keys():
            node = self._nodes.pop(name).node
            self._executor.remove_node(node)
            node.destroy_node()
        namespace = self._process.node.get_namespace()
        for name, spec in specs.items():
            if name not in self._nodes:
                self._nodes[name] = _PluginNode(name, namespace, self._loader)
                self._executor.add_node(self._nodes[name].node)
            self._nodes[name].show(spec)


class _PluginNode:
    """Shows one plugin's parameters as a node's, and passes changes on."""

    def __init__(self, name: str, namespace: str, loader: PluginLoader) -> None:
        self.node = Node(
            plugin_node_name(name),
            namespace=namespace,
            use_global_arguments=False,
            enable_rosout=False,
        )
        self._name = name
        self._loader = loader
        self._spec: PluginSpec | None = None
        self._declared: dict[str, Parameter[Any]] = {}
        self._is_declaring = False
        self.node.add_pre_set_parameters_callback(self._in_own_units)
        self.node.add_on_set_parameters_callback(self._set)

    def show(self, spec: PluginSpec) -> None:
        before, self._spec = self._spec, spec
        # Values change only through this node, or with the class.
        if before and before.cls is spec.cls:
            return
        self._is_declaring = True
        for name in self._declared:
            self.node.undeclare_parameter(name)
        declared = parameters_of(spec.cls)
        self._declared = {n: each for n, each in declared.items() if not self.node.has_parameter(n)}
        for name, parameter in self._declared.items():
            value = _for_ros(spec.parameters[name])
            self.node.declare_parameter(name, value, _describe(parameter))
        self._is_declaring = False

    def _in_own_units(self, given: list[RosParameter]) -> list[RosParameter]:
        """So that 25 and '90 km/h' are both read back as 25.0. A wrong value is left to `_set`."""
        converted = list(given)
        for position, each in enumerate(given):
            with suppress(KeyError, ValueError):
                value = self._declared[each.name].check(plain_value(each))
                converted[position] = RosParameter(each.name, value=_for_ros(value))
        return converted

    def _set(self, given: list[RosParameter]) -> SetParametersResult:
        try:
            if not self._is_declaring:
                self._loader.tune(self._name, {each.name: plain_value(each) for each in given})
        except UserError as error:
            return SetParametersResult(successful=False, reason=ros_text(str(error)))
        return SetParametersResult(successful=True)


def _for_ros(value: Any) -> Any:
    """A ROS list has one type, and an integer 64 bits. Anything else is shown as text."""
    items = value if isinstance(value, tuple) else (value,)
    kinds = {type(each) for each in items}
    if kinds == {int, float}:
        return [float(each) for each in items]
    is_too_large = kinds == {int} and any(abs(each) >= 2**63 for each in items)
    if len(kinds) > 1 or not kinds <= {bool, int, float, str} or is_too_large:
        return repr(value)
    return list(value) if isinstance(value, tuple) else value


def _describe(parameter: Parameter[Any]) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=ros_text(parameter.doc),
        additional_constraints=ros_text(parameter.unit and f"In {parameter.unit}."),
        dynamic_typing=True,
    )
    low = -math.inf if parameter.minimum is None else float(parameter.minimum)
    high = math.inf if parameter.maximum is None else float(parameter.maximum)
    if math.isfinite(low) or math.isfinite(high):
        if type(parameter.default) is float:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        elif type(parameter.default) is int:
            bounds = math.ceil(max(low, -(2**63))), math.floor(min(high, 2**63 - 1))
            descriptor.integer_range = [IntegerRange(from_value=bounds[0], to_value=bounds[1])]
    return descriptor
