"""truck.launch.py as an integrator uses it: in a launch file, beside other nodes and trucks."""

import os
import signal

import pytest
from commands import START_NS, Program, circle, until, write_bag
from ros_tools import launch, needs, pid_of

from fusion_core import DataContainer
from fusion_core.bags.notes import profile_to_run

pytestmark = [pytest.mark.ros, needs("ros2launch", "tf2_msgs")]
pytest.importorskip("fusion_msgs.msg", reason="needs ROS 2 with fusion_msgs built")

AROUND = """
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from launch_ros.actions import PushRosNamespace, SetParameter, SetParametersFromFile, SetRemap
from launch_ros.substitutions import FindPackageShare

def generate_launch_description():
    ours = [FindPackageShare("fusion_core"), "/launch/truck.launch.py"]
    include = IncludeLaunchDescription(ours, launch_arguments={arguments!r}.items())
    return LaunchDescription([GroupAction([{actions}, include])])
"""
DRIFTS = """
duration: 4
truck: {speed: 70 km/h}
driver: [{at: 0.2, lane: 1}]
criteria: [{measure: warning_level, at_least: 1}]
"""
KEEPS_ITS_LANE = """
duration: 4
truck: {speed: 80 km/h}
criteria: [{measure: warning_level, at_most: 0}]
"""
LEAN = "plugins: {dead_reckoning: {}, lane_departure_warning: {}}"
LISTENING = (
    "adapters: {ros: {type: ros_topic}}\nplugins: {dead_reckoning: {}, emergency_braking: {}}"
)
# With our own nodes named first, ROS 2 lets the values for all nodes win over a launch file's.
PARAMETERS = """
/t/fusion/core: {ros__parameters: {note: 1}}
/t/fusion/bridge: {ros__parameters: {note: 1}}
/**: {ros__parameters: {armed: true}}
emergency_braking: {ros__parameters: {deceleration: 5.0}}
"""


def around(folder, actions, **arguments):
    text = AROUND.format(actions=actions, arguments={k: str(v) for k, v in arguments.items()})
    return Program(["ros2", "launch", written(folder / "around.launch.py", text)])


def written(file, text):
    file.write_text(text)
    return file


def heard(probe, message_type, topic, quality=50):
    found = []
    probe.node.create_subscription(message_type, topic, found.append, quality)
    probe.executor.wake()
    return found


def links_in(messages):
    return {(t.header.frame_id, t.child_frame_id) for each in messages for t in each.transforms}


def test_two_trucks_drive_their_own_scenarios_in_one_domain_and_a_copy_is_refused(
    probe, dds, tmp_path
):
    from tf2_msgs.msg import TFMessage

    vehicle, tf = written(tmp_path / "v.yaml", LEAN), heard(probe, TFMessage, "/tf")
    drifts, keeps = (
        written(tmp_path / "a.yaml", DRIFTS),
        written(tmp_path / "b.yaml", KEEPS_ITS_LANE),
    )
    second = "namespace:=two", f"scenario:={keeps}", f"vehicle:={vehicle}"
    with (
        around(tmp_path, "PushRosNamespace('one')", scenario=drifts, vehicle=vehicle) as one,
        launch(*second) as two,
    ):
        two.expect("Playing")
        with launch(*second) as copy:
            assert copy.wait() != 0
        assert "is running already, on this machine" in copy.output
        assert "Playing" not in copy.output
        one.expect("The scenario a has passed")
        two.expect("The scenario b has passed")
        wanted = {(f"{each}/odom", f"{each}/base_link") for each in ("one", "two")}
        until(lambda: wanted <= links_in(tf), lambda: str(links_in(tf)))
        published = {name for name, _ in probe.node.get_topic_names_and_types()}
        assert not [each for each in published if each.startswith(("/fusion", "/clock"))]
        assert {"/one/fusion/data", "/two/fusion/data", "/one/clock"} <= published
        one.interrupt()
        two.interrupt()
    assert not any("ERROR" in each.output for each in (one, two))


