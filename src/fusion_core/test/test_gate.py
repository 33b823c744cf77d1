"""Requests, limits and releases. The driver's part is in test_gate_driver.py."""

import math
from itertools import pairwise

import pytest
from gate_rig import MS, PROFILE, Truck, Wire
from hypothesis import given
from hypothesis import strategies as st

from fusion_core import DataContainer, Plugin, every, on
from fusion_core.adapters.watchdog import Watchdog
from fusion_core.engine.engine import Engine
from fusion_core.engine.scheduling.lockstep import Lockstep
from fusion_core.gate.arming import is_stale
from fusion_core.plugin.spec import PluginSpec
from fusion_core.profile.profile import Profile


@pytest.fixture
def truck(profile_of):
    return Truck(profile_of(PROFILE))


def test_command_repeats_while_active_and_is_released_150_ms_after_the_last_request(truck):
    for _ in range(4):
        truck.ask("aeb", demand=-5.0)
        truck.wait(100)
    truck.wait(300)
    assert truck.wire.sent == [(ms, -5.0) for ms in range(0, 450, 20)] + [
        (450, None),
        (470, None),
        (490, None),
    ]
    assert (truck.state(), truck.gate.due_ns, truck.watchdog.due_ns) == (("", 0.0, ""), None, None)


@pytest.mark.parametrize("killed_after_ms", [0, 1, 19, 20, 75, 149])
def test_actuator_is_released_within_200_ms_of_the_last_request_whenever_the_core_dies(
    truck, killed_after_ms
):
    truck.ask("aeb", demand=-5.0)
    truck.wait(killed_after_ms)
    truck.core_is_alive = False
    truck.wait(400)
    assert truck.wire.released_at == 150


@pytest.mark.parametrize("armed", [True, False])
@pytest.mark.parametrize("core_is_alive", [True, False])
def test_actuator_is_released_within_200_ms_when_ros_time_stops(profile_of, armed, core_is_alive):
    truck = Truck(profile_of(PROFILE), armed)
    truck.ask("aeb", demand=-5.0)
    truck.ros_time_runs, truck.core_is_alive = False, core_is_alive
    truck.wait(400)
    assert 150 <= truck.wire.released_at <= 200
    assert truck.decisions[-1]["winner"] == ("" if core_is_alive else "aeb")


def test_bridge_that_is_told_to_end_releases_at_once(truck):
    truck.ask("aeb", demand=-5.0)
    truck.wait(30)
    truck.watchdog.release(truck.clock.steady)
    truck.watchdog.step(truck.clock.steady)
    assert truck.wire.released_at == 30


def test_output_that_fails_is_still_released(truck):
    truck.ask("aeb", demand=-5.0)
    truck.core_is_alive, truck.wire.send = False, lambda report: 1 / 0
    with pytest.raises(ZeroDivisionError):
        truck.wait(20)
    del truck.wire.send
    truck.wait(200)
    assert truck.wire.released_at == 150


def test_command_that_has_expired_on_its_way_moves_nothing(truck):
    truck.ask("aeb", demand=-5.0)
    wire = Wire(truck.clock)
    watchdog = Watchdog(wire)
    assert not watchdog.offer(truck.decisions[0], 150 * MS, 0)
    watchdog.step(0)
    assert wire.sent == []


def test_request_cannot_give_itself_a_longer_life(truck):
    truck.ask("aeb", life_ms=10**6, demand=-5.0)
    truck.wait(400)
    assert truck.wire.released_at == 150


def test_slow_renewals_and_slow_playback_do_not_flicker(profile_of, truck):
    for _ in range(5):
        truck.ask("aeb", demand=-5.0)
        truck.wait(145)
    assert all(value for _, value in truck.wire.sent)
    played = Truck(profile_of(PROFILE), armed=False)
    played.ask("aeb", demand=-5.0)
    for _ in range(10):
        played.clock.steady += 100 * MS
        played.wait(10)
        played.step()
    assert all(each["winner"] for each in played.decisions)


def test_lowest_wins_and_the_other_takes_over_when_it_withdraws(truck):
    truck.engage()
    truck.ask("cruise", demand=-0.5)
    truck.wait(1)
    truck.ask("aeb", demand=-9.0)
    assert truck.state("winner", "value", "demand", "limit") == ("aeb", -6.5, -6.5, "demand value")
    assert truck.decisions[-1].origin.causes[0].sensor == "request.acceleration"
    truck.wait(1)
    truck.ask("aeb")
    assert truck.state() == ("cruise", -0.5, "")
    assert truck.store.latest("actuator.acceleration")[0] is truck.decisions[-1]


