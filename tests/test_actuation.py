"""A frame goes in and the commanded frame comes out, through real processes."""

import os
import re
import shutil
import signal
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from commands import BENCH, Program, circle, fusion, until, write_bag
from rtmaps_stand_in import Diagram

from fusion_core import DataContainer
from fusion_core.data.numbering import Numbering
from rtmaps_bridge.topics.field_paths import FieldPath

PROFILE = BENCH.with_suffix(".yaml")
# XBR with -2 m/s², TSC1 with 40 % of the torque, each of them switched off, and a limit of 0 %.
BRAKING, BRAKES_FREE = "0C040B2A#7F6DEAFFFFFFFF", "0C040B2A#7F7DCCFFFFFFFF"
DRIVING, ENGINE_FREE = "0C00002A#FEFFFFA50FFFFF", "0C00002A#FCFFFFFFFFFFFF"
ENGINE_LIMITED = "0C00002A#FFFFFA7D0FFFFF"


def frames(program):
    """Without the last byte, which holds counter and checksum."""
    return re.findall(r"frame (\w{8}#\w{14})", program.output)


def until_last(program, frame):
    """Until it is the last frame to its ECU."""
    until(lambda: to_ecu_of(frame, program)[-1:] == [frame], program.__str__)


def to_ecu_of(frame, program):
    return [each for each in frames(program) if each[:8] == frame[:8]]


@pytest.fixture
def nodes(ros_domain):
    from ros_probe import node

    with ExitStack() as stack:

        def start(armed="true", vehicle=PROFILE, bridge_armed=None):
            common = {"vehicle": vehicle, "armed": armed}
            core = stack.enter_context(node("core", **common))
            stack.enter_context(node("container", **common))
            common["armed"] = bridge_armed or armed
            return core, stack.enter_context(node("bridge", on_bench=True, **common))

        yield start


def brake_drive_and_let_go(truck):
    truck.type(72)
    until_last(truck, BRAKING)
    truck.type(36)
    until(lambda: DRIVING in frames(truck), truck.__str__)
    before = frames(truck)[: frames(truck).index(DRIVING)]
    assert [each for each in before if each in (BRAKING, BRAKES_FREE)][-1] == BRAKES_FREE
    truck.type(0)
    until_last(truck, ENGINE_FREE)
    truck.type(72)
    until_last(truck, BRAKING)
    truck.interrupt()
    assert to_ecu_of(BRAKING, truck)[-4:] == [BRAKING] + [BRAKES_FREE] * 3
    assert to_ecu_of(DRIVING, truck)[-4:] == [ENGINE_LIMITED] + [ENGINE_FREE] * 3


def test_fusion_run_commands_the_truck_and_releases_after_the_last_request_and_on_ctrl_c():
    run = [sys.executable, BENCH, "fusion_core.cli.main", "run", "--vehicle", PROFILE]
    with Program([*run, "--armed"]) as truck:
        brake_drive_and_let_go(truck)
    with Program([*run, "--echo", "actuator.acceleration"]) as truck:
        truck.type(72)
        truck.expect('"winner": "follow_speed"', times=10)
        truck.interrupt()
    assert frames(truck) == []


@pytest.mark.ros
def test_nodes_command_the_truck_and_release_after_the_last_request_and_on_ctrl_c(nodes):
    _, truck = nodes()
    brake_drive_and_let_go(truck)


@pytest.mark.ros
def test_bridge_releases_when_the_core_is_killed(nodes):
    core, truck = nodes()
    truck.type(72)
    until_last(truck, BRAKING)
    os.kill(core.process.pid, signal.SIGKILL)
    core.wait()
    until(lambda: frames(truck)[-3:] == [BRAKES_FREE] * 3, truck.__str__)
    assert truck.process.poll() is None


@pytest.mark.ros
def test_unarmed_nodes_decide_but_send_no_frame_at_all(nodes, probe):
    decisions = probe.collect("/fusion/actuators")
    _, truck = nodes(armed="false")
    truck.type(72)
    until(lambda: sum(each["winner"] == "follow_speed" for each in list(decisions)) > 10)
    truck.interrupt()
    assert frames(truck) == []


@pytest.mark.ros
def test_bridge_is_not_armed_beside_a_core_that_is_not(nodes):
    _, truck = nodes(armed="false", bridge_armed="true")
    assert truck.wait() == 2
    assert "the core is not" in truck.output


