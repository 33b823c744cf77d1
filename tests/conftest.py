import os
import tempfile
from importlib.util import find_spec
from itertools import count, cycle
from pathlib import Path

import pytest
from commands import circle, write_bag
from live_rig import running
from witnesses import LOOP, witness

# Now, since a replay in this process would leave its kernels to be loaded in a later live test.
import fusion_plugins.tracking.plugin  # noqa: F401

DOMAINS = cycle(range(30, 90))
CACHES = count()

# Its example test is run by test_release_0_1_0.py, in the way that its tutorial says.
collect_ignore = ["release_0_1_0"]


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """No test reads or fills the user's cache, or another test's."""
    folder = tmp_path_factory.getbasetemp() / f"cache-{next(CACHES)}"
    monkeypatch.setenv("FUSION_CACHE", str(folder))


@pytest.fixture(scope="session")
def recordings():
    if not os.environ.get("FUSION_RECORDINGS"):
        pytest.skip("needs the real recordings, and FUSION_RECORDINGS is not set")
    return Path(os.environ["FUSION_RECORDINGS"])


@pytest.fixture
def ros_domain(monkeypatch):
    """A DDS domain on this machine that no other test is using, also of another test run."""
    if not find_spec("rclpy") or not find_spec("fusion_msgs"):
        pytest.skip("needs ROS 2 with fusion_msgs built")
    import fcntl

    while True:
        domain = next(DOMAINS)
        with open(
            Path(tempfile.gettempdir(), f"fusion-{os.getuid()}-domain-{domain}"), "w"
        ) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
            monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
            yield domain
            return


@pytest.fixture(params=["rmw_fastrtps_cpp", "rmw_cyclonedds_cpp"])
def dds(request, ros_domain, monkeypatch):
    from ament_index_python.packages import get_packages_with_prefixes

    if request.param not in get_packages_with_prefixes():
        pytest.skip(f"this ROS 2 lacks {request.param}")
    monkeypatch.setenv("RMW_IMPLEMENTATION", request.param)


@pytest.fixture
def probe(ros_domain):
    from ros_probe import Probe

    probe = Probe(ros_domain)
    yield probe
    probe.close()


@pytest.fixture(scope="session")
def long_drive(tmp_path_factory):
    """It outlasts any test, and has a `wheels` report every 20 ms."""
    wheels = (each for each in circle(900) if each.sensor == "wheels")
    return write_bag(tmp_path_factory.mktemp("long_drive") / "bag", wheels)


@pytest.fixture
def folder(tmp_path):
    """An empty folder for plugins."""
    (tmp_path / "plugins").mkdir()
    return tmp_path / "plugins"


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """A short run of two witnesses and a loop. The tests leave it as it is."""
    folder = tmp_path_factory.mktemp("recorded") / "plugins"
    witness(folder, "one", other="two")
    witness(folder, "two", then="import helper; helper.look()")
    (folder / "helper.py").write_text("def look():\n    pass\n")
    (folder / "looping.py").write_text(LOOP)
    with running(folder) as live:
        for sensor in ("request.warning", "actuator.warning"):
            live.goes_on(sensor, 40)
        live.goes_on("two")
    return folder.parent
