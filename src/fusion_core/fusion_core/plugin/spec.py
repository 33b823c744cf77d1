"""Finds a plugin's class, and settles its parameters."""

import sys
import traceback
import types
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from fusion_core import discovery
from fusion_core.errors import UserError, choices
from fusion_core.plugin.base import Plugin, check_class, parameters_of
from fusion_core.profile.profile import Profile

_module_numbers = count(1)
_plugin_folders: list[str] = []


@dataclass(frozen=True)
class PluginSpec:
    """All that is needed to make the plugin, again and again."""

    name: str
    cls: type[Plugin]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)
    results: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (isinstance(self.cls, type) and issubclass(self.cls, Plugin)):
            raise UserError(f"The plugin '{self.name}' is no subclass of fusion_core.Plugin.")
        try:
            check_class(self.cls)
        except ValueError as error:
            raise UserError(f"{error}.") from None
        declared = parameters_of(self.cls)
        values = {name: parameter.default for name, parameter in declared.items()}
        for name, value in self.parameters.items():
            if name not in declared:
                raise UserError(f"{self.name} has no parameter '{name}'. {choices(name, declared)}")
            try:
                values[name] = declared[name].check(value)
            except ValueError as error:
                raise UserError(f"The parameter '{name}' of {self.name}: {error}.") from None
        object.__setattr__(self, "parameters", values)


def choose_plugins(
    profile: Profile, added: Sequence[str] = (), only: Sequence[str] = ()
) -> list[PluginSpec]:
    """The profile's plugins, or `only` these, and `added`. Each keeps the profile's settings."""
    specs: dict[str, PluginSpec] = {}
    for wanted in dict.fromkeys([*(only or profile.plugins), *added]):
        name = wanted if wanted in profile.plugins else _entry_for(profile, wanted)
        spec = _from_profile(profile, name) if name else PluginSpec(*find_plugin(wanted))
        if spec.name in specs and not name:
            raise UserError(f"Two plugins would be named '{spec.name}'. Rename {wanted}.")
        specs[spec.name] = spec
    return list(specs.values())


def find_plugin(wanted: str) -> tuple[str, type[Plugin]]:
    """The default name and class for `name`, `package::Class`, `file.py` or `file.py:Class`."""
    file, is_file, class_name = wanted.rpartition(".py")
    if is_file and (not class_name or class_name.startswith(":")):
        path = Path(file + ".py").expanduser()
        return class_name[1:] or path.stem, _class_in_file(path, class_name[1:] or None)
    for name, entry in discovery.installed(discovery.PLUGINS).items():
        if wanted == f"{entry.module.partition('.')[0]}::{entry.attr}":
            wanted = name
    return wanted, discovery.load(discovery.PLUGINS, wanted)


def _entry_for(profile: Profile, file: str) -> str | None:
    """The profile's name for this file, if it has one."""
    for name, entry in profile.plugins.items():
        if entry.file and entry.file.resolve() == Path(file).resolve():
            return name
    return None


def _from_profile(profile: Profile, name: str) -> PluginSpec:
    entry = profile.plugins[name]
    try:
        if entry.file:
            cls = _class_in_file(entry.file, entry.type)
        else:
            cls = find_plugin(entry.type or name)[1]
        return PluginSpec(name, cls, entry.parameters, entry.inputs, entry.results)
    except UserError as error:
        raise profile.document.error(("plugins", name), str(error)) from None


def _class_in_file(path: Path, class_name: str | None) -> type[Plugin]:
    module = _import(path)
    classes = {
        name: member
        for name, member in vars(module).items()
        if isinstance(member, type)
        and issubclass(member, Plugin)
        and member.__module__ == module.__name__
    }
    if class_name is not None:
        if class_name not in classes:
            raise UserError(f"{path} has no plugin '{class_name}'. {choices(class_name, classes)}")
        return classes[class_name]
    if not classes:
        raise UserError(f"{path} defines no subclass of fusion_core.Plugin.")
    if len(classes) > 1:
        raise UserError(
            f"{path} has several plugins: {', '.join(classes)}. Name one, as '{path}:CLASS' or "
            "with 'type' in the profile."
        )
    return next(iter(classes.values()))


def _import(path: Path) -> types.ModuleType:
    """Runs the source as it is now, under a name that hides no other module."""
    if not path.is_file():
        raise UserError(f"There is no plugin file {path}.")
    path = path.resolve()
    module = types.ModuleType(f"_fusion_plugin_{next(_module_numbers)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    _prefer_neighbours(path.parent)
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[module.__name__]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        place = f"{path}, line {line}" if line else path
        raise UserError(f"{place}: {type(error).__name__}: {error}") from error
    return module


def _prefer_neighbours(folder: Path) -> None:
    """Lets imports find this folder's modules: after installed ones, before other plugins'."""
    if str(folder) in sys.path and str(folder) not in _plugin_folders:
        return
    others = [each for each in _plugin_folders if each != str(folder)]
    sys.path[:] = [each for each in sys.path if each not in _plugin_folders]
    _plugin_folders[:] = [str(folder), *others]
    sys.path.extend(_plugin_folders)
    for name in {each.stem for each in folder.iterdir()} & sys.modules.keys():
        file = Path(getattr(sys.modules[name], "__file__", None) or "")
        home = file.parent.parent if file.stem == "__init__" else file.parent
        if str(home) in others:
            for loaded in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[loaded]
