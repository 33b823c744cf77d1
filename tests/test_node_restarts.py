"""Nodes that are started by hand, late or again. Needs no `ros2` command."""

import sys
from pathlib import Path

import pytest
from commands import START_NS, Program, until
from sample_plugins import echo, gaps, goes_on, of

pytestmark = pytest.mark.ros
pytest.importorskip("rclpy", reason="needs ROS 2")
srv = pytest.importorskip("fusion_msgs.srv", reason="needs fusion_msgs built")

from rcl_interfaces.srv import DescribeParameters, GetParameters, SetParameters  # noqa: E402
from rclpy.parameter import Parameter  # noqa: E402
from ros_probe import node  # noqa: E402

CHECKING = """\
from fusion_core import *

class Late(Plugin):
    def init(self):
        self.stamps = [each.stamp_ns for each in self.system.history("wheels")]

    @on("wheels")
    def take(self, report):
        self.stamps.append(report.stamp_ns)
        whole = list(range({start}, report.stamp_ns + 1, 20_000_000))
        self.system.store("late", {{"is_whole": self.stamps == whole, "count": len(self.stamps)}})
"""


def test_late_container_gets_the_history_and_a_restarted_core_is_found_again(
    probe, tmp_path, long_drive
):
    (tmp_path / "v.yaml").write_text("keep: 900 s")
    (tmp_path / "late.py").write_text(CHECKING.format(start=START_NS))
    echo(tmp_path, "steady", then="self.system.command('warning', {'level': 1})")
    common = {"use_sim_time": "true", "vehicle": tmp_path / "v.yaml"}
    results, health = probe.collect("/fusion/results"), probe.diagnostics()
    with (
        node("core", **common) as core,
        node("bridge", recordings=[str(long_drive)], containers=[""], rate=2.0, **common) as bridge,
    ):
        until(lambda: probe.sensor("wheels").stored > 100, bridge.__str__)
        with node("container", plugin_dir=tmp_path, **common) as container:
            goes_on(results, "late", container)
            assert of(results, "late")[0]["count"] > 100

            def set_gain(value):
                parameters = [Parameter("gain", value=value).to_parameter_msg()]
                name = "/fusion/steady/set_parameters"
                return probe.call_until(SetParameters, name, bool, parameters=parameters).results[0]

            assert [set_gain(each).successful for each in (30, 41.0, -1, "fast", "72 km/h")] == [
                True, False, False, False, True,
            ]  # fmt: skip
            assert "at most 40 m/s" in set_gain(41).reason
            answer = probe.call_until(
                GetParameters, "/fusion/steady/get_parameters", bool, names=["gain"]
            )
            assert answer.values[0].double_value == pytest.approx(20)
            answer = probe.call_until(
                DescribeParameters, "/fusion/steady/describe_parameters", bool, names=["gain"]
            )
            assert answer.descriptors[0].floating_point_range[0].to_value == 40

            client = Path(__file__).resolve().parents[1] / "examples" / "outside_client.py"
            with Program([sys.executable, client]) as outside:
                outside.expect("wheels.speed is 10.0 m/s")
                until(lambda: probe.sensor("trailer").received, outside.__str__)
                outside.expect("warning: steady commands")
                outside.interrupt()

            core.process.kill()
            container.expect("The core does not answer")
            until(lambda: health.get("node bridge", {}).get("level") == 2)
            health.clear()
            with node("core", **common) as second:
                until(lambda: health.get("actuator warning", {}).get("winner"), second.__str__)
                until(
                    lambda: (
                        "sensor steady" in health and health.get("sensor wheels", {}).get("rate_hz")
                    )
                )
                assert health["sensor wheels"]["lost"] == "0"
                assert health["plugin steady"]["state"] == "running"
                container.interrupt()
    assert gaps(of(results, "steady")) == []
    assert all(each["is_whole"] for each in of(results, "late"))
    assert of(results, "steady")[-1]["gain"] == pytest.approx(20)
