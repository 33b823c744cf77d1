"""Imports a plugin's file as it is now, however often."""

import hashlib
import os
import sys
import threading
import traceback
import types
from contextlib import suppress
from importlib import invalidate_caches
from importlib.util import cache_from_source
from pathlib import Path

from fusion_core.errors import UserError, choices
from fusion_core.plugin.base import Plugin, parameters_of

_plugin_folders: list[str] = []
_changing_paths = threading.Lock()


class NoPluginError(UserError):
    """The file is sound, but holds no plugin."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def version_of(file: Path | str | None) -> str:
    try:
        return digest(Path(file or "").read_bytes())
    except OSError:
        return ""


def module_path() -> list[str]:
    """Where Python looks for modules, but for the folders that plugins' files have added."""
    return [os.path.abspath(each) for each in sys.path if each not in _plugin_folders]


def as_imported(path: Path) -> Path:
    """The name that the file has in a stack."""
    return path.parent.resolve() / path.name


def class_in(module: types.ModuleType, path: Path, class_name: str | None) -> type[Plugin]:
    """The plugin that a file defines: the one named, or its only one. Raises UserError."""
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
        for name, member in vars(module).items():
            if isinstance(member, type) and member.__module__ == module.__name__ and _acts(member):
                raise UserError(f"{path}: {name} is no plugin yet. Write 'class {name}(Plugin):'.")
        raise NoPluginError(f"{path} defines no subclass of fusion_core.Plugin.")
    if len(classes) > 1:
        raise UserError(
            f"{path} has several plugins: {', '.join(classes)}. Name one, as '{path}:CLASS' or "
            "with 'type' in the profile."
        )
    return next(iter(classes.values()))


def forget_modules(folder: Path, names: set[str]) -> None:
    """The next import of these modules or packages of the folder reads their files again."""
    for module in _take_out(folder, names):
        # Python takes bytecode for current if its source has the same size and second.
        with suppress(OSError):
            Path(cache_from_source(getattr(module, "__file__", None) or "none.py")).unlink()
    invalidate_caches()


def forget_neighbours() -> None:
    """As `forget_modules`, for all that plugins' files have imported from beside them."""
    for folder in map(Path, _plugin_folders):
        forget_modules(folder, {each.stem for each in folder.glob("*")})


def unload(module: types.ModuleType) -> None:
    """Frees what an old version of a plugin's file holds, unless a thread still runs its code.

    A module and its classes are reference cycles. Only a full collection would find them, which may
    be hundreds of reloads away.
    """
    namespace, stacks = vars(module), sys._current_frames().values()
    frames = (frame for top in stacks for frame, _ in traceback.walk_stack(top))
    if any(frame.f_globals is namespace for frame in frames):
        return
    for each in list(namespace.values()):
        if (
            isinstance(each, type)
            and issubclass(each, Plugin)
            and each.__module__ == module.__name__
        ):
            # Its parameters stay: a node may be just about to show them.
            for name in vars(each).keys() - parameters_of(each).keys():
                if not name.startswith("__"):
                    delattr(each, name)
    if sys.modules.get(module.__name__) is module:
        del sys.modules[module.__name__]
    namespace.clear()


def _acts(cls: type) -> bool:
    return any(hasattr(each, "_triggers") for each in vars(cls).values())


def import_file(path: Path) -> types.ModuleType:
    """Runs a file as a module, under a name that hides no other. Raises UserError."""
    if not path.is_file():
        raise UserError(f"There is no plugin file {path}.")
    path = as_imported(path)
    module = types.ModuleType(f"_fusion_plugin_{digest(bytes(path))}")
    module.__file__ = str(path)
    before, sys.modules[module.__name__] = sys.modules.get(module.__name__, module), module
    with _changing_paths:
        _prefer_neighbours(path.resolve().parent)
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        sys.modules[module.__name__] = before
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        place = f"{path}, line {line}" if line else path
        words = error.msg if isinstance(error, SyntaxError) and not lines else error
        raise UserError(f"{place}: {type(error).__name__}: {words}") from error
    return module


def _take_out(folder: Path, names: set[str]) -> list[types.ModuleType]:
    """Removes the named modules that came from a folder from `sys.modules`, with all below them."""
    tops = {name: name.partition(".")[0] for name in list(sys.modules)}
    # Any part counts: a package whose import failed half way has left only its parts.
    found = {top for name, top in tops.items() if top in names and _is_within(name, folder / top)}
    taken = [sys.modules.pop(name, None) for name, top in tops.items() if top in found]
    return [each for each in taken if each]


def _is_within(name: str, top: Path) -> bool:
    module = sys.modules.get(name)
    file = Path(getattr(module, "__file__", None) or "")
    # A folder without __init__.py has no file, only a path. An inner one's needs its parent.
    is_folder = name == top.name and str(top) in getattr(module, "__path__", ())
    return is_folder or file == top.with_name(f"{top.name}.py") or file.is_relative_to(top)


def _prefer_neighbours(folder: Path) -> None:
    """Lets imports find this folder's modules: after installed ones, before other plugins'."""
    if str(folder) in sys.path and str(folder) not in _plugin_folders:
        return
    others = [each for each in _plugin_folders if each != str(folder)]
    kept = [each for each in sys.path if each not in _plugin_folders]
    _plugin_folders[:] = [str(folder), *others]
    sys.path[:] = [*kept, *_plugin_folders]
    names = {each.stem for each in folder.iterdir()}
    for other in others:
        _take_out(Path(other), names)
