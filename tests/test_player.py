"""The pace at which a live run is fed, on a machine whose time the test sets."""

import pytest
from commands import circle, write_bag

from fusion_core.adapters import player
from fusion_core.adapters.recorded import RecordedInput
from fusion_core.adapters.simulator import make_simulator
from fusion_core.profile.profile import Profile

PROFILE = Profile("simulated")


class Machine:
    """Stands for the player's `time` and its `stop`. Half a second in, it stalls once."""

    def __init__(self, stall_s):
        self.now_s, self._stall_s = 0.0, stall_s

    def monotonic(self):
        return self.now_s

    def is_set(self):
        return False

    def wait(self, timeout_s):
        self.now_s += timeout_s
        if self.now_s > 0.5:
            self.now_s, self._stall_s = self.now_s + self._stall_s, 0.0
        return False


@pytest.fixture
def seconds_to_play(monkeypatch):
    def play(source, stall_s):
        machine, ticks = Machine(stall_s), []
        monkeypatch.setattr(player, "time", machine)
        player.Player(source, PROFILE, 1.0, False).play(ticks.append, id, machine, print)
        return machine.now_s

    return play


@pytest.mark.parametrize(("stall_s", "is_told"), [(0.0, False), (1.0, True)])
def test_scenario_goes_on_after_a_stall_without_a_burst(
    seconds_to_play, tmp_path, caplog, stall_s, is_told
):
    (tmp_path / "s.yaml").write_text("duration: 2\ncriteria: [{measure: final_speed, at_least: 0}]")
    drive = make_simulator(PROFILE).drive(str(tmp_path / "s.yaml"), 1)
    assert seconds_to_play(drive, stall_s) == pytest.approx(2 + stall_s, abs=0.03)
    assert ("The simulator was held up" in caplog.text) == is_told


def test_recording_catches_up_after_a_stall(seconds_to_play, tmp_path):
    recording = RecordedInput([write_bag(tmp_path / "bag", circle(2))], PROFILE)
    assert seconds_to_play(recording, 1.0) == pytest.approx(2)
