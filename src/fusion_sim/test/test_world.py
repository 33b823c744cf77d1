import math

import pytest
from sim_rig import decision, play, points, reports_of, seconds, truth_of

from fusion_sim.judging.measures import MEASURES

TURN = "barriers: false\nroad: [{length: 20}, {radius: 10, turn: -180 deg}]\n"
BRAKING = decision("acceleration", 99, demand=-6.0)


def measured(drive, name, *commands):
    return MEASURES[name].of(play(drive, *commands)[1])


def test_truck_keeps_to_a_tight_turn_and_its_trailer_cuts_the_corner(drive_of):
    drive = drive_of(f"duration: 18\ntruck: {{speed: 10 km/h}}\n{TURN}")
    truth = truth_of(drive)
    assert max(abs(each["offset"]) for each in truth) < 0.1
    # It nears the steady angle, at which the trailer's axle turns about the same centre.
    assert -math.asin(7.6 / 10) < truth[-1]["articulation"] < -0.75


@pytest.mark.parametrize(("length", "is_hit"), [(16.5, True), (7.5, False)])
def test_only_a_trailer_runs_over_who_waits_inside_the_turn(drive_of, tmp_path, length, is_hit):
    (tmp_path / "v.yaml").write_text(f"extends: simulated\nvehicle: {{length: {length}}}")
    waiting = "traffic: {p: {gap: 32, offset: -3, kind: pedestrian}}"
    drive = drive_of(
        f"duration: 20\ntruck: {{speed: 3}}\n{TURN}{waiting}", str(tmp_path / "v.yaml")
    )
    assert (measured(drive, "clearance") < 0) == is_hit


def test_driver_slows_for_a_turn_unless_told_to_hold_the_speed(drive_of):
    text = "duration: 16\ntruck: {speed: 8}\n" + TURN.replace("length: 20", "length: 50")
    assert measured(drive_of(text), "lateral_acceleration") == pytest.approx(1.6, abs=0.45)
    held = drive_of(text + "driver: [{slows_for_bends: false}]")
    assert measured(held, "least_speed") == pytest.approx(8, abs=0.01)


def test_truck_stops_changes_gear_and_reverses_round_a_bend_without_folding(drive_of):
    road = "road: [{length: 5}, {radius: 40, turn: 90 deg}]\n"
    drive = drive_of(f"duration: 45\ntruck: {{speed: 5}}\n{road}driver: [{{at: 8, speed: -2}}]")
    truth = truth_of(drive)
    assert (truth[-1]["speed"], truth[-1]["offset"]) == pytest.approx((-2, 0), abs=0.3)
    assert max(abs(each["articulation"]) for each in truth) < 0.35
    assert reports_of(drive, "wheels")[-1]["speed"] == pytest.approx(-2, abs=0.1)
    assert reports_of(drive, "gearbox")[-1]["gear"] == -1


def test_in_reverse_the_gap_is_behind_and_braking_stops_the_truck(drive_of):
    drive = drive_of("duration: 8\ntruck: {speed: -2}\ntraffic: {p: {gap: -27, kind: pedestrian}}")
    assert (measured(drive, "first_gap"), measured(drive, "impact_speed")) == pytest.approx((10, 2))
    assert measured(drive, "final_speed", (2, BRAKING)) == 0
    assert measured(drive, "clearance", (2, BRAKING)) == pytest.approx(5, abs=0.3)


@pytest.mark.parametrize(
    ("conditions", "deceleration"),
    [("", 6.0), ("grip: 4.5 m/s^2", 4.57), ("grip: 4.5\ngradient: -7 %", 3.88)],
)
def test_tyres_and_the_gradient_limit_the_braking(drive_of, conditions, deceleration):
    drive = drive_of(f"duration: 3\ntruck: {{speed: 22}}\n{conditions}")
    assert -play(drive, (0, BRAKING))[1][-1].acceleration == pytest.approx(deceleration, abs=0.03)


def test_truck_slides_out_of_a_bend_that_the_tyres_cannot_hold(drive_of):
    text = "duration: 6\ntruck: {speed: 20}\nroad: [{radius: 100, turn: 90 deg}]\ngrip: 2\n"
    drive = drive_of(text + "driver: [{slows_for_bends: false}]")
    assert measured(drive, "greatest_offset") > 10


def test_road_user_crosses_on_a_heading_when_the_time_to_collision_is_reached(drive_of):
    script = "[{when: {time_to_collision: 3 s}, speed: 1.5, acceleration: 10}]"
    child = f"{{gap: 60, offset: -4.6, heading: 90 deg, kind: child, script: {script}}}"
    criteria = "criteria: [{always: truth.child.speed < 9}]"
    drive = drive_of(f"duration: 7\ntruck: {{speed: 10}}\ntraffic: {{child: {child}}}\n{criteria}")
    child = truth_of(drive, "truth.child")
    assert next(each["gap"] for each in child if each["speed"]) == pytest.approx(30, abs=0.4)
    assert next(e["y"] for e in child if e["clearance"] <= 0) == pytest.approx(0, abs=0.1)
    assert measured(drive, "impact_speed") == pytest.approx(math.hypot(10, 1.5))


