"""A launched system, with a recording playing, in which things break."""

import os
import re
import signal
from importlib.util import find_spec

import pytest
from commands import START_NS, circle, exported, fusion, until, write_bag
from ros_tools import launch, needs, pid_of, ros2
from sample_plugins import ENDLESS_CALL, LINE, SEGFAULT, echo, gaps, goes_on, of

pytestmark = [pytest.mark.ros, needs("ros2launch")]
srv = pytest.importorskip("fusion_msgs.srv", reason="needs ROS 2 with fusion_msgs built")

WARN, ERROR = 1, 2


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "plugins").mkdir()
    echo(tmp_path / "plugins", "steady", then="self.system.command('warning', {'level': 1})")
    return tmp_path / "plugins"


@pytest.fixture
def start(folder, long_drive):
    def start(profile="{}", *more, bag=long_drive):
        (folder.parent / "v.yaml").write_text(profile)
        return launch(
            f"bag:={bag}", "vehicle:=v.yaml", "plugin_dir:=plugins", *more, cwd=folder.parent
        )

    return start


def told(health, name, level, text):
    until(
        lambda: (
            name in health and health[name]["level"] == level and text in health[name]["message"]
        ),
        lambda: str(health.get(name)),
    )


def test_plugins_come_change_break_and_go_and_no_other_notices(probe, start, folder):
    results, health = probe.collect("/fusion/results"), probe.diagnostics()
    decisions = probe.collect("/fusion/actuators")
    with start("plugins: {crashing: {isolated: true}, frozen: {isolated: true}}") as system:
        system.expect("Playing")
        goes_on(results, "steady", system)

        echo(folder, "raising", then="1 / 0")
        echo(folder, "crashing", then="os._exit(2)")
        system.expect("crashing]: ended its container")
        echo(folder, "crashing", then=SEGFAULT)
        echo(folder, "frozen", then=ENDLESS_CALL)
        steer = "self.system.command('steer', {'curvature': 0.001})"
        hang = "self.system.latest('actuator.steer') and time.sleep(9999)"
        echo(folder, "hanging", then=f"{steer}; {hang}")

        echo(
            folder,
            "guest",
            1,
            init="self.system.store('past', {'n': len(self.system.history('wheels'))})",
        )
        goes_on(results, "guest", system)
        echo(folder, "guest", 2)
        until(lambda: of(results, "guest")[-1]["version"] == 2, system.__str__)
        (folder / "guest.py").write_text("def broken(:\n")
        told(health, "plugin guest", ERROR, "guest.py, line 1: SyntaxError")
        echo(folder, "guest", 3, init="open('/no/such/model')")
        told(health, "plugin guest", ERROR, "init() raised FileNotFoundError")
        goes_on(results, "guest", system)
        (folder / "guest.py").unlink()
        system.expect("guest]: is stopped.")

        told(health, "plugin hanging", ERROR, f"hanging.py, line {LINE}")
        until(lambda: [each["winner"] for each in of(decisions, "actuator.steer")][-1:] == [""])
        assert of(decisions, "actuator.steer")[0]["winner"] == "hanging"
        told(health, "plugin raising", ERROR, "given up after ZeroDivisionError")
        system.expect(
            f"crashed its container: Segmentation fault ({folder}/crashing.py, line {LINE})"
        )
        system.expect(f"froze its container: a native call did not return ({folder}/frozen.py")
        for name in ("raising", "crashing", "frozen", "hanging"):
            echo(folder, name, 2)
        for name in ("raising", "crashing", "frozen", "hanging"):
            until(lambda name=name: 2 in [e["version"] for e in of(results, name)], system.__str__)
        goes_on(results, "steady", system)

    guest, steady = of(results, "guest"), of(results, "steady")
    assert (gaps(steady), gaps(guest)) == ([], [])
    assert {each["version"] for each in guest} == {1, 2}
    assert {each["pid"] for each in steady + guest} == {pid_of(system, "container")}
    assert of(results, "past")[0]["n"] == (guest[0].stamp_ns - START_NS) // 20_000_000
    assert (health["sensor wheels"]["lost"], health["plugin steady"]["restarts"]) == ("0", "0")


