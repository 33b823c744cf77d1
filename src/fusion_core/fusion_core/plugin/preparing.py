"""Turns a large file into arrays for a plugin, and keeps those so that the next start is quick.

A library may hold the interpreter for seconds while it reads, which would stop every plugin beside
it. So the reading is done by a process of its own.
"""

import hashlib
import inspect
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from fusion_core.errors import UserError
from fusion_core.installation import cache_folder
from fusion_core.plugin.compiling import sources_beside

Arrays = Mapping[str, np.ndarray[Any, Any]]

_MAX_KEPT = 8
_NAMES = "names"


def prepared(read: Callable[[Path], Arrays], file: Path) -> Arrays:
    """Returns the named arrays that `read` makes of a file, without holding up other plugins.

    They are kept until the file or the code in the folder of `read` changes. What `read` raises
    becomes a UserError that names the file.
    """
    digest = hashlib.sha256(sources_beside(Path(inspect.getfile(read)).resolve()))
    digest.update(read.__qualname__.encode())
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    kept = cache_folder() / "prepared" / digest.hexdigest()
    try:
        return _loaded(kept, "r")
    except (OSError, ValueError, EOFError):
        shutil.rmtree(kept, ignore_errors=True)
    import cloudpickle

    with tempfile.TemporaryDirectory() as made:
        command = [sys.executable, "-c", f"from {__name__} import _work; _work()"]
        job = pickle.dumps(sys.path) + cloudpickle.dumps((read, file, Path(made)))
        done = subprocess.run(command, input=job, capture_output=True, check=False)
        if done.returncode:
            why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise UserError(f"{file} cannot be used: {why or 'its reader has crashed on it.'}")
        # With a full or read-only disk, the next start only takes as long as this one.
        with suppress(OSError):
            _keep(Path(made), kept)
        return _loaded(Path(made), None)


def _loaded(folder: Path, mapping: Literal["r"] | None) -> Arrays:
    names = np.load(folder / f"{_NAMES}.npy").tolist()
    return {name: np.asarray(np.load(folder / f"{n}.npy", mapping)) for n, name in enumerate(names)}


def _keep(made: Path, kept: Path) -> None:
    kept.parent.mkdir(parents=True, exist_ok=True)
    for old in sorted(kept.parent.iterdir(), key=os.path.getmtime)[: 1 - _MAX_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=kept.parent) as draft:
        shutil.copytree(made, Path(draft, "whole")).rename(kept)


def _work() -> None:
    sys.path[:] = pickle.load(sys.stdin.buffer)
    read, file, folder = pickle.load(sys.stdin.buffer)
    try:
        arrays = read(file)
    except UserError as error:
        sys.exit(str(error))
    np.save(folder / f"{_NAMES}.npy", list(arrays))
    for number, array in enumerate(arrays.values()):
        np.save(folder / f"{number}.npy", array, allow_pickle=False)