@pytest.mark.parametrize(
    ("text", "speed"),
    [
        ("traffic: {car: {gap: -5, offset: -8, heading: 90 deg, speed: 12}}", 12),
        (
            "truck: {speed: 5}\ntraffic: {car: {gap: -2, offset: -8, heading: 90 deg, speed: 12}}",
            13,
        ),
        ("truck: {speed: 9}\ntraffic: {grazed: {gap: 0.2, speed: 8}, hit: {gap: 6}}", 9),
    ],
)
def test_impact_speed_is_that_of_the_hardest_collision_from_any_side(drive_of, text, speed):
    drive = drive_of(f"duration: 1\n{text}")
    assert measured(drive, "impact_speed") == pytest.approx(speed, abs=0.01)


def test_trailer_that_cuts_a_corner_hits_at_its_own_speed(drive_of):
    waiting = "traffic: {p: {gap: 32, offset: -3, kind: pedestrian}}"
    drive = drive_of(f"duration: 20\ntruck: {{speed: 3}}\n{TURN}{waiting}")
    # It stands 7 m from the centre of a turn of 10 m.
    assert measured(drive, "impact_speed") == pytest.approx(0.7 * 3, abs=0.2)


def test_road_user_follows_a_path_of_its_own(drive_of):
    path = "[{length: 10}, {radius: 8, turn: -90 deg}]"
    drive = drive_of(f"duration: 6\ntraffic: {{a: {{gap: 12.65, speed: 5, path: {path}}}}}")
    last = truth_of(drive, "truth.objects")[-1]
    beyond = 5 * seconds(last) - 10 - 4 * math.pi
    box = last["x"][0], last["y"][0], last["yaw"][0], last["ground_vy"][0]
    assert box == pytest.approx((38, -8 - beyond, -math.pi / 2, -5), abs=0.01)


def test_gap_triggers_a_cut_in_from_the_fourth_lane(drive_of):
    script = "[{when: {gap: 20 m}, after: 1 s, lane: 2, offset: 0.5, within: 2}]"
    text = f"traffic: {{a: {{gap: 40, lane: 3, speed: 15, script: {script}}}}}\nlanes: 4\n"
    drive = drive_of(f"duration: 8\ntruck: {{speed: 20, lane: 1}}\n{text}")
    sideways = {round(seconds(e), 2): e["y"][0] for e in truth_of(drive, "truth.objects")}
    assert [sideways[each] for each in (5, 6, 7.2)] == pytest.approx([7, 5.5, 4], abs=0.06)
    ranges = reports_of(drive, "laser")[0]["ranges"]
    assert (ranges[0], ranges[-1]) == pytest.approx((8, 10), abs=0.1)


def test_road_without_barriers_gives_neither_posts_nor_laser_returns(drive_of):
    quiet = "sensors: {radar: {false_returns: 0}, laser: {false_returns: 0}}"
    drive = drive_of(f"duration: 3\ntruck: {{speed: 20}}\nbarriers: false\n{quiet}")
    assert len(points(reports_of(drive, "radar"))) == 0
    assert not any((each["ranges"] < math.inf).any() for each in reports_of(drive, "laser"))


@pytest.mark.parametrize(("cause", "braking_s"), [("collision", 3.2), ("lane", None)])
def test_driver_reacts_to_a_warning_of_that_cause_after_the_delay(drive_of, cause, braking_s):
    reaction = "{when: {warning: 1, cause: collision}, after: 1.2 s, brake: 4}"
    drive = drive_of(f"duration: 5\ntruck: {{speed: 20}}\ndriver: [{reaction}]")
    reports, _ = play(drive, (2, decision("warning", 2.2, level=1.0, cause=cause)))
    pressed = [seconds(each) for each in reports if each.sensor == "driver" and each["brake"]]
    assert next(iter(pressed), None) == (braking_s and pytest.approx(braking_s + 0.06, abs=0.06))


@pytest.mark.parametrize("more", ["", ", {at: 4, cruise: 20}", ", {resumes_after: 2 s}"])
def test_after_emergency_braking_the_switch_stays_on_until_the_driver_engages_anew(drive_of, more):
    drive = drive_of(f"duration: 8\ntruck: {{speed: 20}}\ndriver: [{{cruise: true}}{more}]")
    reports, samples = play(drive, (1, decision("acceleration", 2, demand=-6.0)))
    switches = [each for each in reports if each.sensor == "driver"]
    off = [seconds(each) for each in switches if not each["cruise_engaged"]]
    assert {each["set_speed"] for each in switches} == {20}
    if more:
        assert (len(off), 4 <= min(off) < 4.1) == (3, True)
    else:
        assert (off, samples[-1].speed) == ([], pytest.approx(samples[100].speed, abs=0.1))


def test_range_of_turns_may_pass_through_zero_and_a_share_be_in_percent(drive_of):
    drive = drive_of(
        "duration: 1\ntruck: {speed: 10}\nroad: [{radius: 100, turn: -20..20 deg}]\n"
        "sensors: {radar: {dropouts: 10..30 %}}"
    )
    assert drive.scenario.sensors["radar"].dropouts == pytest.approx(0.2)
    assert measured(drive, "lateral_acceleration") == pytest.approx(0, abs=1e-6)