@pytest.mark.ros
def test_messages_of_another_run_move_nothing_however_fresh_they_look(nodes, probe):
    from fusion_msgs import msg, srv

    _, truck = nodes()
    truck.expect("ARMED")
    run_id = probe.call(srv.GetRun, "/fusion/get_run").run_id
    forged = {
        "/fusion/data": ("wheels", {"speed": 20.0}),
        "/fusion/results": ("wheels", {"speed": 20.0}),
        "/fusion/requests": ("request.acceleration", {"demand": -6.0}),
        "/fusion/actuators": (
            "actuator.acceleration",
            {"winner": "follow_speed", "value": -6.0, "demand": -6.0},
        ),
    }
    publishers = {
        topic: probe.node.create_publisher(msg.DataContainer, topic, 10) for topic in forged
    }

    def play(run_id, age_ns):
        for topic, (sensor, values) in forged.items():
            stamp_ns = time.time_ns() - age_ns
            origin = Numbering("follow_speed", run_id).next(sensor, stamp_ns + 150_000_000)
            publishers[topic].publish(
                probe.codec.encode(DataContainer(sensor, stamp_ns, values), origin)
            )

    until(
        lambda: (
            play(run_id + 1, 0) or (probe.listing().foreign > 30 and "another run" in truck.output)
        )
    )
    # A recording of this very run, played some seconds later.
    until(lambda: play(run_id, 5 * 10**9) or "expired on arrival" in truck.output, truck.__str__)
    truck.interrupt()
    assert set(frames(truck)) == {BRAKES_FREE}


@pytest.mark.ros
@pytest.mark.skipif(not shutil.which("ros2"), reason="this ROS 2 lacks the ros2 command")
def test_old_run_played_by_ros2_bag_beside_an_armed_system_moves_nothing(nodes, probe, tmp_path):
    fusion(
        "replay",
        write_bag(tmp_path / "bag", circle(2)),
        "--out",
        tmp_path / "out",
        "--plugin",
        BENCH.with_name("follow_speed.py"),
    )
    _, truck = nodes()
    truck.expect("ARMED")
    with Program(["ros2", "bag", "play", tmp_path / "out", "--loop", "--clock"]):
        truck.expect("another run")
        until(lambda: probe.listing().foreign > 500)
    assert [each.sensor for each in probe.listing().sensors] == ["driver", "wheels"]
    assert set(frames(truck)) == {BRAKES_FREE}
    truck.type(72)
    until_last(truck, BRAKING)


@pytest.mark.ros
@pytest.mark.parametrize("ending", ["last request", "core killed", "ctrl-c", "unarmed"])
def test_over_the_rtmaps_link(nodes, probe, tmp_path, ending):
    (tmp_path / "v.yaml").write_text(
        "adapters: {maps: {type: rtmaps, port: 0}}\n"
        f"plugins: {{follow_speed: {{file: {BENCH.with_name('follow_speed.py')}}}}}\n"
        "actuators: {acceleration: {to: maps, plugins: [follow_speed]}}"
    )
    decisions = probe.collect("/fusion/actuators")
    core, bridge = nodes(str(ending != "unarmed").lower(), tmp_path / "v.yaml")
    bridge.expect("Listening with: maps")
    with Diagram(int(re.search(r"port (\d+)", bridge.output)[1])) as diagram:

        def drive_until(condition, speed=20.0):
            until(lambda: diagram.put("wheels", speed) or condition(), bridge.__str__)

        if ending == "unarmed":
            drive_until(lambda: sum(bool(each["winner"]) for each in list(decisions)) > 10)
            bridge.interrupt()
            assert diagram.written == []
            return
        drive_until(lambda: diagram.written[-1:] == [("acceleration", [1.0, -2.0])])
        if ending == "core killed":
            os.kill(core.process.pid, signal.SIGKILL)
        elif ending == "ctrl-c":
            bridge.interrupt()
        speed = 0.0 if ending == "last request" else 20.0
        drive_until(lambda: diagram.written[-1] == ("acceleration", [0.0, 0.0]), speed)


