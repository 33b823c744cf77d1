"""A plugin folder's Python files, and which of them have changed."""

import ast
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from fusion_core import discovery
from fusion_core.engine.loading.source import digest, forget_modules
from fusion_core.errors import UserError

# Programs of their own, which must not be run as plugins.
_NOT_PLUGINS = ("test_*.py", "*_test.py", "conftest.py", "setup.py", "*.launch.py", "_*")

_Stamp = tuple[tuple[str, int, int, int], ...]


class _Module(NamedTuple):
    """What is known of one module or package of the folder, without running it."""

    stamp: _Stamp
    digest: str
    imports: frozenset[str]
    has_class: bool
    is_broken: bool


class Folder:
    """Watches a plugin folder: the files directly in it, and the folders that they import."""

    def __init__(self, path: Path, *, must_exist: bool = True) -> None:
        self.path = path.expanduser().resolve()
        if must_exist and not self.path.is_dir():
            beside = [each.name for each in self.path.parent.glob("*") if each.is_dir()]
            meant = get_close_matches(self.path.name, beside, n=1)
            hint = f"Did you mean '{meant[0]}'?" if meant else "Make it first; it may be empty."
            raise UserError(f"There is no plugin folder {path}. {hint}")
        self._modules: dict[str, _Module] = {}
        self._seen: dict[str, _Stamp] = {}
        self._held: frozenset[str] = frozenset()
        # Until no more folders turn out to be imported.
        while (stamps := self._stamps()).keys() - self._seen.keys():
            self._seen = stamps
            self._modules = {name: self._read(name, stamp) for name, stamp in stamps.items()}

    def file_of(self, name: str) -> Path:
        return self.path / f"{name}.py"

    def holds(self, file: Path | None) -> bool:
        return file is not None and file.parent.resolve() == self.path

    def plugin_files(self) -> list[Path]:
        """The files that have a class and import what may lead to `Plugin`. Scripts are none."""
        modules, installed = self._modules, discovery.installed(discovery.PLUGINS).values()
        sources = {"fusion_core", *modules, *(each.module.partition(".")[0] for each in installed)}
        return [
            self.file_of(name)
            for name, each in sorted(modules.items())
            if self.file_of(name).is_file()
            and not any(map(self.file_of(name).match, _NOT_PLUGINS))
            and (each.is_broken or (each.has_class and each.imports & sources))
        ]

    def version_of(self, file: Path) -> str:
        """A digest of the file, and of all in this folder that it imports."""
        modules = self._modules
        digests = [
            modules[name].digest for name in self._with_imports(file.stem) if name in modules
        ]
        return digests[0] if len(digests) == 1 else digest("".join(digests).encode())

    def changes(self, must_wait: Callable[[Path], bool] = lambda file: False) -> list[Path]:
        """Files that are new, changed or gone, and those that import them.

        A change counts once two calls in a row have seen it: an editor saves in several steps.
        That of a file that `must_wait`, and of what it imports, is held back.
        """
        before, self._seen = self._seen, self._stamps()
        modules, changed = dict(self._modules), set()
        for name in self._seen.keys() | modules.keys():
            stamp, old = self._seen.get(name), modules.get(name)
            if stamp != before.get(name) or stamp == (old.stamp if old else None):
                continue
            if stamp is None:
                del modules[name]
            else:
                modules[name] = self._read(name, stamp)
            # A folder that is first seen was read when the file that imports it was.
            if old or stamp is None or self.file_of(name).is_file() or name not in sys.modules:
                changed.add(name)
        self._modules = modules
        changed = self._with_users(changed)
        waiting = [name for name in changed if must_wait(self.file_of(name))]
        held = self._with_users(changed & {n for each in waiting for n in self._with_imports(each)})
        self._held, changed = self._held | held, changed - held
        if not any(map(must_wait, self.held_files())):
            self._held, changed = frozenset(), changed | self._held
        if changed:
            forget_modules(self.path, changed)
        return [self.file_of(name) for name in sorted(changed)]

    def held_files(self) -> list[Path]:
        """The files whose change is held back."""
        return [self.file_of(name) for name in sorted(self._held)]

    def _with_imports(self, first: str) -> list[str]:
        modules, names = self._modules, [first]
        for name in names:
            imports = modules[name].imports if name in modules else ()
            names += sorted(each for each in imports if each in modules and each not in names)
        return names

    def _with_users(self, names: set[str]) -> set[str]:
        while users := {n for n, each in self._modules.items() if each.imports & names} - names:
            names = names | users
        return names

    def _stamps(self) -> dict[str, _Stamp]:
        stamps: dict[str, _Stamp] = {}
        for name, file in self._files():
            with suppress(OSError):  # It has just gone, or is a link to nowhere.
                status = file.stat()
                stamp = (str(file), status.st_mtime_ns, status.st_size, status.st_ino)
                stamps[name] = (*stamps.get(name, ()), stamp)
        return stamps

    def _files(self) -> Iterator[tuple[str, Path]]:
        imported = {name for each in self._modules.values() for name in each.imports}
        with suppress(OSError):  # The folder has gone, and its plugins with it.
            for name in sorted(os.listdir(self.path)):
                path = self.path / name
                if name.endswith(".py") and not name.startswith("."):
                    yield path.stem, path
                elif name in imported and path.is_dir():
                    yield from ((name, each) for each in sorted(path.rglob("[!.]*.py")))

    def _read(self, name: str, stamp: _Stamp) -> _Module:
        content, nodes, is_broken = b"", list[ast.AST](), False
        for file, *_ in stamp:
            try:
                source = Path(file).read_bytes()
                content += source
                nodes += ast.walk(ast.parse(source))
            except (OSError, SyntaxError, ValueError, RecursionError):
                is_broken = True  # Importing it will say why.
        imports = [a.name for n in nodes if isinstance(n, ast.Import) for a in n.names]
        imports += [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom)]
        tops = frozenset(each.partition(".")[0] for each in imports)
        has_class = any(isinstance(each, ast.ClassDef) for each in nodes)
        return _Module(stamp, digest(content), tops, has_class, is_broken)
