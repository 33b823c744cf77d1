"""Each way of installing gives the same command, packages, data and entry points."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fusion_core.installation import DATA_FOLDERS, data_folder

CHECKOUT = Path(__file__).resolve().parents[1]
LIBRARIES = sysconfig.get_path("purelib")
PROJECT = distribution("truck-fusion")
PACKAGES = ("fusion_core", "fusion_plugins", "fusion_sim", "rtmaps_bridge")

# Prints what an installation holds. Its arguments are the distributions to look into.
SURVEY = f"""
import importlib, importlib.metadata, json, sys
from fusion_core.installation import data_folder

entries = [e for name in sys.argv[1:] for e in importlib.metadata.distribution(name).entry_points]
for entry in entries:
    if ".ros." not in entry.value:
        entry.load()
print(json.dumps({{
    "packages": {{name: importlib.import_module(name).__path__[0] for name in {PACKAGES}}},
    "data": {{name: str(data_folder(name)) for name in {DATA_FOLDERS}}},
    "entry_points": sorted((e.group, e.name, e.value) for e in entries),
}}))
"""


def run(*command, cwd):
    """Runs a command that cannot see this checkout's installation, and returns its output."""
    hidden = ("PYTHONPATH", "AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH", "COLCON_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    environment |= {"PATH": os.defpath, "COLCON_DEFAULTS_FILE": os.devnull}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_checkout(to):
    for name in ("scripts", "src", "launch", *DATA_FOLDERS):
        caches = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(CHECKOUT / name, to / name, symlinks=True, ignore=caches)
    for name in ("pyproject.toml", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, to)
    return to


def files(folder):
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {
        path for path in paths if not any(p[0] == "." or p == "__pycache__" for p in path.parts)
    }


@dataclass
class Installation:
    root: Path
    activate: Path
    python: str | Path
    distributions: tuple[str, ...]

    def __post_init__(self):
        self.survey = json.loads(self.run(self.python, "-c", SURVEY, *self.distributions))

    def run(self, *command):
        script = '. "$0" && exec "$@"'
        return run("bash", "-c", script, self.activate, *command, cwd=self.root)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """A wheel in an environment of its own, from a checkout that is gone."""
    root = tmp_path_factory.mktemp("wheel")
    clone = copy_checkout(root / "clone")
    for link in filter(Path.is_symlink, list(clone.glob("src/*/*"))):
        # This is what git makes of a symbolic link on Windows.
        target = os.readlink(link)
        link.unlink()
        link.write_text(target)
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", root, cwd=clone)
    shutil.rmtree(clone)

    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=root)
    # Borrowing the libraries, pip among them, spares a download.
    (next(root.glob("venv/lib/*/site-packages")) / "libraries.pth").write_text(LIBRARIES)
    python = root / "venv/bin/python"
    install = ("install", "--no-index", "--no-deps", "--ignore-installed", *root.glob("*.whl"))
    run(python, "-m", "pip", *install, cwd=root)
    return Installation(root, root / "venv/bin/activate", python, (PROJECT.name,))


def build_in_another_workspace(root, *options):
    pytest.importorskip("colcon_ros", reason="needs colcon, which scripts/setup adds to a ROS 2")
    clone = copy_checkout(root / "src/clone")
    (clone / ".venv").symlink_to(sys.prefix)
    before = files(clone)
    colcon = (sys.executable, "-m", "colcon")
    found = run(*colcon, "list", "--names-only", cwd=root).split()
    assert sorted(found) == sorted([*PACKAGES, "fusion_msgs"])
    # Compiling the messages is slow, and scripts/setup has shown that it works.
    run(*colcon, "build", *options, "--packages-ignore", "fusion_msgs", cwd=root)
    assert files(clone) == before
    # A Python outside .venv, like that of `ros2 launch`, has the libraries only through the hook.
    return Installation(root, root / "install/local_setup.bash", sys._base_executable, PACKAGES)


@pytest.fixture(scope="module")
def colcon_copy(tmp_path_factory):
    return build_in_another_workspace(tmp_path_factory.mktemp("copy"))


@pytest.fixture(scope="module")
def colcon_symlink(tmp_path_factory):
    return build_in_another_workspace(tmp_path_factory.mktemp("symlink"), "--symlink-install")


COLCON = [pytest.param(name, marks=pytest.mark.ros) for name in ("colcon_copy", "colcon_symlink")]


@pytest.fixture(params=["wheel", *COLCON])
def installation(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=COLCON)
def workspace(request):
    return request.getfixturevalue(request.param)


def test_fusion_command_is_on_the_path_and_runs(installation):
    command = installation.run("bash", "-c", "command -v fusion").strip()
    assert Path(command).is_relative_to(installation.root)
    assert "replay" in installation.run("fusion", "--help")


def test_every_file_of_every_package_is_installed(installation):
    for package, folder in installation.survey["packages"].items():
        assert Path(folder).is_relative_to(installation.root)
        assert files(CHECKOUT / "src" / package / package) - files(folder) == set()


def test_profiles_and_bags_are_installed(installation):
    for name, folder in installation.survey["data"].items():
        assert Path(folder).is_relative_to(installation.root)
        assert files(folder) == files(CHECKOUT / name)
    assert Path(installation.survey["data"]["vehicles"], "truck.yaml").is_file()


def test_entry_points_are_the_same_however_installed(installation):
    declared = sorted([entry.group, entry.name, entry.value] for entry in PROJECT.entry_points)
    assert installation.survey["entry_points"] == declared


def test_nodes_are_where_ros_looks_for_them(workspace):
    prefixes = workspace.run("printenv", "AMENT_PREFIX_PATH").strip().split(":")
    for entry in PROJECT.entry_points.select(group="console_scripts"):
        package = entry.module.partition(".")[0]
        prefix = workspace.root / "install" / package
        assert str(prefix) in prefixes
        assert (prefix / "share/ament_index/resource_index/packages" / package).is_file()
        assert os.access(prefix / "lib" / package / entry.name, os.X_OK)


def test_launch_files_profiles_and_bags_are_in_the_share_folder(workspace):
    share = workspace.root / "install/fusion_core/share/fusion_core"
    for name in ("launch", *DATA_FOLDERS):
        assert files(share / name) == files(CHECKOUT / name)


@pytest.mark.parametrize("name", DATA_FOLDERS)
def test_editable_install_reads_data_from_the_checkout(name):
    assert data_folder(name) == CHECKOUT / name


def test_unknown_data_folder_is_refused_with_the_known_names():
    with pytest.raises(ValueError, match="vehicles, bags, scenarios"):
        data_folder("maps")


def test_every_library_is_pinned():
    pins = (CHECKOUT / "requirements/runtime.txt").read_text()
    needed = [Requirement(line) for line in PROJECT.requires if "extra ==" not in line]
    missing = {canonicalize_name(r.name) for r in needed} - set(re.findall(r"(\S+)==\d", pins))
    assert not missing, "run scripts/lock"


def test_ros_packages_carry_the_version_of_the_project():
    versions = {
        ElementTree.parse(m).findtext("version") for m in CHECKOUT.glob("src/*/package.xml")
    }
    assert versions == {PROJECT.version}
