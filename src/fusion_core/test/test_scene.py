"""The scene from above, what a plugin adds to it, and its picture in the report."""

import math

import numpy as np
import pytest

from fusion_core import Box, DataContainer, Line, Plugin, Points, Polygon, Text, on
from fusion_core.analysis.recent_reports import RecentReports
from fusion_core.analysis.report.birds_eye import birds_eye
from fusion_core.analysis.scene import colours
from fusion_core.analysis.scene.model import Group
from fusion_core.analysis.scene.moment import layers_at
from fusion_core.data import topics
from fusion_core.plugin.drawing import packed, unpacked
from fusion_core.profile.profile import Profile
from fusion_core.testing import Bench
from fusion_core.wire.codec import Codec

PROFILE = Profile("truck")


def layers(reports, after_s=0.0):
    recent = RecentReports()
    for sensor, values in reports.items():
        recent.add(topics.DATA, 0, DataContainer(sensor, 0, values))
    return layers_at(recent, PROFILE, round(after_s * 1e9))


def scene(reports, after_s=0.0):
    return {layer.group: layer.shapes for layer in layers(reports, after_s)}


def drawn_by(draw):
    class Artist(Plugin):
        @on("wheels")
        def update(self, wheels):
            draw(self.system)

    with Bench(Artist) as bench:
        bench.feed("wheels", {"speed": 1.0})
        return bench.results("drawing.artist.a")


