"""Finds a plugin's code, and all else that its results depend on before it has run."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from fusion_core import discovery
from fusion_core.analysis.cache.folder import digest_of
from fusion_core.analysis.cache.signatures import LIBRARY_FOLDERS, signature, tree_signature
from fusion_core.analysis.cache.source_facts import SourceFacts, facts_of
from fusion_core.engine.loading.code_digest import imports_of, installed_module
from fusion_core.engine.loading.source import module_path
from fusion_core.profile.model import PluginEntry
from fusion_core.profile.plugin_entries import entry_for

_LEVELS_UP, _MAX_FOLDERS = 3, 100


@dataclass(frozen=True)
class Code:
    """A plugin's own file and the modules that it imports, but for the framework and libraries."""

    files: Mapping[str, str]
    """Each with its signature."""
    modules: Mapping[str, str]
    """The file of each that other plugins can import too."""
    facts: Mapping[str, SourceFacts]
    digest: str
    """Of all this, of the files that its texts name, and of the environment if it reads that."""

    @property
    def open_ended(self) -> list[str]:
        return sorted({name for each in self.facts.values() for name in each.open_ended})

    @property
    def commands(self) -> bool:
        return any(each.commands for each in self.facts.values())

    @property
    def changes_imports(self) -> bool:
        return any(each.changes_imports for each in self.facts.values())

    def key(self, name: str, entry: PluginEntry, settings: Mapping[str, Any]) -> str:
        """Tells this plugin, with these parameters and the files that they name, from any other."""
        parameters = {**entry.parameters, **settings}
        named = [
            (each, tree_signature(path) if os.path.isdir(path) else signature(path))
            for each in _texts_in(parameters.values())
            for folder in ("", *map(os.path.dirname, self.files), getattr(each, "folder", ""))
            if os.path.exists(path := _path(each, str(folder)))
        ]
        routing = entry.type, entry.inputs, entry.results, entry.shadow
        return digest_of(name, self.digest, routing, sorted(parameters.items()), named)

    def loaded_libraries(self) -> dict[str, str]:
        """The signatures of the libraries' modules that it imports, once it has run."""
        imports = {name for each in self.facts.values() for name in each.imports}
        imports -= sys.stdlib_module_names
        files = (
            module_file(e) for n, e in sys.modules.copy().items() if n.partition(".")[0] in imports
        )
        return {file: signature(file) for file in files if file.startswith(LIBRARY_FOLDERS)}

    def unknown_import(self, installed: tuple[str, ...]) -> str:
        """Once it has run: a module that it imports, and that was found where it was not sought."""
        imports = {name for each in self.facts.values() for name in each.imports}
        known = {name.partition(".")[0] for name in self.modules}
        for name, module in sys.modules.copy().items():
            first = name.partition(".")[0]
            if first in imports and (first not in known or name in self.modules):
                file = module_file(module)
                if (
                    file
                    and not file.startswith(installed)
                    and os.path.realpath(file) not in self.files
                ):
                    return name
        return ""

    def drop_old_bytecode(self) -> None:
        """Python takes bytecode for current if its source has the same size and second."""
        for file in self.modules.values():
            with suppress(OSError):
                bytecode = Path(cache_from_source(file))
                if bytecode.stat().st_mtime_ns <= os.stat(file).st_ctime_ns:
                    bytecode.unlink()


def code_of(name: str, entry: PluginEntry) -> Code:
    """The code as it was when this process first asked for it."""
    return _first_seen(*_origin(name, entry))


def is_unchanged(name: str, entry: PluginEntry) -> bool:
    """Whether the code is still as `code_of` gives it."""
    return _code_of(*_origin(name, entry)).digest == code_of(name, entry).digest


def module_file(module: object) -> str:
    """Asks no lazy module for more than it has."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return file if isinstance(file, str) else ""


def _origin(name: str, entry: PluginEntry) -> tuple[Path | None, str]:
    origin = entry if entry.file else entry_for(entry.type or name)[1]
    return origin.file, origin.type or name


def _code_of(file: Path | None, kind: str) -> Code:
    point = discovery.installed(discovery.PLUGINS).get(kind)
    if file:
        found = imports_of(file.resolve(), _own_folders())
    else:
        found = installed_module(point.module, _own_folders()) if point else {}
    modules = {name: os.path.realpath(path) for name, path in found.items()}
    paths = [*([os.path.realpath(file)] if file else []), *modules.values()]
    # The signature first, so that a file that changes meanwhile is seen to have changed.
    files = {path: signature(path) for path in paths}
    facts = {path: facts_of(_read(path)) for path in paths}
    named = sorted({each for path in paths for each in _named_by(path, facts[path].texts)})
    environment = any(each.reads_environment for each in facts.values()) and sorted(
        os.environ.items()
    )
    digest = digest_of(files, point and not file and point.value, named, environment)
    return Code(files, modules, facts, digest)


_first_seen = cache(_code_of)


@cache
def _own_folders() -> tuple[Path, ...]:
    """Where Python looks for modules that are no library's."""
    folders = (os.path.join(each, "") for each in module_path() if os.path.isdir(each))
    return tuple(Path(each) for each in folders if not each.startswith(LIBRARY_FOLDERS))


def _named_by(file: str, texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Native code opens files unseen, so a file counts as soon as the source names it.

    Its path may be joined from several texts, and start at the working folder or near the source.
    """
    paths = [_path(text, "") for text in texts if text.strip("./\\~ ")]
    own, seen = Path(file).parent, set[str]()
    folders = [os.getcwd(), str(own), *map(str, own.parents[:_LEVELS_UP])]
    for folder in folders:
        with suppress(OSError):
            # Most texts name nothing, which the folder's list shows at once.
            starts = {*os.listdir(folder), "", ".", ".."}
            for path in paths:
                if (
                    not os.path.isabs(path)
                    and path.replace("\\", "/").partition("/")[0] not in starts
                ):
                    continue
                if (path := os.path.normpath(os.path.join(folder, path))) in seen:
                    continue
                seen.add(path)
                if os.path.isfile(path):
                    yield path, signature(path)
                elif os.path.isdir(path) and len(folders) < _MAX_FOLDERS:
                    folders.append(path)
                    if Path(path).parent == own:
                        yield path, tree_signature(path)


def _texts_in(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str) and value:
            yield value
        elif isinstance(value, list | tuple):
            yield from _texts_in(value)
        elif isinstance(value, Mapping):
            yield from _texts_in(value.values())


def _path(text: str, folder: str) -> str:
    return os.path.join(folder, os.path.expanduser(os.path.expandvars(text)))


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:
        return b""
