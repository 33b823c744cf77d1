"""What the packages' setup.py files share. Entry points come from the root pyproject.toml."""

import sys
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_namespace_packages

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib  # colcon brings it, through pytest.

CHECKOUT = Path(__file__).resolve().parents[2]


def setup_arguments(package, shared_folders=()):
    """Arguments of `setup()` for src/PACKAGE, whose `shared_folders` go to share/PACKAGE."""
    source = CHECKOUT / "src" / package
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    manifest = ElementTree.parse(source / "package.xml")
    return {
        "name": package,
        "version": project["version"],
        "description": manifest.findtext("description"),
        "license": project["license"],
        "maintainer": manifest.findtext("maintainer"),
        "maintainer_email": manifest.find("maintainer").get("email"),
        "packages": find_namespace_packages(
            str(source), include=[package, f"{package}.*"], exclude=["*.__pycache__"]
        ),
        "package_data": {"": ["py.typed", "*.html", "*.dbc", "*.j2", "*.xml"]},
        "data_files": [
            ("share/ament_index/resource_index/packages", [f"resource/{package}"]),
            (f"share/{package}", ["package.xml"]),
            *shared_files(source, shared_folders),
        ],
        "entry_points": entry_points(project, package),
        # This is how `colcon test` knows to use pytest.
        "extras_require": {"test": ["pytest"]},
        "zip_safe": False,
    }


def entry_points(project, package):
    groups = {"console_scripts": project["scripts"], **project["entry-points"]}
    return {
        group: [
            f"{name} = {target}"
            for name, target in entries.items()
            if target.replace(":", ".").split(".")[0] == package
        ]
        for group, entries in groups.items()
    }


def shared_files(source, folders):
    # The root's folders are reached through symbolic links in the package. With a path like
    # ../../launch, --symlink-install would write outside its build folder, over the originals.
    for folder in folders:
        for path in sorted((source / folder).rglob("*")):
            file = path.relative_to(source)
            if path.is_file() and "__pycache__" not in file.parts:
                yield f"share/{source.name}/{file.parent}", [str(file)]
