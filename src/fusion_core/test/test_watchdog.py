"""When an output's messages go out, on a steady clock that the tests move."""

from contextlib import suppress

import pytest

from fusion_core import DataContainer
from fusion_core.adapters import Output, SharedOutput
from fusion_core.adapters.watchdog import Watchdog
from fusion_core.data.container import with_origin
from fusion_core.data.origin import Origin

MS = 10**6


class Lamp(Output):
    def __init__(self, **settings):
        vars(self).update(settings)
        self.sent, self.now_ms, self.is_down = [], 0, False
        self.watchdog = Watchdog(self)

    def send(self, report):
        self.put(report["value"])

    def release(self):
        self.put(None)

    def put(self, value):
        if self.is_down:
            raise OSError("the bus is down")
        self.sent.append((self.now_ms, value))

    def command(self, value, actuator="lamp", life_ms=150):
        """The wall clock is an hour ahead of the steady one."""
        now_ns = (self.now_ms + 3_600_000) * MS
        values = {"winner": "" if value is None else "p", "value": value or 0}
        decision = DataContainer(f"actuator.{actuator}", now_ns, values)
        decision = with_origin(decision, Origin(expires_ns=now_ns + round(life_ms * MS)))
        is_taken = self.watchdog.offer(decision, now_ns, self.now_ms * MS)
        self.wait(0)
        return is_taken

    def wait(self, duration_ms, late_ms=0):
        """It steps only when the watchdog has said that it is due."""
        end_ms = self.now_ms + duration_ms
        while (due_ns := self.watchdog.due_ns) is not None and due_ns / MS + late_ms <= end_ms:
            self.now_ms = max(self.now_ms, due_ns / MS + late_ms)
            with suppress(OSError):
                self.watchdog.step(round(self.now_ms * MS))
            assert self.watchdog.due_ns is None or self.watchdog.due_ns > self.now_ms * MS
        self.now_ms = end_ms


class Cluster(Lamp, SharedOutput):
    def send_together(self, commands):
        self.put({name: each["value"] for name, each in commands.items()})


@pytest.mark.parametrize(
    ("period_s", "released_ms"),
    [(None, [70]), (0.01, [70, 80, 90]), (0.02, [70, 90, 110]), (0.5, [70, 570, 1070])],
)
def test_release_is_repeated_until_it_gets_out(period_s, released_ms):
    lamp = Lamp(period_s=period_s)
    lamp.command(1)
    lamp.is_down = True
    lamp.wait(10)
    assert lamp.command(None)
    lamp.wait(55)
    assert lamp.watchdog.is_unreleased
    lamp.is_down = False
    lamp.wait(5000)
    assert lamp.sent == [(0, 1), *((ms, None) for ms in released_ms)]
    assert (lamp.watchdog.due_ns, lamp.watchdog.is_unreleased) == (None, False)


def test_nothing_goes_out_before_the_first_command():
    lamp = Lamp(period_s=0.02)
    lamp.command(None)
    lamp.watchdog.release(0)
    lamp.watchdog.step(0)
    lamp.wait(1000)
    assert (lamp.sent, lamp.watchdog.releases_left, lamp.watchdog.is_unreleased) == ([], 0, False)


@pytest.mark.parametrize(("life_ms", "released_ms"), [(1, 1), (149, 149), (9999, 150)])
def test_command_stands_until_it_expires_and_150_ms_at_most(life_ms, released_ms):
    lamp = Lamp()
    assert not lamp.command(1, life_ms=0)
    assert lamp.command(2, life_ms=life_ms)
    lamp.wait(1000)
    assert lamp.sent == [(0, 2), (released_ms, None)]


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({}, [(100, 1), (102, 1), (104, 2), (112, 3), (114, 3)]),
        ({"period_s": 0.02}, [(100, 1), (105, 2), (112, 3), (132, 3)]),
        ({"period_s": 0.02, "keeps_period": True}, [(100, 1), (120, 3), (140, 3)]),
    ],
)
def test_changed_command_goes_out_at_once_unless_the_period_must_be_kept(settings, sent):
    lamp = Lamp(**settings)
    lamp.wait(100)
    for value, pause_ms in ((1, 2), (1, 2), (2, 8), (3, 2), (3, 26)):
        lamp.command(value)
        lamp.wait(pause_ms)
    assert lamp.sent == sent


@pytest.mark.parametrize(
    ("late_ms", "times_ms"), [(9, [0, 29, 49, 69, 89]), (10, [0, 30, 60, 90]), (70, [0, 90])]
)
def test_period_does_not_drift_and_a_stall_is_not_made_up(late_ms, times_ms):
    lamp = Lamp(period_s=0.02)
    lamp.command(1)
    lamp.wait(100, late_ms)
    assert [ms for ms, _ in lamp.sent] == times_ms


def test_heartbeat_goes_out_whenever_nothing_is_commanded():
    lamp = Lamp(period_s=0.05, heartbeat_s=0.2)
    lamp.wait(250)
    lamp.command(1, life_ms=60)
    lamp.wait(600)
    released = [(ms, None) for ms in (310, 360, 410, 610, 810)]
    assert lamp.sent == [(0, None), (200, None), (250, 1), (300, 1), *released]


def test_command_during_the_releases_gets_its_own_three():
    lamp = Lamp(period_s=0.02)
    lamp.command(1, life_ms=10)
    lamp.wait(15)
    lamp.command(2, life_ms=50)
    lamp.wait(500)
    assert [value for _, value in lamp.sent] == [1, None, 2, 2, 2, None, None, None]


def test_actuators_of_one_message_go_out_together_and_lapse_each_by_itself():
    cluster = Cluster(period_s=0.05)
    cluster.command(1, "left", life_ms=60)
    cluster.wait(10)
    cluster.command(2, "right", life_ms=90)
    cluster.wait(60)
    assert cluster.sent == [(0, {"left": 1}), (10, {"left": 1, "right": 2}), (60, {"right": 2})]
    cluster.wait(500)
    assert cluster.sent[3:] == [(100, None), (150, None), (200, None)]


def test_release_of_one_actuator_of_a_topic_is_repeated_until_it_gets_out():
    cluster = Cluster()
    cluster.command(1, "left")
    cluster.command(2, "right")
    cluster.is_down = True
    cluster.command(None, "left")
    cluster.is_down = False
    cluster.wait(100)
    cluster.watchdog.release(100 * MS)
    cluster.wait(100)
    assert cluster.sent[2:] == [(20, {"right": 2}), (100, None)]


def test_step_before_its_time_sends_nothing_and_a_change_delays_nothing():
    lamp = Lamp(period_s=0.002)
    lamp.command(1)
    lamp.watchdog.step(1 * MS)
    lamp.command(2)
    lamp.wait(2)
    assert lamp.sent == [(0, 1), (2, 2)]


def test_failed_send_is_tried_again_within_its_own_period():
    lamp = Lamp(period_s=0.005)
    lamp.is_down = True
    lamp.command(1)
    lamp.is_down = False
    lamp.wait(5)
    assert lamp.sent == [(5, 1)]


def test_release_on_a_topic_is_over_once_one_has_got_out():
    lamp = Lamp()
    lamp.command(1)
    lamp.command(None)
    assert (lamp.sent, lamp.watchdog.releases_left) == ([(0, 1), (0, None)], 0)


def test_command_with_any_life_left_is_taken():
    lamp = Lamp()
    assert lamp.command(1, life_ms=1e-6)