def test_rate_limit_never_delays_a_release_and_starts_again_from_zero(truck):
    for _ in range(50):
        truck.sense("driver", steering_torque=0.0)
        truck.sense("wheels", speed=10.0)
        truck.ask("lane", "steer", curvature=1.0)
        truck.wait(20)
    values = [each["value"] for each in truck.decisions]
    ramp = [min(0.001 + 0.05 * each.stamp_ns / 1e9, 0.025) for each in truck.decisions]
    assert values == pytest.approx(ramp)
    assert values[-1] == 0.025
    truck.sense("driver", steering_torque=-5.0)
    truck.wait(20)
    assert (truck.state(), truck.wire.sent[-1][1]) == (("", 0.0, "steering_torque"), None)
    truck.sense("driver", steering_torque=0.0)
    truck.wait(20)
    assert truck.state("value") == pytest.approx((0.001,))


@pytest.mark.parametrize(
    ("request_of", "reason"),
    [
        (lambda truck: truck.ask("stranger", demand=-6.0), "does not list it"),
        (lambda truck: truck.ask("aeb", demand=math.nan), "not a finite number"),
        (lambda truck: truck.ask("aeb", life_ms=0, demand=-6.0), "took over 150 ms"),
        (lambda truck: truck.ask("aeb", "horn", level=1), "no such actuator"),
    ],
)
def test_refused_request_is_counted_and_changes_nothing(truck, caplog, request_of, reason):
    truck.ask("aeb", demand=-1.0)
    for _ in range(2):
        truck.wait(20)
        request_of(truck)
    assert {value for _, value in truck.wire.sent} == {-1.0}
    assert (truck.gate.refused.total(), caplog.text.count(reason)) == (2, 1)


def test_unarmed_any_plugin_is_heard(profile_of):
    truck = Truck(profile_of(PROFILE), armed=False)
    truck.ask("stranger", demand=1.0)
    assert truck.state() == ("stranger", 1.0, "")


@pytest.fixture(scope="module")
def limited_profile(tmp_path_factory):
    path = tmp_path_factory.mktemp("profile") / "limited.yaml"
    path.write_text("actuators: {acceleration: {plugins: [a, b], limits: {demand: {rate: 10}}}}")
    return Profile(str(path))


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.floats(), st.integers(0, 200), st.booleans()),
        max_size=20,
    )
)
def test_whatever_is_asked_the_wire_stays_within_limits_and_ends_released(limited_profile, steps):
    truck = Truck(limited_profile)
    for plugin, demand, pause_ms, brake in steps:
        truck.sense("driver", brake=brake)
        truck.ask(plugin, demand=demand)
        truck.wait(pause_ms)
    truck.wait(200)
    assert all(value is None or -6.5 <= value <= 1.5 for _, value in truck.wire.sent)
    assert not truck.wire.sent or truck.wire.sent[-1][1] is None
    assert "c" not in {each["winner"] for each in truck.decisions}
    # A value may be let go at once, but never grows faster than its rate, on either side of zero.
    for before, after in pairwise([0.0, *(each["value"] for each in truck.decisions)]):
        assert min(before, 0) - 0.2001 <= after <= max(before, 0) + 0.2001


def test_plugin_sees_that_it_lost_and_a_jump_of_the_clock_releases(profile_of):
    seen = []

    class Gentle(Plugin):
        @every(0.05)
        def ask(self):
            self.system.command("flap", {"angle": 1.0})

        # Answering each decision with a new request must not stop a replay's clock.
        @on("actuator.flap")
        def look(self, decision):
            seen.append(decision["winner"])
            self.system.command("flap", {"angle": float(len(seen))})

    class Firm(Plugin):
        @every(0.05)
        def ask(self):
            self.system.command("flap", {"angle": 2.0})

    profile = profile_of("actuators: {flap: {keys: {angle: rad}, plugins: [firm]}}")
    engine = Engine(profile, lockstep := Lockstep())
    engine.add_plugins([PluginSpec("gentle", Gentle), PluginSpec("firm", Firm)])
    engine.add_gate()
    for ms in (5000, 5200):
        lockstep.advance(ms * MS)
    assert set(seen) == {"firm"}
    lockstep.clock.set(0)
    lockstep.settle()
    released = engine.store.latest("actuator.flap", 99)[0]
    assert (released["winner"], released.units["angle"]) == ("", "rad")
    engine.close()
    assert engine.failures() == {}


