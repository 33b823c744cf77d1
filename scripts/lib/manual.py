"""The MkDocs hook that fills the manual's reference tables from the code.

A page asks for a table with a comment on a line of its own, such as `<!-- generated: roles -->`.
"""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import getdoc
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.pages import Page

from fusion_core import Kind, Parameter, Plugin, discovery
from fusion_core.data.roles import ACTUATOR_UNITS, ROLE_UNITS
from fusion_core.plugin.base import parameters_of

# MkDocs counts the warnings of its own loggers, and `--strict` fails on any.
log = logging.getLogger("mkdocs.hooks.manual")


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, **_: object) -> str:
    """Called by MkDocs with each page's text, before it is rendered."""
    docs = Path(config.docs_dir).resolve()
    markdown = without_source_links(markdown, (docs / page.file.src_uri).parent, docs)
    return re.sub(r"^<!-- generated: (\w+) -->$", lambda m: TABLES[m[1]](), markdown, flags=re.M)


def without_source_links(markdown: str, folder: Path, docs: Path) -> str:
    """Turns each link that leaves the manual into its path, since the site holds no sources."""

    def replace(link: re.Match[str]) -> str:
        text, target = link[1], (folder / link[2]).resolve()
        if target.is_relative_to(docs):
            return link[0]
        if not target.exists():
            log.warning("A link leads to %s, which does not exist.", target)
        path = target.relative_to(docs.parent).as_posix()
        return f"`{path}`" if path.endswith(text.strip("`/")) else f"{text} (`{path}`)"

    return re.sub(r"\[([^]]*)\]\((\.\./[^)#]*)[^)]*\)", replace, markdown)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def keys_table(noun: str, units: Mapping[str, Mapping[str, str]]) -> str:
    """Lists the keys of roles or actuators. Those with the same keys share a row."""
    names: dict[str, list[str]] = {}
    for name, keys in units.items():
        cell = ", ".join(f"`{key}` ({unit})" if unit else f"`{key}`" for key, unit in keys.items())
        names.setdefault(cell, []).append(f"`{name}`")
    return table([noun, "Keys and units"], [(", ".join(n), cell) for cell, n in names.items()])


def bundled_plugins() -> dict[str, type[Plugin]]:
    return {
        name: entry.load()
        for name, entry in discovery.installed(discovery.PLUGINS).items()
        if entry.module.startswith("fusion_plugins.")
    }


def plugin_section(name: str, plugin: type[Plugin]) -> str:
    rows = [
        (f"`{key}`", default_of(each), each.unit, range_of(each), each.doc)
        for key, each in parameters_of(plugin).items()
    ]
    parameters = table(["Parameter", "Default", "Unit", "Range", "Meaning"], rows)
    return f"## `{name}`\n\n{getdoc(plugin)}\n\n{parameters if rows else 'It has no parameters.'}"


def default_of(parameter: Parameter[Any]) -> str:
    default = parameter.default
    if isinstance(default, bool):
        return str(default).lower()
    return f"{default:g}" if isinstance(default, float) else str(default) or "none"


def range_of(parameter: Parameter[Any]) -> str:
    least, most = parameter.minimum, parameter.maximum
    if least is not None:
        return f"at least {least:g}" if most is None else f"{least:g} to {most:g}"
    if most is not None:
        return f"at most {most:g}"
    return "a file" if parameter.is_file else ""


TABLES: dict[str, Callable[[], str]] = {
    "roles": lambda: keys_table("Role", ROLE_UNITS),
    "actuators": lambda: keys_table("Actuator", ACTUATOR_UNITS),
    "kinds": lambda: table(["Name", "Number"], [(f"`{k.name}`", str(k.value)) for k in Kind]),
    "plugins": lambda: "\n\n".join(plugin_section(*each) for each in bundled_plugins().items()),
}
