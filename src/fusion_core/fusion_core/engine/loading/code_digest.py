"""Tells one version of a plugin's code from another, module by module."""

import ast
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from fusion_core import discovery
from fusion_core.engine.loading.source import digest

_FRAMEWORK = __name__.partition(".")[0]

# For each module by name: its digest, and whether it had been imported before the plugin was.
Modules = dict[str, tuple[str, bool]]

# For each module's file, the digest that it had when it was last about to be imported.
_when_imported: dict[Path, str] = {}


def code_of_file(file: Path) -> dict[str, object]:
    """What a recording notes of a plugin's file. Call it before the import."""
    modules = _as_imported(imports_of(file.resolve()))
    return {"file": file.name, "digest": file_digest(file), "modules": modules}


def code_of_installed(entry_point: str) -> dict[str, object]:
    """The same for an installed plugin."""
    point = discovery.installed(discovery.PLUGINS).get(entry_point)
    modules = _as_imported(installed_module(point.module)) if point else {}
    return {"entry_point": entry_point, "modules": modules}


def file_digest(file: Path) -> str:
    """A digest of a file, whatever its line ends."""
    return digest(_read(file).replace(b"\r\n", b"\n"))


def imports_of(file: Path, more_folders: Sequence[Path] = ()) -> dict[str, Path]:
    """The modules that a plugin's file imports, directly or not.

    Those count that lie beside it, in `more_folders` or in a package of plugins, and that an import
    statement names.
    """
    folders = (*more_folders, file.parent)
    return _with_imports(dict(_imported_by("", file, folders)), folders)


def installed_module(name: str, more_folders: Sequence[Path] = ()) -> dict[str, Path]:
    """As `imports_of`, for a module of an installed plugin, and with that module itself."""
    folders = tuple(more_folders)
    return _with_imports(dict(_files_on_the_way(name, folders)), folders)


@cache
def framework_digest() -> str:
    """A digest of the parts of the framework that decide what a step sees and sends."""
    package = Path(__file__).parents[2]
    files = [file for part in ("gate", "plugin", "store") for file in package.glob(f"{part}/*.py")]
    return digest("".join(map(file_digest, sorted(files))).encode())


def _as_imported(files: dict[str, Path]) -> Modules:
    """A module that is imported already may since have been edited."""
    modules = {}
    for name, file in files.items():
        is_imported = getattr(sys.modules.get(name), "__file__", None) == str(file)
        if not is_imported or file not in _when_imported:
            _when_imported[file] = file_digest(file)
        modules[name] = _when_imported[file], is_imported
    return modules


def _with_imports(found: dict[str, Path], folders: Sequence[Path]) -> dict[str, Path]:
    names = list(found)
    for name in names:
        for other, file in _imported_by(name, found[name], folders):
            if other not in found:
                found[other] = file
                names.append(other)
    return found


def _imported_by(name: str, file: Path, folders: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    package = name.split(".") if file.stem == "__init__" else name.split(".")[:-1]
    for dots, parts in _imports(_read(file)):
        start = package[: len(package) + 1 - dots] if dots else []
        yield from _files_on_the_way(".".join([*start, *parts]), folders)


def _files_on_the_way(name: str, folders: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """Those that importing this name runs: its packages', and its own if it is a module."""
    parts = name.split(".")
    if parts[0] == _FRAMEWORK:
        return
    installed = _folder_of_installed(parts[0])
    for count in range(1, len(parts) + 1):
        paths = [
            os.path.join(each, *parts[:count]) for each in ([installed] if installed else folders)
        ]
        files = (each + end for each in paths for end in (f"{os.sep}__init__.py", ".py"))
        if file := next(filter(os.path.isfile, files), None):
            yield ".".join(parts[:count]), Path(file)


@cache
def _folder_of_installed(package: str) -> Path | None:
    """Where a package or module lies, if it offers a plugin."""
    points = discovery.installed(discovery.PLUGINS).values()
    spec = any(each.module.partition(".")[0] == package for each in points) and find_spec(package)
    if not spec:
        return None
    return Path(next(iter(spec.submodule_search_locations or [spec.origin or ""]))).parent


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


@lru_cache(maxsize=128)
def _imports(source: bytes) -> list[tuple[int, list[str]]]:
    """For each import, its leading dots and the parts of the name that may be a module's."""
    found: list[tuple[int, list[str]]] = []
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                found += [(0, each.name.split(".")) for each in node.names]
            elif isinstance(node, ast.ImportFrom):
                start = node.module.split(".") if node.module else []
                found += [(node.level, [*start, each.name]) for each in node.names]
    return found
