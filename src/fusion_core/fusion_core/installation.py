"""Finds the data that is installed with the package, however it was installed, and the cache."""

import os
from collections.abc import Iterator
from pathlib import Path

DATA_FOLDERS = ("vehicles", "bags", "scenarios")


def data_folder(name: str) -> Path:
    """Finds the folder of the bundled profiles ("vehicles"), recordings ("bags") or "scenarios"."""
    if name not in DATA_FOLDERS:
        raise ValueError(f"No data folder is called {name!r}; there are {', '.join(DATA_FOLDERS)}.")
    package = Path(__file__).resolve().parent
    for folder in _candidate_folders(package):
        if (folder / name).is_dir():
            return folder / name
    raise FileNotFoundError(f"{name}/ was not installed with {package}; install it again.")


def _candidate_folders(package: Path) -> Iterator[Path]:
    if (package.parent / "package.xml").is_file():
        # The source itself: an editable install, or colcon's --symlink-install. In a checkout the
        # package has only links to the folders, and a copy of it alone has the folders.
        launch = package.parent / "launch"
        yield package.parent if launch.is_dir() and not launch.is_symlink() else package.parents[2]
    elif (package / "share").is_dir():
        # A wheel.
        yield package / "share"
    else:
        # colcon's copy. How deep it lies under its prefix depends on the system's Python.
        for prefix in package.parents:
            yield prefix / "share" / "fusion_core"


def cache_folder() -> Path:
    """Where work is kept for later runs: FUSION_CACHE, or else the user's cache."""
    from platformdirs import user_cache_path

    return (
        Path(os.environ.get("FUSION_CACHE") or user_cache_path("truck-fusion"))
        .expanduser()
        .absolute()
    )
