"""Gives a program the libraries of scripts/setup, which a colcon workspace keeps off PYTHONPATH.

The workspace names their virtual environment in FUSION_VENV. Our own programs take all they can
from there. Any other that imports fusion_core keeps the libraries of its Python, above all the
numpy that its compiled modules were built for, and gets ours where it has none.

This module lies outside fusion_core so that pytest can load it (`-p fusion_libraries`) before
anything has imported numpy.
"""

import os
import re
import site
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

# Not the rqt window, whose plots are compiled for the system's numpy.
_OWN_PROGRAM = re.compile(r"fusion|fusion_\w+_node")
# The framework does not run on the versions of these that Linux distributions ship.
_ALWAYS_OURS = frozenset(
    {
        *("pydantic", "pydantic_core", "annotated_types", "typing_extensions", "typing_inspection"),
        *("numba", "llvmlite", "mcap", "rosbags"),
    }
)
# numba and pandas use these wherever they find them. One that was built for numpy 1 prints a page
# of errors as it fails to load beside ours.
_NUMPY_EXTENSIONS = frozenset({"scipy", "numexpr", "bottleneck"})


class _NoExtensionsOfNumpy1:
    """Refuses those of `_NUMPY_EXTENSIONS` that are installed beside a numpy 1."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        spec = PathFinder.find_spec(name) if name in _NUMPY_EXTENSIONS else None
        if spec and spec.origin and any(Path(spec.origin).parents[1].glob("numpy-1.*")):
            raise ModuleNotFoundError(
                f"The system's {name} is built for numpy 1, and this program runs on numpy 2. "
                f"Install one for it: {sys.executable} -m pip install --upgrade {name}",
                name=name,
            )


class _OursFirst:
    """Finds `_ALWAYS_OURS` in our folder, though that is the last on the path."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folder]) if name in _ALWAYS_OURS else None


def add_libraries(*, first: bool | None = None) -> None:
    """Puts ours before or behind the system's; by default before, in our own programs alone."""
    venv = os.environ.get("FUSION_VENV")
    if not venv:
        return
    python = f"python{sys.version_info.major}.{sys.version_info.minor}"
    folder = str(Path(venv, "lib", python, "site-packages"))
    if not os.path.isdir(folder):
        return
    if first is None:
        first = bool(sys.argv and _OWN_PROGRAM.fullmatch(Path(sys.argv[0]).name))
    if os.path.realpath(folder) in map(os.path.realpath, sys.path):
        # The virtual environment's own Python, which also sees the system's packages.
        first = os.path.realpath(sys.prefix) == os.path.realpath(venv)
    else:
        if first:
            _put_first(folder)
            # The workers that it starts need the same libraries.
            sys.executable = str(Path(venv, "bin", "python"))
        else:
            _put_last(folder)
        # rclpy may have imported one too old for pydantic. Whoever has that one keeps it.
        if "pydantic" not in sys.modules:
            sys.modules.pop("typing_extensions", None)
    if first and _NoExtensionsOfNumpy1 not in sys.meta_path:
        sys.meta_path.insert(0, _NoExtensionsOfNumpy1)


def _put_first(folder: str) -> None:
    """Where a virtual environment has its own: behind PYTHONPATH, and before the system's."""
    system = {*site.getsitepackages(), site.getusersitepackages()}
    at = next((at for at, each in enumerate(sys.path) if each in system), len(sys.path))
    sys.path.insert(at, folder)


def _put_last(folder: str) -> None:
    sys.path.append(folder)
    sys.meta_path.insert(0, _OursFirst(folder))


def pytest_load_initial_conftests() -> None:
    """Tests run on the nodes' libraries. pytest and its plugins are loaded by now, and stay."""
    add_libraries(first=True)
