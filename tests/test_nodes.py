"""The three nodes as processes, on real rclpy and DDS. Needs no `ros2` command."""

import os
import signal
import time
from itertools import count

import pytest
from commands import FUSION, START_NS, Program, circle, exported, fusion, until, write_bag

from fusion_core import DataContainer
from fusion_core.data.numbering import Numbering

pytestmark = pytest.mark.ros
rclpy = pytest.importorskip("rclpy", reason="needs ROS 2")
srv = pytest.importorskip("fusion_msgs.srv", reason="needs fusion_msgs built")

from fusion_msgs.msg import DataContainer as Message  # noqa: E402
from fusion_msgs.msg import KeyValue, Status  # noqa: E402
from geometry_msgs.msg import TwistStamped  # noqa: E402
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy  # noqa: E402
from ros_probe import node  # noqa: E402
from rosgraph_msgs.msg import Clock  # noqa: E402
from sensor_msgs.msg import Imu  # noqa: E402

S = 10**9


class Source:
    def __init__(self, probe, topic="/fusion/data", run_id=0):
        self.publisher, self.codec = probe.publisher(topic), probe.codec
        self.numbering = Numbering("test", run_id)

    def send(self, sensor, *stamps):
        for stamp_ns in stamps:
            report = DataContainer(sensor, stamp_ns, {"speed": 1.5}, {"speed": "m/s"})
            self.publisher.publish(self.codec.encode(report, self.numbering.next(sensor)))


def stamps(*pages):
    return [r.header.stamp.sec * S + r.header.stamp.nanosec for page in pages for r in page.reports]


def test_core_answers_the_three_queries_in_pages(probe):
    with node("core") as core:
        Source(probe).send("wheels", *range(2, 500), 1)
        until(lambda: probe.sensor("wheels").received == 499, core.__str__)

        (page,) = probe.query(srv.GetLatest, "get_latest", sensor="wheels", count=2)
        assert (stamps(page), page.status.text) == ([498, 499], "COMPLETE")
        assert page.reports[0].values == [KeyValue(key="speed", unit="m/s", number=1.5)]
        pages = probe.query(srv.GetRange, "get_range", sensor="wheels", start_ns=1, end_ns=400)
        assert (len(pages) > 3, stamps(*pages), pages[0].total) == (True, list(range(1, 401)), 400)
        pages = probe.query(
            srv.WaitFor, "wait_for", sensor="wheels", count=900, after_ns=99, timeout_s=0.05
        )
        assert (stamps(*pages), pages[-1].status.code) == (list(range(100, 500)), Status.TIMED_OUT)

        for service, name, fields, code in [
            (srv.GetLatest, "get_latest", {"sensor": "wheels", "count": 2**32 - 1}, Status.TOO_FEW),
            (srv.GetLatest, "get_latest", {"sensor": "other"}, Status.UNKNOWN_SENSOR),
            (srv.GetLatest, "get_latest", {"page": 2**60}, Status.REFUSED),
            (srv.GetRange, "get_range", {"start_ns": 2, "end_ns": 1}, Status.REFUSED),
            (srv.WaitFor, "wait_for", {"timeout_s": -1.0}, Status.REFUSED),
        ]:
            assert probe.call(service, f"/fusion/{name}", **fields).status.code == code
        info = probe.sensor("wheels")
        assert (info.role, info.keys, info.units) == ("wheels", ["speed"], ["m/s"])
        assert (info.stored, info.oldest_ns, info.newest_ns, info.late) == (499, 1, 499, 1)
        core.interrupt()


def test_a_hundred_pending_waits_hold_up_neither_intake_nor_queries(probe):
    with node("core") as core:
        source, client = Source(probe), probe.client(srv.WaitFor, "/fusion/wait_for")
        waits = [
            client.call_async(srv.WaitFor.Request(sensor="a", after_ns=1000 + n, timeout_s=1e6))
            for n in range(100)
        ]
        # Calls are taken in order, so all hundred are pending once this one is answered.
        probe.call(srv.WaitFor, "/fusion/wait_for", sensor="a")
        source.send("a", *range(1, 1001))
        until(lambda: probe.sensor("a").stored == 1000, core.__str__)
        assert stamps(probe.call(srv.GetLatest, "/fusion/get_latest", sensor="a")) == [1000]
        assert not any(wait.done() for wait in waits)
        source.send("a", 1050)
        until(lambda: all(wait.done() for wait in waits[:50]))
        assert {stamps(wait.result())[0] for wait in waits[:50]} == {1050}
        assert not any(wait.done() for wait in waits[50:])
        core.interrupt()


