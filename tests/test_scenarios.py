"""Every bundled scenario, with one seed. `fusion simulate all --seeds 20` runs more."""

import re

import pytest
from commands import fusion, in_process
from ros_tools import launch, needs

import clutter
from fusion_core import UserError, api
from fusion_core.adapters.simulator import make_simulator
from fusion_core.engine.loading.choice import choose_plugins
from fusion_core.engine.replay import Options, Replay
from fusion_core.profile.profile import Profile

PROFILE = Profile("simulated")
SIMULATOR = make_simulator(PROFILE)
DRIVES = {name: SIMULATOR.drive(name, 1) for name in SIMULATOR.scenarios()}
HARMLESS = "duration: 1\ncriteria: [{measure: top_speed, at_most: 1}]"
BROKEN = """
from fusion_core import Plugin, every

class Broken(Plugin):
    @every(0.5)
    def divide(self):
        return 1 / 0
"""


def failed_criteria(name, without=None):
    # No function reads the grid, and only a pass needs the gyro's bias. Each takes a tenth.
    left_out = {"free_space", *((without, "localization") if without else ())}
    plugins = [each for each in choose_plugins(PROFILE) if each.name not in left_out]
    assert Replay(DRIVES[name], PROFILE, plugins, (), Options(patience_s=600)).play() == {}
    return [each for each in DRIVES[name].verdicts() if not each.passes]


@pytest.mark.parametrize("name", DRIVES)
def test_scenario_passes(name):
    assert failed_criteria(name) == []


@pytest.mark.parametrize("name", [name for name, drive in DRIVES.items() if drive.needs])
def test_scenario_fails_without_its_function(name):
    assert failed_criteria(name, DRIVES[name].needs)


def test_only_scenarios_that_forbid_an_action_need_no_function():
    assert [name for name, drive in DRIVES.items() if not drive.needs] == [
        "drift_with_turn_signal",
        "driver_steers_round",
        "oncoming_in_bends",
        "oncoming_overtaker",
        "overtaking_at_barrier",
        "parked_cars",
        "sign_overhead",
    ]


def test_command_shows_each_margin_and_sets_the_exit_status():
    names = "drift_left_quickly", "drift_with_turn_signal"
    passed = fusion("simulate", *names, "--seeds", 2).stdout
    assert (passed.count("Passes 2 seeds."), passed.count(" pass")) == (2, 4)
    failed = fusion("simulate", *names, "--without", "lane_departure_warning", status=1).stdout
    assert "never     at most 0.3 m  never   FAIL" in failed
    assert "Failed: drift_left_quickly." in failed


def test_needed_plugin_must_be_loaded_or_left_out_by_name(tmp_path):
    scenario = tmp_path / "s.yaml"
    scenario.write_text(f"needs: emergency_breaking\n{HARMLESS}")
    with pytest.raises(UserError, match=r"not loaded\. Did you mean 'emergency_braking'"):
        in_process("simulate", scenario)
    assert "Passed" in in_process("simulate", scenario, "--without", "emergency_breaking")
    assert "which is not loaded" in api.evaluate(scenario).rows[0].outcome.problem


def test_run_whose_plugin_fails_has_not_passed(tmp_path):
    (tmp_path / "s.yaml").write_text(HARMLESS)
    (tmp_path / "broken.py").write_text(BROKEN)
    said = fusion(
        "simulate", tmp_path / "s.yaml", "--only", tmp_path / "broken.py", status=1
    ).stdout
    assert ("Passed" in said, "Failed: s." in said) == (False, True)


@pytest.mark.ros
@needs("ros2launch")
def test_live_the_criteria_see_results_and_a_failed_plugin_fails_the_run(ros_domain, tmp_path):
    criteria = "[{at_some_time: lead.gap < 30 and truth.gap < 30}, {never: truth.speed > 1}]"
    (tmp_path / "s.yaml").write_text(
        f"duration: 3\ntraffic: {{a: {{gap: 20}}}}\ncriteria: {criteria}"
    )
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/broken.py").write_text(BROKEN)
    arguments = f"plugin_dir:={tmp_path}/plugins", f"record:={tmp_path}/run"
    with launch(f"scenario:={tmp_path}/s.yaml", *arguments) as system:
        system.expect("The scenario s has FAILED.")
    assert re.findall(r": (pass|FAIL): (\w+)", system.output) == [
        ("pass", "at"), ("pass", "never"), ("FAIL", "the"),
    ]  # fmt: skip
    assert api.read(tmp_path / "run").frame("truth").gap.median() == pytest.approx(20)


def test_clutter_is_like_that_of_the_real_radar(recordings, tmp_path):
    figures = list(clutter.compared(recordings, tmp_path, range(11, 13)).values())
    (counts, ranges, rcs, lives, _, in_path, _) = figures
    for real, simulated in counts, ranges, rcs, lives:
        assert simulated[1] == pytest.approx(real[1], rel=0.25)
    assert 0.3 < in_path[1][0] / in_path[0][0] < 3
