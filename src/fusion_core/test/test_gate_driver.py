"""The driver always wins."""

import math

import pytest
from gate_rig import (
    DRIVING,
    PROFILE,
    RESUME,
    SLOWING,
    STOPPING,
    Truck,
    engaged_truck,
    held_by,
    tap_the_brake,
)


@pytest.fixture
def truck(profile_of):
    return engaged_truck(profile_of(PROFILE))


@pytest.mark.parametrize("is_asking", [True, False])
@pytest.mark.parametrize("silent_ms", [0, 400, 5000])
def test_after_the_brake_no_release_or_silence_brings_driving_back(truck, is_asking, silent_ms):
    truck.hold(40, **{"cruise": 0.5} if is_asking else {})
    tap_the_brake(truck)
    truck.ask("cruise")
    truck.hold(silent_ms, {"cruise_engaged": True})
    assert truck.hold(40, {"cruise_engaged": True}, cruise=0.5, other=0.0) == held_by("brake")
    truck.engage()
    assert truck.hold(40, cruise=0.5, other=1.0) == DRIVING


@pytest.mark.parametrize("is_engaged", [False, True])
def test_switch_that_stays_as_it_was_engages_nothing(truck, is_engaged):
    truck.hold(100)
    truck.sense("driver", brake=True, cruise_engaged=is_engaged)
    truck.sense("driver", brake=False)
    truck.sense("driver", cruise_engaged=is_engaged)
    assert truck.hold(40, cruise=0.5) == held_by("brake")


def test_brake_stamped_ahead_does_not_keep_the_driver_from_engaging(truck):
    truck.sense("driver", age_ms=-950, brake=True)
    truck.wait(1)
    truck.engage()
    assert truck.hold(40, cruise=0.5) == DRIVING


def test_overtaken_switch_engages_nothing_though_it_is_newer_than_the_brake(truck):
    tap_the_brake(truck)
    truck.hold(100, {"cruise_engaged": False})
    truck.sense("driver", age_ms=50, cruise_engaged=True)
    assert truck.hold(40, cruise=0.5) == held_by("brake")


def test_any_value_above_zero_is_a_switch_that_is_on(truck):
    truck.sense("driver", parking_brake=0.1)
    assert truck.hold(40, cruise=0.5) == held_by("parking_brake")


def test_engaging_counts_neither_with_the_brake_down_nor_from_before_it(truck):
    truck.sense("driver", brake=True, cruise_engaged=False)
    truck.sense("driver", cruise_engaged=True)
    truck.tell("cruise", RESUME)
    assert truck.hold(40, cruise=0.5) == held_by("brake")
    truck.sense("driver", cruise_engaged=False)
    truck.wait(10)
    tap_the_brake(truck)
    truck.sense("driver", age_ms=2, cruise_engaged=True)
    truck.tell("cruise", RESUME, age_ms=2)
    assert truck.hold(40, cruise=0.5) == held_by("brake")


def test_engaging_at_the_instant_of_lifting_counts(truck):
    truck.sense("driver", brake=True)
    truck.engage()
    assert truck.hold(40, cruise=0.5) == DRIVING
    truck.sense("driver", brake=True)
    truck.sense("driver", brake=False)
    truck.tell("cruise", RESUME)
    assert truck.hold(40, cruise=0.5) == DRIVING


def test_late_report_of_the_brake_does_not_date_the_cancellation_back(truck):
    truck.hold(100)
    tap_the_brake(truck)
    truck.sense("driver", age_ms=50, brake=True)
    truck.tell("cruise", RESUME, age_ms=20)
    assert truck.hold(40, cruise=0.5) == held_by("brake")


def test_resume_is_for_its_own_plugin_and_lasts_until_the_next_brake(truck):
    truck.hold(40, cruise=-1.0, other=0.2)
    tap_the_brake(truck)
    truck.tell("cruise", RESUME)
    assert truck.hold(40, cruise=-1.0, other=0.2) == SLOWING
    assert truck.hold(40, cruise=0.5, other=0.2) == ("cruise", 0.5, "brake")
    tap_the_brake(truck)
    assert truck.hold(40, cruise=0.5) == held_by("brake")


