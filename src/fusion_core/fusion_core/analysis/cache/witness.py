"""Watches which files a run opens, and whose code does it."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from types import FrameType
from typing import Any

from fusion_core.analysis.cache.code import Code, module_file
from fusion_core.analysis.cache.signatures import (
    LIBRARY_FOLDERS,
    WORKING_FOLDER,
    framework_folders,
    signature,
)
from fusion_core.plugin import compiling

# Whatever no plugin has done is put down to the input.
INPUT = ""

_READS = frozenset({"open", "os.listdir", "os.scandir", "sqlite3.connect"})
_REACHES_OUT = frozenset(
    {
        *("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork"),
        *("socket.connect", "socket.bind", "socket.sendto", "os.chdir"),
    }
)
_WATCHED = _READS | _REACHES_OUT
_ACCESS = os.O_RDONLY | os.O_WRONLY | os.O_RDWR
_MAX_FILES = 10_000

_real = cache(os.path.realpath)


class Witness:
    """Notes what is read and written outside `own_folders`, for the rest of the process's life."""

    def __init__(self, codes: Mapping[str, Code], own_folders: tuple[str, ...]) -> None:
        self.read: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """For each plugin and the input: each file's signature when it was first opened."""
        self.written: defaultdict[str, set[str]] = defaultdict(set)
        self.reaches_out: dict[str, str] = {}
        """Who has done something whose effect cannot be followed, and what."""
        self.is_reading_input = False
        """Until then, what the framework opens is plugins' code, which is known already."""
        self._plugins_of: defaultdict[str, set[str]] = defaultdict(set)
        for name, code in codes.items():
            for file in code.files:
                self._plugins_of[file].add(name)
        self._own_folders = own_folders
        self.installed = (*LIBRARY_FOLDERS, *framework_folders())
        self._modules_before = set(sys.modules)
        self._busy = threading.local()

        def hear(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _WATCHED and not getattr(self._busy, "now", False):
                self._busy.now = True
                try:
                    self._note(event, arguments, sys._getframe(1))
                finally:
                    self._busy.now = False

        sys.addaudithook(hear)

    def stray_modules(self) -> list[str]:
        """The files that were imported, and that are neither installed nor any plugin's code."""
        new = (
            each for name, each in sys.modules.copy().items() if name not in self._modules_before
        )
        return [
            file
            for file in filter(os.path.isfile, map(module_file, new))
            if not file.startswith(self.installed) and _real(file) not in self._plugins_of
        ]

    def _note(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if frame.f_code.co_filename.startswith(("<frozen importlib", "<frozen zipimport")):
            return
        owners = self._owners(frame)
        if event in _REACHES_OUT:
            self.reaches_out |= dict.fromkeys(owners, event)
        elif not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))
            flags = arguments[2] if event == "open" else os.O_RDONLY
            access = os.O_WRONLY if flags & os.O_TRUNC else flags & _ACCESS
            if not (path.startswith(self._own_folders) or path == os.devnull):
                for owner in owners:
                    self._note_file(owner, path, access)

    def _owners(self, frame: FrameType | None) -> set[str]:
        """Nobody, while a library is being imported: libraries are known by their versions."""
        is_in_library = False
        while frame:
            file = frame.f_code.co_filename
            if not file.startswith("<") and (plugins := self._plugins_of.get(_real(file))):
                return set() if is_in_library else plugins
            is_in_library |= file == compiling.__file__ or (
                frame.f_code.co_name == "<module>"
                and file.startswith(self.installed)
                and _is_import(frame)
            )
            frame = frame.f_back
        return {INPUT} if self.is_reading_input and not is_in_library else set()

    def _note_file(self, owner: str, path: str, access: int) -> None:
        if owner == INPUT and path.startswith(self.installed):
            return
        if len(self.read[owner]) + len(self.written[owner]) >= _MAX_FILES:
            self.reaches_out[owner] = f"over {_MAX_FILES:,} files"
            return
        if access != os.O_WRONLY and path not in self.read[owner]:
            self.read[owner][path] = signature(path)
            if owner != INPUT:
                # From another, it might have opened another file.
                self.read[owner][WORKING_FOLDER] = signature(WORKING_FOLDER)
        if access != os.O_RDONLY:
            self.written[owner].add(path)


def _is_import(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") != "__main__"