def test_every_shape_comes_back_from_the_wire_as_it_was_drawn():
    shapes = [
        Points(zip([1, 2], [3, 4], strict=True), "red"),
        Line(np.array([(0, 0), (5, 1)])),
        Polygon([]),
    ]
    box, text = Box(9, 1, 4, 2, 0.5, "ö\n", "#0000FF"), Text(1, 2, 3.5)
    (drawing,) = drawn_by(lambda system: system.draw("a", shapes, box, text))
    points, line, area, box, text = unpacked(Codec().decode(Codec().encode(drawing)))
    assert [type(each) for each in (points, line, area)] == [Points, Line, Polygon]
    assert (points.points.tolist(), points.colour) == ([[1, 3], [2, 4]], "#e5393c")
    assert (line.points.tolist(), area.points.shape) == ([[0, 0], [5, 1]], (0, 2))
    assert (box.x, box.width, box.yaw, box.label, box.colour) == (9, 2, 0.5, "ö\n", "#0000ff")
    assert (text.x, text.y, text.text) == (1, 2, "3.5")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Text(0, 0, "x"),), "needs a name first"),
        (("a", [(1, 2)]), "takes Points, Line, Polygon, Box and Text, not tuple"),
        (("a", Line([1, 2, 3])), "must be pairs of numbers"),
        (("a", Line([(1, 2), (3,)])), "must be pairs of numbers"),
        (("a", Points([(1, None)])), "must be pairs of numbers"),
        (("a", Points([(1, math.nan)])), "has the number nan"),
        (("a", Text(500_000, 0, "x")), "at most 10,000 m from the truck"),
        (("a", Text("x", 0, 0)), "'x' of a Text must be a number"),
        (("a", Box(0, 0, -1, 1)), "cannot be negative"),
        (("a", Text(0, 0, "x", "gren")), "Did you mean 'green'"),
        (("a", [Text(0, 0, "x")] * 1001), "may have 1,000 shapes"),
        (("a", Points(np.zeros((20_001, 2)))), "may have 20,000 points"),
    ],
)
def test_bad_drawing_is_refused_with_the_reason(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        drawn_by(lambda system: system.draw(*arguments))


def test_drawing_takes_no_cause_away_from_the_next_result():
    class Counter(Plugin):
        @on("wheels")
        def update(self, wheels):
            self.system.draw("a", Text(0, 0, "x"))

        @on("imu")
        def count(self, imu):
            self.system.store("counted", {})

    with Bench(Counter) as bench:
        bench.feed("wheels", {"speed": 1.0})
        bench.feed("imu", {"yaw_rate": 0.0})
        (result,) = bench.results("counted")
    assert {each.sensor for each in result.origin.causes} == {"wheels", "imu"}


@pytest.mark.parametrize(
    ("after_s", "left"),
    [(0.6, {Group.DETECTIONS, Group.DRAWINGS}), (1.9, {Group.DRAWINGS}), (2.0, set())],
)
def test_what_is_not_renewed_vanishes_but_for_the_truck(after_s, left):
    reports = {"radar": {"x": [9], "y": [0]}, "drawing.p.a": packed([Text(0, 0, "x")], 2.0)}
    assert scene(reports, after_s).keys() == {Group.TRUCK, *left}


@pytest.mark.parametrize("sensor", ["drawing.p.a", "laser", "tracks", "lane", "actuator.warning"])
def test_report_that_only_has_a_known_name_shows_nothing(sensor):
    values = {"x": "far", "y": [1.0], "ranges": 3, "left": [1.0], "winner": "p", "numbers": 1}
    assert scene({sensor: values}).keys() == {Group.TRUCK}


def test_detection_that_is_nowhere_is_left_out():
    (dots,) = scene({"radar": {"x": [9, math.nan, math.inf], "y": [1, 0, 0]}})[Group.DETECTIONS]
    assert dots.points.tolist() == [[9, 1]]


def test_laser_returns_are_placed_by_the_mount():
    scan = {"angle_min": 0.0, "angle_increment": 1.0, "range_max": 9.0, "ranges": [2, 9, math.inf]}
    (dots,) = scene({"laser": scan | {"mount_x": 5.0, "mount_yaw": math.pi / 2}})[Group.LASER]
    assert dots.points == pytest.approx(np.array([[5, 2]]))


@pytest.mark.parametrize(
    "turning", [{"imu": {"yaw_rate": 0.1}}, {"steering": {"angle": 20 * math.atan(3.7 / 100)}}]
)
def test_path_is_the_arc_of_the_next_four_seconds_and_as_wide_as_the_truck(turning):
    (strip,) = scene({"wheels": {"speed": 10.0}, **turning})[Group.PATH]
    from_centre = strip.points @ (1, 1j) - 100j
    assert sorted(set(np.abs(from_centre).round(3))) == pytest.approx([98.725, 101.275])
    assert np.angle(from_centre).max() + math.pi / 2 == pytest.approx((5.1 + 40) / 100)


def test_path_is_not_guessed_without_a_yaw_rate_or_steering():
    assert Group.PATH not in scene({"wheels": {"speed": 10.0}})


def test_track_without_a_length_begins_at_its_position_and_the_lead_stands_out():
    tracks = {"id": [3, 4], "x": [20, 30], "y": [0, 5], "kind": [1, 0], "length": [math.nan, 2]}
    car, other = scene({"tracks": tracks, "lead": {"id": 3}})[Group.TRACKS]
    assert (car.x, car.length, car.label, car.colour) == (22.25, 4.5, "3: car", colours.LEAD)
    assert (other.x, other.length, other.label, other.colour) == (30, 2, "4", colours.TRACK)


@pytest.mark.parametrize(("lead_x", "widths"), [(15, (35, 55)), (150, (165, 200))])
def test_picture_holds_the_truck_the_lead_and_what_is_near_but_no_far_clutter(lead_x, widths):
    tracks = {"id": [1, 2, 3], "x": [lead_x, 10, 80], "y": [0, -6, 60]}
    moving = {"wheels": {"speed": 3.0}, "imu": {"yaw_rate": 0.0}}
    picture = birds_eye(layers({"tracks": tracks, "lead": {"id": 1}, **moving}))
    assert widths[0] < picture.width < widths[1]
    assert picture.holds(np.array([(-11.4, 0), (lead_x + 1, 0), (10, -6.5)])).all()
    labels = [each.text for each in picture.elements if each.tag == "text"]
    assert labels == ["2: 11 km/h", "1: 11 km/h"]


def test_in_a_crowd_only_the_lead_is_labelled_and_it_is_drawn_last():
    tracks = {"id": range(20), "x": [10] * 20, "y": [0] * 20}
    *_, box, label = birds_eye(layers({"tracks": tracks, "lead": {"id": 7}})).elements
    assert (box.attributes["class"], label.text) == ("lead", "7")
