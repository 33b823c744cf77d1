"""For launch files: what the launch file around ours has set for its nodes."""

from pathlib import Path
from typing import Any, NamedTuple

from launch_ros.parameter_descriptions import Parameter
from rclpy.exceptions import InvalidNamespaceException
from rclpy.validate_namespace import validate_namespace

from fusion_core.data import topics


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
        remaps = list(given.get("ros_remaps") or ())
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

    def placed(self, set_up: Path, folder: Path) -> Path:
        """Gives a set-up of rviz or rqt that names this truck's topics and frames."""
        if not self.namespace:
            return set_up
        text = set_up.read_text(encoding="utf-8")
        text = text.replace(f"{topics.NAMESPACE}/", f"{self.namespace}{topics.NAMESPACE}/")
        text = text.replace("Frame: base_link", f"Frame: {self.namespace[1:]}/base_link")
        (folder / set_up.name).write_text(text, encoding="utf-8")
        return folder / set_up.name
