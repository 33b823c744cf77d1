"""Each way of installing gives the same command, packages, data and entry points."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import pytest
from commands import Program, circle, write_bag
from installing import CHECKOUT, PACKAGES, PROJECT, PYTHON, environment, run
from ros_tools import needs

from fusion_core.installation import DATA_FOLDERS, data_folder
from fusion_core.profile.plugin_entries import entry_for

LIBRARIES = sysconfig.get_path("purelib")
COLCON_LIBRARIES = ("env", f"PYTHONPATH={LIBRARIES}")

# Prints what an installation holds. Its arguments are the distributions to look into.
SURVEY = f"""
import importlib, importlib.metadata, json, os, sys
os.environ["NUMBA_DISABLE_JIT"] = "1"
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


def copy_checkout(to):
    for name in ("scripts", "src", "launch", *DATA_FOLDERS):
        # With __pycache__, the copy need not compile the kernels again.
        hidden = shutil.ignore_patterns(".*", "*.pyc*", "*.tmp*")
        shutil.copytree(CHECKOUT / name, to / name, symlinks=True, ignore=hidden)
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

    def sourced(self, *command):
        return ("bash", "-c", '. "$0" && exec "$@"', self.activate, *command)

    def run(self, *command, cwd=None, ros=False):
        return run(*self.sourced(*command), cwd=cwd or self.root, ros=ros)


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


def build_workspace(root, *options):
    pytest.importorskip("colcon_ros", reason="needs colcon, which scripts/setup adds to a ROS 2")
    before = files(root / "src")
    # Compiling the messages is slow, and scripts/setup has shown that it works.
    build = ("build", *options, "--packages-ignore-regex", "fusion_msgs|truck_fusion")
    run(*COLCON_LIBRARIES, PYTHON, "-m", "colcon", *build, cwd=root)
    assert files(root / "src") == before
    return Installation(root, root / "install/local_setup.bash", PYTHON, PACKAGES)


@pytest.fixture(scope="module")
def colcon_copy(tmp_path_factory):
    """Each package is built from a copy of its own folder, with nothing of the checkout near."""
    root = tmp_path_factory.mktemp("copy")
    for package in PACKAGES:
        caches = shutil.ignore_patterns("__pycache__", ".*")
        alone = root / "src" / f"only_{package}/src" / package
        shutil.copytree(CHECKOUT / "src" / package, alone, ignore=caches)
    (root / "src/only_fusion_core/.venv").symlink_to(sys.prefix)
    return build_workspace(root)


@pytest.fixture(scope="module")
def colcon_symlink(tmp_path_factory):
    root = tmp_path_factory.mktemp("symlink")
    (copy_checkout(root / "src/clone") / ".venv").symlink_to(sys.prefix)
    return build_workspace(root, "--symlink-install")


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


def origins(workspace, *modules, first="", variables=()):
    """Where ROS 2's Python finds these modules, after it has run `first`."""
    found = f"{{name: (spec := find_spec(name)) and spec.origin for name in {modules}}}"
    program = f"{first}\nfrom importlib.util import find_spec\nprint({found})"
    return ast.literal_eval(workspace.run("env", *variables, PYTHON, "-c", program))


def user_site(base):
    """The folder that PYTHONUSERBASE adds to the system's libraries."""
    folder = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": base}))
    folder.mkdir(parents=True)
    return folder


def is_ours(file):
    return bool(file) and Path(file).resolve().is_relative_to(Path(LIBRARIES).resolve())


def test_sourcing_a_workspace_gives_other_programs_none_of_our_libraries(workspace):
    found = origins(workspace, "numpy", "pydantic", "pytest", "setuptools")
    assert not any(map(is_ours, found.values())), found


@pytest.mark.ros
@pytest.mark.parametrize("imports", ["numpy, fusion_core", "fusion_core, numpy"])
def test_program_that_imports_fusion_core_keeps_its_numpy(colcon_symlink, imports):
    own = origins(colcon_symlink, "numpy")
    if not own["numpy"]:
        pytest.skip("needs a numpy of the system's")
    assert origins(colcon_symlink, "numpy", first=f"import {imports}") == own


@pytest.mark.ros
def test_program_keeps_its_libraries_except_those_too_old_for_fusion_core(colcon_symlink, tmp_path):
    folder = user_site(tmp_path)
    for name in ("rich", "pydantic", "typing_extensions"):
        (folder / f"{name}.py").touch()
    found = origins(
        colcon_symlink,
        *("rich", "pydantic", "mcap"),
        first="import typing_extensions, fusion_core",
        variables=[f"PYTHONUSERBASE={tmp_path}"],
    )
    assert found.pop("rich") == str(folder / "rich.py")
    assert all(map(is_ours, found.values())), found


@pytest.mark.ros
def test_our_own_programs_and_their_workers_run_on_our_numpy(colcon_symlink):
    worker = "[sys.executable, '-c', 'import numpy; print(numpy.__file__)']"
    program = (
        "import subprocess, sys; sys.argv[0] = '/any/fusion'; import fusion_core, numpy; "
        f"print(numpy.__file__, flush=True); subprocess.run({worker})"
    )
    found = colcon_symlink.run(PYTHON, "-c", program).splitlines()
    assert list(map(is_ours, found)) == [True, True]


