"""The packages declare what they need, and agree on the version."""

import re
import sys
from xml.etree import ElementTree

import pytest
from installing import CHECKOUT, PACKAGES, PROJECT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def declared(package):
    """What rosdep installs for a package to run, through our other packages too."""
    manifest = ElementTree.parse(CHECKOUT / "src" / package / "package.xml")
    names = {each.text for each in manifest.getroot() if each.tag in ("depend", "exec_depend")}
    return names.union(*(declared(name) for name in names & {*PACKAGES, "fusion_msgs"}))


def test_one_package_depends_on_all_that_the_launch_starts():
    assert declared("truck_fusion") >= {*PACKAGES, "fusion_msgs", "ros2launch"}


# rosdep has no system package for the first, and the others are optional.
NOT_DECLARED = {
    *(
        "cantools",
        "cloudpickle",
        "greenlet",
        "mcap",
        "osmium",
        "pint",
        "pyarrow",
        "rosbags",
        "zstandard",
    ),
    *("asammdf", "distributed", "rerun", "rtmaps"),
}


@pytest.mark.parametrize("package", PACKAGES)
def test_package_declares_all_that_it_imports(package):
    source = CHECKOUT / "src" / package
    imported = set()
    for file in [*source.glob(f"{package}/**/*.py"), *source.glob("launch/*.py")]:
        statement = r"^\s*(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?$)"
        imported.update(map("".join, re.findall(statement, file.read_text("utf-8"), re.M)))
    known = {name.removeprefix("python3-").partition(".")[0] for name in declared(package)}
    own = {package, "fusion_libraries", *sys.stdlib_module_names}
    assert imported - own - known - NOT_DECLARED == set()


def test_every_library_is_pinned():
    pins = (CHECKOUT / "requirements/runtime.txt").read_text()
    needed = [Requirement(line) for line in PROJECT.requires if "extra ==" not in line]
    missing = {canonicalize_name(r.name) for r in needed} - set(re.findall(r"(\S+)==\d", pins))
    assert not missing, "run scripts/lock"


def test_ros_packages_carry_the_version_of_the_project():
    versions = {
        ElementTree.parse(m).findtext("version") for m in CHECKOUT.glob("src/*/package.xml")
    }
    for file in CHECKOUT.glob("src/*/setup.cfg"):
        versions.add(re.search(r"^version = (.*)", file.read_text(), re.M)[1])
    assert versions == {PROJECT.version}
