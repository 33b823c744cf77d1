"""truck.launch.py with the stock tools of a full ROS 2."""

import json
import math
import os
import re
import signal
import subprocess
import time
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from commands import START_NS, Program, circle, exported, fusion, until, write_bag
from ros_tools import launch, needs, ros2

from fusion_core import DataContainer
from fusion_core.bags.notes import profile_in
from fusion_core.installation import data_folder

pytestmark = pytest.mark.ros
srv = pytest.importorskip("fusion_msgs.srv", reason="needs ROS 2 with fusion_msgs built")
Message = pytest.importorskip("fusion_msgs.msg").DataContainer

ONLY_THE_ROUTE = "adapters: {ros: {type: ros_topic}}\nplugins: {dead_reckoning: {}}"


def end(system):
    system.interrupt()
    assert system.output.count("process has finished cleanly") == 4, system.output


@needs("ros2launch", "ros2service", "ros2topic")
def test_with_no_arguments_the_bundled_run_plays_and_the_stock_tools_read_it(probe):
    with launch(env={**os.environ, "ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"}) as system:
        system.expect("Simulated data.")
        for service, kind, request in [
            ("wait_for", "WaitFor", "{sensor: dead_reckoning, count: 2, timeout_s: 60}"),
            ("get_latest", "GetLatest", "{sensor: dead_reckoning}"),
            ("get_range", "GetRange", f"{{sensor: dead_reckoning, end_ns: {2**62}}}"),
        ]:
            answer = ros2(
                "service", "call", f"/fusion/{service}", f"fusion_msgs/srv/{kind}", request
            )
            assert "key='distance', unit='m'" in answer
        echoed = ros2(
            *("topic", "echo", "--no-daemon", "--once", "--filter", "m.sensor == 'wheels'"),
            *("/fusion/data", "fusion_msgs/msg/DataContainer"),
        )
        assert re.search(r"sensor: wheels\n.*- key: speed\n  unit: m/s\n.*number: \d", echoed, re.S)
        assert probe.listing().lost == 0
        # The default of `network` stands above whatever the shell says.
        for pid in re.findall(r"process started with pid \[(\d+)\]", system.output):
            environment = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
            assert b"ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST" in environment
        end(system)


@needs("ros2launch", "ros2bag")
def test_beside_ros2_bag_play_the_route_is_the_replays(probe, recordings, tmp_path):
    bag = recordings / "truck_yard" / "bag"
    fusion("replay", bag, "--to", 30, "--out", tmp_path, "--only", "dead_reckoning")
    replayed = {
        each["stamp_ns"]: each["values"]
        for each in exported(tmp_path, "--sensor", "dead_reckoning")
    }
    route = probe.collect("/fusion/results")
    (tmp_path / "v.yaml").write_text(ONLY_THE_ROUTE)
    with launch("bag:=none", "use_sim_time:=true", f"vehicle:={tmp_path}/v.yaml") as system:
        system.expect("Listening with")
        # At a crawl until player and bridge have found each other: at speed it would miss seconds.
        options = "--rate", 0.2, "--clock", "--playback-duration", 30
        with Program(["ros2", "bag", "play", bag, *options]) as player:
            from rosbag2_interfaces.srv import SetRate

            until(lambda: route, system.__str__)
            probe.call_until(SetRate, "/rosbag2_player/set_rate", bool, rate=3.0)
            assert player.wait() == 0
        # The player's clock may stop a tick short of the last report.
        until(lambda: route and route[-1].stamp_ns > max(replayed) - 10**9, system.__str__)
        end(system)
    assert len(route) > len(replayed) - 22
    assert route[-1]["distance"] > 20
    for pose in (each for each in route if each.stamp_ns <= max(replayed)):
        expected = replayed[pose.stamp_ns]
        assert math.hypot(pose["x"] - expected["x"], pose["y"] - expected["y"]) < 1.0


