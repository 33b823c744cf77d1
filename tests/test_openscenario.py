"""OpenSCENARIO through esmini. All but the first few tests need ESMINI_LIB."""

import ctypes
import os
import re
import shutil
from pathlib import Path

import pytest
from commands import fusion, in_process
from evaluating import table
from ros_tools import launch, needs

from fusion_core import UserError, api
from fusion_core.adapters.simulator import make_simulator
from fusion_core.analysis.drives import drives_in
from fusion_core.profile.profile import Profile
from fusion_core.wire.codec import Codec
from fusion_sim.openscenario import esmini, xml_files
from fusion_sim.openscenario.distribution import Distribution

SIMULATOR = make_simulator(Profile("simulated"))
NO_FUNCTION = ("--only", "dead_reckoning")
with_esmini = pytest.mark.skipif(
    not os.environ.get("ESMINI_LIB"), reason="needs esmini, and ESMINI_LIB is not set"
)


@pytest.fixture
def suite(tmp_path):
    return Path(shutil.copytree(Path(__file__).with_name("openscenario"), tmp_path / "my suite"))


def driven(suite, text=""):
    """Plays approach.xosc with this beside it, and gives the reports and the truth."""
    (suite / "approach.yaml").write_text(f"description: changed\n{text}")
    drive, truth = SIMULATOR.drive(str(suite / "approach.xosc"), 1), []
    drive.on_truth = truth.append
    reports = [each for _, each in drive]
    return reports, [each for each in truth if each.sensor == "truth"]


@pytest.mark.parametrize("library", ["", "nothing.so"])
def test_without_esmini_the_message_says_where_to_get_it(suite, monkeypatch, library):
    monkeypatch.setenv("ESMINI_LIB", library)
    with pytest.raises(UserError, match=r"github.com/esmini/esmini/releases.*ESMINI_LIB"):
        SIMULATOR.drive(str(suite / "approach.xosc"), 1)


