"""Which ROS 2 the set-up takes, and what is said of one that does not fit."""

import re
from importlib.util import find_spec

import pytest
from installing import CHECKOUT, PYTHON, run

from fusion_core import UserError


def choose_ros(tmp_path, rclpy_version, variable):
    """What scripts/setup makes of a ROS 2 whose manifest has that version."""
    (tmp_path / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (tmp_path / "share/ament_index/resource_index/packages/rclpy").touch()
    (tmp_path / "share/rclpy").mkdir()
    (tmp_path / "share/rclpy/package.xml").write_text(f"  <version>{rclpy_version}</version>\n")
    (tmp_path / "setup.sh").touch()
    script = """set -euo pipefail; root=/ engine_only=false; fail() { echo "$*"; exit; }
        . scripts/lib/choose_ros.sh; echo "$ros_note" """
    variables = ("FUSION_ROS=", f"{variable}={tmp_path}", f"FUSION_PYTHON={PYTHON}")
    return run("env", *variables, "bash", "-c", script, cwd=CHECKOUT).strip()


@pytest.mark.skipif(not find_spec("fusion_msgs"), reason="needs what building for ROS 2 takes")
@pytest.mark.parametrize(
    ("version", "variable", "said"),
    [
        ("7.1.3", "AMENT_PREFIX_PATH", "^{}$"),
        ("10.0.10", "AMENT_PREFIX_PATH", "^{}, which is untested"),
        ("3.3.16", "AMENT_PREFIX_PATH", "^(?!{})"),
        ("3.3.16", "FUSION_ROS", "{} has rclpy 3.3.16. Jazzy or a later one is needed"),
    ],
)
def test_set_up_takes_any_ros_from_jazzy_on_and_says_if_untested(tmp_path, version, variable, said):
    assert re.search(said.format(re.escape(str(tmp_path))), choose_ros(tmp_path, version, variable))


@pytest.mark.ros
def test_private_interface_that_rclpy_lacks_is_named_at_the_start(probe, monkeypatch):
    from fusion_core.ros import private_rclpy
    from fusion_core.ros.batch_reader import BatchReader

    monkeypatch.setitem(private_rclpy.NEEDED, "rclpy.context:Context", ("handle", "gone"))
    monkeypatch.setitem(private_rclpy.NEEDED, "rclpy.moved:Away", ("take",))
    with pytest.raises(UserError, match=r"lacks rclpy.context.Context.gone, rclpy.moved.Away.take"):
        BatchReader(probe.node)
