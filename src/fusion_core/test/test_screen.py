import random

import pytest

from fusion_core import DataContainer, UserError
from fusion_core.adapters.findings import Findings
from fusion_core.adapters.screen import Screen
from fusion_core.adapters.stamping import stamped
from fusion_core.data.container import with_origin
from fusion_core.data.numbering import Numbering
from fusion_core.data.topics import BRIDGE_SOURCE
from fusion_core.engine.intake.warnings import offset_message
from fusion_core.profile.profile import Profile
from fusion_core.store.summary import Counts

SPEED = 17.0


@pytest.fixture
def profile(tmp_path):
    def profile(text=""):
        (tmp_path / "vehicle.yaml").write_text(f"extends: truck\n{text}")
        return Profile(str(tmp_path / "vehicle.yaml"))

    return profile


def screened(profile, sensor, values_at, seconds=4, refuses=True, speed=SPEED):
    screen, passed = Screen(profile, Findings(), refuses=refuses), []
    for step in range(1, seconds * 20):
        stamp_ns = step * 50_000_000
        if sensor != "wheels":
            screen.passed(DataContainer("wheels", stamp_ns, {"speed": speed}))
        passed.append(screen.passed(DataContainer(sensor, stamp_ns, values_at(step / 20))))
    return passed


def traffic(misread):
    """A slower car and a post."""
    return lambda t: {
        "x": [150 - 7 * t, 190 - SPEED * t],
        "y": [0, 4],
        "vx": [misread(-7, t), misread(-SPEED, t)],
    }


def recorded(report):
    return with_origin(report, Numbering(BRIDGE_SOURCE).next(report.sensor))


@pytest.mark.parametrize(
    ("misread", "advice"),
    [
        (lambda vx, t: vx + SPEED, "velocity: ground"),
        (lambda vx, t: -vx, "velocity: opposite"),
        (lambda vx, t: vx * 3.6, "unit: km/h"),
        (lambda vx, t: vx * 2.24, "other speeds"),
    ],
)
def test_velocities_that_contradict_the_positions_from_the_start_are_refused(
    profile, misread, advice
):
    with pytest.raises(UserError, match=f"velocities of 'radar' contradict.*{advice}"):
        screened(profile(), "radar", traffic(misread))
    last = screened(profile(), "radar", traffic(misread), refuses=False)[-1]
    assert set(last) == {"x", "y", "distrusted_vx"}


def test_velocities_that_go_wrong_in_mid_run_are_distrusted_until_they_fit_again(profile, caplog):
    passed = screened(profile(), "radar", traffic(lambda vx, t: -vx if 2 < t < 5 else vx), 8)
    assert ["vx" in passed[second * 20 - 2] for second in (2, 4, 5, 7)] == [
        True,
        False,
        False,
        True,
    ]
    assert [each.levelname for each in caplog.records if "contradict" in each.message] == ["ERROR"]


@pytest.mark.parametrize("count", [1, 3, 10, 40, 300])
def test_clutter_contradicts_nothing(profile, count):
    chance = random.Random(count)

    def clutter(t):
        places = [(chance.uniform(5, 120), chance.uniform(-4, 4)) for _ in range(count)]
        return {"x": [x for x, _ in places], "y": [y for _, y in places], "vx": [-SPEED] * count}

    assert all("vx" in each for each in screened(profile(), "radar", clutter, 60))


def test_velocity_over_the_ground_is_made_relative_once(profile):
    vehicle = profile("sensors: {radar: {velocity: ground}}")
    last = screened(vehicle, "radar", traffic(lambda vx, t: vx + SPEED))[-1]
    assert (list(last["vx"]), list(last["ground_vx"])) == ([-7, -SPEED], [10, 0])
    assert screened(vehicle, "radar", lambda t: dict(last), 1)[-1]["vx"][0] == -7
    alone = Screen(vehicle, Findings(), refuses=True)
    assert "vx" not in alone.passed(DataContainer("radar", 1, traffic(lambda vx, t: 0)(0)))


@pytest.mark.parametrize(
    ("sensor", "key", "value_at", "unit"),
    [
        ("wheels", "speed", lambda t: 40 + 8 * t, "km/h"),
        ("wheels", "speed", lambda t: 9000, "mm/s"),
        ("imu", "yaw_rate", lambda t: -1.4, "deg/s"),
        ("steering", "angle", lambda t: 75, "deg"),
        ("engine", "speed", lambda t: 1300, "rpm"),
        ("driver", "accelerator", lambda t: 35, "%"),
        ("lane", "left", lambda t: 170, "cm"),
    ],
)
def test_signal_that_no_truck_has_is_refused_with_its_likely_unit(
    profile, sensor, key, value_at, unit
):
    with pytest.raises(UserError, match=f"'{sensor}' gives .* as its {key}.* may be in {unit}\\."):
        screened(profile(), sensor, lambda t: {key: value_at(t)})
    last = screened(profile(), sensor, lambda t: {key: value_at(t)}, refuses=False)[-1]
    assert list(last) == [key if key == "accelerator" else f"distrusted_{key}"]


