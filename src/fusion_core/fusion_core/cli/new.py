"""`fusion new`, which writes a plugin and its test from templates."""

import keyword
import os
import re
import shlex
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from fusion_core import discovery
from fusion_core.cli.terminal import say
from fusion_core.data.roles import ROLE_UNITS
from fusion_core.errors import UserError
from fusion_core.installation import data_folder

# ROS 2's rule for a package's name.
_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")
# What the written files import, and what Python's own words would turn into.
_TAKEN_CLASSES = ("Input", "Parameter", "Plugin", "Bench", "None", "True", "False")


def new(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="Such as speed_warning, or plugins/speed_warning.")
    ],
    package: Annotated[
        bool, typer.Option("--package", help="Write an ament package of that name.")
    ] = False,
) -> None:
    """Write a working plugin and its test."""
    import jinja2

    path = Path(name.removesuffix(".py")).expanduser()
    stem = _checked(path.name)
    if package:
        folder, module = path, f"{stem}.plugin"
        files = {
            f"{stem}/plugin.py": "plugin.py",
            f"test/test_{stem}.py": "test.py",
            f"{stem}/__init__.py": "",
            f"resource/{stem}": "",
            f"resource/rclcpp_components/{stem}": "components",
            **{each: each for each in ("setup.py", "package.xml", "pytest.ini")},
        }
    else:
        folder, module = path.parent, stem
        files = {f"{stem}.py": "plugin.py", f"test_{stem}.py": "test.py"}
        if not (folder / "pytest.ini").exists():
            files["pytest.ini"] = "pytest.ini"
    for file in files:
        if os.path.lexists(folder / file):
            raise UserError(f"{folder / file} exists already. Give another name.")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    words = {"name": stem, "cls": _class_name(stem), "module": module}
    for file, template in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        text = environment.get_template(f"{template}.j2").render(words) if template else ""
        (folder / file).write_text(text, encoding="utf-8")
    plugin, test = (shlex.quote(str(folder / file)) for file in list(files)[:2])
    bag = shlex.quote(str(data_folder("bags") / "test_track"))
    say(f"Wrote {shlex.quote(str(folder)) if package else f'{plugin} and {test}'}. Try:")
    say(f"  pytest {test}")
    if package:
        say(f"  colcon build --packages-select {stem} && source install/setup.bash")
    say(f"  fusion replay {bag} --plugin {stem if package else plugin} --out out/{stem}")


def _class_name(name: str) -> str:
    return name.title().replace("_", "")


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise UserError(
            f"'{name}' is no name for a plugin. Use lower-case letters, digits and _, and start "
            "with a letter, as in speed_warning."
        )
    if name.startswith("test_") or name.endswith("_test") or name == "conftest":
        raise UserError(f"'{name}' would be taken for a test. Give another name.")
    is_word = keyword.iskeyword(name) or _class_name(name) in _TAKEN_CLASSES or name == "setup"
    is_ours = name in discovery.installed(discovery.PLUGINS) or name in ROLE_UNITS
    found = find_spec(name)
    if is_word or is_ours or (found and found.origin):
        raise UserError(
            f"'{name}' is the name of a module, plugin or sensor already. Give another."
        )
    return name
