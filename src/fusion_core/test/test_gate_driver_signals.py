"""Which of the driver's signals the gate trusts, and what it does without them."""

import math

import pytest
from gate_rig import (
    DRIVING,
    MS,
    PROFILE,
    RESUME,
    SLOWING,
    Truck,
    engaged_truck,
    held_by,
    tap_the_brake,
)

from fusion_core import DataContainer
from fusion_core.data.container import with_origin
from fusion_core.data.origin import Origin
from fusion_core.engine.engine import Engine
from fusion_core.engine.scheduling.lockstep import Lockstep


@pytest.fixture
def truck(profile_of):
    return engaged_truck(profile_of(PROFILE))


def test_overtaken_report_neither_engages_nor_hides_a_switch(truck):
    truck.hold(100, {"cruise_engaged": True})
    tap_the_brake(truck)
    truck.sense("driver", age_ms=50, cruise_engaged=False)
    assert truck.hold(40, {"cruise_engaged": True}, cruise=0.5) == held_by("brake")
    truck.engage()
    truck.sense("driver", parking_brake=True)
    truck.sense("driver", age_ms=1, parking_brake=False)
    assert truck.hold(40, cruise=0.5) == held_by("parking_brake")


@pytest.mark.parametrize("ahead_ms", [1, 950, 5000])
def test_stamp_ahead_of_the_clock_hides_nothing_and_is_trusted_no_longer(truck, ahead_ms):
    truck.sense("driver", age_ms=-ahead_ms, brake=False, steering_torque=0.0)
    truck.sense("driver", steering_torque=4.0)
    truck.wait(30)
    truck.ask("lane", "steer", curvature=0.001)
    assert truck.state() == held_by("steering_torque")
    truck.ask("lane", "steer")
    truck.wait(471)
    truck.ask("cruise", demand=0.5)
    assert truck.state() == held_by("driver_unknown")
    truck.sense("driver", age_ms=-ahead_ms, brake=True)
    truck.wait(20)
    assert truck.state() == held_by("brake")


def test_act_from_before_the_brake_was_first_seen_engages_nothing(profile_of):
    truck = Truck(profile_of(PROFILE))
    truck.sense("driver", cruise_engaged=False)
    truck.sense("driver", cruise_engaged=True)
    truck.tell("cruise", RESUME)
    assert truck.hold(40, cruise=0.5) == held_by("not_engaged")


def test_switch_of_another_sender_is_no_act_of_the_driver(truck):
    tap_the_brake(truck)
    truck.sense("driver", cruise_engaged=False)
    truck.sense("driver", origin=Origin("bridge", 0, 1, 1), cruise_engaged=True)
    assert truck.hold(40, cruise=0.5) == held_by("brake")


@pytest.mark.parametrize(
    ("armed", "needs_driver", "waits"),
    [(True, True, True), (True, False, False), (False, True, False)],
)
@pytest.mark.parametrize("what", ["core", "container", "bridge", "lost report", "silence"])
def test_armed_driving_waits_for_the_driver_wherever_a_brake_may_have_gone_unseen(
    profile_of, caplog, armed, needs_driver, waits, what
):
    text = f"actuators: {{acceleration: {{plugins: [cruise], needs_driver: {needs_driver}}}}}"
    truck = Truck(profile_of(text), armed)
    truck.sense("driver", origin=Origin("bridge", 0, 6, 6), brake=False)
    if what != "core":
        truck.engage()
    for number in (7, 8, {"bridge": 1, "lost report": 10}.get(what, 9)):
        truck.sense("driver", origin=Origin("bridge", 0, number, number), brake=False)
    if what == "container":
        truck.tell("container", "restart.acceleration")
    truck.wait(501 if what == "silence" else 1)
    state = truck.hold(40, {"cruise_engaged": True}, cruise=0.5)
    assert state == (held_by("not_engaged") if waits else DRIVING)
    assert caplog.text.count("until the driver engages it") == waits
    assert truck.hold(40, cruise=-1.0) == SLOWING
    truck.engage()
    assert truck.hold(40, cruise=0.5) == DRIVING


def test_reports_that_follow_each_other_leave_driving_alone(truck):
    for number in (7, 8, 9):
        for source in ("bridge", "cab"):
            origin = Origin(source, 0, 1, number + len(source))
            truck.sense("driver", origin=origin, brake=False)
        truck.sense("wheels", origin=Origin("bridge", 0, 1, 3 * number), speed=5.0)
    truck.wait(499)
    assert truck.hold(40, cruise=0.5) == DRIVING


def test_driving_stops_when_the_drivers_signals_grow_old(profile_of, caplog):
    truck = Truck(profile_of(PROFILE))
    truck.engage()
    for _ in range(6):
        truck.ask("cruise", demand=0.5)
        truck.sense("driver", brake=math.nan, accelerator="none")
        truck.wait(100)
    assert (truck.wire.released_at, truck.state()) == (501, held_by("driver_unknown"))
    assert "without driver.brake" in caplog.text