@needs("ros2launch", "ros2bag")
def test_rosbag2_reads_and_plays_our_bags_and_we_read_its(probe, tmp_path):
    assert re.search(
        r"/fusion/data .* Count: 61\d\d\d", ros2("bag", "info", data_folder("bags") / "test_track")
    )
    out, recorded = tmp_path / "out", tmp_path / "recorded"
    fusion("replay", write_bag(tmp_path / "bag", circle(2)), "--out", out)
    assert re.search(r"/fusion/results .* Count: 21 ", ros2("bag", "info", out))
    with (
        launch("bag:=none", "use_sim_time:=true") as system,
        Program(
            ["ros2", "bag", "record", "-o", recorded, "--use-sim-time", "--topics", "/fusion/data"]
        ) as recorder,
        Program(
            ["ros2", "bag", "play", out, "--start-paused", "--rate", 0.02, "--clock"]
        ) as player,
    ):
        from rosbag2_interfaces.srv import Resume, SetRate

        system.expect("Listening with")
        recorder.expect("Subscribed to topic")
        for topic in ("/fusion/data", "/fusion/results"):
            until(lambda topic=topic: probe.node.count_publishers(topic) == 2)
            probe.wait_until_heard("core", topic)
            probe.wait_until_heard("container", topic)
        probe.call_until(Resume, "/rosbag2_player/resume", bool)
        # The player may find its listeners later than they find it, and crawls until then.
        until(lambda: probe.sensor("wheels").stored, system.__str__)
        probe.call_until(SetRate, "/rosbag2_player/set_rate", bool, rate=1.0)
        assert player.wait() == 0
        # The bag's old results are dropped, and the container makes new ones.
        until(
            lambda: probe.sensor("dead_reckoning").stored and probe.listing().foreign,
            system.__str__,
        )
        until(lambda: probe.sensor("wheels").stored > 90)
        recorder.interrupt()
        end(system)
    wheels = exported(recorded, "--sensor", "wheels")
    assert len(wheels) > 50
    played = exported(out, "--sensor", "wheels")
    assert all(each in played for each in wheels)


@needs("ros2launch", "ros2component")
def test_stock_composition_services_list_load_and_unload_plugins(probe, tmp_path):
    from composition_interfaces.srv import ListNodes, LoadNode, UnloadNode

    bag, services = write_bag(tmp_path / "bag", circle(2)), "/fusion/container/_container"
    with launch(f"bag:={bag}", "loop:=true", "rate:=4") as system:
        system.expect("Playing")
        loaded = until(
            lambda: (
                subprocess.run(
                    [
                        *("ros2", "component", "load", "--no-daemon", "--spin-time", "2"),
                        *("/fusion/container", "fusion_plugins", "fusion_plugins::DeadReckoning"),
                        *("-n", "second", "-p", "max_age_s:=0.3", "-r", "dead_reckoning:=other"),
                        *("-e", "use_intra_process_comms:=true"),
                    ],
                    capture_output=True,
                    text=True,
                    check=False,
                ).stdout
            )
        )
        assert (
            "Loaded component 10 into '/fusion/container' container node as '/fusion/second'"
            in loaded
        )
        until(lambda: probe.sensor("other").received > 30, system.__str__)
        listed = probe.call(ListNodes, f"{services}/list_nodes")
        assert listed.full_node_names[::9] == ["/fusion/dead_reckoning", "/fusion/second"]
        for name, problem in (
            ("fusion_plugins::Nothing", "No plugin"),
            ("dead_reckoning", "already"),
        ):
            assert (
                problem
                in probe.call(LoadNode, f"{services}/load_node", plugin_name=name).error_message
            )
        unloads = [
            probe.call(UnloadNode, f"{services}/unload_node", unique_id=10) for _ in range(2)
        ]
        assert [each.success for each in unloads] == [True, False]
        assert list(probe.call(ListNodes, f"{services}/list_nodes").unique_ids) == [*range(1, 10)]
        end(system)


@needs("ros2launch")
def test_can_log_plays_through_a_profile_in_laps(probe, tmp_path):
    (tmp_path / "a.dbc").write_text(
        'BO_ 1 M: 2 X\n SG_ V : 0|8@1+ (1,0) [0|0] "km/h" X\n'
        ' SG_ W : 8|8@1+ (1,0) [0|0] "deg/s" X\n'
    )
    (tmp_path / "a.yaml").write_text(
        "extends: truck\nadapters: {bus: {type: can, dbc: a.dbc}}\nsensors:\n"
        "  wheels: {from: bus, keys: {speed: M.V}}\n  imu: {from: bus, keys: {yaw_rate: M.W}}"
    )
    lines = (f"({START_NS / 1e9 + n / 50:.2f}) can0 001#2400\n" for n in range(101))
    (tmp_path / "a b.log").write_text("".join(lines))
    route = probe.collect("/fusion/results")
    with launch("bag:=a b.log", "vehicle:=a.yaml", "loop:=true", "rate:=2", cwd=tmp_path) as system:
        until(
            lambda: sum(pose["x"] == pytest.approx(20) for pose in list(route)) >= 2, system.__str__
        )
        end(system)
    assert all(pose["x"] == pytest.approx((pose.stamp_ns - START_NS) / 1e8) for pose in route)


