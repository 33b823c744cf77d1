"""Turns an OpenStreetMap file into indexed arrays, and keeps those so that the next start is quick.

Reading a large map holds the interpreter for seconds, which would stop every plugin beside it.
So it is done by a process of its own: python -m THIS_MODULE MAP FOLDER
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from fusion_core import UserError
from fusion_plugins.localization.roads import cells, osm
from fusion_plugins.localization.roads.osm import Array

_ARRAYS = (*osm.Roads._fields, "cells", "segments")
_MAX_KEPT = 8


def prepared(file: Path) -> list[Array]:
    """Returns a map's `Roads` and then its index. Raises UserError for a damaged map."""
    digest = hashlib.sha256()
    for source in (__file__, cells.__file__, osm.__file__, file):
        with open(source, "rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    cache = Path(os.environ.get("FUSION_CACHE") or user_cache_path("truck-fusion")).expanduser()
    kept = cache / "maps" / digest.hexdigest()
    try:
        return [np.asarray(np.load(kept / f"{each}.npy", mmap_mode="r")) for each in _ARRAYS]
    except (OSError, ValueError, EOFError):
        shutil.rmtree(kept, ignore_errors=True)
    with tempfile.TemporaryDirectory() as made:
        command = [sys.executable, "-m", __name__, str(file), made]
        done = subprocess.run(command, capture_output=True, errors="replace", check=False)
        if done.returncode:
            why = done.stderr.strip().rpartition("\n")[2] or "osmium has crashed on it"
            raise UserError(f"The map {file} cannot be used: {why}")
        # With a full or read-only disk, the next start only takes as long as this one.
        with suppress(OSError):
            _keep(Path(made), kept)
        return [np.load(Path(made, f"{each}.npy")) for each in _ARRAYS]


def _keep(made: Path, kept: Path) -> None:
    kept.parent.mkdir(parents=True, exist_ok=True)
    for old in sorted(kept.parent.iterdir(), key=os.path.getmtime)[: 1 - _MAX_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=kept.parent) as draft:
        shutil.copytree(made, Path(draft, "map")).rename(kept)


def _main(file: str, folder: str) -> None:
    try:
        roads = osm.read_roads(Path(file))
    except UserError as error:
        sys.exit(str(error))
    for name, array in zip(_ARRAYS, (*roads, *cells.index(roads)), strict=True):
        np.save(Path(folder, f"{name}.npy"), array)


if __name__ == "__main__":
    _main(*sys.argv[1:])
