"""Every bundled scenario, with one seed. `fusion simulate all --seeds 20` runs more."""

import pytest
from commands import fusion

from fusion_core.adapters.simulator import make_simulator
from fusion_core.engine.loading.choice import choose_plugins
from fusion_core.engine.replay import Options, Replay
from fusion_core.profile.profile import Profile

PROFILE = Profile("simulated")
SIMULATOR = make_simulator(PROFILE)
DRIVES = {name: SIMULATOR.drive(name, 1) for name in SIMULATOR.scenarios()}


def failed_criteria(name, without=None):
    # No function reads the grid, and it takes a tenth of the time.
    plugins = [each for each in choose_plugins(PROFILE) if each.name not in (without, "free_space")]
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
        "parked_cars",
    ]


def test_command_shows_each_margin_and_sets_the_exit_status():
    names = "drift_left_quickly", "drift_with_turn_signal"
    passed = fusion("simulate", *names, "--seeds", 2).stdout
    assert (passed.count("Passes 2 seeds."), passed.count(" pass")) == (2, 4)
    failed = fusion("simulate", *names, "--without", "lane_departure_warning", status=1).stdout
    assert "never     at most 0.3 m  never   FAIL" in failed
    assert "Failed: drift_left_quickly." in failed
