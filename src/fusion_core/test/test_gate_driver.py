"""The driver always wins."""

import math

import pytest
from gate_rig import MS, PROFILE, Truck

from fusion_core.data.origin import Origin

DRIVING, SLOWING, STOPPING = ("cruise", 0.5, ""), ("cruise", -1.0, ""), ("aeb", -6.0, "")
RESUME = "resume.acceleration"


def held_by(override):
    return "", 0.0, override


@pytest.fixture
def truck(profile_of):
    """Armed, and engaged."""
    truck = Truck(profile_of(PROFILE))
    truck.engage()
    truck.wait(1)
    return truck


def tap_the_brake(truck):
    truck.sense("driver", brake=True)
    truck.sense("driver", brake=False)
    truck.wait(1)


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


KICKS = [
    ({"accelerator": 0.9}, {"accelerator": 0.95}),
    ({"accelerator": 1.0, "kick_down": False}, {"accelerator": 1.0, "kick_down": True}),
]


@pytest.mark.parametrize(("up", "down"), KICKS)
@pytest.mark.parametrize("from_the_start", [True, False])
def test_held_kick_down_overrides_all_but_emergency_braking(truck, up, down, from_the_start):
    truck.hold(0 if from_the_start else 40, up)
    assert truck.hold(40, down, cruise=0.5, other=-3.0) == held_by("kick_down")
    assert truck.hold(40, down, aeb=-6.0) == STOPPING
    assert truck.hold(40, up, aeb=-6.0) == STOPPING
    assert truck.hold(2000, down, aeb=-6.0) == held_by("kick_down")
    assert truck.hold(40, down | {"brake": True}, aeb=-6.0) == STOPPING
    assert truck.hold(40, up, aeb=-6.0) == STOPPING


def test_foot_that_wanders_about_the_threshold_makes_no_new_kick_down(truck):
    truck.hold(40, {"accelerator": 0.96})
    for pedal in (0.91, 0.96, 0.94, 1.0):
        assert truck.hold(40, {"accelerator": pedal}, aeb=-6.0) == STOPPING


def test_pedal_first_seen_below_the_threshold_can_kick_down(truck):
    assert truck.hold(40, {"accelerator": 0.94}, aeb=-6.0) == STOPPING
    assert truck.hold(40, {"accelerator": 1.0}, aeb=-6.0) == held_by("kick_down")


def test_kick_down_that_was_made_before_the_hazard_and_arrives_late_overrides_nothing(truck):
    truck.sense("driver", kick_down=False)
    truck.hold(200)
    truck.hold(40, aeb=-6.0)
    truck.sense("driver", age_ms=100, kick_down=True)
    assert truck.hold(40, aeb=-6.0) == STOPPING


@pytest.mark.parametrize(
    ("plugin", "warning", "pause_ms", "is_answer"),
    [
        ("aeb", {"level": 1}, 500, True),
        ("aeb", {"level": 1}, 501, False),
        ("aeb", {"level": 0}, 10, False),
        ("lane", {"level": 2, "cause": "lane_departure_left"}, 10, False),
        ("lane", {"level": 1, "cause": "collision"}, 10, True),
        ("unheard", {"level": 1, "cause": "collision"}, 10, False),
    ],
)
def test_kick_down_during_the_warning_overrides_the_braking_that_follows(
    truck, plugin, warning, pause_ms, is_answer
):
    truck.sense("driver", kick_down=False)
    truck.ask(plugin, "warning", **warning)
    truck.wait(5)
    truck.sense("driver", kick_down=True)
    truck.wait(pause_ms - 5)
    truck.ask("aeb", demand=-6.0)
    state = truck.hold(1000, {"kick_down": True}, aeb=-6.0)
    assert state == (held_by("kick_down") if is_answer else STOPPING)


def test_later_warning_of_another_plugin_does_not_undo_a_kick_down(truck):
    truck.hold(40, {"kick_down": False}, aeb=-6.0)
    truck.hold(40, {"kick_down": True}, aeb=-6.0)
    truck.ask("lane", "warning", level=1, cause="collision")
    assert truck.hold(40, {"kick_down": True}, aeb=-6.0) == held_by("kick_down")


@pytest.mark.parametrize(("braking_ms", "state"), [(0, STOPPING), (40, held_by("kick_down"))])
def test_pedal_that_comes_back_from_an_outage_was_pressed_when_that_began(truck, braking_ms, state):
    truck.hold(braking_ms, aeb=-6.0)
    truck.sense("driver", accelerator=0.5)
    truck.hold(1000, aeb=-6.0)
    assert truck.hold(40, {"accelerator": 0.96}, aeb=-6.0) == state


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


def test_gentle_braking_is_no_hazard_that_a_kick_down_answers(truck):
    truck.hold(40, {"kick_down": False}, cruise=-1.0)
    truck.hold(40, {"kick_down": True}, cruise=-1.0)
    assert truck.hold(40, {"kick_down": True}, cruise=-6.0) == ("cruise", -6.0, "")


@pytest.mark.parametrize(("pedal", "is_trusted"), [(1.1, True), (1.11, False)])
def test_accelerator_in_percent_never_passes_for_a_kick_down(truck, caplog, pedal, is_trusted):
    truck.hold(40, {"accelerator": 0.0}, aeb=-6.0)
    for value in (pedal, 1.0):
        state = truck.hold(40, {"accelerator": value}, aeb=-6.0)
        assert state == (held_by("kick_down") if is_trusted else STOPPING)
    told = [each.name for each in caplog.records if "Is its unit %?" in each.message]
    assert told == ([] if is_trusted else ["fusion"])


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
    truck.gate.step(500 * MS)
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


def test_report_of_the_driver_wakes_the_gate_at_once_only_while_something_is_asked(truck):
    wakes = []
    truck.gate.wake = lambda: wakes.append(1)
    truck.gate.step(truck.clock.now_ns())
    for count in range(1, 257):
        truck.sense("driver", brake=False)
        assert len(wakes) == (count == 256)
    for actuator, plugin, key in (
        ("acceleration", "aeb", "demand"),
        ("steer", "lane", "curvature"),
    ):
        wakes.clear()
        truck.ask(plugin, actuator, **{key: -1.0})
        truck.sense("wheels", speed=1.0)
        truck.sense("driver", brake=True)
        assert wakes == [1]
        truck.ask(plugin, actuator)