@pytest.mark.parametrize(
    ("gaps_ms", "trusted_ms"),
    [
        ([100] * 8, 500),
        ([1000], 3000),
        ([1200, 1200], 3600),
        ([1201, 1201], 500),
        ([1000, 1000, 30, 50, 20, 30, 20, 40], 3000),
        ([1000, 1000, 30, 50, 20, 30, 20, 40, 30], 500),
        ([1000, 1000, *[0] * 9], 3000),
        ([100, 100, 900, 100], 500),
    ],
)
def test_each_signal_is_trusted_by_its_own_period(truck, gaps_ms, trusted_ms):
    for gap_ms in (0, *gaps_ms):
        truck.wait(gap_ms)
        truck.sense("driver", accelerator=0.3)
    truck.wait(trusted_ms)
    truck.ask("cruise", demand=-1.0)
    assert truck.state() == held_by("accelerator")
    truck.wait(1)
    truck.ask("cruise", demand=-1.0)
    assert truck.state() == SLOWING


@pytest.fixture
def with_pedals(profile_of):
    """`driver` counts too, though the profile does not name it."""
    truck = Truck(profile_of(PROFILE + "sensors: {column: {role: driver}, pedals: {role: driver}}"))
    truck.engage()
    return truck


@pytest.mark.parametrize("was_up", [False, True])
def test_kick_down_on_one_sensor_counts_beside_a_held_one_on_another(with_pedals, was_up):
    truck = with_pedals
    for is_down in (False, True) if was_up else (True,):
        truck.sense("pedals", kick_down=is_down)
    truck.hold(40, {"kick_down": False}, aeb=-6.0)
    assert truck.hold(40, {"kick_down": True}, aeb=-6.0) == held_by("kick_down")


def test_sensor_that_no_longer_gives_the_brake_cancels_nothing_while_another_does(with_pedals):
    truck = with_pedals
    truck.sense("pedals", brake=False)
    truck.engage()
    truck.hold(600)
    truck.sense("pedals", accelerator=0.0)
    assert truck.hold(40, cruise=0.5) == DRIVING


def test_any_sensor_of_the_drivers_role_overrides(with_pedals):
    truck = with_pedals
    truck.sense("pedals", accelerator=0.5, steering_torque=-3.0)
    truck.hold(40, {"accelerator": 0.0, "steering_torque": 1.0}, cruise=-1.0)
    assert truck.state() == held_by("accelerator")
    truck.sense("pedals", brake=True)
    truck.sense("driver", brake=False, cruise_engaged=False)
    truck.sense("driver", cruise_engaged=True)
    assert truck.hold(40, cruise=0.5) == held_by("brake")
    truck.ask("lane", "steer", curvature=0.001)
    assert truck.state() == held_by("steering_torque")


def test_armed_nothing_steers_unless_the_drivers_hands_are_seen(truck, caplog):
    truck.ask("lane", "steer", curvature=0.001)
    assert truck.state() == held_by("driver_unknown")
    assert "without driver.steering_torque" in caplog.text


@pytest.mark.parametrize(("armed", "override"), [(True, "not_engaged"), (False, "")])
def test_clock_that_jumps_back_starts_a_lap_afresh_but_lifts_nothing_on_a_truck(
    profile_of, armed, override
):
    truck = Truck(profile_of(PROFILE), armed)
    truck.hold(2000, {"parking_brake": True, "brake": True}, aeb=-6.0)
    truck.gate.note_clock_jump()
    truck.clock.set(500 * MS)
    truck.step()
    assert truck.state() == held_by("")
    assert truck.hold(40, cruise=0.5)[2] == override
    truck.hold(40, {"kick_down": False}, aeb=-6.0)
    assert truck.hold(40, {"kick_down": True}, aeb=-6.0) == held_by("kick_down")
    truck.ask("aeb")
    truck.wait(1)
    truck.engage()
    assert truck.hold(40, {"kick_down": False}, cruise=0.5) == DRIVING


@pytest.mark.parametrize(("has_braked", "state"), [(True, held_by("brake")), (False, DRIVING)])
def test_on_a_bench_a_jump_of_the_clock_neither_lifts_nor_makes_a_cancellation(
    profile_of, has_braked, state
):
    truck = Truck(
        profile_of(PROFILE.replace("acceleration: {", "acceleration: {needs_driver: false, "))
    )
    truck.hold(1000, {"brake": has_braked})
    truck.gate.note_clock_jump()
    truck.clock.set(500 * MS)
    assert truck.hold(40, cruise=0.5) == state


def test_report_of_the_driver_wakes_the_gate_at_once_only_while_something_is_asked(profile_of):
    engine = Engine(profile_of(PROFILE), lockstep := Lockstep())
    loop = engine.add_gate()
    lockstep.advance(0)

    def wakes(sensor, **values):
        lockstep.settle()
        engine.feed(DataContainer(sensor, lockstep.clock.now_ns(), values))
        return loop._task.woken

    def ask(actuator, **values):
        request = DataContainer(f"request.{actuator}", 0, values)
        loop.offer(with_origin(request, Origin("aeb", expires_ns=150 * MS)))

    assert [wakes("driver", brake=False) for _ in range(256)] == [False] * 255 + [True]
    for actuator, key in (("acceleration", "demand"), ("steer", "curvature")):
        ask(actuator, **{key: -1.0})
        assert (wakes("wheels", speed=1.0), wakes("driver", brake=True)) == (False, True)
        ask(actuator)
        assert not wakes("driver", brake=True)
