"""`localization` with a map, on made-up drives and roads."""

import logging
import math
import re
import subprocess

import numpy as np
import osmium
import pytest
from made_up_drives import drive, honest_share, outage, road_along, worst, write_map

from fusion_core import UserError
from fusion_plugins.localization.geodesy import GeoPosition
from fusion_plugins.localization.roads.nearby import NearbyRoads
from fusion_plugins.localization.roads.road_map import RoadMap

TIMED_OUT = "<remark> runtime error: Query timed out </remark>"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FUSION_CACHE", str(tmp_path / "cache"))


def blocks(time_s):
    """Straight for 20 s, and then a quarter turn to the left or the right."""
    is_turning = time_s % 25 >= 20
    return 10.0, is_turning * math.pi / 100 * (1 if time_s % 50 < 25 else -1)


def straight(time_s):
    return 15 + 3 * math.sin(time_s / 4), 0.0


def road_at(bench, time_s):
    results = bench.results("road")
    return next(each for each in results if each.stamp_ns - results[0].stamp_ns >= time_s * 1e9)


@pytest.mark.parametrize("left_m", [1.5, -1.5], ids=["keeping right", "keeping left"])
def test_roads_hold_the_pose_and_go_on_teaching_bias_and_scale(tmp_path, left_m):
    file = write_map(tmp_path / "m.osm", (road_along(blocks, 0, 300, left_m), {}))
    bench, poses = drive(
        300, blocks, bias=0.004, drift=1e-5, scale=1.02, spoil=outage(10), map=file
    )
    assert worst(poses, 60) < 3.5
    assert honest_share(poses) == 1
    assert np.median([pose["accuracy"] for *_, pose in poses]) < 3
    learnt = bench.results("calibration")[-1]
    assert learnt["gyro_bias"] == pytest.approx(0.007, abs=5e-4)
    assert learnt["speed_scale"] == pytest.approx(1 / 1.02, abs=0.004)


def test_with_sound_fixes_even_a_shifted_map_leaves_the_pose_as_it_is(tmp_path):
    file = write_map(tmp_path / "m.osm", ([each + 3 for each in road_along(blocks, 0, 80)], {}))
    (bench, mapped), (_, plain) = (drive(80, blocks, map=each) for each in (file, None))
    assert [each[1] for each in mapped] == pytest.approx([each[1] for each in plain], abs=0.01)
    assert road_at(bench, 60)["way"] == 1


def test_same_drive_gives_the_same_poses_from_the_cache_and_from_pbf(tmp_path, monkeypatch):
    file = write_map(tmp_path / "m.osm", (road_along(blocks, 0, 60), {}))
    with osmium.SimpleWriter(tmp_path / "m.osm.pbf") as writer:
        osmium.apply(file, writer)

    def poses(of):
        return [dict(each[3]) for each in drive(60, blocks, spoil=outage(10), map=of)[1]]

    first = poses(file)
    assert poses(tmp_path / "m.osm.pbf") == first
    monkeypatch.delattr(subprocess, "run")
    assert poses(file) == first


def test_of_two_roads_side_by_side_the_less_likely_is_kept_until_the_truck_follows_it(tmp_path):
    def turning_off(time_s):
        return straight(time_s)[0], -0.001 * (time_s > 50)

    through, ramp = road_along(straight, 0, 80, 0.5), road_along(turning_off, 0, 80, -3.0)
    file = write_map(tmp_path / "m.osm", (through, {"oneway": "yes"}), (ramp, {"oneway": "yes"}))
    bench, poses = drive(80, turning_off, bias=0.003, spoil=outage(8), map=file)
    assert [road_at(bench, time_s)["way"] for time_s in (10, 75)] == [1, 2]
    assert road_at(bench, 75)["probability"] > 0.9
    assert honest_share(poses) == 1


