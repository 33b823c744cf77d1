"""Tells one version of a plugin's code from another, with the modules of its own that it uses."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from fusion_core.engine.loading.source import digest
from fusion_core.plugin.spec import PluginSpec


def digest_of_spec(spec: PluginSpec) -> str:
    return code_digest(Path(spec.file), spec.cls.__module__ if spec.entry_point else "")


def code_digest(file: Path, module: str = "") -> str:
    """The file's `own_digest`, followed by one of the other `code_files`."""
    others = "".join(map(own_digest, code_files(file, module)[1:]))
    return f"{own_digest(file)}-{digest(others.encode())}"


def own_digest(file: Path) -> str:
    """A digest of one file, whatever its line ends."""
    return digest(_read(file).replace(b"\r\n", b"\n"))


def code_files(file: Path, module: str = "") -> list[Path]:
    """The file, and all that it imports from beside it, directly or not.

    An installed plugin has a `module` name, and for it those of the same package count.
    """
    package = module.partition(".")[0]
    root = file.parents[module.count(".") + (bool(module) and file.stem == "__init__")]
    files = [file]
    for each in files:
        for level, name in _imports(_read(each)):
            if level > len(each.parents) or (package and not level and name[0] != package):
                continue
            found = _files_of(each.parents[level - 1] if level else root, name)
            files += [one for one in found if one not in files]
    return files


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


def _files_of(folder: Path, name: list[str]) -> Iterator[Path]:
    for part in name:
        yield from filter(Path.is_file, (folder / part / "__init__.py", folder / f"{part}.py"))
        folder /= part