@needs("ros2launch")
def test_ctrl_c_during_start_up_is_clean_too(ros_domain):
    with launch() as system:
        system.expect("process started", times=4)
        # Ctrl-C is held back from the moment that `env` has started the interpreter.
        for pid in re.findall(r"process started with pid \[(\d+)\]", system.output):
            until(lambda pid=pid: "python" in os.readlink(f"/proc/{pid}/exe"))
        os.killpg(system.process.pid, signal.SIGINT)
        system.wait()
    assert "Traceback" not in system.output
    assert "KeyboardInterrupt" not in system.output


@needs("ros2launch")
@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("vehicle:=truk", "Did you mean 'truck'"),
        ("bag:=nowhere", "no recording at"),
        ("armed:=true", "cannot be armed"),
        ("rate:=fast", "rate must be a number"),
        ("namespace:=truck 1", "cannot be a namespace"),
        ("params_file:=nowhere.yaml", "no parameter file"),
        ("use_sim_time:=false", "plays on its own clock"),
    ],
)
def test_mistake_ends_the_launch_with_its_cause(ros_domain, argument, message):
    with launch(argument) as system:
        assert system.wait() != 0
    assert message in system.output
    assert "Traceback" not in system.output


@needs("ros2bag")
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_bag_of_a_killed_recorder_is_read(probe, tmp_path, storage):
    bag = tmp_path / "bag"
    record = ["ros2", "bag", "record", "-o", bag, "-s", storage, "--max-cache-size", 0]
    # So that a recorder that is held up loses nothing.
    (tmp_path / "qos.yaml").write_text("/fusion/data: {history: keep_all, reliability: reliable}")
    record += ["--qos-profile-overrides-path", tmp_path / "qos.yaml"]
    publisher = probe.node.create_publisher(Message, "/fusion/data", 4000)
    numbers = count(1)

    def send():
        report = DataContainer(
            "s", time.time_ns(), {"n": next(numbers), "bulk": np.random.rand(9999)}
        )
        publisher.publish(probe.codec.encode(report))
        return sum(file.stat().st_size for file in bag.glob("*")) > 2_000_000

    with Program([*record, "--topics", "/fusion/data"]) as recorder:
        recorder.expect("Subscribed to topic")
        until(send)
        os.killpg(recorder.process.pid, signal.SIGKILL)
    done = fusion("export", bag, "--sensor", "s")
    # A message that DDS had to send again arrived after its successors.
    found = sorted(json.loads(line)["values"]["n"] for line in done.stdout.splitlines())
    assert "recorder was killed" in done.stderr
    assert len(found) > 10
    assert found == list(range(found[0], found[0] + len(found)))


@needs("ros2launch")
def test_launch_runs_a_bags_profile_and_records_it_but_runs_none_of_its_files(probe, tmp_path):
    (tmp_path / "p.py").write_text(
        "from fusion_core import *\nclass P(Plugin):\n def run(self): pass"
    )
    (tmp_path / "mine.yaml").write_text(
        "vehicle: {width: 2.35}\nstore: sqlite\nsensors: {imu: {stamps: arrival}}\nplugins:\n"
        "  own: {file: p.py}\n  route: {type: dead_reckoning, results: {dead_reckoning: carried}}"
    )
    bag, out = write_bag(tmp_path / "bag", circle(2)), tmp_path / "out"
    fusion("replay", bag, "--vehicle", tmp_path / "mine.yaml", "--out", out)
    (tmp_path / "p.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with launch(f"bag:={out}", f"record:={tmp_path}/live", "viewer:=false", "rate:=4") as system:
        system.expect("'own', which is left out")
        until(lambda: probe.sensor("carried").stored, system.__str__)
        end(system)
    assert not (tmp_path / "ran").exists()
    assert not list(tmp_path.rglob("*.sqlite"))
    name, recorded = profile_in(tmp_path / "live")
    assert (name, recorded["vehicle"], list(recorded["plugins"])) == (
        "mine",
        {"width": 2.35},
        ["route"],
    )
    assert recorded["sensors"] == {"imu": {"stamps": "arrival"}}
