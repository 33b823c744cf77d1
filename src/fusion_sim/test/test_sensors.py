import cmath
import math
from random import Random

import numpy as np
import pytest
from sim_rig import BUMPER, points, reports_of, seconds

from fusion_core import Kind
from fusion_sim.sensors.view import View
from fusion_sim.world.bodies import BUILDS, Body
from fusion_sim.world.geometry import Outline, Pose

BARE = "duration: 4\nbarriers: false\n"
CLEAN = "sensors: {radar: {false_returns: 0}, camera: {false_returns: 0}}\n"


def near(found, x, y=0.0, within=2.0):
    return found[np.abs(found - complex(BUMPER + x, y)) < within]


@pytest.mark.parametrize("sensor", ["radar", "camera"])
def test_car_hides_what_is_behind_it_until_it_moves_aside(drive_of, sensor):
    traffic = "traffic: {lead: {gap: 20, script: [{at: 2, lane: 1, within: 1}]}, hidden: {gap: 40}}"
    scans = reports_of(drive_of(BARE + CLEAN + traffic), sensor)
    before, after = ([e for e in scans if a < seconds(e) < b] for a, b in ((0, 2), (3, 4)))
    assert len(near(points(before), 40, within=8)) == 0
    assert len(near(points(after), 40, within=4)) >= 0.8 * len(after)


def test_sensor_that_sits_high_sees_over_a_car_and_not_over_a_truck(drive_of, tmp_path):
    (tmp_path / "high.yaml").write_text("extends: simulated\nsensors: {camera: {mount: {z: 3}}}")
    seen = {}
    for kind in "car", "truck":
        traffic = f"traffic: {{lead: {{gap: 10, kind: {kind}}}, far: {{gap: 60}}}}"
        scans = reports_of(drive_of(BARE + CLEAN + traffic, str(tmp_path / "high.yaml")), "camera")
        seen[kind] = len(near(points(scans), 60, within=8)) > 30
    assert seen == {"car": True, "truck": False}


def test_what_shows_is_what_rays_reach_first():
    random, checked = Random(1), 0
    for _ in range(90):
        bodies = []
        while len(bodies) < 6:
            build = BUILDS[random.choice(["car", "truck", "pedestrian"])]._replace(height=2.0)
            centre, axis = (
                cmath.rect(r, random.uniform(-4, 4)) for r in (random.uniform(4, 40), 1)
            )
            outline = Outline(centre, axis, build.length / 2, build.width / 2)
            others = [Outline(0j, 1, 0.1, 0.1), *(each.outline for each in bodies)]
            if all(outline.separation(each) > 0 for each in others):
                bodies.append(Body(str(len(bodies)), 0, build, outline, *[0.0] * 8))
        half = random.choice([0.4, 1.3, 3.0, math.pi])
        view = View(bodies, Pose(0j, 1), 0.0, 100.0, half)
        for bearing in (random.uniform(-math.pi, math.pi) for _ in range(20)):
            ray, hits = np.arange(0, 60, 0.01) * cmath.rect(1, bearing), []
            for body in bodies:
                own = (ray - body.outline.centre) / body.outline.axis
                inside = (abs(own.real) < body.outline[2]) & (abs(own.imag) < body.outline[3])
                hits += [(inside.argmax(), body.name)] if inside.any() else []
            shown = [
                each.body.name
                for each in view.sightings
                for low, high in each.visible
                if (bearing - low) % math.tau < high - low
            ]
            assert shown == ([min(hits)[1]] if hits and abs(bearing) < half else [])
            checked += len(hits) > 1
    assert checked > 30