@pytest.mark.ros
def test_our_own_programs_do_not_load_what_was_built_for_numpy_1(colcon_symlink, tmp_path):
    folder = user_site(tmp_path)
    for name in ("bottleneck", "numpy-1.26.4.dist-info"):
        (folder / name).mkdir()
    (folder / "bottleneck/__init__.py").write_text("print('loaded')")
    program = (
        "import fusion_libraries; fusion_libraries.add_libraries(first=True)\n"
        "try: import bottleneck\nexcept ImportError as error: print(error)"
    )
    said = colcon_symlink.run("env", f"PYTHONUSERBASE={tmp_path}", PYTHON, "-c", program)
    assert "bottleneck is built for numpy 1" in said


@pytest.mark.ros
@needs("ros2launch")
def test_launch_from_a_workspace_runs_each_node_on_our_numpy(colcon_symlink, ros_domain, tmp_path):
    bag = write_bag(tmp_path / "bag", circle(60))
    (tmp_path / "v.yaml").write_text("plugins: {dead_reckoning: {}}")
    launch = ("launch", "fusion_core", "truck.launch.py", f"bag:={bag}", "vehicle:=v.yaml")
    command = colcon_symlink.sourced("ros2", *launch, "viewer:=false")
    with Program(command, cwd=tmp_path, env=environment(ros=True)) as system:
        system.expect("Playing")
        nodes = re.findall(r"process started with pid \[(\d+)\]", system.output)
        assert len(nodes) == 3
        for pid in nodes:
            assert str(colcon_symlink.root) in Path(f"/proc/{pid}/cmdline").read_text()
            numpy = re.findall(r"/\S*/_multiarray_umath", Path(f"/proc/{pid}/maps").read_text())
            assert set(map(is_ours, numpy)) == {True}
        system.interrupt()


@pytest.mark.ros
def test_colcon_test_runs_the_tests_of_a_stock_package(colcon_symlink, tmp_path):
    """`ros2 pkg create` writes `tests_require`, which our own setuptools would ignore."""
    knows = "import setuptools; print(hasattr(setuptools.Distribution(), 'tests_require'))"
    done = subprocess.run([PYTHON, "-I", "-c", knows], capture_output=True, text=True)
    if done.stdout.strip() != "True":
        pytest.skip("needs a setuptools of the system's that knows tests_require")
    folder = user_site(tmp_path / "user")
    for library in Path(LIBRARIES).iterdir():
        if re.match(r"colcon|_?pytest\b|py\.py|pluggy|iniconfig|distlib|packaging", library.name):
            (folder / library.name).symlink_to(library)
    stock = tmp_path / "stock"
    stock.mkdir()
    (stock / "test_it.py").write_text("def test_it(): pass")
    (stock / "setup.py").write_text(
        "from setuptools import setup\nsetup(name='stock', packages=[], tests_require=['pytest'])"
    )
    colcon = ("env", f"PYTHONUSERBASE={tmp_path}/user", PYTHON, "-m", "colcon")
    options = ("--base-paths", stock, "--event-handlers", "console_direct+")
    colcon_symlink.run(*colcon, "build", *options, cwd=tmp_path)
    assert "1 passed" in colcon_symlink.run(*colcon, "test", *options, cwd=tmp_path)


@pytest.fixture(scope="module")
def overlay(colcon_symlink, tmp_path_factory):
    """A user's workspace over ours, with the package that `fusion new` writes."""
    root = tmp_path_factory.mktemp("overlay")
    colcon_symlink.run("fusion", "new", "src/speeding", "--package", cwd=root)
    colcon_symlink.run(sys.executable, "-m", "colcon", "build", cwd=root)
    return root


@pytest.mark.ros
def test_generated_package_passes_colcon_test_and_its_plugin_is_found(colcon_symlink, overlay):
    test = ("test", "--return-code-on-test-failure", "--event-handlers", "console_direct+")
    assert "2 passed" in colcon_symlink.run(sys.executable, "-m", "colcon", *test, cwd=overlay)
    bag = write_bag(overlay / "bag", circle(1))
    replay = f"fusion replay {bag} --plugin speeding --only speeding --out out"
    output = run("bash", "-c", f". install/setup.bash && {replay}", cwd=overlay)
    assert "speeding: 20 reports" in output


@pytest.mark.ros
@needs("ros2component")
def test_ros2_component_types_lists_every_plugin_by_a_name_that_loads(overlay):
    script = ". install/setup.bash && ros2 component types"
    listed = run("bash", "-c", script, cwd=overlay, ros=True).split()
    assert "speeding::Speeding" in listed
    ours = [entry_for(name)[0] for name in listed if name.startswith("fusion_plugins::")]
    assert sorted(ours) == sorted(PROJECT.entry_points.select(group="fusion.plugins").names)


@pytest.mark.parametrize("name", DATA_FOLDERS)
def test_editable_install_reads_data_from_the_checkout(name):
    assert data_folder(name) == CHECKOUT / name


def test_unknown_data_folder_is_refused_with_the_known_names():
    with pytest.raises(ValueError, match="vehicles, bags, scenarios"):
        data_folder("maps")