def test_signal_that_leaps_past_its_limit_is_a_fault_and_the_run_goes_on(profile):
    passed = screened(profile(), "wheels", lambda t: {"speed": 71.1 if 1 < t < 3 else 12.0})
    assert [next(iter(passed[n])) for n in (30, 50, 70)] == ["speed", "distrusted_speed", "speed"]


def test_what_a_run_has_recorded_is_never_refused(profile):
    findings = Findings()
    screen = Screen(profile(), findings, refuses=True)
    for step in range(60):
        last = screen.passed(recorded(DataContainer("wheels", step * 10**8, {"speed": 80.0})))
        findings.doubt("Its raw topic is unclear.", "wheels")
    assert list(last) == ["distrusted_speed"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("vehicle: {wheelbase: 3800}", "wheelbase.*'3800 mm'"),
        ("vehicle: {height: 395}", "height.*'395 cm'"),
        ("vehicle: {width: 102}", "width.*'102 inch'"),
        ("sensors: {radar: {mount: {x: 5100}}}", "'5100 mm'"),
        ("sensors: {radar: {delay: 120}}", "'120 ms'"),
    ],
)
def test_size_that_no_truck_has_is_refused_and_the_advice_is_taken(profile, text, advice):
    with pytest.raises(UserError, match=advice) as caught:
        profile(text)
    written = str(caught.value).split("'")[-2]
    profile(text.replace(written.split()[0], written))


def test_delay_is_taken_off_a_stamp_once(profile):
    vehicle = profile("sensors: {radar: {delay: 80 ms}, camera: {delay: 0.1, stamps: arrival}}")
    early = stamped(DataContainer("radar", 10**9, {}), 2 * 10**9, vehicle)
    assert early.stamp_ns == stamped(recorded(early), 2 * 10**9, vehicle).stamp_ns == 920_000_000
    assert stamped(DataContainer("camera", 5, {}), 10**9, vehicle).stamp_ns == 900_000_000


def test_only_a_sensor_on_another_clock_is_told_to_stamp_on_arrival():
    assert "stamps: arrival" not in offset_message("gnss", Counts(far_by_ns=-3 * 10**9))
    assert "stamps: arrival" in offset_message("gnss", Counts(far_by_ns=-37 * 10**9))


def test_wrong_velocities_are_found_among_dense_returns_that_come_and_go(profile):
    chance = random.Random(4)
    posts = [(chance.uniform(0, 260), chance.uniform(-12, 12)) for _ in range(300)]

    def returns(t):
        seen = [(x - SPEED * t, y) for x, y in posts if chance.random() < 0.5]
        x, y = zip(*[(x, y) for x, y in seen if 5 < x < 120], strict=True)
        return {"x": x, "y": y, "vx": [0.0] * len(x)}

    with pytest.raises(UserError, match="velocity: ground"):
        screened(profile(), "radar", returns, 6)


@pytest.mark.parametrize("speed", [6.0, 25.0])
def test_barriers_reflection_that_slides_along_contradicts_nothing(profile, speed):
    wall = {"x": [12, 30, 55], "y": [3, 3, 3], "vx": [-speed] * 3}
    assert "vx" in screened(profile(), "radar", lambda t: wall, speed=speed)[-1]


@pytest.mark.parametrize("share", [0.0, 0.3, 0.6])
def test_point_that_slides_along_one_long_vehicle_contradicts_nothing(profile, share):
    def passed(t):
        return {"x": [40 - 8 * share * t], "y": [3.0], "vx": [-8.0]}

    assert all("vx" in each for each in screened(profile(), "radar", passed))


def test_velocities_can_be_turned_round_or_ignored(profile):
    wrong = traffic(lambda vx, t: -vx)
    opposite = screened(profile("sensors: {radar: {velocity: opposite}}"), "radar", wrong)
    ignored = screened(profile("sensors: {radar: {velocity: ignored}}"), "radar", wrong)
    assert (opposite[-1]["vx"][0], set(ignored[-1])) == (-7, {"x", "y", "ignored_vx"})
