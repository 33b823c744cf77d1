from itertools import islice

import pytest

from fusion_core import DataContainer, UserError
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.data.container import with_origin
from fusion_core.data.roles import ROLE_UNITS
from fusion_core.installation import data_folder
from fusion_core.profile.profile import Profile
from fusion_sim.drive import START_NS, SimulatedDrive
from fusion_sim.measures import MEASURES

CRITERIA = "criteria: [{measure: final_speed, at_least: 0}]\n"


@pytest.fixture
def drive_of(tmp_path):
    def load(text, vehicle="simulated"):
        (tmp_path / "mine.yaml").write_text(text)
        return SimulatedDrive(str(tmp_path / "mine.yaml"), Profile(vehicle), 1)

    return load


def test_bundled_run_starts_as_its_scenario_does_and_says_that_it_is_simulated():
    profile = Profile("simulated")
    source = RecordedInput([data_folder("bags") / "test_track"], profile, outputs=True)
    made = islice(SimulatedDrive("test_track", profile, 1), 2000)
    sensors = set()
    for (made_ns, own), (arrival_ns, report) in zip(made, source, strict=False):
        assert (arrival_ns, report.sensor, report.stamp_ns) == (made_ns, own.sensor, own.stamp_ns)
        # One step of a sensor's resolution: another maths library may round the other way.
        for key, value in own.items():
            assert report[key] == pytest.approx(value, abs=0.11, nan_ok=True)
        sensors.add(profile.role_of(report.sensor))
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
    ],
)
def test_mistake_in_a_scenario_is_named(drive_of, text, message):
    with pytest.raises(UserError, match=message):
        drive_of(f"duration: 5 s\n{text}")
