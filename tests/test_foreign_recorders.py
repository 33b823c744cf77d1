"""Recordings that `ros2 bag` has had a hand in: other clocks, waits before a drive, namespaces."""

import re
import struct
import sys
from collections import defaultdict
from contextlib import closing
from statistics import median

import pytest
from commands import START_NS, Program, circle, in_process, until, write_bag
from ros_tools import launch, needs
from rosbags.rosbag2 import StoragePlugin, Writer

from fusion_core import DataContainer, SimulatedClock, UserError
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.stretch import Stretch
from fusion_core.analysis.drives import drives_in
from fusion_core.analysis.run_reader import read_run
from fusion_core.bags import parts
from fusion_core.bags.bag_writer import BagWriter
from fusion_core.bags.recorder import Recorder
from fusion_core.data import topics
from fusion_core.data.numbering import Numbering
from fusion_core.profile.profile import Profile
from fusion_core.wire import schema
from fusion_core.wire.codec import Codec

S, MS = 10**9, 10**6
WALL_NS = START_NS + 31_542_249 * S
CLOCK, TWIST = "rosgraph_msgs/msg/Clock", "geometry_msgs/msg/TwistStamped"
WARNING = "1.00 to 1.50 s: warning by braking"
ONLY_THE_ROUTE = "adapters: {ros: {type: ros_topic}}\nplugins: {dead_reckoning: {}}"
AN_EMPTY_ROAD = """
description: It outlasts any test.
duration: 900 s
truck: {speed: 50 km/h}
criteria: [{measure: deceleration_demand, at_most: 0 m/s^2}]
"""


def time_bytes(time_ns):
    return b"\0\1\0\0" + struct.pack("<iI", *divmod(time_ns, S))


def twist(stamp_ns):
    return time_bytes(stamp_ns) + struct.pack("<I4x6d", 1, 10.0, 0, 0, 0, 0, 0)


def decision(stamp_ns):
    values = {"winner": "braking", "value": 1, "limit": "", "override": "", "level": 1}
    return DataContainer("actuator.warning", stamp_ns, values)


def drive(duration_s=2):
    """A lap's times, topics and messages: ticks, inputs, and a warning from 1 to 1.5 s."""
    span_ms = range(0, duration_s * 1000 + 1, 10)
    lap = [(START_NS + ms * MS, topics.CLOCK, time_bytes(START_NS + ms * MS)) for ms in span_ms]
    lap += [(each.stamp_ns, topics.DATA, each) for each in circle(duration_s)]
    warned_ns = range(START_NS + S, START_NS + 1501 * MS, 20 * MS)
    lap += [(ns, topics.ACTUATORS, decision(ns)) for ns in warned_ns]
    return sorted(lap, key=lambda each: each[0])


def wait():
    """While `ros2 bag play --clock --delay 5` waits, its clock runs, and the gate warns."""
    lap = [each for each in drive(5) if each[1] == topics.CLOCK]
    lap += [(ns, topics.ACTUATORS, decision(ns)) for ns in (START_NS + 3 * S, START_NS + 5 * S)]
    return sorted(lap, key=lambda each: each[0])