def test_whatever_does_not_reach_the_store_is_counted_and_shown(probe):
    with node("core") as core:
        source = Source(probe)
        # A core that stands still while more is sent than the sender's queue (4,096) and the
        # largest socket buffer (about 20,200) hold together.
        os.kill(core.process.pid, signal.SIGSTOP)
        source.send("rare", 1)
        source.send("flood", *range(1, 25_001))
        os.kill(core.process.pid, signal.SIGCONT)
        # On a slow machine DDS has given the core up by now, and only later reports reach it.
        more = count(25_001)
        until(lambda: source.send("flood", next(more)) or probe.sensor("flood").newest_ns > 25_000)
        sent = next(more) - 1
        until(lambda: probe.sensor("flood").newest_ns == sent, core.__str__)
        listing = probe.listing()
        assert listing.lost > 0
        assert listing.lost + sum(each.received for each in listing.sensors) == sent + 1
        assert probe.sensor("flood").lost + probe.sensor("flood").received == sent
        core.expect("were lost on the way")

        source.publisher.publish(Message(sensor="bad", values=[KeyValue(key="k", type=9)]))
        source.publisher.publish(Message(sensor="typed", values=[KeyValue(key="k", number=2.0)]))
        until(lambda: probe.sensor("typed").stored)
        assert probe.listing().malformed == 1
        assert abs(probe.sensor("typed").newest_ns - time.time_ns()) < 3600 * S, "a stamp of zero"
        core.expect("malformed")

        results = Source(probe, "/fusion/results", run_id=0)
        results.send("old", 1)
        results.numbering = Numbering("test", probe.call(srv.GetRun, "/fusion/get_run").run_id)
        results.send("new", 1)
        until(lambda: probe.sensor("new").stored)
        assert (probe.listing().foreign, probe.sensor("old").received) == (1, 0)


def test_overloaded_core_says_so_and_counts_what_it_skips(probe):
    # Too many sets of keys for the decoder to remember, which makes it slow.
    reports = [DataContainer("flood", 1, {f"k{n}_{k}": 0.5 for k in range(64)}) for n in range(40)]
    with node("core") as core:
        source, sent = Source(probe), count()

        def flood():
            for report in reports * 5:
                source.publisher.publish(probe.codec.encode(report, source.numbering.next("flood")))
                next(sent)
            return "/fusion/data brings more than this node can take" in core.output

        until(flood, core.__str__)
        source.send("last", 1)
        until(lambda: probe.sensor("last").stored, core.__str__)
        # In one answer, since reports that it has kept back still pass from lost to taken.
        listing = probe.listing()
        assert listing.lost + sum(each.received for each in listing.sensors) == next(sent) + 1


def test_core_follows_the_clock_topic_and_starts_afresh_when_it_jumps_back(probe):
    with node("core", use_sim_time="true") as core:
        clock = probe.node.create_publisher(Clock, "/clock", 10)
        source = Source(probe)

        def tick_until(seconds, condition):
            message = Clock()
            message.clock.sec = seconds
            until(lambda: clock.publish(message) or condition(), core.__str__)

        source.send("a", 100 * S, 900 * S)
        tick_until(100, lambda: probe.sensor("a").stored == 1)
        assert probe.node.count_subscribers("/clock") == 1
        client = probe.client(srv.WaitFor, "/fusion/wait_for")
        short, long = (
            client.call_async(srv.WaitFor.Request(sensor="a", count=2, timeout_s=timeout_s))
            for timeout_s in (10.0, 99.0)
        )
        probe.call(srv.WaitFor, "/fusion/wait_for", sensor="a")
        tick_until(110, short.done)
        assert (short.result().status.code, probe.sensor("a").stored) == (Status.TIMED_OUT, 1)
        tick_until(5, long.done)
        assert (long.result().status.code, probe.sensor("a").stored) == (Status.RESTARTED, 0)


def test_recording_played_before_the_container_has_started_loses_nothing(probe, tmp_path):
    bag = write_bag(tmp_path / "bag", circle(5))
    common = {"use_sim_time": "true"}
    with (
        node("core", **common) as core,
        node("bridge", recordings=[str(bag)], rate=5.0, **common) as bridge,
    ):
        until(lambda: probe.node.count_publishers("/clock"), bridge.__str__)
        with node("container", **common) as container:
            end_ns = START_NS + 5 * S
            until(lambda: probe.sensor("dead_reckoning").newest_ns == end_ns, bridge.__str__)
            until(lambda: probe.sensor("imu").stored == 251)
            assert (probe.sensor("wheels").stored, probe.listing().lost) == (251, 0)
            pages = probe.query(srv.GetLatest, "get_latest", sensor="dead_reckoning", count=51)
            container.interrupt()
        core.interrupt()
        bridge.interrupt()
    fusion("replay", bag, "--out", tmp_path)
    live = [{v.key: v.number for v in report.values} for page in pages for report in page.reports]
    assert live == [each["values"] for each in exported(tmp_path, "--sensor", "dead_reckoning")]
    assert {cause.sensor for cause in pages[0].reports[0].causes} == {"wheels", "imu"}