def test_folder_has_each_scenario_and_permutation_once_and_no_catalog(suite):
    (suite / "approach.yaml").write_text("sensors: {camera: {dies: 0}}\ndriver: [{cruise: true}]")
    found = drives_in([suite], scenarios=True)
    names = [each.name.removeprefix("my suite/") for each in found]
    assert names == ["approach.xosc", *(f"speeds.xosc#{each}" for each in range(1, 7))]
    assert {each.vehicle for each in found} == {None}
    some = drives_in([suite / "speeds.xosc#2-3"], scenarios=True)
    assert [each.name for each in some] == ["speeds.xosc#2", "speeds.xosc#3"]
    with pytest.raises(UserError, match="has the permutations #1 to #6"):
        SIMULATOR.cases(f"{suite}/speeds.xosc#7")
    with pytest.raises(UserError, match=r"stands for 6 scenarios. Name one, as .*speeds.xosc#1"):
        api.simulate(suite / "speeds.xosc")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("critera: [{measure: top_speed, at_most: 1}]", "Did you mean 'criteria'"),
        ("sensors: {camera: {dise: 2 s}}", "Did you mean 'dies'"),
        ("sensors: {camera: {dies: 2 s}", "approach.yaml, line 1"),
        ("parameters: {speed: nan}", "'nan' is no number"),
        ("traffic: {car: {gap: 3}}", "the OpenSCENARIO file gives that"),
    ],
)
def test_file_beside_it_is_never_left_out_without_a_word(suite, text, message):
    (suite / "approach.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        SIMULATOR.drive(str(suite / "speeds.xosc"), 1)


def constrain(suite, *groups):
    """Gives `speed` these groups of constraints, each a list of 'rule value'."""
    text = "".join(
        "<ConstraintGroup>"
        + "".join('<ValueConstraint rule="{}" value="{}"/>'.format(*e.split(" ", 1)) for e in group)
        + "</ConstraintGroup>"
        for group in groups
    )
    file, old = suite / "approach.xosc", 'parameterType="double" value="15"'
    file.write_text(file.read_text().replace(f"{old}/>", f"{old}>{text}</ParameterDeclaration>"))


def test_permutations_that_break_a_constraint_are_left_out_and_refused_by_name(suite, caplog):
    constrain(suite, ["greaterThan 5", "lessThan ${sqrt(pow($start, 2)) / 4}"], ["equalTo 99"])
    assert [each.suffix for each in SIMULATOR.cases(str(suite / "speeds.xosc"))] == ["#3", "#4"]
    assert "4 of 6 permutations break the constraints" in caplog.text
    message = "speed is 15, and must be greaterThan 5 and lessThan 12.5, or equalTo 99"
    for name in "speeds.xosc#5", "speeds.xosc#5-6", "approach.xosc":
        with pytest.raises(UserError, match=message):
            SIMULATOR.drive(str(suite / name), 1)
    (suite / "speeds.yaml").write_text("parameters: {speed: 99}")
    assert len(SIMULATOR.cases(str(suite / "speeds.xosc"))) == 6


@pytest.mark.parametrize("constraint", ["about 5", "lessThan ${$gone}", "lessThan ${1 / 0}"])
def test_constraint_that_cannot_be_checked_is_refused(suite, constraint):
    constrain(suite, [constraint])
    with pytest.raises(UserError, match="its constraints cannot be checked"):
        SIMULATOR.drive(str(suite / "speeds.xosc"), 1)


def test_constraint_of_a_catalogs_entry_holds_for_what_is_assigned(suite):
    (suite / "catalogs/more.xosc").write_text(
        '<OpenSCENARIO><Catalog name="more"><Vehicle name="van"><ParameterDeclarations>'
        '<ParameterDeclaration name="top" parameterType="double" value="1"><ConstraintGroup>'
        '<ValueConstraint rule="lessThan" value="9"/></ConstraintGroup></ParameterDeclaration>'
        "</ParameterDeclarations></Vehicle></Catalog></OpenSCENARIO>"
    )
    file, assigned = (
        suite / "approach.xosc",
        '<ParameterAssignment parameterRef="top" value="$speed"/>',
    )
    van = f'"more" entryName="van"><ParameterAssignments>{assigned}</ParameterAssignments>'
    text = file.read_text().replace('"vehicles" entryName="car"/>', f"{van}</CatalogReference>", 1)
    file.write_text(text)
    with pytest.raises(UserError, match="top is 15, and must be lessThan 9"):
        SIMULATOR.drive(str(file), 1)


@with_esmini
def test_profile_or_whole_scenario_of_the_same_name_stays_apart(suite, caplog):
    (suite / "speeds.yaml").write_text("extends: simulated\nsensors: {radar: {delay: 0.1}}")
    (suite / "approach.yaml").write_text(
        "duration: 1\ntraffic: {car: {gap: 3}}\ncriteria: [{measure: top_speed, at_most: 1}]"
    )
    assert SIMULATOR.drive(str(suite / "speeds.xosc"), 1).scenario.duration is None
    assert "approach.yaml has a road or traffic" in caplog.text
    assert drives_in([suite / "speeds.xosc#1"], scenarios=True)[0].vehicle.endswith("speeds.yaml")


@with_esmini
def test_bumper_takes_the_place_of_the_egos_and_esmini_sees_the_collision(suite):
    _, truth = driven(suite)
    # The ego's bumper is 4 m before its origin, and the car's rear 1 m behind its own.
    assert truth[0]["gap"] == pytest.approx(80)
    assert (len(truth) * 0.02, truth[-1]["speed"]) == pytest.approx((80 / 15 + 0.5, 15), abs=0.08)


@with_esmini
def test_driver_follows_the_scenarios_speed_and_the_bend(suite):
    reports, truth = driven(suite, "parameters: {start: 370, later_speed: 6}")
    assert [truth[n]["speed"] for n in (25, 125, 300)] == pytest.approx([15, 10.5, 6], abs=0.5)
    assert max(abs(each["offset"]) for each in truth) < 0.05
    lane = [each for each in reports if each.sensor == "lane"][-1]
    assert tuple(lane.values())[:3] == pytest.approx((1.5, -1.5, 0), abs=0.08)
    assert lane["curvature"] == pytest.approx(0.005, rel=0.03)


@with_esmini
def test_lane_camera_sees_the_markings_that_there_are_against_the_roads_direction(suite):
    reports, _ = driven(suite, "parameters: {lane: 1, start: 650, heading: 0, speed: 10}")
    lane = [each for each in reports if each.sensor == "lane"][-1]
    assert (lane["left"], lane["heading"]) == pytest.approx((2, 0), abs=0.08)
    assert (lane["right"] != lane["right"], round(lane["curvature"], 3)) == (True, -0.005)


def insert(file, after, text):
    file.write_text(file.read_text().replace(after, after + text, 1))


def environment(inner):
    action = f'<EnvironmentAction><Environment name="e">{inner}</Environment></EnvironmentAction>'
    return f"<GlobalAction>{action}</GlobalAction>"


def sees_the_car(reports, sensor):
    """Whether it reports something 60 to 90 m ahead in the lane, in most of its scans."""
    scans = [each for each in reports if each.sensor == sensor]
    seen = [any((e["x"] > 60) & (e["x"] < 90) & (abs(e["y"]) < 1.5)) for e in scans]
    return sum(seen) > len(seen) / 2


@with_esmini
def test_what_is_hidden_from_the_sensors_is_not_seen_but_is_there(suite):
    assert sees_the_car(driven(suite, "duration: 1")[0], "radar")
    hidden = '<VisibilityAction graphics="true" traffic="true" sensors="false"/>'
    action = f"<PrivateAction>{hidden}</PrivateAction>"
    insert(suite / "approach.xosc", '<Private entityRef="Car">', action)
    reports, truth = driven(suite, "duration: 1")
    assert (sees_the_car(reports, "radar"), truth[0]["gap"]) == (False, pytest.approx(80))


@with_esmini
def test_fog_shortens_the_cameras_sight_unless_a_visibility_is_given(suite):
    fog = environment('<Weather><Fog visualRange="${2 * $speed}"/></Weather>')
    insert(suite / "approach.xosc", "<Actions>", fog)
    reports, _ = driven(suite, "duration: 1")
    assert (sees_the_car(reports, "camera"), sees_the_car(reports, "radar")) == (False, True)
    assert sees_the_car(driven(suite, "duration: 1\nvisibility: 500")[0], "camera")


@with_esmini
def test_slippery_road_is_refused_until_the_grip_is_given(suite):
    wet = environment('<RoadCondition frictionScaleFactor="0.4"/>')
    insert(suite / "approach.xosc", "<Actions>", wet)
    with pytest.raises(UserError, match=r"0\.4 of the usual friction\. Give the tyres' 'grip'"):
        driven(suite)
    assert driven(suite, "duration: 1\ngrip: 3")


@with_esmini
@pytest.mark.parametrize(
    ("text", "gradient"),
    [("", -0.07), ("parameters: {lane: 1, start: 300}", 0.07), ("gradient: 0", 0)],
)
def test_truck_feels_the_roads_slope_unless_a_gradient_is_given(suite, text, gradient):
    slope = '<elevationProfile><elevation s="0" a="50" b="-0.07" c="0" d="0"/></elevationProfile>'
    insert(suite / "road.xodr", "</planView>", slope)
    reports, _ = driven(suite, f"duration: 1\n{text}")
    felt = [each["accel_x"] for each in reports if each.sensor == "imu"]
    assert sum(felt) / len(felt) == pytest.approx(9.81 * gradient, abs=0.15)


@with_esmini
def test_object_of_the_road_file_in_the_trucks_way_is_refused(suite):
    rock = '<object name="rock" s="90" t="{}" zOffset="{}" width="1" height="1"/>'
    road, file = suite / "road.xodr", str(suite / "approach.xosc")
    insert(road, "</lanes>", f"<objects>{rock.format(-4, 0)}{rock.format(-1.5, 5)}</objects>")
    SIMULATOR.drive(file, 1)
    insert(road, "<objects>", rock.format(-3, 0))
    with pytest.raises(UserError, match="has 'rock' in the truck's way"):
        SIMULATOR.drive(file, 1)


@with_esmini
def test_in_reverse_the_trailers_end_takes_the_place_of_the_egos(suite):
    _, truth = driven(suite, "parameters: {start: 150, speed: -2}")
    assert (truth[0]["gap"], min(each["clearance"] for each in truth) < 0) == (
        pytest.approx(10),
        True,
    )


@with_esmini
def test_it_fails_on_a_collision_and_passes_with_emergency_braking_or_by_criteria_beside(suite):
    file = suite / "approach.xosc"
    said = in_process("simulate", file, *NO_FUNCTION, status=1)
    assert re.search(r"impact_speed +15.00 m/s", said)
    assert "Passed: 1 of 1." in fusion("simulate", file, cwd=suite / "catalogs").stdout
    (suite / "approach.yaml").write_text("criteria: [{at_some_time: truth.Car.clearance < 0}]")
    assert "Passed: 1 of 1." in in_process("simulate", file, *NO_FUNCTION)
    assert "Failed: speeds#1, speeds#2." in in_process(
        "simulate", suite / "speeds.xosc", *NO_FUNCTION, status=1
    )
    assert not [*suite.rglob("log.txt"), *Path().glob("log.txt")]


@with_esmini
def test_evaluation_of_a_distribution_follows_its_catalog_and_writes_the_worst_case(
    suite, tmp_path
):
    def evaluated():
        options = "--out", tmp_path / "out", "--overwrite", *NO_FUNCTION
        said = fusion("evaluate", suite / "speeds.xosc", *options, status=1).stdout
        return said, [float(each["margin.clearance"]) for each in table(tmp_path / "out/runs.csv")]

    said, margins = evaluated()
    assert "4 of 6 runs fail. speed passes up to 5, and fails from 10 up." in said
    assert "From the cache" in evaluated()[0]
    catalog = suite / "catalogs/vehicles.xosc"
    catalog.write_text(catalog.read_text().replace('length="5"', 'length="7"'))
    assert evaluated()[1][0] == pytest.approx(margins[0] - 2, abs=0.01)
    worst = api.simulate(tmp_path / "out/worst/speeds.yaml", only="dead_reckoning")
    assert worst.criteria[1].value == pytest.approx(15)


@with_esmini
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</Storyboard>", "", "not well-formed XML: mismatched tag: line"),
        ('entryName="car"', 'entryName="cart"', "esmini cannot load it.*cart"),
        ('path="catalogs"', 'path="gone"', "esmini cannot load it.*vehicles"),
        ("road.xodr", "rood.xodr", "rood.xodr: No such file"),
        ('"Ego"', '"Lorry"', "no entity is named Ego.*Lorry"),
        ('value="$speed"/>\n    <Param', 'value="-2"/>\n    <Param', "forward and reverse"),
    ],
)
def test_faulty_file_is_refused_by_its_cause(suite, old, new, message):
    file = suite / "approach.xosc"
    file.write_text(file.read_text().replace(old, new).replace('value="135"', 'value="400"'))
    with pytest.raises(UserError, match=message):
        SIMULATOR.drive(str(file), 1)