def test_remaps_and_parameters_hold_through_a_restart_and_tf_is_left_to_its_owner(
    probe, dds, tmp_path
):
    from geometry_msgs.msg import TransformStamped
    from nav_msgs.msg import Odometry
    from sensor_msgs.msg import Imu
    from tf2_msgs.msg import TFMessage

    file = written(tmp_path / "p.yaml", PARAMETERS)
    actions = (
        f"PushRosNamespace('t'), SetParametersFromFile('{file}'), SetParameter('latest_s', 2.5), "
        "SetRemap('imu', '/rear/imu'), SetRemap('fusion/odometry', 'odometry/filtered'), "
        "SetRemap('fix', 'gnss/fix')"
    )
    node, link = probe.node, TransformStamped(child_frame_id="t/base_link")
    link.header.frame_id = "t/odom"
    messages = [
        (node.create_publisher(type(message), topic, 10), message)
        for topic, message in (
            ("/t/imu", Imu()),
            ("/rear/imu", Imu()),
            ("/t/wheel_odometry", Odometry()),
            ("/tf", TFMessage(transforms=[link])),
        )
    ]

    def send():
        for publisher, message in messages:
            getattr(message, "header", link.header).stamp = node.get_clock().now().to_msg()
            publisher.publish(message)

    node.create_timer(0.05, send)
    tf, filtered = heard(probe, TFMessage, "/tf"), heard(probe, Odometry, "/t/odometry/filtered")
    vehicle, said = written(tmp_path / "v.yaml", LISTENING), probe.collect("/t/fusion/plugins")
    with around(tmp_path, actions, bag="none", vehicle=vehicle, record=tmp_path / "run") as system:
        until(lambda: filtered and ("t/base_link", "t/fusion_odom") in links_in(tf), system.__str__)
        assert node.count_publishers("/t/gnss/fix") == 0
        os.kill(pid_of(system, "container"), signal.SIGKILL)
        system.expect("t.fusion.container.emergency_braking]: is loaded", times=2)
        count = len(said)
        mine = until(lambda: [e for e in said[count:] if e.sensor == "plugin.emergency_braking"])
        system.interrupt()
    assert (mine[-1]["parameter.deceleration"], mine[-1]["parameter.latest_s"]) == (5.0, 2.5)
    assert "Not armed" in system.output
    carried = profile_to_run([tmp_path / "run"], None).plugins["emergency_braking"].parameters
    assert carried == {"deceleration": 5.0, "latest_s": 2.5}
    assert "no argument" not in system.output
    read = {
        line.split("Reading ")[1].split()[0]
        for line in system.output.splitlines()
        if "Reading " in line
    }
    assert read == {"/rear/imu", "/t/wheel_odometry", "/tf"}
    assert "unclear" not in system.output
    ours = [each for each in tf if len(each.transforms) > 1]
    assert "t/base_link" not in {child for _, child in links_in(ours)}
    assert filtered[-1].header.frame_id == "t/fusion_odom"


@pytest.mark.parametrize(
    ("setting", "message"),
    [("deceleration: 1.0", "at least 4"), ("decelleration: 5.0", "Did you mean 'deceleration'")],
)
def test_parameter_file_with_a_mistake_ends_the_launch(ros_domain, tmp_path, setting, message):
    file = written(
        tmp_path / "p.yaml", f"/fusion/emergency_braking: {{ros__parameters: {{{setting}}}}}"
    )
    vehicle = written(tmp_path / "v.yaml", LISTENING)
    arguments = f"params_file:={file}", f"vehicle:={vehicle}", "nodes:=core,container"
    with launch("bag:=none", "viewer:=false", *arguments) as system:
        assert system.wait() != 0
    assert message in system.output


def test_launch_names_a_missing_package_before_it_starts_any_node(ros_domain):
    prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
    kept = [each for each in prefixes if not each.endswith("rtmaps_bridge")]
    if kept == prefixes:
        pytest.skip("the packages share one prefix")
    with launch(env={**os.environ, "AMENT_PREFIX_PATH": os.pathsep.join(kept)}) as system:
        assert system.wait() != 0
    assert "The launch needs rtmaps_bridge" in system.output
    assert "process started" not in system.output


def test_listener_that_comes_after_the_last_grid_gets_it(probe, dds, tmp_path):
    from nav_msgs.msg import OccupancyGrid
    from rclpy.qos import DurabilityPolicy, QoSProfile

    scan = {"angle_min": -1.0, "angle_increment": 0.1, "range_max": 30.0, "ranges": [9.0] * 21}
    reports = [*circle(1), DataContainer("laser", START_NS + 500_000_000, scan)]
    bag = write_bag(tmp_path / "bag", sorted(reports, key=lambda each: each.stamp_ns))
    vehicle = written(tmp_path / "v.yaml", "plugins: {dead_reckoning: {}, free_space: {}}")
    with launch(f"bag:={bag}", f"vehicle:={vehicle}") as system:
        system.expect("The recording has ended")
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        grids = heard(probe, OccupancyGrid, "/fusion/grid", latched)
        grid = until(lambda: grids, system.__str__)[0]
        system.interrupt()
    assert grid.header.stamp.sec * 10**9 + grid.header.stamp.nanosec == START_NS + 500_000_000
    assert (grid.header.frame_id, max(grid.data) > 50) == ("odom", True)