def test_tracked_radar_gives_the_near_end_with_its_old_errors_and_an_rcs(drive_of):
    traffic = "traffic: {car: {gap: 60}, oncoming: {gap: 94.5, lane: 1, heading: 180 deg}}"
    scans = reports_of(drive_of("duration: 30\nbarriers: false\n" + CLEAN + traffic), "radar")
    rear, front = near(points(scans), 60), near(points(scans), 90, 3.5, within=3)
    assert (rear.mean(), front.mean()) == pytest.approx((65.1, 95.1 + 3.5j), abs=0.1)
    assert (rear.real.std(), rear.imag.std()) == pytest.approx((0.2, 0.445), rel=0.1)
    assert len(rear) / len(scans) == pytest.approx(0.95, abs=0.03)
    assert np.concatenate([each["rcs"] for each in scans]).mean() == pytest.approx(10, abs=0.5)


def test_child_is_a_pedestrian_that_the_radar_finds_late(drive_of):
    ranges = {}
    for kind in "child", "pedestrian", "car":
        text = f"duration: 8\ntruck: {{speed: 20}}\ntraffic: {{a: {{gap: 190, kind: {kind}}}}}\n"
        drive = drive_of(text + "barriers: false\n" + CLEAN)
        ranges[kind] = points(reports_of(drive, "radar")).real.max() - BUMPER
        if kind == "child":
            kinds = np.concatenate([each["kind"] for each in reports_of(drive, "camera")])
            assert np.median(kinds) == Kind.PEDESTRIAN
    assert ranges == pytest.approx({"child": 76, "pedestrian": 101, "car": 180}, abs=3)


def test_cluster_radar_gives_several_returns_from_the_faces_that_it_sees(drive_of):
    traffic = "traffic: {bus: {gap: 10, lane: 1, kind: bus, speed: 0.01}}"
    scans = reports_of(drive_of(BARE + traffic), "radar")
    found = points(reports_of(drive_of(BARE + traffic, "simulated_clusters"), "radar")) - BUMPER
    on_bus = found[(found.real > 9) & (found.real < 23) & (abs(found.imag - 3.4) < 1.5)]
    rear, side = on_bus[on_bus.real < 11], on_bus[on_bus.real > 12]
    assert (len(rear) > len(scans), len(side) > len(scans) / 2) == (True, True)
    assert np.median(side.imag) == pytest.approx(3.5 - 2.55 / 2, abs=0.2)


def test_cluster_radar_sees_the_barriers_the_roadside_and_the_ground(drive_of):
    drive = drive_of("duration: 20\ntruck: {speed: 20}\n" + CLEAN, "simulated_clusters")
    scans = reports_of(drive, "radar")
    found = points(scans)
    found = found[found.real < 50]
    rail, beyond, ground = (
        np.sum((low < found.imag) & (found.imag < high))
        for low, high in ((-5.1, -3.9), (-30, -6), (-2, 4))
    )
    assert (rail > 2 * len(scans), beyond > len(scans), 0 < ground < len(scans)) == (True,) * 3
    sights = points(scans) - BUMPER
    rates = np.concatenate([e["vx"] + 1j * e["vy"] for e in scans]) * np.abs(sights) / sights
    assert rates.real == pytest.approx(-20 * np.cos(np.angle(sights)), abs=0.7)


@pytest.mark.parametrize("vehicle", ["simulated", "simulated_clusters"])
def test_sign_overhead_looks_like_an_obstacle_until_it_leaves_the_beam(drive_of, vehicle):
    text = "duration: 5\ntruck: {speed: 20}\nsigns: [100 m]\nlanes: 1\nbarriers: false\n" + CLEAN
    drive = drive_of(text, vehicle)
    ranges = [
        x - BUMPER
        for scan in reports_of(drive, "radar")
        for x, y in zip(scan["x"], scan["y"], strict=True)
        if abs(x - (100 - 20 * seconds(scan))) < 0.7 and abs(y) < 2
    ]
    assert (len(ranges) > 30, min(ranges)) == (True, pytest.approx(39.5, abs=2))
    assert len(points(reports_of(drive, "camera"))) == 0


