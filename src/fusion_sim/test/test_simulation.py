from itertools import islice

import pytest
from sim_rig import CRITERIA

from fusion_core import DataContainer, UserError
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.data.container import with_origin
from fusion_core.data.roles import ROLE_UNITS
from fusion_core.installation import data_folder
from fusion_core.profile.profile import Profile
from fusion_sim.drive import START_NS, SimulatedDrive
from fusion_sim.judging.measures import MEASURES


def test_bundled_run_starts_as_its_scenario_does_and_says_that_it_is_simulated():
    profile = Profile("simulated")
    source = RecordedInput([data_folder("bags") / "test_track"], profile, outputs=True)
    drive = SimulatedDrive("test_track", profile, 1)
    sensors = {profile.role_of(each.sensor) for _, each in islice(source, 2000)}
    for (made_ns, own), (arrival_ns, report) in zip(islice(drive, 1500), source, strict=False):
        assert (arrival_ns, report.sensor, report.stamp_ns) == (made_ns, own.sensor, own.stamp_ns)
        # One step of a sensor's resolution: another maths library may round the other way.
        for key, value in own.items():
            assert report[key] == pytest.approx(value, abs=0.11, nan_ok=True)
    assert (source.labels, sensors) == (
        ["Simulated data."],
        ROLE_UNITS.keys() - {"objects", "brake_system"},
    )


def test_bundled_bags_stay_small():
    assert sum(file.stat().st_size for file in data_folder("bags").rglob("*")) < 5_000_000


def test_a_seed_gives_the_same_noise_every_time_and_another_seed_other():
    one, again, other = (
        list(islice(SimulatedDrive("slow_target", Profile(), seed), 80)) for seed in (1, 1, 2)
    )
    assert one == again != other


def test_air_brakes_take_their_time_and_let_go_when_the_command_runs_out(drive_of):
    drive = drive_of(f"duration: 3\ntruck: {{speed: 20}}\n{CRITERIA}")
    decision = DataContainer("actuator.acceleration", START_NS, {"winner": "p", "demand": -6.0})
    accelerations = {}
    for _ in drive:
        drive.obey(with_origin(decision, ("gate", 0, 1, 1, START_NS + 15 * 10**8, ())))
        accelerations[round(drive.world.time_s, 1)] = drive.world.truck.acceleration
    assert accelerations[0.1] > -0.2
    assert -4.5 < accelerations[0.4] < -3
    assert accelerations[1.4] == pytest.approx(-6, abs=0.1)
    assert accelerations[2.9] > 0


def test_each_sensor_has_its_own_rate_delay_dropouts_and_false_returns(drive_of):
    sensors = (
        "{radar: {false_returns: 3, dropouts: 0}, left_radar: {dies: 1}, "
        "camera: {rate: 5 Hz, delay: 250 ms, dropouts: 0}, imu: {dropouts: 0.5}}"
    )
    arrivals = list(drive_of(f"duration: 4\nsensors: {sensors}\n{CRITERIA}"))

    def of(sensor):
        return [(at - each.stamp_ns, each) for at, each in arrivals if each.sensor == sensor]

    assert (len(of("camera")), {delay for delay, _ in of("camera")}) == (19, {250_000_000})
    assert 70 < len(of("imu")) < 130
    assert 15 < len(of("left_radar")) <= 20
    assert min(len(scan["x"]) for _, scan in of("right_radar")) >= 3