def heard(*laps, rate=1, namespace="", without=(), source=topics.BRIDGE_SOURCE, sim_time=False):
    """The messages as a recorder gets them, with its own times."""
    began_ns, encode = WALL_NS, Codec().encode
    numberings = defaultdict(lambda: Numbering(source))
    for lap in laps:
        for time_ns, topic, message in lap:
            received_ns = time_ns if sim_time else began_ns + round((time_ns - START_NS) / rate)
            kind = CLOCK if topic == topics.CLOCK else TWIST
            if isinstance(message, DataContainer):
                kind = schema.MESSAGE_TYPE
                origin = numberings[topic].next(message.sensor, message.stamp_ns + S // 10)
                message = encode(message, origin)
            if topic not in without:
                yield received_ns, namespace + topic, kind, message
        began_ns = received_ns + 20 * MS


def record(path, *streams):
    """Writes a bag without our notes, as rosbag2 does."""
    messages = sorted((each for stream in streams for each in stream), key=lambda each: each[0])
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        connections = {
            topic: bag.add_connection(topic, kind, typestore=schema.typestore())
            for topic, kind in dict.fromkeys(each[1:3] for each in messages)
        }
        for received_ns, topic, _, data in messages:
            bag.write(connections[topic], received_ns, data)
    return path


def arrivals(path, profile=None, **options):
    source = RecordedInput([path], profile or Profile(), **options)
    return [(ns, report.sensor, report.stamp_ns) for ns, report in source]


def on_time(duration_s=2):
    return [(each.stamp_ns, each.sensor, each.stamp_ns) for each in circle(duration_s)]


def commands_in(path):
    return [line.strip() for line in in_process("explain", path).splitlines()[1:]]


def has_only_the_warning(path):
    (line,) = commands_in(path)
    return line.startswith(WARNING)


def record_laps(folder, *laps):
    clock = SimulatedClock()
    with closing(Recorder(folder, clock, {})) as recorder:
        for time_ns, topic, message in (each for lap in laps for each in lap):
            clock.set(time_ns)
            if topic != topics.CLOCK:
                recorder.add(topic, message)
    return folder


def test_lap_without_input_gives_its_folder_to_the_drive_that_follows(tmp_path):
    run = record_laps(tmp_path / "run", wait(), wait(), drive(), wait(), drive(3))
    names = [each.relative_to(run).as_posix() for each in parts.all_parts(run)]
    assert names == ["waiting_1", "waiting_2", ".", "part_2/waiting_1", "part_2"]
    assert (arrivals(run), arrivals(run / "part_2")) == (on_time(), on_time(3))
    assert has_only_the_warning(run)
    assert [each.name for each in drives_in([run])] == ["run", "run/part_2"]


@pytest.mark.parametrize("is_killed", [False, True])
def test_folder_whose_drive_is_in_part_2_stands_for_that(tmp_path, caplog, is_killed):
    run = record_laps(tmp_path / "run", wait())
    record_laps(run / "part_2", drive())
    record_laps(run / "part_3", drive(3))
    if is_killed:
        (run / "metadata.yaml").unlink()
    assert arrivals(run) == on_time()
    assert "goes on in its folders part_3." in caplog.text
    assert has_only_the_warning(run)
    assert [each.name for each in drives_in([run])] == ["run", "run/part_3"]


def test_first_part_that_is_damaged_is_not_passed_over(tmp_path):
    run = record_laps(tmp_path / "run", drive(), drive())
    (run / "run_0.mcap").write_bytes(b"lost")
    with pytest.raises(UserError, match="does not start like an MCAP file"):
        arrivals(run)


@pytest.mark.parametrize("namespace", ["", "/fleet/truck1"])
@pytest.mark.parametrize(
    "how",
    [{}, {"rate": 4}, {"rate": 4, "without": [topics.CLOCK]}, {"sim_time": True}],
    ids=["plain", "fast", "without_clock", "sim_time"],
)
def test_bag_is_read_on_its_runs_clock_under_any_namespace(tmp_path, how, namespace):
    bag = record(tmp_path / "bag", heard(drive(), namespace=namespace, **how))
    assert arrivals(bag) == on_time()
    assert arrivals(bag, stretch=Stretch(0.5, 1.0)) == on_time()[50:102]
    assert has_only_the_warning(bag)
    assert "went out at 1.200 s" in in_process("explain", bag, "--at", 1.2)


def test_replay_of_a_wall_clock_bag_is_that_of_its_drive(tmp_path):
    results = []
    for bag in (
        record(tmp_path / "plain", heard(drive(), rate=4, namespace="/truck1")),
        write_bag(tmp_path / "ours", circle(2)),
    ):
        in_process("replay", bag, "--only", "dead_reckoning", "--out", bag / "out")
        results.append([(ns, dict(r)) for _, ns, r in read_run(bag / "out")])
    assert results[0] == results[1]


def test_late_report_stays_late_and_what_came_before_the_first_tick_keeps_its_pace(tmp_path):
    lap = [each for each in drive() if each[1] != topics.CLOCK or each[0] > START_NS + S // 2]
    lap.append((START_NS + 2 * S, topics.DATA, DataContainer("gnss", START_NS + S, {})))
    bag = record(tmp_path / "bag", heard(lap, rate=4))
    assert arrivals(bag) == [*on_time(), (START_NS + 2 * S, "gnss", START_NS + S)]


@pytest.mark.parametrize("without", [[], [topics.CLOCK]])
def test_of_several_laps_the_first_with_input_is_read(tmp_path, caplog, without):
    bag = record(tmp_path / "bag", heard(wait(), drive(), drive(3), without=without))
    assert arrivals(bag) == on_time()
    assert has_only_the_warning(bag)
    assert "has 2 laps" in caplog.text
    assert f"start_time_ns: {WALL_NS + 7040 * MS}" in caplog.text


def test_laps_that_sim_time_has_mixed_are_warned_of(tmp_path, caplog):
    arrivals(record(tmp_path / "bag", heard(drive(3), drive(3), sim_time=True)))
    assert "seems to mix several laps" in caplog.text


def test_clock_that_does_not_fit_the_stamps_is_anothers(tmp_path):
    other = [(ns, topics.CLOCK, time_bytes(ns - START_NS + S)) for ns, *_ in drive()]
    for name, how in (("live", {"sim_time": True}), ("played", {"rate": 4})):
        ours = heard(drive(), without=[topics.CLOCK], **how)
        assert arrivals(record(tmp_path / name, ours, heard(other, **how))) == on_time()


def test_sensor_with_a_clock_of_its_own_does_not_set_the_runs(tmp_path):
    inputs = [each for each in drive() if each[1] == topics.DATA]
    live = [(START_NS, topics.ACTUATORS, decision(WALL_NS)), *inputs]
    for bag in (
        record(tmp_path / "beside_the_gate", heard(live)),
        record(tmp_path / "of_a_driver", heard(inputs, source="driver")),
    ):
        assert arrivals(bag)[0] == (WALL_NS, "wheels", START_NS)


def test_standard_types_follow_a_recorded_clock_unless_their_stamps_do_not_count(tmp_path):
    ticks = [each for each in drive() if each[1] == topics.CLOCK]
    speeds = [(ns, "/twist", twist(ns)) for ns, *_ in ticks]
    bag = record(tmp_path / "bag", heard(ticks, rate=4), heard(speeds, rate=4))
    assert arrivals(bag) == [(ns, "wheels", ns) for ns, *_ in ticks]
    (tmp_path / "v.yaml").write_text("extends: truck\nstamps: arrival")
    assert arrivals(bag, Profile(str(tmp_path / "v.yaml")))[0] == (WALL_NS, "wheels", WALL_NS)


@pytest.mark.parametrize(("other", "named"), [("/truck1", "/truck1, /truck2"), ("", "/, /truck2")])
@pytest.mark.parametrize("command", [["explain"], ["replay", "--exact"], ["inspect"]])
def test_two_trucks_in_one_bag_are_refused(tmp_path, other, named, command):
    bag = record(tmp_path / "bag", *(heard(drive(), namespace=e) for e in (other, "/truck2")))
    with pytest.raises(UserError, match=f"namespaces {named}. .*ros2 bag convert.*'\\^/truck2/"):
        in_process(*command, bag)


@pytest.mark.parametrize("other", ["", "/truck2"])
def test_outputs_of_a_truck_without_input_are_not_this_ones(tmp_path, other):
    bag = record(
        tmp_path / "bag", heard(drive(), namespace="/truck1"), heard(wait(), namespace=other)
    )
    assert arrivals(bag) == on_time()
    assert has_only_the_warning(bag)


@pytest.mark.parametrize("topic", ["/fusion/twist", "/truck1/fusion/twist"])
def test_viewers_output_is_no_sensor(tmp_path, topic):
    with BagWriter(tmp_path / "bag", {}) as bag:
        bag.write(topics.DATA, START_NS, DataContainer("gnss", START_NS, {}))
        bag.write_bytes(topic, TWIST, START_NS, twist(START_NS))
    assert [sensor for _, sensor, _ in arrivals(tmp_path / "bag")] == ["gnss"]


def test_topic_of_another_program_called_fusion_is_read_if_the_profile_names_it(tmp_path):
    speed = [(START_NS, "/vehicle/fusion/twist", twist(START_NS))]
    bag = record(tmp_path / "bag", heard(speed, sim_time=True))
    (tmp_path / "v.yaml").write_text(
        "extends: truck\nsensors: {wheels: {from: ros, topic: /vehicle/fusion/twist}}"
    )
    assert arrivals(bag, Profile(str(tmp_path / "v.yaml"))) == [(START_NS, "wheels", START_NS)]


def replays(run, out):
    return "dead_reckoning: " in in_process("replay", run, "--only", "dead_reckoning", "--out", out)


@pytest.mark.ros
@needs("ros2launch", "ros2bag")
def test_recording_beside_a_delayed_ros2_bag_play_replays_and_explains(probe, tmp_path):
    from rosbag2_interfaces.srv import Resume

    bag, run = write_bag(tmp_path / "bag", circle(0.6)), tmp_path / "run"
    (tmp_path / "v.yaml").write_text(ONLY_THE_ROUTE)
    route = probe.collect(topics.RESULTS)
    settings = "bag:=none", "use_sim_time:=true", "viewer:=false", f"vehicle:={tmp_path}/v.yaml"
    with launch(*settings, f"record:={run}") as system:
        system.expect("Listening with")
        system.expect("Recording in")
        with Program(["ros2", "bag", "play", bag, "--clock", "--delay", 2, "--start-paused"]):
            until(lambda: probe.node.count_publishers(topics.DATA) == 2, system.__str__)
            for node in ("core", "container", "recorder"):
                probe.wait_until_heard(node, topics.DATA)
            probe.call_until(Resume, "/rosbag2_player/resume", bool)
            until(lambda: route and route[-1].stamp_ns >= START_NS + S // 2, system.__str__)
            system.interrupt()
    assert not (run / "part_2").exists()
    assert replays(run, tmp_path / "again")
    said = in_process("explain", run, "--at", 0.3, "--plugin", "dead_reckoning")
    assert re.search(r"wheels, -?\d+ ms old: speed 10 m/s", said), said
    imported = {name: each for name, each in sys.modules.items() if "fusion_plugins" in name}
    assert "bit for bit" in in_process("replay", run, "--exact", "--out", tmp_path / "exact")
    assert imported.items() <= sys.modules.items()
    assert arrivals(tmp_path / "exact") == arrivals(run)


@pytest.mark.ros
@needs("ros2launch", "ros2bag")
def test_plain_ros2_bag_record_of_a_scenario_replays_and_explains(probe, tmp_path):
    bag, route = tmp_path / "bag", probe.collect(topics.RESULTS)
    (tmp_path / "v.yaml").write_text(ONLY_THE_ROUTE)
    (tmp_path / "s.yaml").write_text(AN_EMPTY_ROAD)
    settings = f"scenario:={tmp_path}/s.yaml", "rate:=4", f"vehicle:={tmp_path}/v.yaml"
    with (
        Program(["ros2", "bag", "record", "-a", "-o", bag]) as recorder,
        launch(*settings, "viewer:=false") as system,
    ):
        system.expect("Playing")
        for topic in (topics.DATA, topics.RESULTS, topics.CLOCK):
            recorder.expect(f"Subscribed to topic '{topic}'")
        before = len(route)
        until(lambda: len(route) > before + 15, system.__str__)
        recorder.interrupt()
    assert abs(median(ns - stamp_ns for ns, _, stamp_ns in arrivals(bag))) < S // 2
    assert replays(bag, tmp_path / "again")
    assert abs(median(ns - r.stamp_ns for _, ns, r in read_run(bag, topics=[topics.RESULTS]))) < S
    assert "At 0.5 s no plugin asked" in in_process("explain", bag, "--at", 0.5)
