"""A live host's plugins are replaced and tuned while reports flow."""

import threading

import pytest
from host_rig import MS, eventually

from fusion_core import Parameter, Plugin, UserError, every, on
from fusion_core.engine.hosts import live_host
from fusion_core.engine.hosts.runner import Runner
from fusion_core.plugin import inbox
from fusion_core.plugin.spec import PluginSpec


@pytest.fixture(autouse=True)
def patient_handover(monkeypatch):
    """So that a stall of the machine is not taken for a plugin that will not stop."""
    monkeypatch.setattr(live_host, "_HANDOVER_S", 60)


def echoing(version, in_init=lambda self: None):
    class Echo(Plugin):
        def init(self):
            in_init(self)

        @on("imu")
        def take(self, report):
            self.system.store("echo", {"version": version, "n": report["n"]})
            self.system.command("warning", {"level": version})

    return PluginSpec("echo", Echo)


def test_each_report_is_answered_once_across_reloads(live):
    live.tick(0)
    live.host.put(echoing(0))
    done, sent = threading.Event(), []

    def flood():
        while not done.wait(0.0002):
            live.host.store.insert(live.report("imu", 0, n=len(sent)))
            sent.append(True)

    def during_init(plugin):
        before = len(sent)
        eventually(lambda: len(sent) > before + 3)

    feeder = threading.Thread(target=flood)
    feeder.start()
    for version in range(1, 20):
        live.host.put(echoing(version, during_init))
    done.set()
    feeder.join()
    live.settle()
    echoes = live.results("echo")
    assert [each["n"] for each in echoes] == list(range(len(sent)))
    assert [each.origin.sequence for each in echoes] == list(range(1, len(sent) + 1))
    assert len({each["version"] for each in echoes}) > 15
    assert all(len(each) for each in live.results("request.warning")), "no release in between"
    assert live.check("echo").values["missed"] == "0"


def test_version_that_fails_in_init_sends_nothing_and_leaves_the_old_one_running(live):
    def fail(plugin):
        plugin.system.store("echo", {"version": 2})
        plugin.system.command("warning", {"level": 2})
        raise OSError("no such model")

    live.tick(0)
    live.host.put(echoing(1))
    with pytest.raises(UserError, match=r"init\(\) raised OSError: no such model"):
        live.host.put(echoing(2, fail))
    live.feed("imu", 0, n=0)
    assert [dict(report) for _, report in live.sent] == [{"version": 1, "n": 0}, {"level": 1}]


def test_what_a_new_version_sends_in_init_follows_the_old_ones_last_word(live):
    class P(Plugin):
        def init(self):
            self.system.store("word", {"in": "init"})

        def stop(self):
            self.system.store("word", {"in": "stop"})

    live.tick(0)
    for _ in range(2):
        live.host.put(PluginSpec("p", P))
        live.settle()
    assert [each["in"] for each in live.results("word")] == ["init", "stop", "init"]


def test_history_and_on_together_give_a_late_joiner_each_report_once(live):
    seen = []

    class P(Plugin):
        def init(self):
            live.host.store.insert(live.report("front", 3))
            seen.extend(self.system.history("radar"))
            live.host.store.insert(live.report("corner", 4))

        @on("radar")
        def take(self, report):
            seen.append(report)

    live.tick(0)
    for sensor, stamp in (("front", 1), ("corner", 2), ("imu", 2)):
        live.feed(sensor, stamp)
    live.start(P)
    assert [each.stamp_ns // MS for each in seen] == [1, 2, 3, 4]


class Tunable(Plugin):
    gain = Parameter(1.0, maximum=10.0)
    size = Parameter(2)
    period = Parameter(10.0, unit="s")

    def init(self):
        self.window, self.count = [0] * (8 // self.size), 0

    @every(period)
    def beat(self):
        self.count += 1
        self.system.store("beat", {"gain": self.gain, "size": len(self.window), "n": self.count})


def test_parameter_changes_between_steps_and_the_plugin_keeps_its_state(live):
    live.start(Tunable)
    live.host.tune("Tunable", {"period": "100 ms"})
    live.settle()
    live.tick(100)
    live.host.tune("Tunable", {"gain": 3})
    live.tick(200)
    assert [(each["gain"], each["n"]) for each in live.results("beat")] == [(1.0, 1), (3.0, 2)]


def test_parameter_that_init_has_read_makes_the_plugin_anew(live):
    live.start(Tunable, parameters={"period": 0.1})
    live.tick(100)
    live.host.tune("Tunable", {"size": 4})
    live.settle()
    live.tick(200)
    assert [(each["size"], each["n"]) for each in live.results("beat")] == [(4, 1), (2, 1)]


def test_parameter_that_a_loop_read_before_its_first_wait_takes_effect_too(live):
    class P(Plugin):
        once = Parameter(1)
        often = Parameter(1)

        def run(self):
            once = self.once
            while True:
                self.system.sleep(0.1)
                self.system.store("beat", {"both": once * self.often})

    live.start(P)
    for time_ms, changes in ((100, {"often": 2}), (200, {"once": 3})):
        live.host.tune("P", changes)
        live.settle()
        live.tick(time_ms)
    assert [each["both"] for each in live.results("beat")] == [2, 6]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gain": 11}, "at most 10"),
        ({"period": 0.0}, "period should be at least"),
        ({"size": 0}, "ZeroDivisionError"),
    ],
)
def test_wrong_value_is_refused_and_nothing_changes(live, changes, message):
    live.start(Tunable, parameters={"period": 0.1})
    live.tick(100)
    with pytest.raises(UserError, match=message):
        live.host.tune("Tunable", changes)
    live.tick(200)
    assert dict(live.results("beat")[-1]) == {"gain": 1.0, "size": 4, "n": 2}