def test_what_never_happened_fails_its_criterion(drive_of):
    criteria = [f"{{measure: {name}, at_least: -99}}" for name in MEASURES]
    drive = drive_of(
        f"duration: 3\ntruck: {{speed: 9}}\ncriteria: [{', '.join(criteria)}]", "truck"
    )
    list(drive)
    assert {each.measure for each in drive.verdicts() if not each.passes} == {
        "warning_before_braking",
        "two_modes_before_braking",
        "time_to_collision_at_braking",
        "speed_lost_while_warning",
        "overshoot_at_warning",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("criteria: []", "criteria: List should have at least 1"),
        ("criteria: [{measure: clearence, at_least: 1}]", "Did you mean 'clearance'"),
        ("criteria: [{measure: clearance}]", "give at_least, at_most or both"),
        ("criteria: [{measure: clearance, at_leest: 1}]", "Did you mean 'at_least'"),
        ("criteria: [{measure: clearance, at_least: 3 kg}]", "cannot be converted"),
        ("criteria: [{measure: clearance, at_least: 1, from: 9}]", "outside the duration"),
        (CRITERIA + "truck: {speed: 80}", "line 3: truck.speed: .* less than or equal to 40"),
        (CRITERIA + "road: [{radius: 100, turn: 90}]", "write '90 deg'"),
        (CRITERIA + "road: [{radius: 100}]", "or a radius and a turn"),
        (CRITERIA + "sensors: {rader: {dies: 1}}", "Did you mean 'radar'"),
        (CRITERIA + "traffic: {a: {gap: 9, kind: lorry}}", "unknown kind 'lorry'"),
        (CRITERIA + "extends: stationary", "Did you mean 'stationary_target'"),
        (CRITERIA + "truck: {lane: 2}", "the lanes are 0 to 1. For more, give 'lanes'"),
        (CRITERIA + "gradient: -7", "write it like '-7 %'"),
        (CRITERIA + "road: [{radius: 3, turn: 1}]", "no less than 4 m"),
        (CRITERIA + "road: [{radius: 6, turn: 1}]", "no room for the inner barrier"),
        (CRITERIA + "driver: [{cruise: 80}]", "driver.0.cruise: .*less than or equal to 40"),
        (CRITERIA + "driver: [{when: {gap: 9, warning: 1}}]", "give one of gap"),
        (CRITERIA + "driver: [{when: {gap: 9, to: cat}}]\ntraffic: {car: {gap: 9}}", "mean 'car'"),
        (CRITERIA + "traffic: {a: {gap: 9, script: [{speed: 1}]}}", "say when"),
        (CRITERIA + "traffic: {a: {gap: 9, heading: 90}}", "write '90 deg'"),
        (CRITERIA + "traffic: {a: {gap: 9, path: [], script: [{at: 1, lane: 1}]}}", "no lane"),
        (CRITERIA + "sensors: {wheels: {range: 9}}", "'wheels' has no range"),
        (CRITERIA + "sensors: {imu: {bias: 1 m}}", "imu.bias: 'm' cannot be converted"),
        (CRITERIA + "sensors: {radar: {misalignment: 2}}", "write '2 deg'"),
        (CRITERIA + "sensors: {radar: {reports: [{values: {x: [1], y: []}}]}}", "of one length"),
        (CRITERIA + "sensors: {v: {reports: [{values: {a: truth.sped}}]}}", "mean 'speed'"),
        (CRITERIA + "sensors: {truth: {reports: [{values: {a: 1}}]}}", "the ground truth's"),
        (CRITERIA + "truck: {speed: 60..20 km/h}", "from a lower number to a higher"),
        (CRITERIA + "truck: {speed: 20..200 km/h}", "less than or equal to 40"),
        ("criteria: [{always: truth.gap = 1}]", "line 2: criteria.0.always: .* write '=='"),
        ("criteria: [{always: truth.gap > 1, at_least: 1}]", "'at_least' goes only with"),
        ("criteria: [{always: truth.gap > 1, never: truth.gap < 1}]", "give one of"),
        ("criteria: [{at_some_time: truth.gap > 1, for: 6}]", "longer than the time"),
        ("criteria: [{measure: mine.gap, at_least: 1}]", "always: mine.gap > 0"),
        ("criteria: [{measure: clearance, at_least: 1, cause: a}]", "a measure of warnings"),
        ("sensors: {driver: {reports: [{values: {brak: true}}]}}", "Did you mean 'brake'"),
        ("sensors: {wheels: {reports: [{values: {speed: [1, 2]}}]}}", "no list"),
        ("sensors: {v2v: {reports: [{values: {a: 1 m}}, {values: {a: 2 s}}]}}", "1.values.a"),
        (f"sensors: {{v2v: {{reports: [{{values: {{a: {2**63}}}}}]}}}}", "64-bit"),
        ("sensors: {actuator.warning: {reports: [{values: {level: 1}}]}}", "the gate's"),
        ("criteria: [{function: nowhere.py:check}]", "there is no file"),
    ],
)
def test_mistake_in_a_scenario_is_named(drive_of, text, message):
    with pytest.raises(UserError, match=message):
        drive_of(f"duration: 5 s\n{text}")
