"""Keeps the recorded processes apart, though all are replayed in one."""

import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

import numpy as np

from fusion_core import discovery
from fusion_core.engine.exact.code import Code, Files
from fusion_core.engine.loading.source import class_in, import_file
from fusion_core.plugin.base import Plugin


class ProcessState:
    """One recorded process's own modules and random generators, in force while it is `active`.

    It is also the finder through which Python imports those modules, from the files as they were.
    """

    def __init__(self) -> None:
        self._files: dict[str, Path] = {}
        self._digests: dict[str, str] = {}
        self._modules: dict[str, ModuleType] = {}
        # The program's own modules of those names, which wait meanwhile.
        self._displaced: dict[str, ModuleType] = {}
        self._generators = random.Random().getstate(), np.random.RandomState().get_state()

    @contextmanager
    def active(self) -> Iterator[None]:
        random.setstate(self._generators[0])
        np.random.set_state(self._generators[1])
        self._displaced = self._take_out()
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self._modules = self._take_out()
            sys.modules.update(self._displaced)
            self._generators = random.getstate(), np.random.get_state()

    def load(self, code: Code, files: Files) -> type[Plugin]:
        """Imports one version. A module that stayed imported live stays, with its variables."""
        for name, file in files.modules.items():
            digest, was_imported = code["modules"].get(name, ("", False))
            if not was_imported or self._digests.get(name) != digest:
                if (module := sys.modules.pop(name, None)) and name not in self._files:
                    self._displaced[name] = module
                self._files[name], self._digests[name] = file, digest
        if files.plugin is None:
            cls: type[Plugin] = discovery.load(discovery.PLUGINS, code["entry_point"])
            return cls
        module = import_file(files.plugin)
        class_name = code["class"] if hasattr(module, code["class"]) else None
        return class_in(module, files.plugin, class_name)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_package = any(each.startswith(f"{name}.") for each in self._files)
        if file := self._files.get(name):
            folders = [str(file.parent)] if is_package or file.stem == "__init__" else None
            return spec_from_file_location(name, file, submodule_search_locations=folders)
        return ModuleSpec(name, None, is_package=True) if is_package else None

    def _take_out(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in self._names() if name in sys.modules}

    def _names(self) -> set[str]:
        """Of its modules, and of folders without an __init__.py that hold some."""
        return {
            name.rsplit(".", cut)[0] for name in self._files for cut in range(name.count(".") + 1)
        }