@pytest.mark.parametrize(("age_ms", "state"), [(149, DRIVING), (150, held_by("brake"))])
def test_resume_lapses_like_a_request(truck, age_ms, state):
    tap_the_brake(truck)
    truck.hold(200)
    truck.tell("cruise", "resume.steer")
    truck.tell("cruise", RESUME, age_ms)
    assert (truck.hold(40, cruise=0.5), truck.gate.refused) == (state, {})


def test_tap_between_two_looks_cancels_gentle_braking_too(truck):
    assert truck.hold(40, cruise=-1.0) == SLOWING
    tap_the_brake(truck)
    assert truck.hold(3000, cruise=-1.0) == held_by("brake")
    assert truck.hold(40, cruise=-1.0, other=-0.5) == ("other", -0.5, "brake")
    truck.engage()
    assert truck.hold(40, cruise=-1.0) == SLOWING


@pytest.mark.parametrize(
    ("pause_ms", "state"), [(1999, held_by("brake")), (2000, SLOWING), (None, SLOWING)]
)
def test_gentle_braking_comes_back_with_a_new_request_but_not_after_a_hitch(truck, pause_ms, state):
    truck.sense("driver", brake=True)
    truck.ask("cruise", demand=-1.0)
    truck.sense("driver", brake=False)
    if pause_ms is None:
        truck.ask("cruise")
    truck.wait(pause_ms or 1)
    truck.ask("cruise", demand=-1.0)
    assert truck.state() == state


def test_emergency_braking_passes_the_brake_and_cancels_driving_but_not_holding(truck):
    assert truck.hold(40, {"brake": True}, aeb=-6.0) == STOPPING
    truck.engage()
    assert truck.hold(40, cruise=0.5, aeb=-6.0) == STOPPING
    assert truck.state("emergency") == (True,)
    truck.engage()
    truck.tell("cruise", RESUME)
    truck.ask("aeb")
    assert truck.hold(40, cruise=0.5) == held_by("emergency_braking")
    assert truck.hold(40, cruise=-1.0) == SLOWING
    assert "emergency" not in truck.decisions[-1]
    truck.engage()
    assert truck.hold(40, cruise=0.5) == DRIVING


@pytest.mark.parametrize(
    ("sensor", "on", "off", "override"),
    [
        ("gearbox", {"gear": -1}, {"gear": 0}, "reverse"),
        ("driver", {"parking_brake": True}, {"parking_brake": False}, "parking_brake"),
    ],
)
def test_reverse_gear_and_parking_brake_bar_driving_until_a_report_ends_them(
    truck, sensor, on, off, override
):
    truck.sense(sensor, **on)
    assert truck.hold(5000, cruise=0.0) == held_by(override)
    assert truck.hold(40, cruise=-1.0) == SLOWING
    truck.sense(sensor, **off)
    assert truck.hold(40, cruise=0.5) == DRIVING


def test_rolling_backwards_bars_driving(truck):
    truck.sense("wheels", speed=-1.0)
    assert truck.hold(40, cruise=0.5) == held_by("reverse")


def with_limit(profile_of, limit):
    truck = Truck(
        profile_of(f"actuators: {{acceleration: {{plugins: [cruise], limits: {limit}}}}}")
    )
    truck.engage()
    return truck


def test_no_limit_turns_braking_into_driving_that_is_barred(profile_of):
    slow = with_limit(profile_of, "{demand: {rate: [-0.5, 50]}}")
    slow.hold(100, cruise=1.0)
    assert slow.hold(40, cruise=-1.0)[1] > 0.9
    slow.sense("gearbox", gear=-1)
    assert -0.03 < slow.hold(40, cruise=-1.0)[1] < 0
    no_brakes = with_limit(profile_of, "{demand: [0, 1]}")
    assert no_brakes.hold(40, cruise=-1.0) == ("cruise", 0.0, "")
    no_brakes.sense("gearbox", gear=-1)
    assert no_brakes.hold(40, cruise=-1.0) == held_by("reverse")


def test_no_rate_limit_draws_braking_out_against_the_accelerator(profile_of):
    truck = with_limit(profile_of, "{demand: {rate: [-50, 0.5]}}")
    truck.hold(100, cruise=-2.0)
    assert truck.hold(40, cruise=0.5)[1] < -1.9
    assert 0 < truck.hold(40, {"accelerator": 0.3}, cruise=0.5)[1] < 0.03