def test_off_the_map_it_lets_go_and_says_so_and_finds_the_road_again(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    ways = (road_along(blocks, 0, 60), {}), (road_along(blocks, 115, 200), {})
    file = write_map(tmp_path / "m.osm", *ways)
    bench, poses = drive(200, blocks, bias=0.004, drift=1e-5, spoil=outage(10), map=file)
    assert [dict(road_at(bench, 90)), road_at(bench, 190)["way"]] == [{"present": False}, 2]
    assert honest_share(poses) == 1
    assert worst(poses, 170) < 3.0
    assert re.findall("lets go|map again", caplog.text) == ["lets go", "map again"]


def test_road_beside_one_that_the_map_lacks_is_not_taken_for_certain(tmp_path):
    def aside(time_s):
        return 15.0, 0.004 * ((40 <= time_s < 44) - (44 <= time_s < 48))

    file = write_map(tmp_path / "m.osm", (road_along(lambda _: (15.0, 0.0), 0, 120), {}))
    bench, poses = drive(120, aside, spoil=outage(30), map=file)
    assert not road_at(bench, 50)["present"]
    assert honest_share(poses) == 1


@pytest.mark.parametrize(
    ("own", "bending", "straight_on"),
    [
        ({"highway": "primary"}, {"highway": "primary"}, {"highway": "track"}),
        ({"name": "A"}, {"name": "A"}, {"name": "B"}),
        ({}, {}, {"oneway": "-1"}),
    ],
)
def test_curvature_follows_the_main_road_at_a_junction(tmp_path, own, bending, straight_on):
    road = road_along(blocks, 0, 30)
    onward = [road[20], 2 * road[20] - road[10]]
    ways = (road[:21], own), (road[20:], bending), (onward, straight_on)
    found = road_at(drive(12, blocks, map=write_map(tmp_path / "m.osm", *ways))[0], 10)
    assert found["curvature"].max() == pytest.approx(math.pi / 100, abs=0.002)


@pytest.mark.parametrize("name", ["M.OSM", "map", "map.osm.txt"])
def test_map_is_read_under_any_name_and_without_what_an_editor_has_deleted(tmp_path, name):
    file = write_map(tmp_path / name, ([0, 100], {}), ([0, 100j], {}))
    text = file.read_text().replace("<osm ", "<osm generator='JOSM' ")
    file.write_text(text.replace('<way id="1"', "<way id='1' action='delete'"))
    assert RoadMap(file).ways["id"].tolist() == [2]


def test_road_has_the_name_the_limit_for_a_truck_and_the_bend_in_the_next_way(tmp_path):
    tags = {"name": "Södra <Vägen>", "maxspeed": "60 mph", "maxspeed:hgv": "80"}
    ways = (road_along(blocks, 0, 15), tags), (road_along(blocks, 15, 60)[::-1], {"ref": "E6"})
    bench, _ = drive(40, blocks, map=write_map(tmp_path / "m.osm", *ways))
    road, later = road_at(bench, 10), road_at(bench, 35)
    assert (road["name"], road["speed_limit"]) == ("Södra <Vägen>", pytest.approx(80 / 3.6))
    assert (later["name"], math.isnan(later["speed_limit"])) == ("E6", True)
    for of, ahead_m, curvature in ((road, 50, 0), (road, 120, 1), (road, 200, 0), (later, 120, -1)):
        found = np.interp(ahead_m, of["distance"], of["curvature"])
        assert found == pytest.approx(curvature * math.pi / 100, abs=0.002)


def test_curvature_ends_where_the_road_ends_at_another(tmp_path):
    road = road_along(straight, 0, 20)
    across = (road[-1] - road[-2]) * 5j
    file = write_map(
        tmp_path / "m.osm", (road, {}), ([road[-1] - across, road[-1], road[-1] + across], {})
    )
    found = road_at(drive(12, straight, map=file)[0], 10)
    assert found["distance"][-1] == pytest.approx(abs(road[-1] - road[10]), abs=12)
    assert np.abs(found["curvature"]).max() < 1e-3


def test_map_of_another_place_is_refused_by_name(tmp_path):
    file = write_map(tmp_path / "far.osm", ([9000, 9100], {}))
    with pytest.raises(UserError, match=r"far\.osm is of another place.* 9\.0 km"):
        drive(2, map=file)


@pytest.mark.parametrize(
    ("name", "change", "why"),
    [
        ("m.osm", lambda text: text[: len(text) // 2], "damaged"),
        ("m.osm", lambda text: "", "damaged"),
        ("m.osm", lambda text: text.replace('lat="57', 'lat="x'), "damaged"),
        ("m.osm", lambda text: text.replace("</osm>", TIMED_OUT + "</osm>"), "timed out"),
        ("m.pbf", lambda text: text, "damaged"),
        ("m.osm", lambda text: text.replace("residential", "footway"), "no roads"),
        ("m.osm", lambda text: re.sub("<node.*", "", text), "lacks their nodes"),
    ],
)
def test_damaged_map_is_refused_by_name(tmp_path, name, change, why):
    text = write_map(tmp_path / "whole.osm", (road_along(blocks, 0, 30), {})).read_text()
    (tmp_path / name).write_text(change(text))
    with pytest.raises(UserError, match=f"{name} cannot be used: .*{why}"):
        RoadMap(tmp_path / name)


def test_extract_with_cut_ways_before_their_nodes_and_ids_of_an_editor_is_read(tmp_path):
    places = {1: 179.999, -2: -179.999, 4: -179.99, 5: -179.9}
    nodes = "".join(f'<node id="{n}" lat="-16.8" lon="{each}"/>' for n, each in places.items())
    way = "".join(f'<nd ref="{n}"/>' for n in (9, 1, -2, 3, 4, 4, 5))
    text = f'<osm version="0.6"><way id="-7">{way}<tag k="highway" v="trunk"/></way>{nodes}</osm>'
    (tmp_path / "m.osm").write_text(text)
    road_map = RoadMap(tmp_path / "m.osm")
    for longitude, length_m in ((180.0, 213), (-179.95, 9593)):
        near = NearbyRoads(road_map, GeoPosition(*np.radians([-16.8, longitude])), 50.0)
        assert near.lengths.tolist() == pytest.approx([length_m], abs=1)