def test_killed_container_and_core_come_back(probe, start, folder, tmp_path):
    from composition_interfaces.srv import LoadNode
    from rcl_interfaces.srv import SetParameters
    from rclpy.parameter import Parameter

    echo(folder, "apart")
    # It tells with every report, since the probe may miss the first that a new process sends.
    echo(
        tmp_path,
        "by_hand",
        init="self.seen = len(self.system.history('wheels'))",
        then="self.seen += 1; self.system.store('seen', {'n': self.seen})",
    )
    results, health = probe.collect("/fusion/results"), probe.diagnostics()
    decisions = probe.collect("/fusion/actuators")
    profile = "store: sqlite\nkeep: 900 s\nplugins: {apart: {isolated: true}}"
    with start(profile, "record:=run") as system:
        system.expect("Playing")
        load = "/fusion/container/_container/load_node"
        assert probe.call(LoadNode, load, plugin_name=str(tmp_path / "by_hand.py")).success
        gain = [Parameter("gain", value=3.0).to_parameter_msg()]
        probe.call(SetParameters, "/fusion/steady/set_parameters", parameters=gain)
        goes_on(results, "by_hand", system)

        killed = pid_of(system, "container")
        os.kill(killed, signal.SIGKILL)
        told(health, "node container", WARN, "was restarted: it ended (Killed)")
        for name in ("steady", "by_hand"):
            until(lambda name=name: of(results, name)[-1]["pid"] != killed, system.__str__)
        assert of(results, "steady")[-1]["gain"] == 3.0
        goes_on(results, "seen", system)
        assert len(gaps(of(results, "seen"))) == 1
        for each in of(results, "seen"):
            assert each["n"] == (each.stamp_ns - START_NS) // 20_000_000 + 1

        old_run = decisions[-1].origin.run_id
        os.kill(pid_of(system, "core"), signal.SIGKILL)
        told(health, "node core", WARN, "was restarted: it ended (Killed)")
        until(lambda: decisions[-1].origin.run_id != old_run and decisions[-1]["winner"])
        system.expect("Joining its new run", times=4)
        probe.call_until(srv.GetLatest, "/fusion/get_latest", lambda r: r.reports, sensor="apart")
        first_second = {"sensor": "wheels", "start_ns": 0, "end_ns": START_NS + 10**9}
        assert probe.call_until(srv.GetRange, "/fusion/get_range", bool, **first_second).total == 51
        assert len(gaps(of(results, "steady"))) == 1, "only while its container was dead"

        echo(folder, "reckless", then=SEGFAULT)
        told(health, "plugin reckless", ERROR, "GIVEN UP until its code changes")
        goes_on(results, "steady", system)
        assert len(gaps(of(results, "steady"))) == 2
        written = int(health["recording"]["written"])
        os.killpg(system.process.pid, signal.SIGKILL)

    assert gaps(of(results, "apart")) == []
    recorded = [each["stamp_ns"] for each in exported(tmp_path / "run", "--sensor", "apart")]
    assert recorded == list(range(START_NS, recorded[-1] + 1, 20_000_000))
    done = fusion("replay", tmp_path / "run", "--out", tmp_path / "out")
    assert int(re.search(r"cut off after ([\d,]+)", done.stderr)[1].replace(",", "")) >= written
    if find_spec("ros2bag"):
        ros2("bag", "reindex", tmp_path / "run")
        assert "/fusion/actuators" in ros2("bag", "info", tmp_path / "run")
    assert len(re.findall(r"^\d", fusion("inspect", tmp_path / "v.sqlite").stdout, re.M)) == 2


@needs("ros2bag")
def test_bag_played_three_times_gives_three_sound_laps(probe, start, folder, tmp_path):
    bag = write_bag(tmp_path / "bag", circle(3))
    fusion("replay", bag, "--out", tmp_path / "out")
    expected = exported(tmp_path / "out", "--sensor", "dead_reckoning")
    profile = "extends: truck\nstore: sqlite"
    # This one is most of a second behind at the end of each lap.
    echo(folder, "steady", then="time.sleep(0.015)")
    with start(profile, "loop:=true", "rate:=2", "record:=run", bag=bag) as system:
        system.expect("Playing again", times=3)
        laps = probe.call(srv.ListLaps, "/fusion/list_laps").laps[:3]
        for lap in laps:
            pages = probe.query(
                srv.GetLatest, "get_latest", sensor="wheels", count=999, lap=lap.number
            )
            assert pages[0].total == 151
        system.interrupt()
    assert len(laps) == 3
    for lap, part in zip(laps, ("", "part_2", "part_3"), strict=True):
        assert exported(tmp_path / "run" / part, "--sensor", "dead_reckoning") == expected
        assert len(exported(tmp_path / "run" / part, "--sensor", "steady")) == 151
        stored = exported(tmp_path / "v.sqlite", "--sensor", "dead_reckoning", "--lap", lap.number)
        assert stored == expected
    assert re.search(r"/fusion/data .* Count: 302 ", ros2("bag", "info", tmp_path / "run/part_2"))


@needs("ros2param")
def test_stock_tool_gets_and_sets_a_plugins_parameter(probe, start):
    results = probe.collect("/fusion/results")
    with start() as system:
        system.expect("Playing")
        tool = ["--no-daemon", "--spin-time", "2", "/fusion/steady", "gain"]
        assert "successful" in ros2("param", "set", *tool, "90 km/h", tries=5)
        assert "Double value is: 25" in ros2("param", "get", *tool, tries=5)
        until(lambda: results[-1]["gain"] == pytest.approx(25), system.__str__)
        system.interrupt()
    assert gaps(results) == []


def test_large_results_go_on_after_a_listener_is_killed(probe, start, folder):
    bulk = "self.system.store('bulk', {'v': [0.0] * (report.stamp_ns // 10**7 * 7919 % 9000)})"
    echo(folder, "steady", then=bulk)
    for name in "ab":
        echo(folder, name)
    results = probe.collect("/fusion/results")
    with start("plugins: {a: {isolated: true}, b: {isolated: true}}") as system:
        for name in "ab":
            goes_on(results, name, system)
            killed = pid_of(system, f"container_{name}")
            os.kill(killed, signal.SIGKILL)
            until(lambda n=name, k=killed: of(results, n)[-1]["pid"] != k, system.__str__)
            goes_on(results, "bulk", system)
    assert gaps(of(results, "bulk")) == []
