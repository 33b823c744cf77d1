"""Tells whether a file, a folder or the installed software is as it was."""

import hashlib
import os
import platform
import site
import stat
import sys
import sysconfig
import time
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from fusion_core import discovery
from fusion_core.analysis.cache.folder import digest_of
from fusion_core.engine.loading.source import module_path

# A larger file is known by its size and times, since reading it would cost more than its run.
_MAX_READ_BYTES, _MAX_READ_BYTES_IN_TREE = 16 * 2**20, 2**16
# Within this, a second change may leave a file's times as they are.
_TIME_GRAIN_NS = 2_000_000_000
_MAX_FILES_IN_TREE = 10_000
_NO_CODE = ("__pycache__", "share")

# In place of a file: its signature is where the working folder is.
WORKING_FOLDER = ""

LIBRARY_FOLDERS = tuple(
    os.path.join(form(folder), "")
    for folder in {
        *(sysconfig.get_path(each) for each in ("stdlib", "platstdlib", "purelib", "platlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
    }
    for form in (str, os.path.realpath)
)


def signature(path: str, max_read_bytes: int = _MAX_READ_BYTES) -> str:
    """Changes whenever the file does, or the names in the folder. In doubt it is never the same."""
    try:
        if path == WORKING_FOLDER:
            return os.getcwd()
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            return digest_of(sorted(set(os.listdir(path)) - {"__pycache__"}))
        if not stat.S_ISREG(status.st_mode) or path.startswith(("/proc/", "/sys/")):
            return _unique()
        if status.st_size > max_read_bytes or path.startswith(LIBRARY_FOLDERS):
            return _by_times(status)
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:40]
    except (OSError, ValueError) as error:
        return type(error).__name__


def tree_signature(folder: str) -> str:
    """As `signature`, for all that lies in a folder, at any depth."""
    files = list(islice(_files_in(folder), _MAX_FILES_IN_TREE))
    if len(files) == _MAX_FILES_IN_TREE:
        return _unique()
    return digest_of([(each, signature(each, _MAX_READ_BYTES_IN_TREE)) for each in files])


def are_unchanged(signatures: Mapping[str, str]) -> bool:
    return all(signature(path) == then for path, then in signatures.items())


@cache
def framework_folders() -> tuple[str, ...]:
    """The core, and each package that reads or simulates input."""
    points = [*discovery.installed(discovery.ADAPTERS).values()]
    points += discovery.installed(discovery.RECORDINGS).values()
    names = {each.partition(".")[0] for each in (__name__, *(each.module for each in points))}
    specs = filter(None, map(find_spec, sorted(names)))
    return tuple(
        path for spec in specs for path in spec.submodule_search_locations or [spec.origin or ""]
    )


def framework_version() -> str:
    """A digest of the framework's files as they are now, and the same on any machine."""
    return digest_of(
        [
            hashlib.sha256(Path(file).read_bytes().replace(b"\r\n", b"\n")).hexdigest()
            for file in _framework_files()
        ]
    )


def framework_times() -> list[tuple[int, int]]:
    """Quicker than `framework_version`, for seeing that it has not changed since."""
    return [(each.st_ctime_ns, each.st_mtime_ns) for each in map(os.stat, _framework_files())]


def libraries_version() -> str:
    """A digest of the machine's kind, of Python, and of when each library was installed."""
    installed = [
        (each.name, each.stat().st_mtime_ns)
        for folder in filter(os.path.isdir, module_path())
        for each in os.scandir(folder)
        if each.name.endswith((".dist-info", ".egg-info"))
    ]
    return digest_of(platform.machine(), sys.version, sys.flags.optimize, sorted(installed))


def _framework_files() -> list[str]:
    return [
        file
        for path in framework_folders()
        for file in (_files_in(path, _NO_CODE) if os.path.isdir(path) else [path])
        if not os.path.basename(file).startswith(".")
    ]


def _files_in(folder: str, left_out: tuple[str, ...] = ("__pycache__",)) -> Iterator[str]:
    for top, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(set(folders).difference(left_out))
        yield from (os.path.join(top, name) for name in sorted(names))


def _by_times(status: os.stat_result) -> str:
    if abs(time.time_ns() - max(status.st_ctime_ns, status.st_mtime_ns)) < _TIME_GRAIN_NS:
        return _unique()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _unique() -> str:
    return os.urandom(12).hex()