def test_reports_that_a_new_version_misses_do_not_mute_its_later_answers(live, monkeypatch):
    monkeypatch.setattr(inbox, "BACKLOG", 5)
    may_go_on = threading.Event()

    class Slow(Plugin):
        def init(self):
            for number in range(5):
                live.host.store.insert(live.report("imu", 0, n=number))

        @on("imu")
        def take(self, report):
            may_go_on.wait()
            self.system.store("echo", {"n": report["n"]})

    live.tick(0)
    live.host.put(echoing(0))
    live.settle()
    live.host.put(PluginSpec("echo", Slow))
    for number in range(5, 10):
        live.host.store.insert(live.report("imu", 0, n=number))
    may_go_on.set()
    live.settle()
    assert [each["n"] for each in live.results("echo")] == list(range(10))


def answering(version, in_init=lambda: None, in_take=lambda report: None, sensor="imu"):
    class Echo(Plugin):
        def init(self):
            in_init()

        @on(sensor)
        def take(self, report):
            in_take(report)
            self.system.store("echo", {"version": version, "n": report["n"]})

    return PluginSpec("echo", Echo)


def insert(live, *numbers):
    for number in numbers:
        live.host.store.insert(live.report("imu", 0, n=number))


def answers(live):
    live.settle()
    return [(each["version"], each["n"]) for each in live.results("echo")]


def test_version_whose_thread_is_slow_to_wake_answers_before_the_next_takes_over(live, monkeypatch):
    await_verdict, is_next_there = Runner._await_verdict, threading.Event()

    def slowly(runner, instance):
        is_taken = await_verdict(runner, instance)
        is_next_there.wait()
        return is_taken

    live.tick(0)
    monkeypatch.setattr(Runner, "_await_verdict", slowly)
    monkeypatch.setattr(
        Runner, "make_way", lambda r, then=Runner.make_way: (then(r), is_next_there.set())
    )
    live.host.put(answering(0))
    insert(live, 0, 1)
    live.host.put(answering(1, lambda: insert(live, 2)))
    insert(live, 3)
    assert answers(live) == [(0, 0), (0, 1), (0, 2), (1, 3)]


def test_what_the_old_version_fails_on_or_does_not_take_is_the_new_ones(live):
    def while_the_old_one_fails():
        insert(live, 0, 1, 2)
        eventually(lambda: live.host.runners["echo"].failure)

    live.tick(0)
    live.host.put(answering(0, sensor="axle"))
    live.host.put(answering(1, lambda: insert(live, -1), lambda report: 1 / (report["n"] - 1)))
    live.settle()
    live.host.put(answering(2, while_the_old_one_fails))
    assert answers(live) == [(1, -1), (1, 0), (2, 1), (2, 2)]


def test_what_a_hanging_old_version_has_not_answered_is_the_new_ones(live, monkeypatch):
    monkeypatch.setattr(live_host, "_HANDOVER_S", 0.0)
    let_go = threading.Event()
    live.tick(0)
    live.host.put(answering(0, in_take=lambda report: let_go.wait()))
    old = live.host.runners["echo"]
    live.host.put(answering(1, lambda: insert(live, 0, 1, 2)))
    let_go.set()
    assert old.task.finish(60)
    assert answers(live) == [(1, 0), (1, 1), (1, 2)]
    assert live.check("echo").values["missed"] == "0"