@with_esmini
def test_permutations_are_in_esminis_own_order(suite):
    library, value = esmini._load(esmini.library_path()), ctypes.c_double()
    ours = Distribution.read(suite / "speeds.xosc")
    for index in range(len(ours)):
        words = ["-", "--headless", "--disable_log", "--osc", suite / "speeds.xosc"]
        words = list(map(os.fsencode, [*words, "--param_permutation", str(index)]))
        assert library.SE_InitWithArgs(len(words), (ctypes.c_char_p * len(words))(*words)) == 0
        for name, text in ours.values(index).items():
            library.SE_GetParameterDouble(name.encode(), ctypes.byref(value))
            assert value.value == float(text)
        library.SE_Close()
        library.SE_ResetParameterDistribution()


@with_esmini
def test_suites_run_alike_every_time_and_without_a_function_end_in_their_collisions(recordings):
    files = sorted((recordings / "openscenario").rglob("*.xosc"))
    bases = [each for each in files if xml_files.read_xml(each).find("Storyboard") is not None]
    harmless, encode = [], Codec().encode
    for file in bases:
        drive = SIMULATOR.drive(str(file), 1)
        passes = [[(at, encode(each)) for at, each in drive] for _ in range(2)]
        assert passes[0] == passes[1], file
        harmless += [] if drive.impact_speed() else [file.stem[14:19]]
    assert (len(bases), harmless) == (38, ["4_1_1", "4_1_2", "4_1_3", "4_6_1", "4_6_2"])


@with_esmini
@pytest.mark.ros
@needs("ros2launch")
def test_launch_runs_a_permutation(suite, ros_domain):
    with launch(f"scenario:={suite}/speeds.xosc#1", "rate:=2") as system:
        system.expect("The scenario speeds#1 has passed.")
        system.interrupt()