@pytest.mark.parametrize(("before", "after"), [(0.1, -0.05), (-0.1, -0.15), (-4.5, -4.49)])
def test_emergency_braking_ends_the_plugins_own_driving_and_builds_on_its_braking(
    profile_of, before, after
):
    truck = with_limit(profile_of, "{demand: {rate: [-5, 1]}}")
    truck.hold(1000, cruise=before)
    truck.wait(9)
    truck.ask("cruise", demand=-4.0)
    assert truck.state("value") == pytest.approx((after,))


def test_gentlest_braking_of_an_emergency_plugin_is_marked_as_an_emergency(profile_of):
    truck = Truck(profile_of("actuators: {acceleration: {plugins: [aeb], emergency: [aeb]}}"))
    assert truck.hold(40, {"brake": True}, aeb=-0.1) == ("aeb", -0.1, "")
    assert truck.state("emergency") == (True,)


def test_emergency_braking_eases_off_at_its_rate(profile_of):
    settings = "{plugins: [aeb], emergency: [aeb], limits: {demand: {rate: [-50, 1]}}}"
    truck = Truck(profile_of(f"actuators: {{acceleration: {settings}}}"))
    truck.hold(100, aeb=-0.5)
    assert truck.hold(40, aeb=-0.1)[1] == pytest.approx(-0.48, abs=0.01)


@pytest.mark.parametrize(("pedal", "given"), [(0.05, 0.0), (0.06, 0.06), (math.nan, None)])
def test_driving_goes_out_with_the_pedal_so_that_the_greater_can_win(truck, pedal, given):
    assert truck.hold(40, {"accelerator": pedal}, cruise=0.0) == ("cruise", 0.0, "")
    assert truck.decisions[-1].get("accelerator") == given


def test_pressed_accelerator_overrides_all_braking_but_emergency_braking(truck):
    assert truck.hold(40, {"accelerator": 0.2}, cruise=-3.9) == held_by("accelerator")
    assert truck.hold(40, {"accelerator": 0.2}, cruise=-1.0, aeb=-6.0) == STOPPING
    truck.ask("aeb")
    assert truck.hold(40, {"accelerator": 0.0}, cruise=-1.0) == SLOWING


@pytest.mark.parametrize(
    ("choose", "other", "winner"),
    [
        ("lowest", -3.0, "other"),
        ("priority", -2.0, "other"),
        ("priority", -1.9, "aeb"),
        ("highest", 1.0, "aeb"),
    ],
)
def test_only_harder_braking_beats_an_emergency_and_then_stands_in_for_it(
    profile_of, choose, other, winner
):
    settings = f"{{plugins: [other, aeb], emergency: [aeb], choose: {choose}}}"
    truck = Truck(profile_of(f"actuators: {{acceleration: {settings}}}"))
    truck.engage()
    truck.hold(40, other=other, aeb=-2.0)
    assert truck.state("winner", "emergency") == (winner, True)
    truck.ask("aeb")
    assert truck.hold(40, other=1.0) == held_by("emergency_braking")


@pytest.mark.parametrize(("torque", "override"), [(2.99, ""), (-3.0, "steering_torque")])
def test_tug_at_the_wheel_between_two_looks_is_seen(truck, torque, override):
    truck.sense("driver", steering_torque=0.0)
    truck.ask("lane", "steer", curvature=0.001)
    truck.sense("driver", steering_torque=torque)
    truck.sense("driver", steering_torque=0.0)
    truck.wait(20)
    assert truck.state("override") == (override,)
    truck.wait(1)
    truck.ask("lane", "steer", curvature=0.001)
    assert truck.state("winner") == ("lane",)


def test_answer_of_the_brakes_shows_in_the_decision_for_as_long_as_it_is_fresh(truck, caplog):
    truck.sense("brake_system", refuses=0, demand_limit=-2.5)
    truck.hold(40, cruise=-3.0)
    assert truck.state("value", "limit") == (-3.0, "limited by the brakes")
    truck.sense("brake_system", refuses=1)
    truck.hold(40, aeb=-9.0)
    assert truck.state("limit") == ("demand value",)
    truck.sense("brake_system", refuses=2)
    truck.hold(40, aeb=-9.0)
    assert truck.state("limit") == ("demand value, refused by the brakes",)
    assert "A demand of aeb is refused by the brakes." in caplog.text
    truck.hold(500, aeb=-6.0)
    assert truck.state("limit") == ("",)