ANY_TOPIC = """\
adapters: {ros: {type: ros_topic}}
sensors:
  wheels: {from: ros, topic: /kmh, keys: {speed: {field: data, unit: km/h}}}
  camera: {from: ros, topic: /seen, keys: {x: "poses[].position.x", y: "poses[].position.y"}}
plugins: {follow_speed: {file: %s}, near: {file: near.py}}
actuators:
  acceleration:
    to: ros
    plugins: [follow_speed]
    topic: /demand
    type: geometry_msgs/msg/AccelStamped
    fields: {accel.linear.x: demand, accel.angular.x: 1}
results:
  near:
    to: ros
    topic: /near
    type: geometry_msgs/PoseArray
    fields: {"poses[].position.x": x, header.frame_id: {value: base_link}}
"""


@pytest.mark.ros
@pytest.mark.parametrize("runner", ["nodes", "fusion run"])
def test_topics_of_any_type_in_and_out(nodes, probe, tmp_path, runner):
    from geometry_msgs.msg import AccelStamped, Point, Pose, PoseArray
    from std_msgs.msg import Float32

    (tmp_path / "v.yaml").write_text(ANY_TOPIC % BENCH.with_name("follow_speed.py"))
    (tmp_path / "near.py").write_text(
        "from fusion_core import *\nclass P(Plugin):\n @on('camera')\n"
        " def f(self, seen): self.system.store('near', {'x': seen['x'][seen['x'] < 10]})"
    )
    demands, near = [], []
    probe.node.create_subscription(AccelStamped, "/demand", lambda m: demands.append(m.accel), 10)
    probe.node.create_subscription(PoseArray, "/near", near.append, 10)
    speeds, seen = (
        probe.node.create_publisher(Float32, "/kmh", 1),
        probe.node.create_publisher(PoseArray, "/seen", 1),
    )
    probe.executor.wake()
    with ExitStack() as stack:
        if runner == "nodes":
            _, program = nodes(vehicle=tmp_path / "v.yaml")
        else:
            run = [sys.executable, BENCH, "fusion_core.cli.main", "run", "--armed"]
            program = stack.enter_context(Program([*run, "--vehicle", tmp_path / "v.yaml"]))

        def drive():
            speeds.publish(Float32(data=72.0))
            seen.publish(PoseArray(poses=[Pose(position=Point(x=x)) for x in (3.0, 30.0, 4.0)]))
            return near and demands and demands[-1].angular.x

        until(drive, program.__str__)
        program.interrupt()
    until(lambda: demands[-1].angular.x == demands[-1].linear.x == 0)
    assert next(each.linear.x for each in demands if each.angular.x) == pytest.approx(-2)
    assert ([pose.position.x for pose in near[0].poses], near[0].header.frame_id) == (
        [3, 4],
        "base_link",
    )
    assert near[0].header.stamp.sec > 0


@pytest.mark.ros
def test_can_frames_on_a_live_topic_need_no_profile(nodes, probe):
    frame = pytest.importorskip("can_msgs.msg", reason="this ROS 2 lacks can_msgs").Frame
    publisher = probe.node.create_publisher(frame, "/can/rx", 10)
    nodes(armed="false", vehicle="truck")
    message = frame(id=0x18FEBF0B, is_extended=True, dlc=8, data=[0, 36] + [255] * 6)
    until(lambda: publisher.publish(message) or probe.sensor("wheels").stored)
    assert probe.sensor("wheels").units == ["m/s"]


def test_closing_terminal_releases_too():
    run = [sys.executable, BENCH, "fusion_core.cli.main", "run", "--vehicle", PROFILE, "--armed"]
    with Program(run) as truck:
        truck.type(72)
        until_last(truck, BRAKING)
        os.kill(truck.process.pid, signal.SIGHUP)
        truck.wait()
    assert frames(truck)[-1] == BRAKES_FREE


@pytest.mark.ros
@pytest.mark.parametrize(
    ("kind", "value", "sent"),
    [
        ("Int16", -60_000.0, -32768),
        ("UInt8", -5.0, 0),
        ("UInt8", 300.0, 255),
        ("Int8MultiArray", [1.4, -999.0], [1, -128]),
        ("Bool", 1, True),
    ],
)
def test_value_beyond_a_topics_integer_stops_at_its_end(kind, value, sent):
    message = getattr(pytest.importorskip("std_msgs.msg", reason="needs ROS 2"), kind)()
    FieldPath("data").write(message, value)
    assert np.array_equal(message.data, sent)