def test_container_logs_a_plugins_traceback_and_runs_the_others(probe, tmp_path):
    (tmp_path / "two.py").write_text(
        "from fusion_core import *\n"
        "class Faulty(Plugin):\n def init(self): 1 / 0\n"
        "class Healthy(Plugin):\n @every(0.05)\n def f(self):\n"
        "  self.system.store('beat', {}); self.system.command('warning', {'level': 1})"
    )
    (tmp_path / "mine.yaml").write_text(
        "plugins: {a: {file: two.py, type: Faulty}, b: {file: two.py, type: Healthy}}"
    )
    requests = probe.collect("/fusion/requests")
    with node("core"), node("container", vehicle=tmp_path / "mine.yaml") as container:
        container.expect("ZeroDivisionError")
        assert 'two.py", line 3, in init' in container.output
        beats = probe.sensor("beat").received
        until(lambda: probe.sensor("beat").received > beats + 2 and requests)
        assert (requests[0].origin.source, dict(requests[0])) == ("b", {"level": 1})
        assert probe.listing().lost == 0


@pytest.mark.parametrize("runner", ["nodes", "fusion run"])
def test_standard_topics_are_read_live_whatever_their_qos(probe, runner):
    best_effort = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
    latched = QoSProfile(depth=5, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    speed, imu = TwistStamped(), Imu()
    speed.twist.linear.x, imu.angular_velocity.z = 10.0, 0.1
    speeds = probe.node.create_publisher(TwistStamped, "/truck/speed", latched)
    imus = probe.node.create_publisher(Imu, "/imu/data", best_effort)

    def drive_until(condition, describe):
        def step():
            imu.header.stamp.sec, imu.header.stamp.nanosec = divmod(time.time_ns(), S)
            speeds.publish(speed)
            imus.publish(imu)
            return condition()

        until(step, describe)

    if runner == "nodes":
        with node("core"), node("container"), node("bridge") as bridge:
            drive_until(lambda: probe.sensor("dead_reckoning").stored > 3, bridge.__str__)
            bridge.interrupt()
    else:
        with Program([*FUSION, "run", "--echo", "dead_reckoning"]) as run:
            drive_until(lambda: run.output.count('"distance"') > 3, run.__str__)
            run.interrupt()


def test_other_nodes_reports_are_read_and_checked_as_the_bridges_are(probe, tmp_path):
    (tmp_path / "v.yaml").write_text("sensors: {radar: {velocity: ground}}")
    with node("core", vehicle=tmp_path / "v.yaml") as core:
        source = Source(probe)

        def keys_after(speed):
            for sensor, values in (
                ("wheels", {"speed": speed}),
                ("radar", {"x": [40.0], "y": [0.0], "vx": [0.0]}),
            ):
                report = DataContainer(sensor, time.time_ns(), values)
                source.publisher.publish(probe.codec.encode(report, source.numbering.next(sensor)))
            return {key for each in probe.listing().sensors for key in each.keys}

        until(lambda: "ground_vx" in keys_after(0.0), core.__str__)
        until(lambda: "distrusted_speed" in keys_after(85.0), core.__str__)
        core.expect("which no truck has")


def test_wrong_profile_ends_a_node_with_one_message(ros_domain):
    with node("core", vehicle="truk") as core:
        assert core.wait() == 2
    assert "Did you mean 'truck'" in core.output
    assert "Traceback" not in core.output


def test_publisher_that_cannot_be_heard_is_named(probe):
    best_effort = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
    probe.node.create_publisher(Message, "/fusion/data", best_effort)
    with node("core") as core:
        core.expect("offering incompatible QoS")


def test_wait_past_the_limit_is_refused_at_once(probe):
    with node("core"):
        client = probe.client(srv.WaitFor, "/fusion/wait_for")
        request = srv.WaitFor.Request(sensor="never", count=1, timeout_s=3600.0)
        futures = [client.call_async(request) for _ in range(1001)]
        (refused,) = until(lambda: [each.result() for each in futures if each.done()])
        assert refused.status.code == Status.REFUSED
        assert "1000 waits are pending" in refused.status.text