def test_barrier_mirrors_a_car_now_and_then(drive_of):
    text = "duration: 30\ntruck: {speed: 20}\ntraffic: {a: {gap: 50, speed: 20}}\n" + CLEAN
    scans = reports_of(drive_of(text), "radar")
    assert 0.05 < len(near(points(scans), 50, -9.0)) / len(scans) < 0.15
    assert len(near(points(reports_of(drive_of(text + "barriers: false"), "radar")), 50, -9)) == 0


@pytest.mark.parametrize("fog", ["visibility: 30 m\nsensors: {", "sensors: {camera: {range: 30}, "])
def test_fog_shortens_the_cameras_range_and_not_the_radars(drive_of, fog):
    text = f"duration: 4\ntruck: {{speed: 20}}\ntraffic: {{a: {{gap: 90}}}}\n{fog}imu: {{}}}}"
    drive = drive_of(text)
    assert 25 < points(reports_of(drive, "camera")).real.max() - BUMPER < 33
    assert len(near(points(reports_of(drive, "radar")), 85, within=5)) > 3


def test_sensor_that_is_turned_left_reports_things_too_far_right(drive_of):
    faults = "{misalignment: 2 deg, bias: 3 m, false_returns: 0}"
    text = f"traffic: {{a: {{gap: 50}}}}\nsensors: {{radar: {faults}, camera: {faults}}}"
    drive = drive_of("duration: 20\nbarriers: false\n" + text)
    for sensor in "radar", "camera":
        seen = points(reports_of(drive, sensor)).mean() - BUMPER
        assert seen == pytest.approx(cmath.rect(53, math.radians(-2)), abs=0.25)


def test_bias_is_in_the_main_values_unit_and_a_stuck_sensor_keeps_fresh_stamps(drive_of):
    faults = "sensors: {imu: {bias: 1 deg/s}, wheels: {stuck: 1 s, returns: 3 s}}"
    drive = drive_of(BARE + "truck: {speed: 20}\ndriver: [{brake: 3}]\n" + faults)
    rates = [each["yaw_rate"] for each in reports_of(drive, "imu")]
    assert math.degrees(np.mean(rates)) == pytest.approx(1.02, abs=0.03)
    wheels = reports_of(drive, "wheels")
    stuck = [each for each in wheels if 1 <= seconds(each) < 3]
    assert (len(stuck) > 95, len({each["speed"] for each in stuck})) == (True, 1)
    assert wheels[-1]["speed"] < stuck[0]["speed"] - 8


def test_scripted_sensor_sends_constants_and_the_truth_in_si(drive_of):
    drive = drive_of(
        BARE
        + """
traffic: {leader: {gap: 30, speed: 36 km/h, leaves: 3 s}}
sensors:
  v2v:
    rate: 10 Hz
    delay: 50 ms
    reports:
      - {values: {speed: truth.leader.speed, limit: 72 km/h, mode: join, size: 3 trucks, n: 2}}
      - {at: 1 s, until: 2 s, values: {mode: brake}}
  button: {reports: [{at: 1, values: {is_down: true}}, {when: {gap: -1}, values: {gaps: [1 cm]}}]}
  driver: {reports: [{at: 2 s, values: {parking_brake: true}}]}
"""
    )
    messages = reports_of(drive, "v2v")
    values = {"speed": 10.0, "limit": 20.0, "mode": "join", "size": "3 trucks", "n": 2}
    assert dict(messages[0]) == pytest.approx(values)
    assert messages[0].units == {"speed": "m/s", "limit": "m/s"}
    assert [each["mode"] for each in messages] == ["join"] * 10 + ["brake"] * 10 + ["join"] * 10
    pressed = [(seconds(e), list(e), e.units) for e in reports_of(drive, "button")]
    assert pressed == [(0.0, ["gaps"], {"gaps": "m"}), (1.0, ["is_down"], {})]
    switches = reports_of(drive, "driver")
    assert all(each.get("parking_brake", False) == (seconds(each) >= 2) for each in switches)
    assert "brake" in switches[-1]
