"""For launch files: what the launch file around ours has set for its nodes."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from launch import LaunchContext
from launch.actions import GroupAction, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import Parameter
from rclpy.exceptions import InvalidNamespaceException
from rclpy.validate_namespace import validate_namespace
from ruamel.yaml import YAML

from fusion_core.data import topics
from fusion_core.ros.parameter_files import by_full_names


class Scope(NamedTuple):
    """A namespace, remaps and parameters. They are kept, since a node is restarted outside it."""

    namespace: str
    """Such as '/truck1', or '' for none."""
    remaps: list[tuple[str, str]]
    parameters: list[Any]

    @classmethod
    def of(cls, given: dict[str, Any], *, has_own_clock: bool) -> "Scope":
        """Takes the launch's configurations. Raises ValueError."""
        pushed, own = given.get("ros_namespace", "").rstrip("/"), given["namespace"].rstrip("/")
        # A launch file often pushes its own argument of that name, which ours then inherits.
        is_pushed = not own or (pushed.endswith(f"/{own}") and not own.startswith("/"))
        namespace = pushed if is_pushed else own if own.startswith("/") else f"{pushed}/{own}"
        try:
            validate_namespace(namespace or "/")
        except InvalidNamespaceException as error:
            raise ValueError(f"'{namespace}' cannot be a namespace. {error}") from None
        remaps = [
            (_expanded(old, namespace), _expanded(new, namespace))
            for old, new in given.get("ros_remaps") or ()
        ]
        if namespace and has_own_clock:
            remaps.append((topics.CLOCK, namespace + topics.CLOCK))
        parameters = [
            Parameter(each[0], each[1]) if isinstance(each, tuple) else each
            for each in given.get("global_params") or ()
        ]
        if file := given["params_file"] and Path(given["params_file"]).expanduser().absolute():
            if not file.is_file():
                raise ValueError(f"There is no parameter file {file}.")
            parameters.append(str(file))
        return cls(namespace, remaps, parameters)

    def name_plugins(self, plugins: Collection[str], folder: Path) -> list[str]:
        """Makes the parameter files reach the nodes of these names. Returns their slips."""
        given, slips = list(self.parameters), []
        self.parameters.clear()
        for number, each in enumerate(given):
            self.parameters.append(each)
            if isinstance(each, str):
                blocks, found = by_full_names(Path(each), self.namespace, plugins)
                slips += found
                if blocks:
                    YAML().dump(blocks, file := folder / f"parameters_{number}.yaml")
                    self.parameters.append(str(file))
        return slips

    def node(self, below: str = "", **options: Any) -> GroupAction:
        """Gives the action that starts a node with all this, wherever the launch then stands."""
        options["parameters"] = [*self.parameters, *options.get("parameters", ())]
        node = Node(namespace=self.namespace + below or "/", remappings=self.remaps, **options)
        return GroupAction([OpaqueFunction(function=_forget_scope), node])

    def placed(self, set_up: Path, folder: Path) -> Path:
        """Gives a set-up of rviz or rqt that names this truck's topics and frames."""
        if not self.namespace:
            return set_up
        text = set_up.read_text(encoding="utf-8")
        text = text.replace(f"{topics.NAMESPACE}/", f"{self.namespace}{topics.NAMESPACE}/")
        if "/tf" not in dict(self.remaps):
            text = text.replace("Frame: base_link", f"Frame: {self.namespace[1:]}/base_link")
        (folder / set_up.name).write_text(text, encoding="utf-8")
        return folder / set_up.name


def uses_sim_time(given: dict[str, Any]) -> bool:
    """Whether a SetParameter around the launch file asks for it."""
    values: dict[str, Any] = dict(
        each for each in given.get("global_params") or () if isinstance(each, tuple)
    )
    return str(values.get("use_sim_time")).lower() == "true"


def _expanded(name: str, namespace: str) -> str:
    """A relative name is meant in the truck's namespace. Our nodes lie one level below that."""
    return name if name.startswith(("/", "~", "__")) or ":" in name else f"{namespace}/{name}"


def _forget_scope(context: LaunchContext) -> None:
    for each in ("ros_remaps", "global_params"):
        context.launch_configurations.pop(each, None)