def sent_ms(truck):
    return [each.stamp_ns // MS for each in truck.decisions]


def test_decision_is_repeated_every_20_ms_and_only_a_change_goes_out_sooner(truck):
    for ms in range(45):
        truck.sense("wheels", speed=ms)
        truck.ask("aeb", demand=-5.0 if ms < 23 else -6.0)
        truck.wait(1)
    assert sent_ms(truck) == [0, 20, 23, 43]
    assert [each["truck_speed"] for each in truck.decisions] == [0, 19, 23, 42]


@pytest.mark.parametrize(
    ("first_life_ms", "second_life_ms", "times_ms"),
    [(44, 150, [0, 5]), (45, 150, [0]), (30, 25, [0]), (30, 26, [0, 5])],
)
def test_renewal_goes_out_at_once_only_if_the_command_is_about_to_expire(
    truck, first_life_ms, second_life_ms, times_ms
):
    truck.ask("aeb", life_ms=first_life_ms, demand=-5.0)
    truck.wait(5)
    truck.ask("aeb", life_ms=second_life_ms, demand=-5.0)
    assert sent_ms(truck) == times_ms


def test_request_lapses_when_it_says_and_the_release_is_sent_once(truck):
    truck.ask("aeb", life_ms=30, demand=-5.0)
    truck.wait(300)
    assert sent_ms(truck) == [0, 20, 30]
    release = truck.decisions[-1]
    assert dict(release) == {"winner": "", "value": 0, "limit": "", "override": "", "demand": 0}
    assert release.origin.expires_ns == 30 * MS


def test_request_that_lapses_before_any_decision_leaves_no_trace(truck):
    truck.step, step = (lambda: None), truck.step
    truck.ask("aeb", demand=-5.0)
    truck.wait(200)
    step()
    assert truck.decisions == []


def test_override_stands_as_long_as_a_command_would(truck):
    truck.ask("cruise", demand=1.0)
    assert truck.decisions[-1].origin.expires_ns == 150 * MS


def test_armed_a_slow_clock_does_not_prolong_a_request(truck):
    truck.ask("aeb", demand=-5.0)
    for _ in range(3):
        assert truck.decisions[-1]["winner"] == "aeb"
        truck.clock.steady += 49 * MS
        truck.wait(1)
        truck.step()
    assert truck.decisions[-1]["winner"] == ""


def test_each_key_has_its_own_limit_and_starts_from_zero_also_after_a_hitch(profile_of):
    flap = "{keys: {a: m, b: m, c: m}, plugins: [p], limits: {a: {rate: 1}, b: {rate: 2}, c: 1}}"
    truck = Truck(profile_of(f"actuators: {{flap: {flap}}}"))
    truck.ask("p", "flap", a=1.0)
    truck.core_is_alive = False
    truck.wait(100)
    truck.ask("p", "flap", a=1.0, b=-1.0)
    assert truck.state("a", "b", "limit") == (0.04, -0.04, "a rate, b rate")


@pytest.mark.parametrize(("age_ns", "is_ignored"), [(10**9, False), (10**9 + 1, True)])
def test_armed_a_report_is_ignored_after_a_second(age_ns, is_ignored):
    assert is_stale(DataContainer("s", 0, {}), age_ns) is is_ignored


RATED = "actuators: {acceleration: {plugins: [cruise, aeb], limits: {demand: {rate: [-20, 2]}}}}"


@pytest.mark.parametrize("braking", ["aeb", "cruise"])
def test_rate_limit_carries_no_command_over_into_the_next(profile_of, braking):
    truck = Truck(profile_of(RATED))
    truck.engage()
    assert truck.hold(1000, cruise=1.0) == ("cruise", 1.0, "")
    truck.wait(5)
    truck.ask(braking, demand=-6.0)
    assert -0.41 < truck.decisions[-1]["value"] < 0
    assert truck.hold(1000, aeb=-6.0, cruise=-0.5) == ("aeb", -6.0, "")
    truck.wait(5)
    truck.ask("aeb")
    assert truck.state() == ("cruise", -0.5, "")
