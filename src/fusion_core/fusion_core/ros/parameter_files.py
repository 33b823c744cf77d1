"""For launch files: lets a parameter file name a plugin in the ways that people write it."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from fusion_core.data.topics import NAMESPACE
from fusion_core.plugin.typos import nearest

_VALUES = "ros__parameters"


def by_full_names(
    file: Path, namespace: str, plugins: Collection[str]
) -> tuple[dict[str, Any], list[str]]:
    """Gives the blocks that ROS 2 would pass over, under their nodes' full names; and any slips.

    `plugins` are the names of the plugins' nodes. Raises ValueError.
    """
    try:
        document = YAML(typ="safe").load(file)
    except YAMLError as error:
        raise ValueError(f"The parameter file {file} is no YAML: {error}") from None
    found: dict[str, dict[str, Any]] = {}
    slips = []
    for key, values in _blocks(document, ""):
        above, _, name = key.rpartition("/")
        if "*" not in above and above not in ("", NAMESPACE, namespace, namespace + NAMESPACE):
            continue
        if name in plugins and "*" not in above:
            found.setdefault(name, {}).update(values)
        elif name in ("container", "**"):
            for dotted, value in values.items():
                plugin, _, parameter = dotted.partition(".")
                if plugin in plugins and parameter:
                    found.setdefault(plugin, {})[parameter] = value
                elif name == "container" and dotted != "use_sim_time":
                    slips.append(f"{file} gives '{dotted}' to the container. Name its plugin.")
        elif name not in plugins and (meant := nearest(name, list(plugins))):
            slips.append(f"{file} names no plugin with '{key}'. Did you mean '{meant}'?")
    return {f"{namespace}{NAMESPACE}/{n}": {_VALUES: each} for n, each in found.items()}, slips


def _blocks(tree: Any, above: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """A node's name may be split over several levels, and so may a parameter's."""
    for key, below in tree.items() if isinstance(tree, dict) else ():
        if key == _VALUES:
            yield above, dict(_dotted(below, ""))
        else:
            yield from _blocks(below, f"{above}/{str(key).strip('/')}")


def _dotted(tree: Any, above: str) -> Iterator[tuple[str, Any]]:
    for key, below in tree.items() if isinstance(tree, dict) else ():
        if isinstance(below, dict):
            yield from _dotted(below, f"{above}{key}.")
        else:
            yield f"{above}{key}", below
